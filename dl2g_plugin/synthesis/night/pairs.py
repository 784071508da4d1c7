"""A scene with flare, and the same scene without."""

import cv2
import numpy as np

from dl2g_plugin.synthesis.camera import Camera
from dl2g_plugin.synthesis.fields import log_uniform, luminance, per_channel, pick
from dl2g_plugin.synthesis.night import optics
from dl2g_plugin.synthesis.night.dirt import Dirt
from dl2g_plugin.synthesis.night.lamps import Halo, Lamp, lamp_colour
from dl2g_plugin.synthesis.night.scenery import Backdrops, render_scenery
from dl2g_plugin.synthesis.night.tone import Tone

_KINDS = {"glare": 6.0, "both": 1.5, "ghosts": 2.5}


def render_night_pair(
    backdrops: Backdrops, rng: np.random.Generator, size: int, flare: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The uint8 input and target. Without `flare` they are equal, and more than half have no lamps either."""
    lamps = _lamps(rng, size) if flare or rng.random() < 0.45 else []
    # Only a lamp in the picture has ghosts, since nothing else gives them away.
    kind = pick(rng, _KINDS) if flare and (np.abs(lamps[0].centre - 0.5) < 0.5).all() else "glare"
    light, halo = render_scenery(rng, backdrops, lamps, size), Halo.random(rng)
    shine = np.zeros_like(light)
    haloed = rng.uniform(0, 0.4) if kind == "ghosts" and rng.random() < 0.5 else 1  # A clean lens may have hardly any.
    for lamp in lamps:
        lamp.draw(shine, rng)
        shine += lamp.spread(halo.profile(lamp) * haloed)
    light = cv2.add(light, (*(log_uniform(rng, 0.0002, 0.007) * lamp_colour(rng)).tolist(), 0))  # Haze.
    # Without a lamp, drawn or photographed, what looks like a ghost belongs to the scene.
    if not lamps and rng.random() < 0.7 and luminance(light).max() < 0.85:
        light += optics.ghosts(rng, rng.random(2), size)
    lights = [light + shine]
    if flare:
        lights.insert(0, light + _flared(rng, lamps, shine, kind))
    tone = Tone.random(rng)
    pictures = [tone.develop(light) for light in lights]
    if rng.random() < 0.12:  # Most photos are reduced so far that their JPEG blocks and sharpening vanish.
        stored = list(map(Camera.random(rng, light.shape).store, pictures))
    else:
        grain = per_channel(rng.random((size, size), np.float32) - 0.5) * log_uniform(rng, 0.003, 0.025)
        stored = [cv2.convertScaleAbs(np.maximum(picture + grain, 0), alpha=255) for picture in pictures]
    return stored[0], stored[-1]


def _lamps(rng: np.random.Generator, size: int) -> list[Lamp]:
    usual, stretch = lamp_colour(rng), pick(rng, {1.0: 3, log_uniform(rng, 0.67, 1.5): 1})
    lamps = [Lamp.random(rng, size, 1.0, usual, stretch, off_frame=rng.random() < 0.07)]
    for _ in range(pick(rng, {0: 3, 1: 3, 2: 2, 3: 1, 5: 0.6})):
        colour = usual if rng.random() < 0.55 else lamp_colour(rng)
        lamps.append(Lamp.random(rng, size, log_uniform(rng, 0.025, 1), colour, stretch, off_frame=rng.random() < 0.2))
    return lamps


def _flared(rng: np.random.Generator, lamps: list[Lamp], shine: np.ndarray, kind: str) -> np.ndarray:
    """The lamps' light with its flare."""
    size, centre = len(shine), lamps[0].centre
    if kind != "ghosts":
        rays = optics.diffraction(rng, lamps, size) if rng.random() < 0.12 else None
        # What the dirt scatters is missing from the lamps and their halos.
        shine = shine * rng.uniform(0.65, 1) + (Dirt.random(rng).scatter(lamps, size, rng) if rays is None else rays)
    return shine if kind == "glare" else shine + optics.ghosts(rng, centre, size)
