"""Bright things beside lamps that are not flare, and must stay."""

import math

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.synthesis.fields import blur, log_uniform, per_channel
from dl2g_plugin.synthesis.night.lamps import DISTANCES, Lamp, lamp_colour


def light_surfaces(light: np.ndarray, rng: np.random.Generator, lamps: list[Lamp]) -> None:
    """Beams, pillars and ledges that catch a lamp's light, and surfaces so near it that they burn out."""
    size = len(light)
    if lamps and rng.random() < 0.35:
        angle = rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)]) + rng.normal(0, 0.15)
        along, across = np.array([math.cos(angle), math.sin(angle)]), np.array([-math.sin(angle), math.cos(angle)])
        bands, width, taper = np.zeros((size, size), np.uint8), log_uniform(rng, 0.008, 0.06), rng.normal(0, 0.4)
        first, gap = lamps[0].centre + across * rng.normal(0, 0.05), width * rng.uniform(2.5, 5) * rng.choice([-1, 1])
        start, end = rng.uniform(-0.9, 0.1), rng.uniform(0.2, 0.9)
        for n in range(rng.choice([1, 1, 2, 5])):
            corners = [(start, -width), (start, width), (end, width), (end, -width)]
            outline = np.array([first + along * a + across * (b + n * gap) * (1 + taper * a) for a, b in corners])
            cv2.fillPoly(bands, [np.rint(outline * size * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
        lit = lamps[0].spread((0.15 + 1 / (1 + (DISTANCES / rng.uniform(0.1, 0.5)) ** 2)).repeat(3, 1))
        lit *= light * rng.uniform(0, 5) + log_uniform(rng, 0.02, 0.7)
        light += (lit - light * rng.random()) * per_channel(bands.astype(np.float32) / 255)
    for lamp in lamps[:2]:
        if rng.random() < 0.22:
            pool = log_uniform(rng, 3, 50) * (1 + (DISTANCES / log_uniform(rng, 0.03, 0.14)) ** 2) ** -1.7
            light *= lamp.spread(pool.repeat(3, 1)) + 1


def add_fixtures(light: np.ndarray, rng: np.random.Generator, lamps: list[Lamp]) -> None:
    """Posts, rails, lit windows and far lights."""
    size = len(light)
    cover, paint = np.zeros((size, size), np.uint8), np.zeros((size, size, 3), np.uint8)

    def line(start: np.ndarray, end: np.ndarray, width: int, colour: np.ndarray) -> None:
        ends = [np.rint(point * size * 16).astype(int).tolist() for point in (start, end)]
        cv2.line(cover, *ends, 255, width, cv2.LINE_AA, 4)
        cv2.line(paint, *ends, (255 * colour ** (1 / 2.2)).clip(0, 255).tolist(), width, cv2.LINE_AA, 4)

    lean = rng.normal(0, 0.08)
    for lamp in lamps:
        if rng.random() < 0.4:
            foot = lamp.centre + np.array([lean + rng.normal(0, 0.03), 1]) * rng.uniform(0.1, 0.7)
            width = max(1, round(min(lamp.radius, 0.03) * size * rng.uniform(0.2, 0.8)))
            line(lamp.centre, foot, width, lamp.colour * log_uniform(rng, 0.005, 0.7))
    if rng.random() < 0.3:
        start, direction, gap = rng.random(2), rng.normal(0, 0.5, 2), rng.normal(0, 0.06, 2)
        colour = lamp_colour(rng) * log_uniform(rng, 0.005, 0.6)
        for n in range(rng.integers(1, 7)):
            line(start + n * gap - direction, start + n * gap * 1.3 + direction, int(rng.integers(1, 4)), colour)
    if rng.random() < 0.4:
        middle, colour = rng.random(2), lamp_colour(rng)
        for start in middle + rng.normal(0, 1, (rng.integers(2, 25), 2)) * rng.uniform(0.03, 0.3, 2):
            end = start + np.array([1, -lean]) * rng.uniform(0, 0.04) * rng.random()
            line(start, end, int(rng.integers(1, 4)), colour * log_uniform(rng, 0.1, 2))
    if cover.any():
        light *= per_channel(1 - cover.astype(np.float32) / 255)
        light += blur(to_linear(paint), 0.5)
