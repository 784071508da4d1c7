"""The file formats, under Pillow's names, and what each can hold."""

from functools import cache
from pathlib import Path
from types import ModuleType

from dl2g_plugin.errors import InputError

SUFFIXES = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"], "JPEG"),
    **dict.fromkeys([".tif", ".tiff"], "TIFF"),
    **dict.fromkeys([".heic", ".heif", ".hif"], "HEIF"),
    ".png": "PNG",
    ".webp": "WEBP",
    ".bmp": "BMP",
}
MODES = {
    "JPEG": {"L", "RGB", "CMYK"},
    "PNG": {"L", "LA", "P", "RGB", "RGBA"},
    "TIFF": {"L", "LA", "P", "RGB", "RGBA", "CMYK"},
    "WEBP": {"RGB", "RGBA"},
    "HEIF": {"L", "LA", "RGB", "RGBA"},
    "BMP": {"L", "P", "RGB"},
}
DEEP_FORMATS = {"PNG", "TIFF", "HEIF"}


def format_named(path: Path) -> str | None:
    """The format that the suffix of `path` promises, or None if it is not a photo's."""
    return SUFFIXES.get(path.suffix.lower())


@cache
def heif() -> ModuleType:
    """The optional pillow-heif, registered with Pillow."""
    try:
        import pillow_heif
    except ImportError as error:
        raise InputError("HEIC needs pillow-heif (pip install pillow-heif)") from error
    pillow_heif.register_heif_opener()
    return pillow_heif
