"""Lens outlines from a predicted lens mask."""

import cv2
import numpy as np

from dl2g_plugin.imaging.band import BandLayout, face_to_image, transform

_AREA = (0.1, 0.7)  # Of one lens, in square eye distances.
_OVERSAMPLING = 4


def lens_outlines(probability: np.ndarray, layout: BandLayout) -> list[np.ndarray]:
    """The left and right outline in face coordinates, or an empty list unless the band shows two plausible lenses."""
    large = layout.resized(layout.width * _OVERSAMPLING, layout.height * _OVERSAMPLING)
    mask = cv2.GaussianBlur(cv2.resize(probability, (large.width, large.height)), None, _OVERSAMPLING) > 0.5
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = []
    for contour in sorted(contours, key=cv2.contourArea)[-2:]:
        hull = cv2.convexHull(contour)
        area = cv2.contourArea(hull)
        if _AREA[0] < area / large.eye_distance**2 < _AREA[1] and cv2.contourArea(contour) > 0.88 * area:
            outlines.append(transform(np.linalg.inv(face_to_image(large.eyes)), hull[:, 0]))
    return sorted(outlines, key=lambda outline: outline[:, 0].mean()) if len(outlines) == 2 else []
