"""The photos that are timed. The seed decides the glasses, the glare, the lamps and the grain."""

import struct
from functools import cache
from itertools import count

import cv2
import numpy as np
from PIL import ImageCms
from skimage import data

from dl2g_plugin.imaging.band import resize
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.synthesis.eyeglass.pairs import GlarePair, render_pair
from dl2g_plugin.synthesis.night.pairs import render_night_pair
from dl2g_plugin.synthesis.night.scenery import Backdrops

Size = tuple[int, int]  # Width and height.

_FACE_SIDE, _EYES = 256, np.array([[107.0, 101.0], [150.0, 103.0]])
_GLASSES = np.array([[55, 55], [205, 150]])  # The corners of the area that they and their glare can cover.
_PLAIN_FLARE = 25  # dB.
_WIDE_GLARE = 0.5  # Of the lenses.
_P3 = {b"rXYZ": (0.5151, 0.2412, -0.0011), b"gXYZ": (0.2920, 0.6922, 0.0419), b"bXYZ": (0.1571, 0.0666, 0.7841)}
_GRAIN = 3.0  # Levels. It brings a 24 MP JPEG to the size of a camera's.


@cache
def portrait(side: int, seed: int, glare: bool = True) -> np.ndarray:
    """A square portrait with the eyes a sixth of its side apart. Glare covers most of the lenses."""
    photo, zoom = resize(data.astronaut()[:_FACE_SIDE, 96 : 96 + _FACE_SIDE], side, side), side / _FACE_SIDE
    if not glare:
        return photo
    (left, top), (right, bottom) = (_GLASSES * zoom).astype(int)
    area, rng = photo[top:bottom, left:right], np.random.default_rng(seed)
    pairs = (render_pair(area.copy(), _EYES * zoom - (left, top), rng, sources=["veil"]) for _ in count())
    area[:] = next(pair.input for pair in pairs if pair.glare.sum() > _WIDE_GLARE * pair.lens.sum())
    return photo


def aligned_face(seed: int) -> GlarePair:
    """A face that fills a 256 px picture, with the eyes a quarter of its side apart."""
    photo = portrait(384, seed, glare=False)[40:296, 64:320].copy()
    return render_pair(photo, _EYES * 1.5 - (64, 40), np.random.default_rng(seed), sources=["veil"])


def group(faces: int, seed: int) -> np.ndarray:
    """An even number of faces in two rows, 0.1 MP each."""
    return np.tile(portrait(512, seed)[60:380, 100:420], (2, faces // 2, 1))


def scene(size: Size, portrait_side: int, seed: int, glare: bool = True) -> np.ndarray:
    """One portrait in front of a detailed background, which gives the face finder something to reject."""
    photo = resize(np.tile(data.coffee(), (2, 2, 1)), *size)
    left, top = ((side - portrait_side) // 2 for side in size)
    photo[top : top + portrait_side, left : left + portrait_side] = portrait(portrait_side, seed, glare)
    return _grainy(photo, seed)


def night(size: Size, seed: int, flare: bool = True) -> np.ndarray:
    """Lamps with flare that is plain to see; without `flare`, a still life."""
    backdrops, rng = Backdrops.of([data.rocket()], []), np.random.default_rng(seed)
    pairs = (render_night_pair(backdrops, rng, 512) for _ in count())
    small = next(image for image, target in pairs if psnr(image, target) < _PLAIN_FLARE) if flare else data.coffee()
    return _grainy(resize(small, *size), seed)


def display_p3() -> bytes:
    """The ICC profile of most phones: sRGB's curve with wider primaries."""
    icc = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, primary in _P3.items():
        (start,) = struct.unpack_from(">I", icc, icc.index(tag) + 4)
        struct.pack_into(">3i", icc, start + 8, *(round(value * 65536) for value in primary))
    return bytes(icc)


def _grainy(photo: np.ndarray, seed: int) -> np.ndarray:
    grain = (_GRAIN * np.random.default_rng(seed).standard_normal(photo.shape[:2], np.float32)).round().astype(np.int8)
    return cv2.add(photo, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
