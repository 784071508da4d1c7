"""Anti-aliased drawing in face coordinates."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from dl2g_plugin.imaging.band import eye_distance, face_to_image, transform

_SHIFT = 4  # OpenCV takes fixed-point coordinates with this many fractional bits.


class FaceCanvas:
    """The pixel grid of an image, addressed in eye distances from the midpoint of its eyes."""

    def __init__(self, shape: tuple[int, ...], eyes: np.ndarray) -> None:
        self.shape = shape[:2]
        self.matrix = face_to_image(eyes)
        self.scale = eye_distance(eyes)
        self._oversampling = math.ceil(160 / self.scale)

    def fill(self, polygons: Iterable[np.ndarray], holes: Iterable[np.ndarray] = ()) -> np.ndarray:
        """The float32 coverage of `polygons` less `holes`."""
        factor = self._oversampling
        sheet = np.zeros((self.shape[0] * factor, self.shape[1] * factor), np.uint8)
        for value, shapes in ((255, polygons), (0, holes)):
            for polygon in shapes:
                points = ((transform(self.matrix, polygon) + 0.5) * factor - 0.5) * 2**_SHIFT
                cv2.fillPoly(sheet, [points.round().astype(np.int32)], value, shift=_SHIFT)
        return cv2.resize(sheet, self.shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255

    def around(self, polygon: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The window of pixels round a polygon, and the face coordinates x and y of each. It may be empty."""
        points = transform(self.matrix, polygon)
        left, top = np.clip(np.floor(points.min(0)) - 1, 0, self.shape[::-1]).astype(int)
        right, bottom = np.clip(np.ceil(points.max(0)) + 2, 0, self.shape[::-1]).astype(int)
        columns, rows = np.arange(left, right, dtype=np.float32), np.arange(top, bottom, dtype=np.float32)[:, None]
        x, y = (a * columns + b * rows + c for a, b, c in np.linalg.inv(self.matrix)[:2].tolist())
        return (slice(top, bottom), slice(left, right)), x, y

    def shifted(self, field: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """A field moved by `offset` eye distances."""
        return cv2.warpAffine(field, np.column_stack([np.eye(2), self.matrix[:2, :2] @ offset]), self.shape[::-1])


def offset_outline(outline: np.ndarray, distance: float | np.ndarray) -> np.ndarray:
    """A closed outline moved outwards by `distance`, which may differ from point to point."""
    tangent = np.roll(outline, -1, 0) - np.roll(outline, 1, 0)
    normal = tangent[:, ::-1] * [1, -1] / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    normal *= np.sign((normal * (outline - outline.mean(0))).sum())
    return outline + normal * np.reshape(distance, (-1, 1))


def bar(points: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """The polygon of a roughly horizontal bar along `points`."""
    half = np.reshape(width, (-1, 1)) * [0, 0.5]
    return np.concatenate([points - half, (points + half)[::-1]])
