"""The same face in other light. A few hundred people wear real glasses, and a network would learn them by heart."""

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.synthesis.fields import log_uniform, per_channel, smooth_noise

_LEVELS = np.linspace(0, 1, 256)[None, :, None]


def regraded(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uint8 picture with another exposure, contrast, white balance, saturation and shading.

    Blacks are never lifted, which would look like a veil.
    """
    gain = log_uniform(rng, 0.72, 1.12) * np.exp(rng.normal(0, 0.035, 3))
    photo = cv2.LUT(photo, to_uint8(_LEVELS ** log_uniform(rng, 0.85, 1.25) * gain))
    if rng.random() < 0.6:
        saturation = log_uniform(rng, 0.7, 1.45)
        photo = cv2.transform(photo, np.eye(3) * saturation + (1 - saturation) / 3)
    if rng.random() < 0.3:  # Unlike glare, a shadow pays no heed to the frame.
        shade = np.tanh(smooth_noise(rng, photo.shape, rng.uniform(1, 4)) * log_uniform(rng, 0.5, 6))
        photo = cv2.multiply(photo, per_channel(1 + (shade - 0.7) * rng.uniform(0.04, 0.18)), dtype=cv2.CV_8U)
    return photo
