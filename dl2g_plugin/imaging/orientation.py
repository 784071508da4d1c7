"""EXIF orientation."""

import cv2
import numpy as np

_TRANSPOSED = (5, 6, 7, 8)
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's codes.


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Stored pixels the way up that they are displayed. Writing to the result writes to `pixels`."""
    view = pixels.swapaxes(0, 1) if orientation in _TRANSPOSED else pixels
    return view[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """`upright` for HxWxC, but contiguous. NumPy takes several times as long to copy a turned view."""
    turned = cv2.transpose(pixels) if orientation in _TRANSPOSED else pixels
    return np.atleast_3d(cv2.flip(turned, _FLIPS[orientation]) if orientation in _FLIPS else turned)


def turn_back(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `turn_upright`."""
    return turn_upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
