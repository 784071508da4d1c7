"""Output folders."""

from pathlib import Path

from dl2g_plugin.errors import InputError


def require_empty(folder: Path) -> None:
    """Refuse a folder in which writing could replace something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; name a new or empty folder")
