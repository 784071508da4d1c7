"""A change to one rectangle of a photo."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from dl2g_plugin.imaging.colour import to_float, to_uint8


@dataclass(frozen=True)
class Correction:
    """What to add to the upright sRGB photo, with its top left corner at (`left`, `top`).

    `delta` is float32 HxWx3 on the scale 0 to 1. It lies inside the photo and is exactly zero where nothing changes.
    """

    left: int
    top: int
    delta: np.ndarray

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the photo that `delta` covers."""
        height, width = self.delta.shape[:2]
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def darkening(self) -> "Correction":
        """Only the part that takes light away."""
        return replace(self, delta=np.minimum(self.delta, 0))


def apply_corrections(photo: np.ndarray, corrections: Iterable[Correction]) -> np.ndarray:
    """A corrected copy of an RGB photo, which is uint8 or float32 in [0, 1]."""
    result = photo.copy()
    for correction in corrections:
        corrected = (to_float(result[correction.window]) + correction.delta).clip(0, 1)
        result[correction.window] = to_uint8(corrected) if photo.dtype == np.uint8 else corrected
    return result
