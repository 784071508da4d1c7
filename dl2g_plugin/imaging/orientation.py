"""EXIF orientation."""

import numpy as np


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Stored pixels the way up that they are displayed. Writing to the result writes to `pixels`."""
    view = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    return view[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
