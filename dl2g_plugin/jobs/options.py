"""Giving an installed user the option files."""

from pathlib import Path

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.writing import write_atomically

_SHIPPED = Path(__file__).parents[1] / "options"


def write_option_files(out: Path) -> None:
    """Write the files that `out` lacks. If one is there but differs, write none: they inherit from each other."""
    if not _SHIPPED.is_dir():  # An editable install of a clone without links.
        raise InputError("this installation has no option files; use options/ in the clone")
    contents = {
        out / path.relative_to(_SHIPPED): path.read_bytes() for path in sorted(_SHIPPED.rglob("*")) if path.is_file()
    }
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} differs from the one in this release; name another folder with -o")
    for path, content in contents.items():
        if not path.exists():
            write_atomically(path, content)
