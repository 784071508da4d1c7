"""Carrying a change made to a reduced copy of a whole photo to the photo, which is itself never resampled."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.strips import row_strips

_FIT_SIGMA = 1.0
_FIT_RIDGE = 1e-3  # Keeps the slope at zero where there is only grain, or a smooth glow, to fit to.


@dataclass(frozen=True)
class SmoothChange:
    """A signed change of `offset + slope * photo`, as small HxWx3 maps that stretch over the photo."""

    offset: np.ndarray
    slope: np.ndarray
    change: np.ndarray  # What the two make of the reduced copy.

    @classmethod
    def fit(cls, reduced: np.ndarray, change: np.ndarray) -> "SmoothChange":
        """Detail that `reduced` lacks is treated as its own detail nearby: under a veil it gets its contrast back."""

        def mean(values: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(values, (0, 0), _FIT_SIGMA)

        level = mean(reduced)
        covariance, variance = mean(reduced * change) - level * mean(change), mean(reduced**2) - level**2
        slope = mean(covariance / (variance + _FIT_RIDGE))
        return cls(change - slope * reduced, slope, change)

    def corrections(self, photo: np.ndarray) -> Iterator[Correction]:
        """The photo's corrections, a strip at a time so that memory does not grow with it."""
        import torch  # File handling imports this module, and needs no torch otherwise.

        height, width = photo.shape[:2]
        slope = self.slope / 255 if photo.dtype == np.uint8 else self.slope
        maps = [cv2.resize(plane, (width, len(plane))).reshape(len(plane), -1) for plane in (self.offset, slope)]
        last = len(slope) - 1
        places = ((np.arange(height) + 0.5) * (last + 1) / height - 0.5).clip(0, last)
        for rows in row_strips(height, width):
            strip, here = photo[rows], places[rows]
            first, end = int(here[0]), min(int(here[-1]) + 1, last) + 1
            # As a matrix product, interpolating between the maps' rows takes one pass. NumPy's would start
            # threads of its own, which go on spinning while the network runs.
            weights = (1 - np.abs(here[:, None] - np.arange(first, end))).clip(0).astype(np.float32)
            products = (torch.from_numpy(weights) @ torch.from_numpy(plane[first:end]).float() for plane in maps)
            offset, delta = (product.numpy().reshape(strip.shape) for product in products)
            delta *= strip if strip.dtype == np.uint8 else to_float(strip)
            delta += offset
            yield Correction(0, rows.start, delta)
