"""Editing in floating point under an ICC profile of curves and primaries, which all the usual working spaces are.

Pillow's transforms have 8 bits and clip to sRGB. That would band a 16-bit sky, and tint a darkened vivid colour.
"""

import struct
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_float, to_linear, to_srgb, to_uint8

_LEVELS = np.linspace(0, 1, 65536)
_PALEST_BLACK = 0.18  # L* 50. Little CMS treats a paler one differently.
_SRGB_TO_XYZ = np.array([[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]])  # D50.


@dataclass(frozen=True)
class _Curve:
    """A tone curve as tables of 16 bits. The inverse is indexed by the root of the light, to be fine in the shadows."""

    light: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, light: np.ndarray) -> "_Curve":
        return cls(light.astype(np.float32), np.interp(_LEVELS**2, light, _LEVELS).astype(np.float32))

    def decode(self, levels: np.ndarray) -> np.ndarray:
        if levels.dtype == np.uint8:
            return cv2.LUT(levels, self.light[::257].copy()).reshape(levels.shape)
        return self.light.take(levels if levels.dtype == np.uint16 else _to_16_bits(levels))

    def encode(self, light: np.ndarray) -> np.ndarray:
        return self.level.take(_to_16_bits(np.sqrt(np.maximum(light, 0))))


def _to_16_bits(values: np.ndarray) -> np.ndarray:
    """Scaled from [0, 1], rounded and clipped in one pass."""
    rows = values.reshape(len(values), -1)
    return cv2.addWeighted(rows, 65535, rows, 0, 0, dtype=cv2.CV_16U).reshape(values.shape)


_SRGB = _Curve.of(to_linear(_LEVELS))
_SRGB_8_BITS = to_uint8(to_srgb(_LEVELS))


@dataclass(frozen=True)
class MatrixProfile:
    curve: _Curve
    to_srgb: np.ndarray
    from_srgb: np.ndarray

    def render(self, colour: np.ndarray) -> np.ndarray:
        """RGB `colour` as uint8 sRGB, which Pillow takes longer over."""
        return _SRGB_8_BITS.take(_to_16_bits(cv2.transform(self.curve.decode(colour), self.to_srgb)))

    def change(self, colour: np.ndarray, delta: np.ndarray) -> np.ndarray:
        """What to add to grey or RGB `colour`, on the scale 0 to 1, so that it looks `delta` different in sRGB."""
        colour = np.broadcast_to(colour, delta.shape)
        light = cv2.transform(self.curve.decode(colour), self.to_srgb)
        before = light.clip(0, 1)
        after = _SRGB.decode(_SRGB.encode(before) + delta)
        # What lies outside sRGB is kept, and fades as the pixel is darkened.
        old, new = (cv2.transform(picture, np.ones((3, 3))) + 1e-6 for picture in (before, after))
        after += (light - before) * np.minimum(new / old, 1)
        changed = cv2.transform(np.abs(delta), np.ones((3, 3))) > 0
        return (self.curve.encode(cv2.transform(after, self.from_srgb)) - to_float(colour)) * changed


@lru_cache(maxsize=8)
def matrix_profile(icc: bytes) -> MatrixProfile | None:
    """Of a profile that Pillow has accepted; `None` if it is built from look-up tables or unequal curves."""
    entries = (struct.unpack_from(">4sII", icc, 132 + 12 * n) for n in range(int.from_bytes(icc[128:132])))
    tags = {name: icc[start : start + size] for name, start, size in entries}
    curves = {tags[name] for name in (b"rTRC", b"gTRC", b"bTRC", b"kTRC") if name in tags}
    if any(name.startswith((b"A2B", b"D2B")) for name in tags) or len(curves) != 1 or icc[20:24] != b"XYZ ":
        return None
    light = _light_of(curves.pop())
    if light[0] > _PALEST_BLACK:
        return None
    light = (light - light[0]) / (1 - light[0])  # Black point compensation, as Pillow is asked to do.
    matrix = np.eye(3)
    if icc[16:20] == b"RGB ":
        primaries = [np.frombuffer(tags[name], ">i4", 3, 8) / 65536 for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
        matrix = np.linalg.solve(_SRGB_TO_XYZ, np.stack(primaries, 1))
    return MatrixProfile(_Curve.of(light), matrix, np.linalg.inv(matrix))


def _light_of(tag: bytes) -> np.ndarray:
    """A `curv` or `para` tag at each of _LEVELS."""
    if tag.startswith(b"curv"):
        values = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(values) > 1:
            return np.interp(_LEVELS, np.linspace(0, 1, len(values)), values / 65535)
        return _LEVELS ** (values[0] / 256 if len(values) else 1)
    kind = int.from_bytes(tag[8:10])
    given = (np.frombuffer(tag, ">i4", (1, 3, 4, 5, 7)[kind], 12) / 65536).tolist()
    gamma, a, b, c, d, e, f = given + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    power = np.maximum(a * _LEVELS + b, 0) ** gamma
    return power + c if kind < 3 else np.where(d <= _LEVELS, power + e, c * _LEVELS + f)
