"""Random numbers and random fields that the renderers share."""

import math
from collections.abc import Mapping
from typing import TypeVar

import cv2
import numpy as np

Choice = TypeVar("Choice")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def pick(rng: np.random.Generator, weights: Mapping[Choice, float]) -> Choice:
    """One key, drawn in proportion to its weight."""
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))]


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: float, stretch: float = 1.0) -> np.ndarray:
    """A field of about unit variance with `cells` features across its width, and `stretch` times as many down."""
    rows, columns = round(cells * stretch * shape[0] / shape[1]) + 2, round(cells) + 2
    grid = rng.standard_normal((rows, columns), dtype=np.float32)
    return cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: np.random.Generator, shape: tuple[int, ...], cells: float) -> np.ndarray:
    """Three octaves of `smooth_noise`, of random roughness and grain direction."""
    roughness, stretch = rng.uniform(0.25, 0.75), log_uniform(rng, 0.5, 2.5)
    octaves = [roughness**n * smooth_noise(rng, shape, cells * 2.3**n, stretch) for n in range(3)]
    return (octaves[0] + octaves[1] + octaves[2]) / math.sqrt(1 + roughness**2 + roughness**4)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur, `sigma` in pixels."""
    if sigma < 0.25:
        return image
    size = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def colourise(field: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """An HxW field times an RGB colour. NumPy is slow to broadcast over three channels."""
    return cv2.merge([field * float(value) for value in colour])


def per_channel(field: np.ndarray) -> np.ndarray:
    """An HxW field repeated over three channels."""
    return cv2.cvtColor(field, cv2.COLOR_GRAY2RGB)


def luminance(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
