"""Carrying a change made in the eye band to the full-size photo, which is itself never resampled."""

import cv2
import numpy as np

from dl2g_plugin.imaging.band import BandLayout, between, transform
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.faces import eye_distance

_FADE = 4  # Band pixels over which a change fades out towards the band's border.
_FIT_SIGMA = 0.9
_FIT_RIDGE = 2e-4


def carry(
    photo: np.ndarray, eyes: np.ndarray, layout: BandLayout, band: np.ndarray, change: np.ndarray
) -> Correction | None:
    """The correction of `photo` that matches adding `change` to its float32 eye `band`; `None` if nothing changes."""
    rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in change.shape[:2])
    change = change * np.clip((np.minimum.outer(rows, columns) - 1) / _FADE, 0, 1).astype(np.float32)[..., None]
    x, y, width, height = cv2.boundingRect(change.any(-1).astype(np.uint8))
    matrix, zoom = between(layout.eyes, eyes), eye_distance(eyes) / layout.eye_distance
    corners = transform(matrix, np.array([[i, j] for i in (x - 3, x + width + 2) for j in (y - 3, y + height + 2)]))
    left, top = np.maximum(np.floor(corners.min(0)), 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(corners.max(0)) + 1, photo.shape[1::-1]).astype(int).tolist()
    if not width or right <= left or bottom <= top:
        return None
    matrix[:2, 2] -= left, top

    def enlarge(plane: np.ndarray, interpolation: int) -> np.ndarray:
        size = (right - left, bottom - top)
        return cv2.warpAffine(plane, matrix[:2], size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)

    delta = enlarge(change, cv2.INTER_CUBIC)
    if zoom > 1.15:
        # The band lacks the photo's finest detail. Treat that as the change treats the band's own detail nearby:
        # the sharp outline of a reflection goes with it, and lashes under a veil get their contrast back.
        detail = to_float(photo[top:bottom, left:right]) - enlarge(band, cv2.INTER_CUBIC)
        for channel, slope in enumerate(_local_slopes(band, change)):
            delta += enlarge(slope, cv2.INTER_LINEAR) * detail[..., channel, None]
    return Correction(left, top, delta)


def _local_slopes(band: np.ndarray, change: np.ndarray) -> list[np.ndarray]:
    """How the change varies with each channel of the band, by ridge regression round every pixel."""

    def mean(values: np.ndarray) -> np.ndarray:
        flat = cv2.GaussianBlur(values.reshape(*values.shape[:2], -1), (5, 5), _FIT_SIGMA)
        return flat.reshape(values.shape)

    def covariance(other: np.ndarray) -> np.ndarray:
        return mean(band[..., None] * other[..., None, :]) - mean(band)[..., None] * mean(other)[..., None, :]

    touched = cv2.dilate(change.any(-1).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    slopes = np.zeros((*touched.shape, 3, 3), np.float32)
    slopes[touched] = np.linalg.solve(covariance(band)[touched] + _FIT_RIDGE * np.eye(3), covariance(change)[touched])
    return [np.ascontiguousarray(slopes[:, :, channel]) for channel in range(3)]
