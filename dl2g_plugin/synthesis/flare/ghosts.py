"""Ghosts: images of the iris, made by light that reflects twice inside a lens."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import blur, log_uniform, per_channel
from dl2g_plugin.synthesis.flare.diffraction import fresnel
from dl2g_plugin.synthesis.flare.lens import Lens
from dl2g_plugin.synthesis.flare.prescriptions import bundled_lenses, read_lens
from dl2g_plugin.synthesis.flare.pupils import iris
from dl2g_plugin.synthesis.flare.spectra import random_light
from dl2g_plugin.synthesis.flare.splatting import refine, spacing, splat
from dl2g_plugin.synthesis.flare.tracing import Rays, focus, trace

__all__ = ["Shot", "ghost_light", "read_lens", "render_ghosts"]

_RGB = np.array([610.0, 545.0, 460.0])  # nm
_FAN, _GRID = 128, 20  # Rays in a fan that finds a ghost, and along a side of the grid that draws it.
_IRIS_SIDE, _IRIS_RADIUS = 192, 72
_BRIGHTEST = 0.8


@dataclass(frozen=True)
class Shot:
    """A lens as it is set for one picture."""

    lens: Lens
    coatings: list[float]  # The wavelength in nm that each surface's coating is made for.
    stop_radius: float  # mm
    iris: np.ndarray  # Its transmittance. The stop's radius is 3/8 of the side.
    half_field: float  # The tangent of the angle between the picture's centre and its edge.
    source: complex  # x + iy, with the picture's edges at ±1.


def render_ghosts(
    rng: np.random.Generator, size: int = 512, lens: Lens | None = None, source: tuple[float, float] | None = None
) -> np.ndarray:
    """A lamp's ghosts as float32 size x size x 3 linear light, below 0.8. They can run off the picture's edge.

    `source` is the lamp's (x, y), with y downwards and the edges at ±1. It and the lens are random if not given.
    The result is black only if the lens passes no ghost of a lamp in that place.
    """
    for _ in range(4):  # A small stop can block every ghost of a lamp far from the axis.
        light = ghost_light(_random_shot(rng, lens, source), size, int(rng.integers(6, 15)), rng.uniform(0.4, 1.4))
        if light.any():
            return _exposed(cv2.transform(light, np.diag(random_light(rng).sum(0) ** 0.6)), rng)
    return light


def ghost_light(shot: Shot, size: int, count: int, softness: float = 1.0) -> np.ndarray:
    """The `count` most visible ghosts of a white lamp, in mm² of the entering beam for each pixel.

    `softness` blurs them by about that many pixels in 512, as the lamp's own width does.
    """
    focused, image = focus(shot.lens), np.zeros((size, size, 3), np.float32)
    half_frame, angle = shot.half_field * focused.focal_length, math.atan(shot.half_field * abs(shot.source))

    def shoot(paths: np.ndarray, x: np.ndarray, y: np.ndarray, wavelengths: np.ndarray) -> tuple[Rays, np.ndarray]:
        starts = np.array(
            [np.broadcast_to(v, (len(paths), v.shape[-1])) for v in np.broadcast_arrays(x, y)], np.float32
        )
        rays = trace(shot.lens, paths, starts, angle, wavelengths, shot.coatings)
        return rays, rays.at(focused.back_focus) / half_frame

    # Little of the front element feeds any one ghost. A fan of rays up it and one across it find that window.
    fan = np.linspace(-1.3, 1.3, _FAN) * shot.lens.surfaces[0].semi_diameter
    rays, landing = shoot(shot.lens.ghosts, np.zeros(1), fan, _RGB[1:2])
    passing = _passing(rays, shot) & (np.abs(landing[1, :, 0]) < 1.5)
    chosen = _most_visible(passing, rays.power[:, 0], landing[1, :, 0], count)
    if not len(chosen):
        return image
    paths, (middle, half_height) = shot.lens.ghosts[chosen], _extent(fan, passing[chosen])
    _, half_width = _extent(fan, _passing(shoot(paths, fan, middle, _RGB[1:2])[0], shot))

    across, up = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1.3, 1.3, _GRID)] * 2))
    rays, landing = shoot(paths, half_width * across, middle + half_height * up, _RGB)
    # The rays were traced with the lamp on the y axis.
    turned = (landing[0] + 1j * landing[1]) * cmath.exp(1j * (cmath.phase(shot.source) - math.pi / 2))
    pixels = (np.array([turned.real, turned.imag]) + 1) * (size / 2)
    beam = half_width * half_height * (2.6 * (_GRID - 3) / (_GRID - 1)) ** 2
    at_iris = rays.at_stop.reshape(6, *rays.rim.shape) * (3 / 8 * len(shot.iris) / shot.stop_radius)
    fields = np.array([*pixels, rays.power * beam[..., None], rays.rim, *at_iris], np.float32)
    for ghost in fields.reshape(*fields.shape[:-1], _GRID, _GRID).swapaxes(0, 1):
        _draw(image, ghost, shot.iris, max(softness * size / 512, 0.8))
    return image


def _random_shot(rng: np.random.Generator, lens: Lens | None, source: tuple[float, float] | None) -> Shot:
    lens = lens or bundled_lenses()[rng.integers(len(bundled_lenses()))]
    place = cmath.rect(rng.uniform(0.25, 0.95), rng.uniform(0, 2 * math.pi)) if source is None else complex(*source)
    blades = 0 if rng.random() < 0.4 else int(rng.choice([5, 6, 6, 6, 7, 8, 9]))
    opening = iris(_IRIS_SIDE, _IRIS_RADIUS, blades, rng.uniform(0, 2 * math.pi), rng.uniform(0, 0.6) ** 2)
    # White light washes out all but the first few fringes.
    opening = blur(fresnel(opening, rng.uniform(1.5, 5)), 1)
    coatings = rng.uniform(380, 720, len(lens.surfaces)).tolist()
    stop_radius = lens.surfaces[lens.stop].semi_diameter / log_uniform(rng, 2, 13)
    return Shot(lens, coatings, stop_radius, opening, rng.uniform(0.25, 0.45), place)


def _passing(rays: Rays, shot: Shot) -> np.ndarray:
    """Which rays of each path get past the barrel and a round stop."""
    heights = np.hypot(rays.at_stop[:, 0], rays.at_stop[:, 1]).max(0)
    return ((rays.rim <= 1) & (heights <= shot.stop_radius) & (rays.direction[2] > 0))[:, 0]


def _extent(fan: np.ndarray, passing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half the length of the stretch of a fan that passes, each as paths x 1."""
    low, high = fan[passing.argmax(1), None], fan[::-1][passing[:, ::-1].argmax(1), None]
    return (low + high) / 2, (high - low) / 2 + fan[1] - fan[0]


