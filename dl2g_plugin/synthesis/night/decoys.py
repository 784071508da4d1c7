"""What looks like a ghost and belongs to the scene. Without these, a network drains whatever is green or violet."""

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import (
    colourise,
    fractal_noise,
    log_uniform,
    luminance,
    per_channel,
    pick,
    smooth_noise,
)
from dl2g_plugin.synthesis.night.lamps import DISTANCES, Lamp

_SKY = np.array([0.25, 0.45, 1.0])


def with_decoys(light: np.ndarray, lamps: list[Lamp], rng: np.random.Generator) -> np.ndarray:
    """A square scene's linear light with other hues, patches lit in colour, haze round its lamps, and dark corners."""
    if rng.random() < 0.45:
        saturation = rng.uniform(0.9, 1.5)
        light = np.maximum(cv2.transform(light, np.eye(3)[rng.permutation(3)] * saturation + (1 - saturation) / 3), 0)
    y, x = (np.mgrid[: len(light), : len(light)].astype(np.float32) + 0.5) / len(light)
    if rng.random() < 0.12:  # Dusk, or deep water: one hue over much of the picture.
        horizon = np.clip((rng.uniform(0.3, 1.3) - y) * log_uniform(rng, 1, 30), 0, 1)
        colour = _SKY * np.exp(rng.normal(0, 0.3, 3)) if rng.random() < 0.7 else _vivid(rng)
        sky = colourise(np.exp(y * rng.uniform(0, 1.2)), colour * log_uniform(rng, 0.02, 0.25))
        standing = smooth_noise(rng, x.shape, rng.uniform(4, 20), 0.15) > rng.uniform(0.3, 2)
        light = light + (sky - light) * per_channel(horizon * ~standing)
    for _ in range(pick(rng, {0: 4, 1: 3, 2: 2, 3: 1})):
        on_axis = lamps and rng.random() < 0.6
        left, top = (0.5 + (lamps[0].centre - 0.5) * rng.uniform(-1, 1.4) if on_axis else rng.random(2)).tolist()
        reach = np.hypot((x - left) / log_uniform(rng, 0.03, 0.25), (y - top) / log_uniform(rng, 0.03, 0.25))
        ragged = fractal_noise(rng, x.shape, log_uniform(rng, 6, 30))
        patch = np.clip((1 - reach + ragged * rng.uniform(0.15, 0.6)) * log_uniform(rng, 1, 12), 0, 1)
        # A lit surface keeps its shadows and has a texture, where a ghost lies evenly over both.
        surface = (luminance(light) + 0.01 * rng.random()) * np.exp(np.clip(ragged, -2, 2) * rng.uniform(0, 0.9))
        lit = colourise(surface, _vivid(rng) * log_uniform(rng, 1, 6))
        light = light + (lit - light) * per_channel(patch)
    if lamps and rng.random() < 0.3:
        colour = _SKY * np.exp(rng.normal(0, 0.35, 3)) if rng.random() < 0.7 else _vivid(rng)
        haze = colour * log_uniform(rng, 0.03, 0.4) / (1 + (DISTANCES / log_uniform(rng, 0.05, 0.25)) ** 2)
        for lamp in lamps:
            light = light + lamp.spread(haze * lamp.power)
    if rng.random() < 0.25:  # What is left in the middle of a plain sky looks like one large ghost.
        light = light * per_channel((1 + ((x - 0.5) ** 2 + (y - 0.5) ** 2) * log_uniform(rng, 0.4, 3)) ** -2)
    return light.astype(np.float32)


def _vivid(rng: np.random.Generator) -> np.ndarray:
    return rng.permutation([1, rng.uniform(0.05, 1), rng.uniform(0.03, 0.4)])
