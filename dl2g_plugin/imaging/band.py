"""The aligned eye band that the networks see.

Face coordinates are in eye distances from the midpoint of the eyes, with x along the eyes and y down the face.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

SCORED_EXTENT = (1.25, 0.6)


@dataclass(frozen=True)
class BandLayout:
    """The size of the band and the place of the eyes in it, in pixels. Lenses reach further down than up."""

    width: int = 160
    height: int = 80
    eye_distance: float = 56
    eye_row: float = 35.5

    @property
    def eyes(self) -> np.ndarray:
        middle, half = (self.width - 1) / 2, self.eye_distance / 2
        return np.array([[middle - half, self.eye_row], [middle + half, self.eye_row]])

    def resized(self, width: int, height: int) -> "BandLayout":
        """The same band at another resolution, as `cv2.resize` would map it."""
        return BandLayout(
            width, height, self.eye_distance * width / self.width, (self.eye_row + 0.5) * height / self.height - 0.5
        )


def eye_distance(eyes: np.ndarray) -> float:
    """Pixels between the two eyes."""
    return float(np.linalg.norm(eyes[1] - eyes[0]))


def face_to_image(eyes: np.ndarray) -> np.ndarray:
    """The 3x3 similarity from face coordinates to the pixels of an image with these eyes."""
    (x, y), (across, down) = eyes.mean(0), eyes[1] - eyes[0]
    return np.array([[across, -down, x], [down, across, y], [0, 0, 1]])


def between(source_eyes: np.ndarray, target_eyes: np.ndarray, stretch: float = 1.0) -> np.ndarray:
    """The 3x3 matrix that moves one pair of eyes onto another, and makes the face `stretch` times as tall."""
    return face_to_image(target_eyes) * [1, stretch, 1] @ np.linalg.inv(face_to_image(source_eyes))


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply an affine matrix to (..., 2) points."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def cut_band(photo: np.ndarray, eyes: np.ndarray, layout: BandLayout, stretch: float = 1.0) -> np.ndarray:
    """The eye band of a photo, in the photo's dtype. What lies beyond the photo repeats its edge."""
    # Warping does not average, so a large face is warped at about its own size and then reduced.
    factor = max(1, math.ceil(eye_distance(eyes) / layout.eye_distance - 0.25))
    large = layout.resized(layout.width * factor, layout.height * factor)
    band = cv2.warpAffine(
        photo,
        between(eyes, large.eyes, stretch)[:2],
        (large.width, large.height),
        flags=cv2.INTER_CUBIC if factor < 3 else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return resize(band, layout.width, layout.height)


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Average when reducing, and interpolate when enlarging."""
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    )


def scored_region(shape: tuple[int, ...], eyes: np.ndarray) -> np.ndarray:
    """The boolean HxW mask of the pixels that scores "in the eye band" cover."""
    return (np.abs(face_coordinates(shape, eyes)) <= SCORED_EXTENT).all(-1)


def face_coordinates(shape: tuple[int, ...], eyes: np.ndarray) -> np.ndarray:
    """HxWx2: where on the face each pixel of an image with these eyes lies."""
    pixels = np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), axis=-1)
    return transform(np.linalg.inv(face_to_image(eyes)), pixels)
