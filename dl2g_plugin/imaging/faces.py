"""Finding the eyes of every face in a photo."""

from functools import cache

import cv2
import numpy as np
import torch
from facenet_pytorch import MTCNN

from dl2g_plugin.imaging.band import eye_distance

SEARCH_SIDE = 2000  # Larger photos are reduced to this, so the smallest eye distance found is 1% of the long side.
SMALLEST_FACE = 40  # The box of a face whose eyes are a little under 20 px apart.
CONFIDENCE = 0.85


@cache
def _detector() -> MTCNN:
    # Building the networks draws random weights before loading the real ones; callers' seeds must not notice.
    with torch.random.fork_rng(devices=[]):
        return MTCNN(keep_all=True, min_face_size=SMALLEST_FACE, thresholds=[0.6, 0.7, CONFIDENCE]).eval()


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
    _, _, landmarks = _detector().detect(cv2.copyMakeBorder(photo, *[margin] * 4, cv2.BORDER_CONSTANT), landmarks=True)
    if landmarks is None:
        return []
    return [(points[:2].astype(np.float64) - margin + 0.5) / scale - 0.5 for points in landmarks]
