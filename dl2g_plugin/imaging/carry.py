"""Carrying a change made in the eye band to the full-size photo, which is itself never resampled."""

from functools import partial

import cv2
import numpy as np

from dl2g_plugin.imaging.band import BandLayout, between, eye_distance, transform
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction

_FADE = 4  # Band pixels over which a change fades out towards the band's border.
_RIM = 2  # Band pixels by which the lens mask may miss the frame.
_DETAIL_SIGMA, _EDGE_SIGMA = 0.9, 2.0
_FIT_RIDGE = 2e-4
_POOR_FIT, _GOOD_FIT = 0.45, 0.75  # Shares of the change's local variance that the band explains.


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
        for channel, slope in enumerate(np.moveaxis(_local_slopes(band, change, _DETAIL_SIGMA), 2, 0).copy()):
            delta += enlarge(slope, cv2.INTER_LINEAR) * detail[..., channel, None]
    return Correction(left, top, delta)


def inner_lens(lens_mask: np.ndarray, eyes: np.ndarray, layout: BandLayout, correction: Correction) -> np.ndarray:
    """Over a correction's window, 1 on the lenses of the band's `lens_mask`, fading out short of their rims."""
    depth = cv2.distanceTransform((lens_mask > 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    matrix = between(layout.eyes, eyes - (correction.left, correction.top))
    return cv2.warpAffine((depth - _RIM).clip(0, 1), matrix[:2], correction.delta.shape[1::-1])


def snap_to_edges(band: np.ndarray, change: np.ndarray) -> np.ndarray:
    """`change` with the glare's own edges, by a guided filter. The networks' softer ones enlarge into a halo."""
    slopes = _local_slopes(band, change, _EDGE_SIGMA)
    mean = partial(_mean, sigma=_EDGE_SIGMA)
    offset = mean(change) - np.einsum("hwi,hwij->hwj", mean(band), slopes)
    fitted = np.einsum("hwi,hwij->hwj", band, mean(slopes)) + mean(offset)
    explained = (slopes * _covariance(band, change, _EDGE_SIGMA)).sum((2, 3))
    fit = mean(explained / ((mean(change**2) - mean(change) ** 2).sum(2) + 1e-3))
    # A blown area has nothing to fit to, and what was painted there must stay.
    visible = _mean((band.min(2) < 0.9).astype(np.float32), _DETAIL_SIGMA)
    weight = ((fit - _POOR_FIT) / (_GOOD_FIT - _POOR_FIT)).clip(0, 1) * visible * change.any(2)
    return change + weight[..., None] * (fitted - change)


def _local_slopes(band: np.ndarray, change: np.ndarray, sigma: float) -> np.ndarray:
    """HxWx3x3: how the change varies with each channel of the band, by ridge regression round every pixel."""
    touched = cv2.dilate(change.any(-1).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    own, shared = (_covariance(band, other, sigma)[touched] for other in (band, change))
    slopes = np.zeros((*touched.shape, 3, 3), np.float32)
    slopes[touched] = np.linalg.solve(own + _FIT_RIDGE * np.eye(3), shared)
    return slopes


def _covariance(band: np.ndarray, other: np.ndarray, sigma: float) -> np.ndarray:
    products = _mean(band[..., None] * other[..., None, :], sigma)
    return products - _mean(band, sigma)[..., None] * _mean(other, sigma)[..., None, :]


def _mean(values: np.ndarray, sigma: float) -> np.ndarray:
    size = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(values.reshape(*values.shape[:2], -1), (size, size), sigma).reshape(values.shape)
