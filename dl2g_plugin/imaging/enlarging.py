"""Carrying a change made to a reduced copy of a whole photo to the photo, which is itself never resampled."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction

_FIT_SIGMA = 1.0
_FIT_RIDGE = 1e-3  # Keeps the slope at zero where there is only grain, or a smooth glow, to fit to.
_STRIP_PIXELS = 2**18


@dataclass(frozen=True)
class SmoothChange:
    """A signed change of `offset + slope * photo`, as small HxWx3 maps that stretch over the photo."""

    offset: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(cls, reduced: np.ndarray, change: np.ndarray) -> "SmoothChange":
        """Detail that `reduced` lacks is treated as its own detail nearby: under a veil it gets its contrast back."""

        def mean(values: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(values, (0, 0), _FIT_SIGMA)

        level = mean(reduced)
        covariance, variance = mean(reduced * change) - level * mean(change), mean(reduced**2) - level**2
        slope = mean(covariance / (variance + _FIT_RIDGE))
        return cls(change - slope * reduced, slope)

    def corrections(self, photo: np.ndarray) -> Iterator[Correction]:
        """The photo's corrections, a strip at a time so that memory does not grow with it."""
        height, width = photo.shape[:2]
        maps = [cv2.resize(plane, (width, len(plane))) for plane in (self.offset, self.slope)]
        rows, last = max(1, _STRIP_PIXELS // width), len(self.offset) - 1
        for top in range(0, height, rows):
            places = ((np.arange(top, min(top + rows, height)) + 0.5) * (last + 1) / height - 0.5).clip(0, last)
            above, share = places.astype(int), (places % 1).astype(np.float32)[:, None, None]
            below = np.minimum(above + 1, last)
            offset, slope = (plane[above] * (1 - share) + plane[below] * share for plane in maps)
            yield Correction(0, top, offset + slope * to_float(photo[top : top + rows]))
