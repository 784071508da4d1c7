"""What makes a render a template: a black border, and 8 bits."""

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.synthesis.fields import per_channel
from dl2g_plugin.synthesis.flare.pupils import centred_axes

GAMMA = 2.2  # A pure power, not sRGB, since that is how loaders of flare templates decode them.


def fade_out(light: np.ndarray, start: float, end: float = 1.0) -> np.ndarray:
    """Square RGB light, dimmed smoothly to nothing between two radii. The border is at 1."""
    x, y = centred_axes(len(light))
    ramp = ((end - np.sqrt(x * x + y * y) / (len(light) / 2 - 1)) / (end - start)).clip(0, 1)
    # Squared, so that it is still smooth after gamma encoding.
    return light * per_channel((ramp * ramp * (3 - 2 * ramp)) ** 2)


def encode(light: np.ndarray) -> np.ndarray:
    """Linear light as a template file holds it: clipped, gamma-encoded uint8."""
    return to_uint8(cv2.pow(light.clip(0, 1), 1 / GAMMA))
