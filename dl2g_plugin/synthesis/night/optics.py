"""Flare from the physical renderer, placed on a scene's lamps."""

import math
from functools import cache

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import log_uniform
from dl2g_plugin.synthesis.flare.ghosts import render_ghosts
from dl2g_plugin.synthesis.flare.glare import render_glare
from dl2g_plugin.synthesis.flare.templates import fade_out
from dl2g_plugin.synthesis.night.lamps import Lamp

_TEMPLATES = 200  # Each takes as long to render as several pairs, so they are kept and reused.
_GHOST_TEMPLATES = 1000  # Ghosts differ far more from one another.
_SIDE = 256
_GHOST_SOURCE = 0.55


@cache
def _glare(index: int) -> np.ndarray:
    glare = render_glare(np.random.default_rng([1, index]), _SIDE)
    return np.minimum(np.maximum(glare.compound - glare.light_source, 0), 1.5)


@cache
def _ghosts(index: int) -> np.ndarray:
    return fade_out(render_ghosts(np.random.default_rng([2, index]), _SIDE, source=(_GHOST_SOURCE, 0.0)), 0.7)


def _placed(
    template: np.ndarray, centre: np.ndarray, angle: float, span: float, size: int, stretch: float = 1.0
) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), math.degrees(angle), span * size / _SIDE)
    matrix[:, 2] -= _SIDE / 2
    matrix[0] *= stretch
    matrix[:, 2] += centre * size
    return cv2.warpAffine(template, matrix, (size, size))


def diffraction(rng: np.random.Generator, lamps: list[Lamp], size: int) -> np.ndarray:
    """One aperture's glow, shimmer, streaks and starburst round every lamp."""
    template = _glare(int(rng.integers(_TEMPLATES))) * log_uniform(rng, 0.4, 1.5)
    angle, span = rng.uniform(0, math.tau), log_uniform(rng, 0.7, 2.2)
    flare = np.zeros((size, size, 3), np.float32)
    for lamp in lamps:
        tinted = cv2.transform(template, np.diag(np.sqrt(lamp.colour) * lamp.power))
        flare += _placed(tinted, lamp.centre, angle, span, size)
    return flare


def ghosts(rng: np.random.Generator, lamp: np.ndarray, size: int, stretch: float = 1.0) -> np.ndarray:
    """A lens's ghosts, on the line from the point `lamp` through the middle of the picture, widened by `stretch`."""
    x, y = (lamp - 0.5) / [stretch, 1]
    span = float(np.clip(2 * math.hypot(x, y) / _GHOST_SOURCE, 0.7, 2))
    template = _ghosts(int(rng.integers(_GHOST_TEMPLATES)))
    placed = _placed(template, np.full(2, 0.5), -math.atan2(y, x), span, size, stretch)
    return placed * log_uniform(rng, 0.2, 1.2)
