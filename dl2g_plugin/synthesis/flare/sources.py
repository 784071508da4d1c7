"""The shapes of lamps."""

import math

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import log_uniform, pick
from dl2g_plugin.synthesis.flare.pupils import centred_axes

SHAPES = {"bulb": 5.0, "oval": 3.0, "panel": 1.5, "tube": 0.7, "cluster": 1.0}


def source_shape(rng: np.random.Generator, radius: float) -> np.ndarray:
    """A random lamp, about as large as a disc of `radius` pixels, in [0, 1] at the middle of a square of odd side."""
    shape = pick(rng, SHAPES)
    stretch = math.sqrt({"bulb": 1, "tube": log_uniform(rng, 4, 9)}.get(shape, rng.uniform(1.2, 2.5)))
    x, y = centred_axes(2 * math.ceil(1.5 * radius * stretch) + 3)
    plane = (x + 1j * y) * np.exp(1j * rng.uniform(0, math.pi)) / radius
    along, across = plane.real / stretch, plane.imag * stretch
    if shape == "cluster":
        count = rng.integers(2, 5)
        spots = np.linspace(-0.7, 0.7, count) * stretch
        distance = np.abs(plane[..., None] - spots).min(-1) * math.sqrt(count)
    else:
        corners = 5 if shape in ("panel", "tube") else 2
        distance = (np.abs(along) ** corners + np.abs(across) ** corners) ** (1 / corners)
    return ((1 - distance) * radius + 0.5).clip(0, 1).astype(np.float32)


def shrunk(shape: np.ndarray, scale: float) -> np.ndarray:
    """A shape at a smaller scale, as a kernel that sums to 1."""
    side = 2 * round(len(shape) * scale / 2) + 1
    kernel = cv2.resize(shape, (side, side), interpolation=cv2.INTER_AREA)
    return kernel / kernel.sum()
