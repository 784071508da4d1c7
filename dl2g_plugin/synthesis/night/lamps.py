"""Lamps: their shapes, their colours, and the halo that even a wiped lens gives them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import blur, colourise, fractal_noise, log_uniform, pick

_PATCH = 48  # A lamp's shape is drawn on a square of this side, which spans three radii.
_FARTHEST = 1.8
DISTANCES = (_FARTHEST * (np.arange(256, dtype=np.float32) / 255) ** 2)[:, None]  # What an index of `Lamp.rings` means.

# Linear RGB, as a camera's white balance leaves them.
_COLOURS = {
    (1.0, 1.0, 1.0): 2.0,
    (1.0, 0.82, 0.55): 3.0,
    (1.0, 0.58, 0.2): 1.2,
    (0.75, 0.9, 1.0): 2.0,
    (0.4, 0.65, 1.0): 2.0,
    (0.9, 1.0, 0.75): 1.0,
    (1.0, 0.12, 0.08): 0.15,
    (0.1, 1.0, 0.5): 0.1,
    (0.7, 0.3, 1.0): 0.1,
}


def lamp_colour(rng: np.random.Generator) -> np.ndarray:
    colour = np.array(pick(rng, _COLOURS)) * np.exp(rng.normal(0, 0.08, 3))
    return (colour / colour.max()).astype(np.float32)


@dataclass(frozen=True)
class Lamp:
    centre: np.ndarray  # (x, y), from 0 to 1 inside the picture.
    radius: float
    power: float  # Relative to the brightest lamp of the scene.
    colour: np.ndarray
    shape: np.ndarray  # Its radiance from 0 to 1, on a patch.
    points: np.ndarray  # Nx2 offsets from the centre, spread over the part that sheds most light.
    rings: np.ndarray  # For each pixel, its distance from the lamp as an index into DISTANCES.
    bearings: np.ndarray  # For each pixel, its direction from the lamp in 256ths of a turn.

    @classmethod
    def random(
        cls, rng: np.random.Generator, size: int, power: float, colour: np.ndarray, stretch: float, off_frame: bool
    ) -> "Lamp":
        """`stretch` widens everything, as squashing an oblong photo to a square does."""
        centre = np.array([rng.uniform(0.03, 0.97), rng.triangular(0.02, 0.3, 0.9)])
        if off_frame:
            beyond = rng.uniform(0, 0.25)
            centre[rng.integers(2)] = rng.choice([-beyond, 1 + beyond])
        kind = pick(rng, {"globe": 6, "oval": 3, "lantern": 2, "tube": 1.2, "cluster": 1.5, "sign": 0.6, "burnt": 0.8})
        radius = (
            log_uniform(rng, 0.007, 0.045)
            * power**0.3
            * {"tube": 2.5, "sign": 3.5, "cluster": 1.7, "burnt": 4}.get(kind, 1)
        )
        shape = cv2.resize(_draw(rng, kind), None, fx=stretch, fy=1).astype(np.float32) / 255
        rows, columns = np.nonzero(shape > 0.5)
        points = (np.stack([columns - shape.shape[1] / 2, rows - _PATCH / 2], 1) + 0.5) * (3 * radius / _PATCH)

        # Distances are to a box round the lamp's middle, so that a long lamp has a long halo.
        variances, axes = np.linalg.eigh(points.T @ points / len(points))
        halves = (np.sqrt(variances) - 0.6 * math.sqrt(variances[0])) * 1.7
        x, y = (((np.arange(size) + 0.5) / size - centre[:, None]) / [[stretch], [1]]).astype(np.float32)
        across, along = (
            cv2.max(np.abs(x * float(a) + (y * float(b))[:, None]) - float(half), 0)
            for (a, b), half in zip(axes.T, halves, strict=True)
        )
        rings = cv2.convertScaleAbs(cv2.sqrt(cv2.magnitude(across, along)), alpha=255 / math.sqrt(_FARTHEST))
        bearings = cv2.convertScaleAbs(cv2.phase(*np.meshgrid(x, y)), alpha=255 / math.tau)
        # The bulb in a shade is smaller than the shade.
        points = points[:: 1 + len(points) // 150] * min(1, rng.uniform(0.25, 1.3)) * (0.5 if kind == "burnt" else 1)
        return cls(centre, radius, power, colour, shape, points, rings, bearings)

    def spread(self, profile: np.ndarray) -> np.ndarray:
        """The picture of a 256x3 profile over DISTANCES."""
        table = np.ascontiguousarray(profile * self.colour, np.float32)[None]
        return cv2.LUT(cv2.cvtColor(self.rings, cv2.COLOR_GRAY2RGB), table)

    def draw(self, light: np.ndarray, rng: np.random.Generator) -> None:
        """Add the lamp itself to a picture."""
        size = len(light)
        side = max(3, round(3 * self.radius * size))
        shape = cv2.resize(self.shape, (side * self.shape.shape[1] // _PATCH, side), interpolation=cv2.INTER_AREA)
        shape = blur(np.pad(shape, 4), rng.uniform(0.3, 1.2)) * log_uniform(rng, 3, 25)
        left, top = np.rint(self.centre * size - np.array(shape.shape[::-1]) / 2).astype(int)
        window = light[max(top, 0) : max(top + shape.shape[0], 0), max(left, 0) : max(left + shape.shape[1], 0)]
        if window.size:
            visible = shape[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
            window += colourise(visible, np.sqrt(self.colour))


@dataclass(frozen=True)
class Halo:
    """What a wiped lens and the air put round every lamp. It belongs to the scene, and is not removed."""

    reach: float
    falloff: float
    softness: float
    skirt: float
    tint: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Halo":
        return cls(
            log_uniform(rng, 0.008, 0.04),
            rng.uniform(1.7, 2.9),
            rng.uniform(0.2, 0.7),
            log_uniform(rng, 0.002, 0.09),
            np.exp(rng.normal(0, 0.07, 3) + np.array([-1, 0, 1.3]) * rng.normal(0.08, 0.17)),
        )

    def profile(self, lamp: Lamp) -> np.ndarray:
        reach = (self.reach + 0.35 * min(lamp.radius, 0.045)) * lamp.power**0.4
        near = (DISTANCES / reach + self.softness) ** -self.falloff
        return (near + self.skirt * lamp.power / (1 + (DISTANCES / 0.11) ** 2) ** 1.3) * self.tint


def _draw(rng: np.random.Generator, kind: str) -> np.ndarray:
    patch, middle, radius = np.zeros((_PATCH, _PATCH), np.uint8), _PATCH // 2, _PATCH // 3
    angle = rng.normal(0, 15) if rng.random() < 0.6 else rng.uniform(0, 180)
    if kind in ("globe", "oval"):
        height = radius * (rng.uniform(0.8, 1) if kind == "globe" else rng.uniform(0.25, 0.7))
        cv2.ellipse(patch, ((middle, middle), (2 * radius, 2 * height), angle), 255, -1)
    elif kind == "burnt":  # A lamp that has merged with what it lights.
        y, x = (np.mgrid[:_PATCH, :_PATCH] - middle) / radius
        patch[0.25 * fractal_noise(rng, patch.shape, rng.uniform(3, 6)) + 0.6 > x * x + y * y] = 255
    elif kind == "cluster":
        for x, y in middle + rng.uniform(-1, 1, (rng.integers(2, 6), 2)) * radius * [1, rng.uniform(0.1, 1)]:
            cv2.circle(patch, (int(x), int(y)), int(rng.integers(3, 8)), 255, -1)
    else:
        height = radius * rng.uniform(*{"tube": (0.1, 0.25), "lantern": (0.6, 1), "sign": (0.35, 0.9)}[kind])
        corners = cv2.boxPoints(((middle, middle), (2 * radius, 2 * height), angle))
        cv2.fillPoly(patch, [np.rint(corners + rng.normal(0, 0.12 * height, (4, 2))).astype(np.int32)], 255)
    if kind in ("lantern", "sign"):  # Bars and lettering.
        for start, end in rng.integers(0, _PATCH, (rng.integers(0, 5), 2, 2)).tolist():
            cv2.line(patch, start, end, int(rng.integers(0, 40)), int(rng.integers(1, 3)))
    patch[middle - 1 : middle + 1, middle - 1 : middle + 1] = 255
    return patch
