"""Encode a corrected photo as a file like its original."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np

from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.orientation import turn_back
from dl2g_plugin.photos.formats import DEEP_FORMATS, MODES, heif
from dl2g_plugin.photos.jpeg import rewrite_jpeg
from dl2g_plugin.photos.metadata import save_options
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.png import encode_png
from dl2g_plugin.photos.profiles import render, space_of, to_8_bits, to_image
from dl2g_plugin.photos.tiff import encode_tiff

_PILLOW_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    # `exact` keeps the colours under transparent pixels. In lossless mode `quality` and `method` set only the effort.
    "WEBP": {"lossless": True, "exact": True, "quality": 25, "method": 2},
    "BMP": {},
}


def encode(photo: Photo, pixels: np.ndarray, file_format: str, everywhere: bool) -> tuple[bytes, list[str]]:
    """A file like `photo` that shows the upright `pixels`, and a note for each thing that it could not keep."""
    pixels = turn_back(pixels, photo.orientation)
    notes = [f"written as {file_format} with the main picture only"] if photo.has_extras else []
    if file_format == photo.format == "JPEG":
        return rewrite_jpeg(photo, pixels, everywhere), notes
    photo = replace(photo, pixels=pixels)
    if file_format != photo.format or photo.mode not in MODES[file_format]:
        photo, losses = _converted(photo, file_format)
        notes += losses
    if file_format in _PILLOW_OPTIONS:
        file = BytesIO()
        image = to_image(photo.pixels, photo.mode, photo.palette)
        image.save(file, file_format, **_PILLOW_OPTIONS[file_format], **save_options(photo))
        return file.getvalue(), notes
    return {"PNG": encode_png, "TIFF": encode_tiff, "HEIF": _encode_heif}[file_format](photo), notes


def _converted(photo: Photo, file_format: str) -> tuple[Photo, list[str]]:
    """`photo` reduced to what another format holds. It is turned upright, as not all viewers turn every format."""
    colour, alpha = photo.split(photo.upright)
    icc, notes = photo.icc, []
    if colour.dtype == np.uint16 and file_format not in DEEP_FORMATS:
        colour, alpha = to_8_bits(colour), to_8_bits(alpha)
        notes.append("reduced to 8 bits")
    if space_of(colour) not in MODES[file_format] or (icc and file_format == "BMP"):
        colour, icc = render(colour, icc), None
        notes.append("converted to sRGB")
    mode = space_of(colour)
    if alpha.size and mode + "A" in MODES[file_format]:
        colour, mode = np.dstack([colour, alpha]), mode + "A"
    elif alpha.size:
        colour = np.rint(255 - (255 - colour) * to_float(alpha)).astype(np.uint8)
        notes.append("transparent parts filled with white")
    info = {**photo.info, "icc_profile": icc}
    return replace(photo, mode=mode, pixels=colour, palette=None, orientation=1, info=info), notes


def _encode_heif(photo: Photo) -> bytes:
    """Lossless HEVC, which needs full chroma and the identity matrix in place of YCbCr."""
    height, width = photo.pixels.shape[:2]
    deep = photo.pixels.dtype == np.uint16
    picture = heif().from_bytes(photo.mode + ";16" * deep, (width, height), photo.pixels.tobytes())
    picture.info.update(save_options(photo))
    colours = photo.info.get("nclx_profile", {})
    kept = {name: colours[name] for name in ("color_primaries", "transfer_characteristics") if name in colours}
    file = BytesIO()
    picture.save(file, quality=-1, chroma=444, matrix_coefficients=0, **kept)
    return file.getvalue()
