"""The photos that synthetic data is made from: those in a folder, or built-in ones."""

from collections.abc import Iterable
from pathlib import Path

from skimage import data

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.listing import list_photos

DEMO = "demo"


def source_files(source: str | Path, samples: Iterable[str]) -> list[Path]:
    """The photos in a folder; for `demo`, the named `samples` of scikit-image."""
    if source == DEMO:
        return [Path(data.data_dir) / name for name in samples]
    if not Path(source).is_dir():
        raise InputError(f"{source}: no such folder")
    if files := list_photos(Path(source)):
        return files
    raise InputError(f"{source}: the folder holds no photos")
