"""A scene with flare, and the same scene without."""

import cv2
import numpy as np

from dl2g_plugin.synthesis.camera import Camera
from dl2g_plugin.synthesis.fields import log_uniform, per_channel, pick
from dl2g_plugin.synthesis.night import optics
from dl2g_plugin.synthesis.night.decoys import with_decoys
from dl2g_plugin.synthesis.night.dirt import Dirt
from dl2g_plugin.synthesis.night.lamps import Halo, Lamp, lamp_colour
from dl2g_plugin.synthesis.night.scenery import Backdrops, render_scenery
from dl2g_plugin.synthesis.night.tone import Tone


def render_night_pair(
    backdrops: Backdrops, rng: np.random.Generator, size: int, flare: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 input and target. Without `flare` they are equal, and more than half have no lamps either."""
    lamps = _lamps(rng, size) if flare or rng.random() < 0.45 else []
    light, shine = _scene(backdrops, lamps, rng, size)
    lights = [light + shine]
    if flare:  # What the dirt scatters is missing from the lamps and their halos.
        lights.insert(0, light + shine * rng.uniform(0.65, 1) + _flare(rng, lamps, size))
    return _photographed(lights, rng)


def render_ghost_pair(
    backdrops: Backdrops, rng: np.random.Generator, size: int, ghosts: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 input and target, which differ by ghosts alone. Like FGRNet's results, both may have some glare."""
    lamps = _lamps(rng, size, off_frame=0) if ghosts or rng.random() < 0.6 else []
    light, shine = _scene(backdrops, lamps, rng, size, halo=rng.uniform(0, 0.4) if rng.random() < 0.3 else 1)
    if lamps and rng.random() < 0.15:
        light = render_scenery(rng, backdrops, [], size) * log_uniform(rng, 0.15, 1)  # Mostly by day.
    light = with_decoys(light * (1 if lamps else log_uniform(rng, 1, 1.8)), lamps, rng) + shine
    if lamps and rng.random() < 0.15:
        light += Dirt.random(rng).scatter(lamps, size, rng) * log_uniform(rng, 0.05, 0.5)
    if not ghosts:
        return _photographed([light], rng)
    added, stretch = np.zeros_like(light), pick(rng, {1.0: 1, log_uniform(rng, 0.55, 1.8): 3})  # Photos are oblong.
    # The brightest lamp has ghosts, from one lens's worth of surfaces or two, and at times the next has too.
    for lamp in lamps[:1] * pick(rng, {1: 3, 2: 1}) + lamps[1:2] * (rng.random() < 0.3):
        coating = np.eye(3)[rng.permutation(3)] * np.exp(rng.normal(0, 0.15, 3)) * log_uniform(rng, 1.5, 4.5)
        added += cv2.transform(optics.ghosts(rng, lamp.centre, size, stretch), coating * lamp.power)
    return _photographed([light + added, light], rng)


def _scene(
    backdrops: Backdrops, lamps: list[Lamp], rng: np.random.Generator, size: int, halo: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The linear light of the scenery, and that of the lamps with this share of their halos."""
    light, glow = render_scenery(rng, backdrops, lamps, size), Halo.random(rng)
    shine = np.zeros_like(light)
    for lamp in lamps:
        lamp.draw(shine, rng)
        shine += lamp.spread(glow.profile(lamp) * halo)
    return cv2.add(light, (*(log_uniform(rng, 0.0002, 0.007) * lamp_colour(rng)).tolist(), 0)), shine  # With haze.


def _photographed(lights: list[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The first light and the last, through one camera."""
    tone, shape = Tone.random(rng), lights[0].shape
    pictures = [tone.develop(light) for light in lights]
    if rng.random() < 0.12:  # Most photos are reduced so far that their JPEG blocks and sharpening vanish.
        stored = list(map(Camera.random(rng, shape).store, pictures))
    else:
        grain = per_channel(rng.random(shape[:2], np.float32) - 0.5) * log_uniform(rng, 0.003, 0.025)
        stored = [cv2.convertScaleAbs(np.maximum(picture + grain, 0), alpha=255) for picture in pictures]
    return stored[0], stored[-1]


def _lamps(rng: np.random.Generator, size: int, off_frame: float = 0.07) -> list[Lamp]:
    """The brightest comes first, and lies outside the picture with the chance `off_frame`."""
    usual, stretch = lamp_colour(rng), pick(rng, {1.0: 3, log_uniform(rng, 0.67, 1.5): 1})
    lamps = [Lamp.random(rng, size, 1.0, usual, stretch, off_frame=rng.random() < off_frame)]
    for _ in range(pick(rng, {0: 3, 1: 3, 2: 2, 3: 1, 5: 0.6})):
        colour = usual if rng.random() < 0.55 else lamp_colour(rng)
        lamps.append(Lamp.random(rng, size, log_uniform(rng, 0.025, 1), colour, stretch, off_frame=rng.random() < 0.2))
    return lamps


def _flare(rng: np.random.Generator, lamps: list[Lamp], size: int) -> np.ndarray:
    flare = optics.diffraction(rng, lamps, size) if rng.random() < 0.12 else Dirt.random(rng).scatter(lamps, size, rng)
    return flare + optics.ghosts(rng, lamps[0].centre, size) if rng.random() < 0.1 else flare
