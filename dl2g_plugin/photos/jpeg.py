"""Rewrite only the blocks of a JPEG that an edit touches."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import jpeglib
import numpy as np
from einops import reduce
from scipy.fft import dctn, idctn

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.metadata import (
    EXIF_HEADER,
    exif_without_thumbnail,
    resources_without_thumbnail,
    xmp_without_thumbnail,
)
from dl2g_plugin.photos.photo import Photo

Segment = tuple[int, bytes]

_APP0, _APP1, _APP2, _APP13, _COMMENT, _TABLES, _SCAN = 0xE0, 0xE1, 0xE2, 0xED, 0xFE, 0xDB, 0xDA
_METADATA = {*range(_APP0, _APP0 + 16), _COMMENT}
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_PHOTOSHOP = b"Photoshop 3.0\0"
_RESOURCES_PER_SEGMENT = 65533 - len(_PHOTOSHOP)
_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])


def patch_jpeg(photo: Photo, pixels: np.ndarray) -> bytes:
    """The file of `photo`, changed to show `pixels`. Blocks without a changed pixel keep their coefficients."""
    segments, scans = _split(photo.data)
    if _TABLES not in dict(segments):
        raise InputError("lossless JPEG cannot be written; choose a .png or .tif result")
    # jpeglib's default, libjpeg 6b, ends the process on arithmetic coding.
    with TemporaryDirectory() as folder, jpeglib.version("turbo210"):
        path = Path(folder, "photo.jpg")
        # jpeglib holds only 50 metadata segments and repeats some, so they go round it.
        path.write_bytes(_join(_without_metadata(segments), scans))
        jpeg = jpeglib.read_dct(path)
        _patch_coefficients(jpeg, photo.pixels, pixels, _component_matrix(photo, jpeg))
        jpeg.markers, jpeg.qt = None, -1  # An integer makes it copy the source's tables untouched.
        jpeg.write_dct(path, flags=["+OPTIMIZE_CODING"])
        written, scans = _split(path.read_bytes())
    return _join(_fresh_metadata(segments) + _without_metadata(written), scans)


def _component_matrix(photo: Photo, jpeg: jpeglib.DCTJPEG) -> np.ndarray:
    """From a change in Pillow's channels to one in the stored components, by libjpeg's rules for the markers."""
    adobe = photo.info.get("adobe_transform")
    if photo.mode == "L":
        return np.eye(1)
    if photo.mode == "CMYK":
        return _YCC if adobe else -np.eye(3)  # Plain CMYK is stored inverted.
    rgb = jpeg.jpeg_color_space.name == "JCS_RGB" if adobe is None else adobe == 0
    return np.eye(3) if rgb and "jfif" not in photo.info else _YCC


def _patch_coefficients(jpeg: jpeglib.DCTJPEG, before: np.ndarray, after: np.ndarray, matrix: np.ndarray) -> None:
    """Go through the rows of macroblocks, and work only on the columns that changed."""
    planes = [jpeg.Y, jpeg.Cb, jpeg.Cr]
    height, width = 8 * jpeg.samp_factor.max(axis=0)
    for row, top in enumerate(range(0, len(before), height)):
        old, new = before[top : top + height], after[top : top + height]
        columns = (old != new).any(axis=0).nonzero()[0] // width
        if not columns.size:
            continue
        window = np.s_[:, columns[0] * width : (columns[-1] + 1) * width, :3]
        change = (new[window].astype(float) - old[window]) @ matrix.T
        change = np.pad(change, [(0, -len(change) % height), (0, -change.shape[1] % width), (0, 0)], "edge")
        for index in range(len(matrix)):
            down, across = jpeg.samp_factor[index]
            shrink = {"dy": height // 8 // down, "dx": width // 8 // across}
            blocks = reduce(change[..., index], "(r y dy) (c x dx) -> r c y x", "mean", y=8, x=8, **shrink)
            stored = planes[index][row * down :, columns[0] * across :][:down, : blocks.shape[1]]
            _add_to_blocks(stored, blocks[: len(stored), : stored.shape[1]], jpeg.get_component_qt(index))


def _add_to_blocks(coefficients: np.ndarray, change: np.ndarray, table: np.ndarray) -> None:
    touched = np.abs(change).max(axis=(2, 3)) > 1e-3  # Above what rounding leaves in the chroma of a grey change.
    # Clip as a decoder does, or ringing hidden in a blown highlight would show once it is darkened.
    samples = idctn(coefficients[touched] * table.astype(float), axes=(1, 2), norm="ortho").clip(-128, 127)
    samples = (samples + change[touched]).clip(-128, 127)
    coefficients[touched] = np.rint(dctn(samples, axes=(1, 2), norm="ortho") / table)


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


def _split(data: bytes) -> tuple[list[Segment], bytes]:
    """The segments before the first scan, and the rest of the file."""
    segments: list[Segment] = []
    position = 2
    while match := _MARKER.search(data, position):
        if match[1][0] == _SCAN:
            return segments, data[match.start() :]
        position = match.end() + int.from_bytes(match[2]) - 2
        segments.append((match[1][0], data[match.end() : position]))
    raise InputError("the JPEG holds no picture")


def _join(segments: list[Segment], scans: bytes) -> bytes:
    header = (bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments)
    return b"".join([b"\xff\xd8", *header, scans])
