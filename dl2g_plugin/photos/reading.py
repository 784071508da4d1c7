"""Find photos and decode them."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.strips import row_strips
from dl2g_plugin.photos.formats import MODES, heif
from dl2g_plugin.photos.photo import Photo

MAX_PIXELS = 250_000_000
PHOTOSHOP_LAYERS = 37724
_TOO_LARGE = f"larger than {MAX_PIXELS // 10**6} megapixels"
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
# Pillow's plugins report bad data with whatever their parsing happens to raise.
_DATA_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError, struct.error)
_log_level = Lock()  # OpenCV's is global, and both threads of a batch decode.

# Pillow's own limit is below what medium-format cameras and phones produce.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_photo(path: Path) -> Photo:
    """Decode a file by its content, or raise `InputError`."""
    with blaming(path), path.open("rb") as file:
        _open(file)  # Refuses a huge file before it is read.
        file.seek(0)
        return decode(file.read())


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn what the image libraries raise into an `InputError` of one line about `path`, and mute their warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (*_DATA_ERRORS, ImageCms.PyCMSError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: {' '.join(cause.split())}") from error


def _open(file: BinaryIO) -> Image.Image:
    """Parse the header only."""
    start = file.read(12)
    if not start:
        raise InputError("the file is empty")
    formats = [name for name in MODES if name != "HEIF"]
    if start[4:].startswith(_HEIF_BRANDS):
        formats = [heif().HeifImageFile.format]
    try:
        image = Image.open(file, formats=formats)
    except UnidentifiedImageError as error:
        raise InputError("damaged, or not a JPEG, PNG, TIFF, WebP, HEIC or BMP photo") from error
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    return image


def decode(data: bytes) -> Photo:
    """The photo in a file's bytes."""
    image = _open(BytesIO(data))
    file_format = "JPEG" if image.format == "MPO" else str(image.format)
    has_extras = getattr(image, "n_frames", 1) > 1 or "mp" in image.info or bool(image.info.get("aux"))
    if file_format != "HEIF":
        image.load()  # Finds truncation, also in the files that OpenCV decodes. Turns a TIFF upright.
    exif = Image.Exif()
    with suppress(*_DATA_ERRORS):  # Damaged EXIF does not spoil the picture.
        exif = image.getexif()

    palette = None
    if file_format == "HEIF":
        picture = heif().open_heif(data, convert_hdr_to_8bit=False)
        mode, pixels = image.mode.replace("I;16", "L"), np.array(picture)
    elif (file_format == "PNG" and data[24] == 16) or (
        file_format == "TIFF" and np.max(exif.get(Tag.BitsPerSample, 1)) == 16
    ):
        mode, pixels = _decode_16_bits(data, image)
    else:
        mode = _working_mode(image)
        pixels = _to_array(image if image.mode == mode else image.convert(mode))
        if mode == "P":
            image.apply_transparency()
            channels = "RGBA" if image.has_transparency_data else "RGB"
            palette = np.array(image.getpalette(channels), np.uint8).reshape(-1, len(channels))
            pixels = np.minimum(pixels, len(palette) - 1)
    pixels = np.atleast_3d(pixels)
    if file_format == "TIFF":
        has_extras |= PHOTOSHOP_LAYERS in exif or exif.get(Tag.SamplesPerPixel, 1) > pixels.shape[2]
    return Photo(
        data=data,
        format=file_format,
        mode=mode,
        pixels=pixels,
        palette=palette,
        orientation=exif.get(Tag.Orientation, 1),
        exif=exif,
        info=image.info,
        has_extras=has_extras,
    )


def _to_array(image: Image.Image) -> np.ndarray:
    """By strips, as `np.array` makes three copies of the whole picture."""
    pixels = np.empty((image.height, image.width, len(image.getbands())), np.uint8)
    for rows in row_strips(image.height, image.width):
        pixels[rows] = np.atleast_3d(np.asarray(image.crop((0, rows.start, image.width, rows.stop))))
    return pixels


def _working_mode(image: Image.Image) -> str:
    mode = {"1": "L", "PA": "RGBA", "YCbCr": "RGB"}.get(image.mode, image.mode)
    if mode not in MODES["TIFF"]:
        raise InputError(f"pixels of type {image.mode} are not supported; export as RGB with 8 or 16 bits")
    # An edit could move a pixel on or off a transparent key colour; an alpha channel is safe from that.
    return mode + "A" if mode in ("L", "RGB") and "transparency" in image.info else mode


def _decode_16_bits(data: bytes, image: Image.Image) -> tuple[str, np.ndarray]:
    """Decode with OpenCV, since Pillow cuts 16-bit colour to 8 bits and tifffile alone lacks LZW."""
    with _log_level:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # It warns of every private tag.
        try:
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        finally:
            cv2.utils.logging.setLogLevel(level)
    # OpenCV returns wrong pixels, and no error, for separate planes and for anything but grey and RGB.
    tags = getattr(image, "tag_v2", {})
    misread = tags.get(Tag.PlanarConfiguration) == 2 or tags.get(Tag.PhotometricInterpretation, 1) not in (1, 2)
    if misread or pixels is None or pixels.dtype != np.uint16:
        raise InputError("this kind of 16-bit file is not supported; export as interleaved RGB or greyscale")
    if pixels.ndim == 2:
        return "L", pixels
    if image.format == "PNG" and data[25] == 4:  # Grey with alpha, which OpenCV expands.
        return "LA", pixels[..., 2:]
    if pixels.shape[2] == 3:
        return "RGB", cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return "RGBA", cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA)
