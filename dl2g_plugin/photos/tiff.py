"""Encode TIFF. Pillow cannot write 16-bit colour and tifffile cannot write EXIF, but an EXIF block is a TIFF header."""

import zlib
from io import BytesIO
from itertools import accumulate

import numpy as np
import tifffile
from PIL.ExifTags import Base as Tag

from dl2g_plugin.photos.metadata import EXIF_HEADER, descriptive_tags, resources_without_thumbnail, save_options
from dl2g_plugin.photos.photo import Photo

_PHOTOMETRIC = {"L": 1, "LA": 1, "RGB": 2, "RGBA": 2, "P": 3, "CMYK": 5}
_ROWS_PER_STRIP = 64


def encode_tiff(photo: Photo) -> bytes:
    """A TIFF file of `photo`, with its metadata. It has ZIP compression unless the source was an uncompressed TIFF."""
    pixels, tags, options = photo.pixels, descriptive_tags(photo), save_options(photo)
    height, width, channels = pixels.shape
    compress = photo.format != "TIFF" or photo.info["compression"] != "raw"
    strips = [_strip(pixels[top : top + _ROWS_PER_STRIP], compress) for top in range(0, height, _ROWS_PER_STRIP)]
    lengths = tuple(map(len, strips))
    tags.endian = "<"
    tags.update(
        {
            Tag.ImageWidth: width,
            Tag.ImageLength: height,
            Tag.BitsPerSample: (8 * pixels.itemsize,) * channels,
            Tag.SamplesPerPixel: channels,
            Tag.PhotometricInterpretation: _PHOTOMETRIC[photo.mode],
            Tag.Compression: tifffile.COMPRESSION.ADOBE_DEFLATE if compress else tifffile.COMPRESSION.NONE,
            Tag.RowsPerStrip: _ROWS_PER_STRIP,
            Tag.StripByteCounts: lengths,
            Tag.StripOffsets: (0, *accumulate(lengths[:-1])),  # Pillow adds the length of the header.
        }
    )
    if compress:
        tags[Tag.Predictor] = tifffile.PREDICTOR.HORIZONTAL
    if photo.mode.endswith("A"):
        # Pillow undoes premultiplied alpha; 16-bit samples come as they were stored.
        as_stored = photo.format == "TIFF" and pixels.itemsize == 2
        tags[Tag.ExtraSamples] = photo.exif.get(Tag.ExtraSamples, 2) if as_stored else 2
    if photo.palette is not None:
        tags[Tag.ColorMap] = tuple((np.resize(photo.palette, (256, 3)).T.astype(int) * 257).ravel().tolist())
    for tag, name in ((Tag.XMLPacket, "xmp"), (Tag.InterColorProfile, "icc_profile")):
        if name in options:
            tags[tag] = options[name]
    if photo.format == "TIFF":
        tags.update(_photoshop_tags(photo.data))
    elif "dpi" in options:
        tags[Tag.ResolutionUnit] = tifffile.RESUNIT.INCH
        tags[Tag.XResolution], tags[Tag.YResolution] = options["dpi"]
    return b"".join([tags.tobytes().removeprefix(EXIF_HEADER), *strips])


def _strip(rows: np.ndarray, compress: bool) -> bytes:
    if compress:
        rows = np.diff(rows, axis=1, prepend=np.zeros_like(rows[:, :1]))
    data = rows.astype(rows.dtype.newbyteorder("<")).tobytes()
    return zlib.compress(data) if compress else data


def _photoshop_tags(data: bytes) -> dict[int, bytes]:
    """IPTC and image resources as raw bytes: Photoshop declares IPTC as integers, of which Pillow keeps one."""
    with tifffile.TiffFile(BytesIO(data)) as file:
        found = [tag for tag in file.pages.first.tags if tag.code in (Tag.IPTCNAA, Tag.ImageResources)]
        raw = {tag.code: data[tag.valueoffset : tag.valueoffset + tag.valuebytecount] for tag in found}
    return {code: kept for code, value in raw.items() if (kept := resources_without_thumbnail(value))}
