"""Find photos and decode them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from dl2g_plugin.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"}


@dataclass(frozen=True)
class Photo:
    """A decoded file. `view` is the upright sRGB uint8 HxWx3 array that the networks see."""

    view: np.ndarray


def list_photos(folder: Path) -> list[Path]:
    """The photos under `folder`, sorted, without hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read_photo(path: Path) -> Photo:
    """Decode a file, or raise `InputError`."""
    try:
        with Image.open(path) as image:
            return Photo(np.array(ImageOps.exif_transpose(image).convert("RGB")))
    except OSError as error:
        raise InputError(f"{path}: {error}") from error
