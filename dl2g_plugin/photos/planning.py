"""Decide where each result goes, and refuse a batch that would lose a file."""

import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.formats import format_named, heif
from dl2g_plugin.photos.reading import blaming, is_photo, list_files


def plan_batch(inputs: Sequence[Path], out: Path) -> tuple[list[tuple[Path, Path]], int]:
    """The (source, destination) pairs, and how many files are not photos. Creates the output folder."""
    files = [file for path in inputs for file in _files_of(path, out)]
    photos = [(source, name) for source, name in files if is_photo(name)]
    if not photos:
        raise InputError(f"{', '.join(map(str, inputs))}: no JPEG, PNG, TIFF, WebP, HEIC or BMP photos found")
    with blaming(out):
        to_file = _names_a_file(out, inputs)
    pairs = _without_collisions([(source, out if to_file else out / name) for source, name in photos])

    sources = {identity(source): source for source, _ in files}
    for _, destination in pairs:
        if (key := identity(destination)) and key in sources:
            raise InputError(f"{destination}: would overwrite the input {sources[key]}; choose another output")
    folder = out.parent if to_file else out
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError("the folder is not writable")
    return pairs, len(files) - len(photos)


def identity(path: Path) -> tuple[int, int] | None:
    """What all names of one file share, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _files_of(path: Path, out: Path) -> list[tuple[Path, Path]]:
    """The files of one input, each with its name below the output folder."""
    with blaming(path):
        if path.is_file():
            return [(path, Path(path.name))]
        next(path.iterdir(), None)  # Says why a folder is missing or closed, where a search would just find nothing.
        root, results = path.resolve(), out.resolve()
        nested = root in results.parents
        names = (file.relative_to(path) for file in list_files(path))
        return [(path / name, name) for name in names if not (nested and results in (root / name).parents)]


def _names_a_file(out: Path, inputs: Sequence[Path]) -> bool:
    if out.is_dir():
        return False
    if format_named(out) is None:
        if out.exists() or out.suffix.lower() in Image.registered_extensions():
            raise InputError("the output must be a folder, or end in .jpg, .png, .tif, .webp, .heic or .bmp")
        return False
    if len(inputs) > 1 or inputs[0].is_dir():
        raise InputError("the output must be a folder unless the input is one file")
    if format_named(out) == "HEIF":
        heif()
    return True


def _without_collisions(pairs: list[tuple[Path, Path]]) -> list[tuple[Path, Path]]:
    """Drop a photo that was given twice; refuse two photos with one destination."""
    taken: dict[Path, tuple[Path, Path]] = {}
    for source, destination in pairs:
        # A result replaces a link of its own name, so only links to folders matter.
        key = Path(os.path.realpath(destination.parent), destination.name)
        first, _ = taken.setdefault(key, (source, destination))
        if identity(first) != identity(source):
            raise InputError(f"{first} and {source} would both be written to {destination}; restore them separately")
    return list(taken.values())
