"""Glare: what a dirty aperture makes of a lamp."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from dl2g_plugin.errors import InputError
from dl2g_plugin.synthesis.fields import blur, colourise, log_uniform, pick
from dl2g_plugin.synthesis.flare import pupils
from dl2g_plugin.synthesis.flare.diffraction import fraunhofer, in_colour, pupil_side, spectral_matrix
from dl2g_plugin.synthesis.flare.sources import shrunk, source_shape
from dl2g_plugin.synthesis.flare.spectra import random_light
from dl2g_plugin.synthesis.flare.templates import fade_out

SIZES = range(64, 4097)


@dataclass(frozen=True)
class Glare:
    """float32 size x size x 3 layers of linear, unclipped light, with 1 for the sensor's white and the lamp centred."""

    glow: np.ndarray
    shimmer: np.ndarray
    streak: np.ndarray
    starburst: np.ndarray
    light_source: np.ndarray  # The lamp as a clean lens shows it: the saturated core, with a soft edge.
    compound: np.ndarray  # The sum of the five.


def render_glare(rng: np.random.Generator, size: int = 512) -> Glare:
    """A random lamp through a random dirty aperture. Every layer is black at the border."""
    if size not in SIZES:
        raise InputError(f"a template's size must be from {SIZES[0]} to {SIZES[-1]} px, not {size}")
    light, side = random_light(rng), pupil_side(size)
    matrix = spectral_matrix(light, size)
    radius = size * log_uniform(rng, 0.01, 0.035)
    shape = source_shape(rng, radius)
    # Most of the light comes from a filament, arc or chip inside the lamp, so rays are finer than the lamp is wide.
    emitter = shrunk(shape, rng.uniform(0.2, 0.6))
    exposure = log_uniform(rng, 0.5, 2)

    def layer(pattern: np.ndarray, level: float, at: float, fade: tuple[float, float]) -> np.ndarray:
        """The pattern's light, as bright as `level` at its brightest on the circle of radius `at`."""
        image = cv2.filter2D(in_colour(pattern, matrix, size), -1, emitter).clip(0)
        image *= exposure * level / _brightest_on_circle(image, at * size / 2)
        return fade_out(image, *fade)

    glow = layer(_glow(rng, side), log_uniform(rng, 0.25, 0.9), 2 * radius / size * rng.uniform(2, 3.5), (0, 1))
    shimmer = layer(_shimmer(rng, side), log_uniform(rng, 0.015, 0.2), 0.2, (0.2, rng.uniform(0.6, 1)))
    streak = layer(_streak(rng, side), log_uniform(rng, 0.12, 1), 0.25, (0.4, 1))
    # A lens at full aperture, as a phone's always is, has next to no spikes.
    spikes = log_uniform(rng, 0.1, 0.6) if rng.random() < 0.3 else log_uniform(rng, 0.003, 0.03)
    starburst = layer(_starburst(rng, side), spikes, 0.15, (0.2, rng.uniform(0.6, 1)))
    light_source = _light_source(rng, shape, radius, light.sum(0), size)
    return Glare(glow, shimmer, streak, starburst, light_source, glow + shimmer + streak + starburst + light_source)


# By Babinet's principle dirt diffracts like a hole of its shape, which keeps the aperture's own pattern out of a layer.
def _glow(rng: np.random.Generator, side: int) -> np.ndarray:
    pattern = _as_rays(fraunhofer(pupils.dust(rng, side)))
    # A real lens has far more dust than is drawn, which averages most of the speckle away.
    halo = gaussian_filter1d(pattern.mean(0), 2)
    lean = 1 + rng.uniform(0, 0.4) * np.cos(np.linspace(0, 2 * math.pi, len(pattern)) + rng.uniform(0, 2 * math.pi))
    speckle = log_uniform(rng, 0.03, 0.45)
    return (speckle * pattern + (1 - speckle) * halo) * lean[:, None].astype(np.float32)


def _shimmer(rng: np.random.Generator, side: int) -> np.ndarray:
    return _as_rays(fraunhofer(pupils.scratches(rng, side)))


def _as_rays(pattern: np.ndarray) -> np.ndarray:
    """Smooth speckle along the radius. Under a lamp with narrow lines, so few specks of dirt would leave it mottled."""
    return cv2.blur(pattern, (2 * (len(pattern) // 80) + 1, 1))


def _streak(rng: np.random.Generator, side: int) -> np.ndarray:
    pattern = np.zeros((2 * side, side), np.float32)
    for index in range(pick(rng, {1: 5, 2: 3, 3: 1, 4: 1})):
        # The ridges that a wipe leaves in grease are slivers, nearly parallel. Thin ones throw light far, blue most.
        arc_ratio, thickness = log_uniform(rng, 4, 80), log_uniform(rng, 1.5, 7)
        ridge = fraunhofer(pupils.sliver(side, min(max(arc_ratio * thickness, 20), side / 2), arc_ratio))
        weight = log_uniform(rng, 0.1, 0.8) if index else 1
        # Turning the pattern is exact, where a thin sliver drawn at a slant would alias.
        for turn in rng.normal(rng.random(), log_uniform(rng, 0.003, 0.02), rng.integers(1, 6)):
            pattern += weight * rng.uniform(0.3, 1) * np.roll(ridge, round(turn * len(ridge)), axis=0)
    return pattern


def _starburst(rng: np.random.Generator, side: int) -> np.ndarray:
    blades, turn = int(rng.integers(5, 12)), rng.uniform(0, 2 * math.pi)
    return fraunhofer(pupils.iris(side, side * rng.uniform(0.3, 0.48), blades, turn, rng.uniform(0, 0.5) ** 2))


def _light_source(rng: np.random.Generator, shape: np.ndarray, radius: float, rgb: np.ndarray, size: int) -> np.ndarray:
    shift = (size - len(shape)) / 2
    lamp = cv2.warpAffine(shape, np.array([[1, 0, shift], [0, 1, shift]]), (size, size))
    core, bloom = blur(lamp, 0.5 + 0.06 * radius), blur(lamp, radius * rng.uniform(0.25, 0.6))
    # The weakest channel saturates too, so the core is white and only its edge has the lamp's colour.
    return colourise(core * float(rng.uniform(1.5, 4) / rgb.min() / core.max()) + bloom * rng.uniform(0.5, 1.5), rgb)


def _brightest_on_circle(image: np.ndarray, radius: float) -> float:
    angles = np.linspace(0, 2 * math.pi, math.ceil(8 * radius))
    rows, columns = (len(image) / 2 + radius * np.array([np.sin(angles), np.cos(angles)])).astype(int)
    return float(image[rows, columns].max())
