"""A photo's metadata, without the thumbnails that would still show the glare."""

import re
import struct
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.reading import PHOTOSHOP_LAYERS

EXIF_HEADER = b"Exif\0\0"
# TIFF tags that describe the stored samples, or that other formats keep outside EXIF.
_NOT_DESCRIPTIVE = {
    *range(254, 267), 273, *range(277, 282), 284, 292, 293, 297, 301, 317, *range(320, 326), 330, *range(338, 348),
    *range(512, 533), Tag.XMLPacket, Tag.IPTCNAA, Tag.ImageResources, Tag.InterColorProfile, PHOTOSHOP_LAYERS,
}  # fmt: skip
_PHOTOSHOP_THUMBNAILS = (1033, 1036)


def save_options(photo: Photo) -> dict[str, Any]:
    """EXIF, XMP, profile and DPI, as the keywords of Pillow's `save`."""
    raw, xmp = photo.info.get("exif"), photo.info.get("xmp") or b""
    xmp = xmp_without_thumbnail(xmp.encode() if isinstance(xmp, str) else bytes(xmp))
    if raw and photo.exif.get(Tag.Orientation, 1) == photo.orientation:
        exif = exif_without_thumbnail(raw)  # Not rebuilt, as maker notes hold offsets into it.
    else:
        tags = descriptive_tags(photo)
        exif = tags.tobytes() if tags else b""
    if photo.orientation == 1:
        xmp = re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>1", xmp)
    options = {"exif": exif, "xmp": xmp, "icc_profile": photo.icc, "dpi": photo.info.get("dpi")}
    return {name: value for name, value in options.items() if value}


def descriptive_tags(photo: Photo) -> Image.Exif:
    """The EXIF tags that stay true however the pixels are stored."""
    tags = Image.Exif()
    for tag in photo.exif.keys() - _NOT_DESCRIPTIVE:
        tags[tag] = dict(photo.exif.get_ifd(tag)) if tag in (IFD.Exif, IFD.GPSInfo) else photo.exif[tag]
    if IFD.Interop in tags.get(IFD.Exif, {}):
        tags[IFD.Exif][IFD.Interop] = photo.exif.get_ifd(IFD.Interop)
    if Tag.Orientation in tags:
        tags[Tag.Orientation] = photo.orientation
    return tags


def exif_without_thumbnail(exif: bytes) -> bytes:
    """Unlink and blank the thumbnail, moving no other byte."""
    tiff = bytearray(exif.removeprefix(EXIF_HEADER))
    with suppress(struct.error, SyntaxError, TypeError):  # Damaged EXIF is passed on as it came.
        parsed = Image.Exif()
        parsed.load(bytes(tiff))
        thumbnail = parsed.get_ifd(IFD.IFD1)
        (first,) = struct.unpack_from(f"{parsed.endian}I", tiff, 4)
        (entries,) = struct.unpack_from(f"{parsed.endian}H", tiff, first)
        struct.pack_into("I", tiff, first + 2 + 12 * entries, 0)
        start = thumbnail.get(Tag.JpegIFOffset, 0)
        if tiff.startswith(b"\xff\xd8", start):
            span = slice(start, start + thumbnail.get(Tag.JpegIFByteCount, 0))
            tiff[span] = bytes(len(tiff[span]))
    return EXIF_HEADER + tiff


def xmp_without_thumbnail(xmp: bytes) -> bytes:
    """Remove the Thumbnails property."""
    return re.sub(rb"<(xmp|xap):Thumbnails\b.*?</\1:Thumbnails>", b"", xmp, flags=re.DOTALL)


def resources_without_thumbnail(resources: bytes) -> bytes:
    """Remove the thumbnail from Photoshop's image resources, which also hold IPTC."""
    kept, start = [], 0
    while resources.startswith(b"8BIM", start) and start + 12 <= len(resources):
        code, name_length = struct.unpack_from(">HB", resources, start + 4)
        body = start + 12 + name_length // 2 * 2  # Names and bodies are padded to even lengths.
        length = int.from_bytes(resources[body - 4 : body])
        end = body + length + length % 2
        if code not in _PHOTOSHOP_THUMBNAILS:
            kept.append(resources[start:end])
        start = end
    return b"".join(kept) + resources[start:]
