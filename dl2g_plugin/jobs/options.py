"""Giving an installed user the option files."""

from pathlib import Path

from dl2g_plugin.errors import InputError

_SHIPPED = Path(__file__).parents[1] / "options"


def write_option_files(out: Path) -> None:
    """Write the files that `out` lacks. If one is there but differs, write none: they inherit from each other."""
    contents = {
        out / path.relative_to(_SHIPPED): path.read_bytes() for path in sorted(_SHIPPED.rglob("*")) if path.is_file()
    }
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} differs from the one in this release; name another folder with -o")
    for path, content in contents.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
