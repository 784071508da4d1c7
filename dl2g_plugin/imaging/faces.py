"""Finding the eyes of every face in a photo."""

from functools import cache

import cv2
import numpy as np

from dl2g_plugin.imaging.band import eye_distance
from dl2g_plugin.imaging.mtcnn import Cascade

SEARCH_SIDE = 2000  # Larger photos are reduced to this, so the smallest eye distance found is 1% of the long side.
SMALLEST_FACE = 40  # The box of a face whose eyes are a little under 20 px apart.

_detector = cache(Cascade)


def find_eyes(photo: np.ndarray) -> list[np.ndarray]:
    """The eyes of each face in an upright uint8 RGB photo, largest face first.

    Each is a 2x2 array: the (x, y) of the eye on the picture's left, then of the other one.
    """
    side = max(photo.shape[:2])
    # A face that fills the frame is seen only once it has a margin.
    faces = _search(photo, min(1.0, SEARCH_SIDE / side), 0) or _search(photo, min(1.0, 96 / side), 32)
    return sorted((eyes for eyes in faces if eye_distance(eyes) > 1), key=eye_distance, reverse=True)


def _search(photo: np.ndarray, scale: float, margin: int) -> list[np.ndarray]:
    if min(photo.shape[:2]) * scale < SMALLEST_FACE:
        return []
    if scale < 1:
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    landmarks = _detector()(cv2.copyMakeBorder(photo, *[margin] * 4, cv2.BORDER_CONSTANT), SMALLEST_FACE)
    return [(points[:2].astype(np.float64) - margin + 0.5) / scale - 0.5 for points in landmarks]
