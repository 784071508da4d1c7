"""Encode PNG, with the 16-bit colour that Pillow cannot write."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO

import numpy as np
from PIL.PngImagePlugin import PngInfo, putchunk

from dl2g_plugin.photos.metadata import save_options
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.profiles import to_8_bits, to_image

_COPIED = {b"tEXt", b"zTXt", b"iTXt", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tIME"}
_XMP = b"XML:com.adobe.xmp\0"
_REWRITTEN = (_XMP, b"Raw profile type exif\0")  # They may hold thumbnails.
_FILTER_UP = 2


def encode_png(photo: Photo, effort: int = 6) -> bytes:
    """A PNG file of `photo`, with its metadata. `effort` is zlib's level."""
    options, extra = save_options(photo), PngInfo()
    options["compress_level"] = effort
    if "xmp" in options:
        extra.add(b"iTXt", _XMP + bytes(4) + options["xmp"])
    if photo.format == "PNG":
        for name, body in _chunks(photo.data):
            if name in _COPIED and not body.startswith(_REWRITTEN):
                extra.add(name, body)
    file = BytesIO()
    if photo.pixels.dtype == np.uint8:
        to_image(photo.pixels, photo.mode, photo.palette).save(file, "PNG", pnginfo=extra, **options)
        return file.getvalue()
    to_image(to_8_bits(photo.pixels[:1, :1]), photo.mode).save(file, "PNG", pnginfo=extra, **options)
    return _with_16_bit_pixels(file.getvalue(), photo.pixels, effort)


def _with_16_bit_pixels(template: bytes, pixels: np.ndarray, effort: int) -> bytes:
    """Replace the picture in a one-pixel PNG of the same mode."""
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, ">u2").view(np.uint8).reshape(height, -1)
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.zeros_like(rows[:1])), 0, _FILTER_UP, axis=1)
    file = BytesIO()
    file.write(template[:8])
    for name, body in _chunks(template):
        if name == b"IHDR":
            body = struct.pack(">IIB", width, height, 16) + body[9:]
        putchunk(file, name, zlib.compress(filtered.data, effort) if name == b"IDAT" else body)
    return file.getvalue()


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position, name = 8, b""
    while name != b"IEND" and position + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        yield name, data[position + 8 : position + 8 + length]
        position += length + 12
