"""Write a changed JPEG at its own quality, with its metadata."""

from collections.abc import Iterator
from io import BytesIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.jpeg_blocks import Patch, add_patches
from dl2g_plugin.photos.jpeg_segments import TABLES, Segment, join, split
from dl2g_plugin.photos.metadata import (
    EXIF_HEADER,
    exif_without_thumbnail,
    resources_without_thumbnail,
    xmp_without_thumbnail,
)
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.profiles import to_image

_APP0, _APP1, _APP2, _APP13, _COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xFE
_METADATA = {*range(_APP0, _APP0 + 16), _COMMENT}
_PHOTOSHOP = b"Photoshop 3.0\0"
_RESOURCES_PER_SEGMENT = 65533 - len(_PHOTOSHOP)
_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_YCCK = np.block([[_YCC, np.zeros((3, 1))], [np.array([0, 0, 0, -1])]])


def rewrite_jpeg(photo: Photo, pixels: np.ndarray, everywhere: bool) -> bytes:
    """The file of `photo`, changed to show `pixels`.

    Blocks without a changed pixel keep their coefficients, unless the change is `everywhere`: then the common kinds
    of JPEG are encoded afresh with their own tables, which is several times quicker.
    """
    segments, scans = split(photo.data)
    if TABLES not in dict(segments):
        raise InputError("lossless JPEG cannot be written; choose a .png or .tif result")
    header = JpegImageFile(BytesIO(photo.data))
    matrix = _component_matrix(header)
    if everywhere and (photo.mode == "L" or (matrix is _YCC and get_sampling(header) >= 0)):
        data = _encoded_like(header, pixels)
    else:
        # jpeglib holds only 50 metadata segments and repeats some, so they go round it.
        bare = join(_without_metadata(segments), scans)
        data = add_patches(bare, _patches(header, photo.pixels, pixels), matrix)
    written, scans = split(data)
    return join(_fresh_metadata(segments) + _without_metadata(written), scans)


def _component_matrix(header: JpegImageFile) -> np.ndarray:
    """From a change in Pillow's channels to one in the stored components, by libjpeg's rules for the markers."""
    adobe = header.info.get("adobe_transform")
    if header.mode == "L":
        return np.eye(1)
    if header.mode == "CMYK":
        return _YCCK if adobe else -np.eye(4)  # Inks are stored inverted.
    rgb = bytes(name for name, *_ in header.layer) == b"RGB" if adobe is None else adobe == 0
    return np.eye(3) if rgb and "jfif" not in header.info else _YCC


def _encoded_like(header: JpegImageFile, pixels: np.ndarray) -> bytes:
    tables = [header.quantization[table] for *_, table in header.layer]
    while len(tables) > 1 and tables[-1] is tables[-2]:  # Pillow uses the last table for the remaining components.
        tables.pop()
    file = BytesIO()
    to_image(pixels, header.mode).save(file, "JPEG", qtables=tables, subsampling=get_sampling(header))
    return file.getvalue()


def _patches(header: JpegImageFile, before: np.ndarray, after: np.ndarray) -> Iterator[Patch]:
    """For each row of macroblocks, the change from its first changed column to its last."""
    width, height = (8 * max(layer[axis] for layer in header.layer) for axis in (1, 2))
    for row, top in enumerate(range(0, len(before), height)):
        old, new = before[top : top + height], after[top : top + height]
        columns = (old != new).any(axis=0).nonzero()[0] // width
        if columns.size:
            window = np.s_[:, columns[0] * width : (columns[-1] + 1) * width]
            yield row, columns[0], new[window].astype(np.int16) - old[window]


def _without_metadata(segments: list[Segment]) -> list[Segment]:
    return [(marker, body) for marker, body in segments if marker not in _METADATA]


def _fresh_metadata(segments: list[Segment]) -> list[Segment]:
    """The metadata segments, without thumbnails and without the index of the pictures that followed the first."""
    kept, resources = [], b""
    for marker, body in segments:
        if marker not in _METADATA or (marker in (_APP0, _APP2) and body.startswith((b"JFXX\0", b"MPF\0", b"FPXR\0"))):
            continue
        if marker == _APP13 and body.startswith(_PHOTOSHOP):
            resources += body.removeprefix(_PHOTOSHOP)  # One resource may span segments.
        elif marker == _APP0 and body.startswith(b"JFIF\0"):
            kept.append((marker, body[:12] + b"\0\0"))
        elif marker == _APP1 and body.startswith(EXIF_HEADER):
            kept.append((marker, exif_without_thumbnail(body)))
        elif marker == _APP1 and body.startswith(b"http://ns.adobe.com/xap/"):
            kept.append((marker, xmp_without_thumbnail(body)))
        else:
            kept.append((marker, body))
    resources = resources_without_thumbnail(resources)
    starts = range(0, len(resources), _RESOURCES_PER_SEGMENT)
    return kept + [(_APP13, _PHOTOSHOP + resources[start : start + _RESOURCES_PER_SEGMENT]) for start in starts]
