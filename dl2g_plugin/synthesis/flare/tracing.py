"""Exact ray tracing through a lens, along many ghosts' paths at once (Hullin et al. 2011)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dl2g_plugin.synthesis.flare.lens import D_LINE, Lens, reflectance


@dataclass(frozen=True)
class Rays:
    """Rays behind the lens, as paths x wavelengths x rays. Those lost on the way have a NaN direction."""

    position: np.ndarray  # Leading axis: x, y, z, from the last vertex.
    direction: np.ndarray  # Leading axis: x, y, z.
    power: np.ndarray  # The share that is left, before any aperture clips it.
    rim: np.ndarray  # The largest height on any glass surface, in its semi-diameters. Over 1, the barrel blocks it.
    at_stop: np.ndarray  # Leading axes: the three sweeps, then x, y. It is 0 in a sweep that does not cross the stop.

    def at(self, z: float) -> np.ndarray:
        """x and y on the plane `z` behind the last vertex."""
        return self.position[:2] + self.direction[:2] * ((z - self.position[2]) / self.direction[2])


@dataclass(frozen=True)
class Focus:
    focal_length: float
    back_focus: float  # From the last vertex to the sensor.
    stop_scale: float  # The width of a parallel beam at the stop, over its width in front of the lens.

    def stop_radius(self, f_number: float) -> float:
        return self.stop_scale * self.focal_length / (2 * f_number)


def focus(lens: Lens) -> Focus:
    """Where a lens focuses, from one ray close to the axis."""
    height, direct = 1e-5 * lens.surfaces[0].semi_diameter, np.full((1, 2), len(lens.surfaces))
    rays = trace(lens, direct, np.array([0, height]).reshape(2, 1, 1), 0, np.array([D_LINE]))
    with np.errstate(divide="ignore"):
        run = -rays.direction[2] / rays.direction[1]
    return Focus((height * run).item(), (rays.position[1] * run).item(), abs(rays.at_stop[0, 1].item()) / height)


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def trace(
    lens: Lens,
    paths: np.ndarray,
    starts: np.ndarray,
    angle: float,
    wavelengths: np.ndarray,
    coatings: Sequence[float] | None = None,
) -> Rays:
    """Trace parallel rays that rise in y at `angle` radians, in the precision of `starts`.

    `paths` holds rows of `Lens.ghosts`; a row beyond the last surface is the direct path. `starts` is 2 x paths x rays:
    x and y on the plane of the first vertex. `coatings` has one for each surface, and only glass in air takes it.
    """
    surfaces, (second, first) = lens.surfaces, paths.T
    wavelengths = wavelengths.astype(starts.dtype)[:, None]
    indices = [np.ones_like(wavelengths), *(surface.index_at(wavelengths) for surface in surfaces)]
    vertices = np.cumsum([0, *(surface.thickness for surface in surfaces[:-1])]).tolist()

    shape = (len(paths), len(wavelengths), starts.shape[-1])
    position, direction = np.zeros((2, 3, *shape), starts.dtype)
    position[:2], direction[1], direction[2] = starts[:, :, None], np.sin(angle), np.cos(angle)
    power, rim = np.ones(shape, starts.dtype), np.zeros(shape, starts.dtype)
    at_stop = np.zeros((3, 2, *shape), starts.dtype)

    # Every path goes forwards to its first mirror, back to its second, and forwards again.
    order = range(len(surfaces))
    steps = [(0, k, k <= first, k == first) for k in order]
    steps += [(1, k, (second <= k) & (k < first), k == second) for k in reversed(order)]
    steps += [(2, k, second < k, np.zeros(len(paths), bool)) for k in order]
    for sweep, k, here, mirrors in steps:
        if not here.any():
            continue
        sense = -1 if sweep == 1 else 1
        point, heading = position[:, here], direction[:, here]
        point, normal, cosine = _intersect(point, heading, vertices[k], surfaces[k].curvature, sense)
        position[:, here] = point
        if k == lens.stop:
            at_stop[sweep][:, here] = point[:2]
            continue
        rim[here] = np.maximum(rim[here], np.sqrt(point[0] ** 2 + point[1] ** 2) / surfaces[k].semi_diameter)

        before, after = (indices[k], indices[k + 1])[::sense]
        reflects, ratio = mirrors[here, None, None], before / after
        refraction = ratio * cosine - np.sqrt(1 - ratio * ratio * (1 - cosine * cosine))
        direction[:, here] = (
            np.where(reflects, 1, ratio) * heading + np.where(reflects, 2 * cosine, refraction) * normal
        )
        coating = coatings[k] if coatings and 1 in (before[0], after[0]) else 0
        share = reflectance(cosine, before, after, wavelengths, coating)
        power[here] *= np.where(reflects, share, 1 - share)

    position[2] -= vertices[-1]
    return Rays(position, np.where(direction[2] > 0, direction, np.nan), power, rim, at_stop)


def _intersect(
    point: np.ndarray, heading: np.ndarray, vertex: float, curvature: float, sense: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where rays going along z (`sense` 1) or against it (-1) meet a cap, the normals facing them, and the cosines."""
    origin = np.array([0, 0, vertex], point.dtype).reshape(3, 1, 1, 1)
    point = point - origin
    # This form of the quadratic holds for a flat surface too.
    f = curvature * (point * point).sum(0) - 2 * point[2]
    g = heading[2] - curvature * (point * heading).sum(0)
    cosine = np.sqrt(g * g - curvature * f)
    point += f / (g + sense * cosine) * heading
    normal = sense * curvature * point
    normal[2] -= sense
    cosine[(sense * heading[2] <= 0) | (sense * normal[2] >= 0)] = np.nan  # Turned round, or on the far hemisphere.
    return point + origin, normal, cosine
