"""Add a change to a JPEG's DCT coefficients."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from threading import Lock
from types import SimpleNamespace
from unittest import mock

import jpeglib
import numpy as np
from einops import reduce

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.jpeg_segments import SCAN, TABLES, join, split

Patch = tuple[int, int, np.ndarray]  # The row and column of a macroblock, and the change in levels from there on.

_EXTENDED_FRAME, _HUFFMAN = 0xC1, 0xC4
_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_DCT = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / np.sqrt([[8]] + [[4]] * 7)
_turn = Lock()  # jpeglib's settings are global.


def add_patches(data: bytes, patches: Iterable[Patch], matrix: np.ndarray) -> bytes:
    """The JPEG `data` with each patch added. `matrix` turns a patch's channels into the stored components."""
    with _scratch_file() as path:
        path.write_bytes(data)
        jpeg = jpeglib.read_dct(path)
        for patch in patches:
            _add_patch(jpeg, patch, matrix)
        if len(matrix) == 4:
            jpeg.content = _black_plate(jpeg, path)
        jpeg.markers, jpeg.qt = None, -1  # An integer makes it copy the source's tables untouched.
        jpeg.write_dct(path, flags=["+OPTIMIZE_CODING"])
        return path.read_bytes()


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """jpeglib works on files. It leaves copies of the photo behind when it fails, so those go in our folder too."""
    # Its default, libjpeg 6b, ends the process on arithmetic coding. This version raises for any failure.
    with _turn, TemporaryDirectory() as folder, jpeglib.version("turbo210"):
        contained = SimpleNamespace(NamedTemporaryFile=partial(NamedTemporaryFile, dir=folder))
        try:
            with mock.patch.object(jpeglib.dct_jpeg, "tempfile", contained):
                yield Path(folder, "photo.jpg")
        except OSError as error:
            raise InputError("the temporary folder is full, or the JPEG is damaged") from error


def _add_patch(jpeg: jpeglib.DCTJPEG, patch: Patch, matrix: np.ndarray) -> None:
    row, column, levels = patch
    height, width = 8 * jpeg.samp_factor.max(axis=0)
    change = np.pad(levels @ matrix.T, [(0, -len(levels) % height), (0, -levels.shape[1] % width), (0, 0)], "edge")
    for index, plane in enumerate([jpeg.Y, jpeg.Cb, jpeg.Cr, jpeg.K][: len(matrix)]):
        down, across = jpeg.samp_factor[index]
        shrink = {"dy": height // 8 // down, "dx": width // 8 // across}
        blocks = reduce(change[..., index], "(r y dy) (c x dx) -> r c y x", "mean", y=8, x=8, **shrink)
        stored = plane[row * down :, column * across :][:down, : blocks.shape[1]]
        _add_to_blocks(stored, blocks[: len(stored), : stored.shape[1]], jpeg.get_component_qt(index))


def _add_to_blocks(coefficients: np.ndarray, change: np.ndarray, table: np.ndarray) -> None:
    touched = np.abs(change).max(axis=(2, 3)) > 1e-3  # Above what rounding leaves in the chroma of a grey change.
    # Clip as a decoder does, or ringing hidden in a blown highlight would show once it is darkened.
    samples = (_DCT.T @ (coefficients[touched] * table.astype(float)) @ _DCT).clip(-128, 127)
    coefficients[touched] = np.rint(_DCT @ (samples + change[touched]).clip(-128, 127) @ _DCT.T / table)


def _black_plate(jpeg: jpeglib.DCTJPEG, path: Path) -> bytes:
    """A file like the source that holds only the new black plate, as jpeglib copies that plate from its source."""
    jpeglib.from_dct(Y=jpeg.K, qt=np.ones((1, 8, 8), np.uint16)).write_dct(path)
    (source, _), (grey, scan) = split(jpeg.content), split(path.read_bytes())
    frame = next(body for marker, body in source if marker in _FRAMES)
    tables = [segment for segment in source if segment[0] == TABLES]
    codes = [segment for segment in grey if segment[0] == _HUFFMAN]
    # A grey scan's header has ten bytes, of which the sixth names its component.
    return join([*tables, (_EXTENDED_FRAME, frame), *codes, (SCAN, scan[4:5] + frame[-3:-2] + scan[6:10])], scan[10:])
