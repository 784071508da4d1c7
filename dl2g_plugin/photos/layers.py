"""Layers that rebuild a result from its original in an image editor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from dl2g_plugin.imaging.colour import light_between
from dl2g_plugin.imaging.strips import row_strips
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.png import encode_png
from dl2g_plugin.photos.profiles import space_of
from dl2g_plugin.photos.tiff import encode_tiff

NAMES = _MASK, _CORRECTION, _INK_CORRECTION, _FLARE = ("mask.png", "correction.png", "correction.tif", "flare.png")
_EFFORT = 1  # Working files: zlib's default would take several times as long.


def encode_layers(photo: Photo, after: np.ndarray, with_flare: bool) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each layer, for the upright pixels `after` the edit.

    The correction holds the new pixels and is opaque where they differ. That is exact in Normal mode, whether an
    editor blends in linear light or not, which no difference layer is.
    """
    changed = (after != photo.upright).any(axis=2, keepdims=True)
    colour = photo.split(after)[0] * changed
    if photo.mode == "CMYK":
        yield _INK_CORRECTION, encode_tiff(_bare(photo, colour, "CMYK", photo.icc))
    else:
        opacity = changed.astype(colour.dtype) * np.iinfo(colour.dtype).max
        layer = _bare(photo, np.dstack([colour, opacity]), space_of(colour) + "A", photo.icc)
        yield _CORRECTION, encode_png(layer, _EFFORT)
    if with_flare:
        strips = row_strips(*after.shape[:2])
        flare = np.vstack([light_between(photo.view[strip], photo.shown(after[strip])) for strip in strips])
        yield _FLARE, encode_png(_bare(photo, flare, "RGB"), _EFFORT)
    yield _MASK, encode_png(_bare(photo, changed * np.uint8(255), "L"), _EFFORT)


def _bare(photo: Photo, pixels: np.ndarray, mode: str, icc: bytes | None = None) -> Photo:
    """Only the DPI is kept, by which Photoshop sizes a placed layer."""
    info = {"icc_profile": icc, "dpi": photo.info.get("dpi")}
    return replace(
        photo, format="", mode=mode, pixels=pixels, palette=None, orientation=1, exif=Image.Exif(), info=info
    )
