"""The report's small before-and-after pictures."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from dl2g_plugin.imaging.band import eye_distance
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.records import Preview

_FACE_SIDE, _PHOTO_SIDE = 480, 640
_FACE_MARGINS = np.array([0.9, 0.7])  # Beyond the eyes, in eye distances.


class Comparison(NamedTuple):
    preview: Preview
    jpeg: bytes
    change: float  # Root mean square, from 0 to 1.


def compare(photo: Photo, after: np.ndarray, eyes: np.ndarray | None = None, caption: str = "") -> Comparison:
    """`photo` above its upright pixels `after` the edit, round these eyes or as a whole."""
    window, side = ((slice(None),), _PHOTO_SIDE) if eyes is None else (_around(eyes, after.shape), _FACE_SIDE)
    old = _reduced(photo, photo.upright[window], side)
    new = old if after is photo.upright else _reduced(photo, after[window], side)
    changed, file = not np.array_equal(old, new), BytesIO()
    Image.fromarray(np.vstack([old, new]) if changed else old).save(file, "JPEG", quality=88)
    change = float(np.sqrt(np.square(to_float(new) - to_float(old)).mean())) if changed else 0.0
    return Comparison(Preview(old.shape[1], len(old), changed, caption), file.getvalue(), change)


def _around(eyes: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, ...]:
    margins, size = _FACE_MARGINS * eye_distance(eyes), np.array(shape[1::-1])
    left, top = start = (eyes.min(0) - margins).clip(0, size - 1).astype(int)
    right, bottom = (eyes.max(0) + margins).clip(start + 1, size).astype(int)
    return np.s_[top:bottom, left:right]


def _reduced(photo: Photo, pixels: np.ndarray, side: int) -> np.ndarray:
    step = max(1, max(pixels.shape[:2]) // (2 * side))  # Averaging all of 24 MP would cost more than decoding it.
    image = Image.fromarray(photo.shown(pixels[::step].take(np.arange(0, pixels.shape[1], step), axis=1)))
    image.thumbnail((side, side), Image.Resampling.BOX)
    return np.asarray(image)
