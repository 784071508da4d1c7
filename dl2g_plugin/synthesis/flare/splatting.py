"""Turning a coarse grid of traced rays into a smooth patch of light."""

import math
from functools import cache

import cv2
import numpy as np
from scipy.interpolate import BSpline

from dl2g_plugin.synthesis.fields import blur

_RAYS_PER_CELL = 1.5  # Along each axis. Any fewer, and the lattice of rays beats against the cells.


def refine(fields: np.ndarray, count: int) -> np.ndarray:
    """Resample the last two axes to `count` each, leaving out one sample at either end.

    A cubic B-spline has a smooth derivative, and it is the derivative of a ray's position that shows as brightness.
    """
    basis = _basis(fields.shape[-1], count)
    return basis @ fields @ basis.T


def spacing(points: np.ndarray, lit: np.ndarray) -> float:
    """About the widest gap between neighbours in a 2 x n x n grid of points, among those that are lit."""
    gaps = np.maximum(*(np.hypot(*step) for step in np.gradient(points, axis=(1, 2))))[lit]
    return float(np.quantile(gaps, 0.97))


def splat(image: np.ndarray, points: np.ndarray, power: np.ndarray, gap: float, softness: float) -> None:
    """Add rays to a square RGB image. `points` is 2 x 3 x ... pixels, `gap` apart, and `power` is 3 x ..., by channel.

    They are gathered in cells no finer than they can fill, nor than `softness` pixels, and then enlarged.
    """
    cell = max(gap * _RAYS_PER_CELL, softness)
    lit = power > 0
    x, y, channel, power = points[0][lit], points[1][lit], np.nonzero(lit)[0], power[lit]
    if not len(power):
        return
    (left, right), (top, bottom) = (np.clip([v.min() - 5 * cell, v.max() + 5 * cell], 0, len(image)) for v in (x, y))
    patch = image[int(top) : int(bottom), int(left) : int(right)]
    if not patch.size:
        return
    height, width = patch.shape[:2]
    rows, columns = math.ceil(height / cell), math.ceil(width / cell)
    # Rays beyond the patch pile up in a border two cells wide, which is cut off.
    x = ((x - int(left)) * (columns / width) + 1.5).clip(0, columns + 2)
    y = ((y - int(top)) * (rows / height) + 1.5).clip(0, rows + 2)
    column, row = np.floor(x), np.floor(y)
    x, y, stride = x - column, y - row, 3 * (columns + 4)
    corner = row.astype(int) * stride + 3 * column.astype(int) + channel
    cells = np.zeros((rows + 4) * stride)
    for step, share in ((0, (1 - x) * (1 - y)), (3, x * (1 - y)), (stride, (1 - x) * y), (stride + 3, x * y)):
        cells += np.bincount(corner + step, power * share, len(cells))
    light = cells.reshape(rows + 4, -1, 3)[2:-2, 2:-2].astype(np.float32) * (rows * columns / (height * width))
    patch += cv2.resize(blur(light, 1), (width, height))


@cache
def _basis(coarse: int, fine: int) -> np.ndarray:
    places, knots = np.linspace(1, coarse - 2, fine), np.arange(-2.0, coarse + 2)
    return BSpline.design_matrix(places, knots, 3).toarray().astype(np.float32)
