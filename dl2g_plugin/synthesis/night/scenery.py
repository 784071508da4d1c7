"""Night streets and lit rooms, made from ordinary photos and from panoramas."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.imaging.colour import to_linear
from dl2g_plugin.synthesis.fields import blur, colourise, log_uniform, luminance, per_channel, pick, smooth_noise
from dl2g_plugin.synthesis.night.fixtures import add_fixtures, light_surfaces
from dl2g_plugin.synthesis.night.lamps import Lamp, lamp_colour

_DARK_MEDIAN = 62
_GRID = 32  # Lighting is smooth, and is worked out on a grid of this side.
_SKIES = {
    (1.0, 1.0, 1.0): 2,
    (0.45, 0.6, 1.5): 2,
    (0.2, 0.5, 2.0): 1,
    (1.3, 0.85, 0.7): 1.5,
    (1.0, 0.75, 1.3): 1,
    (0.7, 1.05, 1.1): 1,
}


@dataclass(frozen=True)
class Backdrops:
    """uint8 photos with their sky as a fourth channel, and linear panoramas."""

    dark: list[np.ndarray]
    bright: list[np.ndarray]
    panoramas: list[np.ndarray]

    @classmethod
    def of(cls, photos: list[np.ndarray], panoramas: list[np.ndarray]) -> "Backdrops":
        backdrops = cls([], [], panoramas)
        for photo in photos:
            kind = backdrops.dark if np.median(photo[::8, ::8]) < _DARK_MEDIAN else backdrops.bright
            kind.append(np.dstack([photo, _sky(photo)]))
        return backdrops


def _sky(photo: np.ndarray) -> np.ndarray:
    """255 on what is smooth, blue or white, and touches the top."""
    grey = luminance(photo)
    smooth = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 22
    red, _, blue = cv2.split(photo.astype(np.int16))
    _, parts = cv2.connectedComponents((smooth & (blue > red - 12) & (blue > 110)).astype(np.uint8), connectivity=4)
    sky = np.isin(parts, parts[:3][parts[:3] > 0]).astype(np.uint8) * 255
    sky = cv2.morphologyEx(sky, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return cv2.blur(cv2.dilate(sky, np.ones((5, 5), np.uint8)), (3, 3))


def _view(rng: np.random.Generator, picture: np.ndarray, size: int, zoom: float) -> np.ndarray:
    height, width = picture.shape[:2]
    down = min(height, width) / zoom
    across = min(width, down * pick(rng, {1.0: 2, rng.uniform(0.8, 1.5): 1}))
    centre = np.array([rng.uniform(across / 2, width - across / 2), rng.uniform(down / 2, height - down / 2)])
    angle = rng.normal(0, 0.2) * (rng.random() < 0.4)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * [across * rng.choice([-1, 1]) / size, down / size]
    matrix = np.column_stack([linear, centre - linear @ [size / 2, size / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT)


def _with_bokeh(rng: np.random.Generator, subject: np.ndarray, photos: list[np.ndarray], size: int) -> np.ndarray:
    """A subject before a defocused background, whose soft bright bands look much like streaks."""
    view = _view(rng, photos[rng.integers(len(photos))], size, log_uniform(rng, 1, 6))
    behind = to_linear(cv2.cvtColor(view, cv2.COLOR_RGBA2RGB)) * log_uniform(rng, 0.05, 2)
    direction = np.array([0, 1.0] if rng.random() < 0.6 else [1.0, 0]) + rng.normal(0, 0.2, 2)
    for middle in rng.random((rng.integers(0, 4), 2)):
        ends = [np.rint((middle + direction * reach) * size).astype(int).tolist() for reach in (-1, rng.random())]
        colour = np.sqrt(lamp_colour(rng)) * log_uniform(rng, 0.1, 2.5)
        cv2.line(behind, *ends, colour.tolist(), 1 + int(size * log_uniform(rng, 0.01, 0.15)))
    y, x = (np.mgrid[:size, :size].astype(np.float32) / size - rng.uniform(0.3, 0.8, (2, 1, 1))) / rng.uniform(
        0.15, 0.5
    )
    near = 0.2 * smooth_noise(rng, x.shape, 4) + 1 > x * x + 0.5 * y * y
    behind = blur(behind, size * log_uniform(rng, 0.004, 0.025))
    return behind + (subject - behind) * per_channel(blur(near.astype(np.float32), 0.7))


def _lighting(rng: np.random.Generator, lamps: list[Lamp], size: int, ambient: float) -> np.ndarray:
    """Pools of light by the lamps and elsewhere, some cut off by a shade."""
    y, x = (np.mgrid[:_GRID, :_GRID].astype(np.float32) + 0.5) / _GRID
    light = np.full((_GRID, _GRID, 3), ambient, np.float32) * np.sqrt(lamp_colour(rng))
    pools = [(lamp.centre + rng.normal(0, 0.1, 2) * rng.random(), lamp.colour, lamp.power**0.5) for lamp in lamps[:3]]
    for _ in range(rng.integers(1, 4)):
        colour = lamps[0].colour if lamps and rng.random() < 0.6 else lamp_colour(rng)
        pools.append((np.array([rng.random(), rng.uniform(0.3, 1.1)]), colour, 1.0))
    for (left, top), colour, power in pools:
        across, down = (x - left) / log_uniform(rng, 0.12, 0.6), (y - top) / log_uniform(rng, 0.1, 0.45)
        pool = power * log_uniform(rng, 0.1, 1.5) * (1 + across**2 + down**2) ** -1.5
        if rng.random() < 0.4:
            pool *= np.clip(0.5 + rng.uniform(1, 8) * (down + rng.normal(0, 0.8) * np.abs(across)), 0.05, 1)
        light += pool[..., None] * colour
    light *= np.exp(rng.uniform(0, 0.6) * (1 - ambient**0.3) * smooth_noise(rng, x.shape, rng.uniform(2, 7)))[..., None]
    return cv2.resize(light, (size, size))


def _exposed(light: np.ndarray, mean: float) -> np.ndarray:
    return light * (mean / (float(np.minimum(light[::8, ::8], 4).mean()) + 1e-5))


def render_scenery(rng: np.random.Generator, backdrops: Backdrops, lamps: list[Lamp], size: int) -> np.ndarray:
    """The linear light of everything but the lamps."""
    weights = {"street": 4.5, "room": 2.0, "wall": 1.6, "day": 0.5 if lamps else 9.0}
    kind = pick(rng, weights | {"night": 2.0 * bool(backdrops.dark), "panorama": 0.5 * bool(backdrops.panoramas)})
    if kind == "panorama":
        panorama = backdrops.panoramas[rng.integers(len(backdrops.panoramas))]
        return _exposed(_view(rng, panorama, size, rng.uniform(1, 1.5)), log_uniform(rng, 0.02, 0.25))
    from_dark = kind == "night" or not backdrops.bright
    photos = backdrops.dark if from_dark else backdrops.bright
    zoom = log_uniform(rng, 1.5, 4) if kind == "wall" else 1 + 0.7 * rng.random() ** 2
    view = _view(rng, photos[rng.integers(len(photos))], size, zoom)
    surface = to_linear(cv2.cvtColor(view, cv2.COLOR_RGBA2RGB))
    if rng.random() < (0.3 if kind == "day" else 0.04):
        surface = _with_bokeh(rng, surface, photos, size)
    if kind == "day":
        mist = rng.uniform(0, 0.15) * (rng.random() < 0.25)
        return (surface * (1 - mist) + mist * 0.6) * log_uniform(rng, 0.7, 1.5)
    if from_dark:
        return cv2.transform(surface, np.diag(lamp_colour(rng) ** 0.5 * log_uniform(rng, 0.6, 2.5)))
    if kind == "street":
        sky = view[..., 3].astype(np.float32) / 255
        surface = cv2.multiply(surface ** rng.uniform(1, 1.5), per_channel(1 - sky))
        light = cv2.multiply(surface, _lighting(rng, lamps, size, log_uniform(rng, 0.005, 0.15)))
        light = _exposed(light, log_uniform(rng, 0.015, 0.2) * (1.02 - float(sky[::8, ::8].mean())))
        rows = np.linspace(rng.uniform(0.4, 1), 1, size, dtype=np.float32)[:, None]
        light += colourise(sky * rows, np.array(pick(rng, _SKIES)) * log_uniform(rng, 0.0006, 0.05))
    else:
        # Rooms have plain walls and ceilings, which a photo's sky stands in for once it has lost its colour.
        sky = per_channel(view[..., 3].astype(np.float32) / 255)
        surface += cv2.multiply(per_channel(luminance(surface)) - surface, sky)
        if kind == "wall":
            surface = surface * log_uniform(rng, 0.02, 0.8) + rng.uniform(0.05, 0.4)
        light = cv2.multiply(surface, _lighting(rng, lamps, size, log_uniform(rng, 0.05, 1)))
        light = _exposed(light, rng.uniform(0.05, 0.65) if kind == "wall" else log_uniform(rng, 0.03, 0.3))
    light_surfaces(light, rng, lamps)
    add_fixtures(light, rng, lamps)
    return light
