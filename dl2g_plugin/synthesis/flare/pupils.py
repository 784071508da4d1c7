"""Apertures and the dirt on them, as float32 squares in [0, 1] with anti-aliased edges."""

import math

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import log_uniform

_SUPERSAMPLING = 3  # OpenCV's own anti-aliasing leaves steps, which diffract into false rays.


def centred_axes(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x (1 x side) and y (side x 1), measured from the middle of a square."""
    axis = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return axis[None], axis[:, None]


def iris(side: int, radius: float, blades: int = 0, turn: float = 0.0, roundness: float = 0.0) -> np.ndarray:
    """A disc, or a polygon inside it with one edge facing the angle `turn`. `roundness` from 0 to 1 bows the blades."""
    x, y = centred_axes(side)
    distance = np.sqrt(x * x + y * y)
    if blades:
        angles = turn + 2 * math.pi * np.arange(blades) / blades
        polygon = np.max([x * math.cos(angle) + y * math.sin(angle) for angle in angles], axis=0)
        distance = roundness * distance + (1 - roundness) / math.cos(math.pi / blades) * polygon
    return (radius + 0.5 - distance).clip(0, 1)


def sliver(side: int, half_length: float, arc_ratio: float) -> np.ndarray:
    """The level slit between two arcs of radius `arc_ratio * half_length`."""
    x, y = centred_axes(side)
    radius = arc_ratio * half_length
    # The sagitta, in a form that keeps its precision when the arcs are nearly straight.
    half_width = (half_length**2 - x * x).clip(0) / (
        np.sqrt((radius**2 - x * x).clip(0)) + math.sqrt(radius**2 - half_length**2)
    )
    return (np.minimum(y + 0.5, half_width) - np.maximum(y - 0.5, -half_width)).clip(0)


def dust(rng: np.random.Generator, side: int) -> np.ndarray:
    """How much light random dots block. Their radii follow a power law, and so does their halo."""
    count, smallest = round(log_uniform(rng, 20, 600)), log_uniform(rng, 1, 3.5)
    radii = np.minimum(smallest * (1 + rng.pareto(rng.uniform(1.3, 3), count)), side / 10) * _SUPERSAMPLING
    canvas = _canvas(side)
    centres, opacities = rng.integers(len(canvas), size=(count, 2)), rng.integers(128, 256, count)
    for centre, radius, opacity in zip(centres.tolist(), radii.tolist(), opacities.tolist(), strict=True):
        cv2.circle(canvas, centre, round(radius), opacity, cv2.FILLED)
    return _within_disc(canvas)


def scratches(rng: np.random.Generator, side: int) -> np.ndarray:
    """How much light random thin polylines block. Wiping lines some of them up."""
    canvas = _canvas(side)
    grain, spread = rng.uniform(0, math.pi), log_uniform(rng, 0.4, 6)
    reach, width = len(canvas) * rng.uniform(0.1, 0.45), log_uniform(rng, 1.5, 5) * _SUPERSAMPLING
    for _ in range(rng.integers(10, 40)):
        segments = rng.integers(1, 9)
        steps = rng.uniform(-reach, reach, segments) * np.exp(1j * rng.normal(grain, spread, segments))
        path = complex(*rng.uniform(0.2, 0.8, 2)) * len(canvas) + np.cumsum([0, *steps])
        points = np.stack([path.real, path.imag], axis=1).astype(np.int32)
        cv2.polylines(canvas, [points], False, int(rng.integers(128, 256)), round(width * rng.uniform(0.6, 1.4)))
    return _within_disc(canvas)


def _canvas(side: int) -> np.ndarray:
    return np.zeros((side * _SUPERSAMPLING,) * 2, np.uint8)


def _within_disc(canvas: np.ndarray) -> np.ndarray:
    side = len(canvas) // _SUPERSAMPLING
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) * (iris(side, side / 2 - 1) / 255)
