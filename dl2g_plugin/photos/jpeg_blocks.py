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
from dl2g_plugin.photos.jpeg_segments import SCAN, TABLES, Segment, join, split

Patch = tuple[int, int, np.ndarray]  # The row and column of a macroblock, and the change in levels from there on.

_BASELINE_FRAME, _EXTENDED_FRAME, _HUFFMAN = 0xC0, 0xC1, 0xC4
_NARROW_TABLE, _STOCK_CODES = 65, 208  # Bytes in a table of 8 bits, and in a pair of the standard's Huffman tables.
_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_DCT = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / np.sqrt([[8]] + [[4]] * 7)
_turn = Lock()  # jpeglib's settings are global.


def add_patches(data: bytes, patches: Iterable[Patch], matrix: np.ndarray) -> bytes:
    """The JPEG `data` with each patch added. `matrix` turns a patch's channels into the stored components."""
    source, scans = split(data)
    frame = _frame(source)
    # jpeglib decodes a file three times over: to describe it, to load it, and to copy its header when writing.
    # With the usual layout, where one header holds all the tables, the first and the last can be spared.
    usual = len(matrix) < 4 and scans[4] == len(matrix)
    with _scratch_file() as path:
        if not usual:
            path.write_bytes(data)
        jpeg = _described(data, frame) if usual else jpeglib.read_dct(path)
        jpeg.load()
        for patch in patches:
            _add_patch(jpeg, patch, matrix)
        if usual:
            jpeg.content = None
        elif len(matrix) == 4:  # jpeglib copies the black plate from its source, so that must hold the new one.
            jpeglib.from_dct(Y=jpeg.K, qt=np.ones((1, 8, 8), np.uint16)).write_dct(path)
            jpeg.content = _under_header(source, path.read_bytes(), frame[-3:-2])
        jpeg.markers, jpeg.qt = None, -1  # An integer makes it leave the tables untouched.
        # Fitting the codes takes another pass, and is needed only to keep the size of a file that had that done.
        fitted = sum(len(body) for marker, body in source if marker == _HUFFMAN) < _STOCK_CODES * min(2, len(matrix))
        jpeg.write_dct(path, flags=["+OPTIMIZE_CODING"] * fitted)
        return _under_header(source, path.read_bytes(), frame[6::3]) if usual else path.read_bytes()


def _frame(segments: list[Segment]) -> bytes:
    """Precision, height, width and a count; then the name, sampling and table of each component."""
    return next(body for marker, body in segments if marker in _FRAMES)


def _described(data: bytes, frame: bytes) -> jpeglib.DCTJPEG:
    """What `jpeglib.read_dct` gives for one component or three, from the frame header alone."""
    size = np.frombuffer(frame, ">u2", 2, 1).astype(int)
    sampling = np.array([(factors & 15, factors >> 4) for factors in frame[7::3]])
    return jpeglib.DCTJPEG(
        content=data,
        height=int(size[0]),
        width=int(size[1]),
        block_dims=-(-size * sampling // (8 * sampling.max(0))),
        samp_factor=sampling,
        jpeg_color_space=jpeglib.JCS_YCbCr if len(sampling) == 3 else jpeglib.JCS_GRAYSCALE,
        progressive_mode=False,
        num_scans=1,
        **dict.fromkeys(["path", "markers", "huffmans", "Y", "Cb", "Cr", "K", "qt", "quant_tbl_no"]),
    )


def _under_header(source: list[Segment], written: bytes, names: bytes) -> bytes:
    """The one scan of the file `written`, as the named components of a file with the frame and tables of `source`."""
    segments, scan = split(written)
    tables = [segment for segment in source if segment[0] == TABLES]
    codes = [segment for segment in segments if segment[0] == _HUFFMAN]
    kind = _EXTENDED_FRAME if any(len(body) % _NARROW_TABLE for _, body in tables) else _BASELINE_FRAME
    end = 2 + int.from_bytes(scan[2:4])
    header = bytearray(scan[4:end])
    header[1 : 1 + 2 * len(names) : 2] = names
    return join([*tables, (kind, _frame(source)), *codes, (SCAN, bytes(header))], scan[end:])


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
