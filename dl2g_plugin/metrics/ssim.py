"""Structural similarity, as Wang et al. (2004) and the DL2G paper compute it."""

import math

import cv2
import numpy as np

WINDOW = 11
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def ssim(result: np.ndarray, target: np.ndarray, mask: np.ndarray | None = None) -> float:
    """The mean over channels, and over the Gaussian windows that fit in two uint8 HxWxC pictures.

    With a boolean `mask`, only windows centred in it count. NaN if there is none.
    """
    inside = np.s_[WINDOW // 2 : -(WINDOW // 2), WINDOW // 2 : -(WINDOW // 2)]

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (WINDOW, WINDOW), 1.5)[inside]

    x, y = result.astype(np.float64), target.astype(np.float64)
    mean_x, mean_y = mean(x), mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    index = (2 * product + _C1) * (2 * (mean(x * y) - product) + _C2)
    index /= (squares + _C1) * (mean(x * x + y * y) - squares + _C2)
    chosen = index if mask is None else index[mask[inside]]
    return float(chosen.mean()) if chosen.size else math.nan