def _most_visible(passing: np.ndarray, power: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    """The paths whose fans bring the most light into the least room."""
    seen = np.flatnonzero(passing.any(1))
    power, heights = (np.where(passing, values, np.nan)[seen] for values in (power, heights))
    energy = np.nansum(power, 1) * passing[seen].sum(1)
    return seen[np.argsort(-energy / (np.nanstd(heights, 1) + 0.02) ** 1.5, kind="stable")[:count]]


def _draw(image: np.ndarray, fields: np.ndarray, opening: np.ndarray, softness: float) -> None:
    """Add one ghost, from grids by channel of: x, y, power, rim, and x, y at each of three crossings of the stop."""
    lost = ~np.isfinite(fields).all(0)
    fields = np.where(lost, 0, fields)
    # Beside a lost ray the interpolation means nothing. A spline's reach is two samples, and so is this margin.
    sound = ~cv2.dilate(lost.any(0).astype(np.uint8), np.ones((3, 3))).astype(bool)
    sound[[0, -1]] = sound[:, [0, -1]] = False
    trust = sound.astype(np.float32)

    def rays(count: int) -> tuple[np.ndarray, np.ndarray]:
        fine = refine(fields, count)
        power = fine[2] * ((1 - fine[3]) * 40 + 0.5).clip(0, 1) * (6 * refine(trust, count) - 5).clip(0, 1)
        for x, y in fine[4:].reshape(3, 2, -1, count) + (len(opening) - 1) / 2:
            power *= cv2.remap(opening, x, y, cv2.INTER_LINEAR).reshape(power.shape)
        return fine[:2], power / (count - 1) ** 2

    # A first look tells how many rays this ghost needs.
    points, power = rays(24)
    lit = (power[1] > 0.05 * power.max()) & (np.abs(points[:, 1] / len(image) - 0.5) < 0.55).all(0)
    if lit.any():
        width = 23 * spacing(points[:, 1], lit)
        count = int(np.clip(1.5 * width / softness, 48, max(0.4 * len(image), 64)))
        splat(image, *rays(count), width / (count - 1), softness)


def _exposed(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bright enough to see, with no more than a thin veil, and with focused ghosts and caustics held below white."""
    peak = np.maximum.reduce(cv2.split(light))
    typical = max(float(np.quantile(peak[::2, ::2], 0.99)), 0.002 * float(peak.max()))
    gain = min(log_uniform(rng, 0.05, 0.35) / typical, log_uniform(rng, 0.006, 0.025) / float(peak.mean()))
    return light * per_channel(gain / (1 + peak * (gain / _BRIGHTEST)))
