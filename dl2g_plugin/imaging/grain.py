"""Give the photo's grain to the parts of a fix that glare had wiped smooth."""

import cv2
import numpy as np
from einops import rearrange

from dl2g_plugin.imaging.band import face_to_image, transform
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction

_TILE, _MARGIN, _SAMPLES = 16, 6, 300
_GRAIN_SIGMA = 2.0  # What a blur of this many pixels removes counts as grain.
_SKIN = ((-0.9, -0.9), (0.9, 1.1))  # Corners of the area that is sampled, in face coordinates.
_SMALL_CHANGE, _LARGE_CHANGE = 0.05, 0.15


def with_grain(photo: np.ndarray, eyes: np.ndarray, correction: Correction) -> Correction:
    """`correction`, plus as much of the face's own grain as the result lacks where the change is large."""
    red, green, blue = cv2.split(np.abs(correction.delta))
    weight = ((np.maximum(np.maximum(red, green), blue) - _SMALL_CHANGE) / (_LARGE_CHANGE - _SMALL_CHANGE)).clip(0, 1)
    x, y, width, height = cv2.boundingRect((weight > 0).astype(np.uint8))
    rng = np.random.default_rng(0)
    if not width or not len(tiles := _plain_tiles(photo, eyes, rng)):
        return correction
    area, delta = np.s_[y : y + height, x : x + width], correction.delta.copy()
    present = _fine(np.clip(to_float(photo[correction.window][area]) + delta[area], 0, 1))
    power = cv2.blur(np.square(present[..., 1]), (_TILE, _TILE)) / np.square(tiles[..., 1]).mean()
    # Grain's power varies from place to place anyway, so only a clear lack is made up.
    amount = weight[area] * np.sqrt((1 - power).clip(0)) * (3 - 4 * power).clip(0, 1)
    chosen = tiles[rng.integers(len(tiles), size=(height // _TILE + 1, width // _TILE + 1))]
    delta[area] += amount[..., None] * rearrange(chosen, "r c y x k -> (r y) (c x) k")[:height, :width]
    return Correction(correction.left, correction.top, delta)


def _fine(picture: np.ndarray) -> np.ndarray:
    return picture - cv2.GaussianBlur(picture, (2 * _MARGIN + 1,) * 2, _GRAIN_SIGMA)


def _plain_tiles(photo: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """NxTxTx3 grain, with its true size and colour, from places near the eyes that are neither blown nor edges."""
    side, tiles = _TILE + 2 * _MARGIN, []
    for x, y in transform(face_to_image(eyes), rng.uniform(*_SKIN, (_SAMPLES, 2))).clip(0).astype(int):
        patch = to_float(photo[y : y + side, x : x + side])
        if patch.shape[:2] == (side, side) and 0.05 < patch[..., 1].mean() < 0.9:
            tiles.append(_fine(patch)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
    tiles.sort(key=lambda tile: np.square(tile).sum())
    return np.array([tile for tile in tiles[len(tiles) // 4 : len(tiles) * 3 // 5] if tile[..., 1].any()])
