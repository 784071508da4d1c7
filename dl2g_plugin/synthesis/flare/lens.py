"""A lens prescription, and the optics of its glass and coatings. Lengths are in mm and wavelengths in nm."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

D_LINE, _F_LINE, _C_LINE = 587.56, 486.13, 656.27
MGF2 = 1.38  # The index of magnesium fluoride, the usual single-layer coating.


@dataclass(frozen=True)
class Surface:
    """A spherical surface, and the medium behind it."""

    curvature: float  # 1 / radius: positive when the centre is on the sensor's side, and 0 when flat.
    thickness: float
    semi_diameter: float
    index: float = 1.0  # At the d line.
    abbe: float = math.inf

    def index_at(self, wavelength: np.ndarray) -> np.ndarray:
        """Cauchy's two-term law, fitted to the index and the Abbe number."""
        slope = (self.index - 1) / (self.abbe * (_F_LINE**-2 - _C_LINE**-2))
        return self.index + slope * (wavelength**-2 - D_LINE**-2)


@dataclass(frozen=True)
class Lens:
    name: str
    surfaces: tuple[Surface, ...]  # From the scene to the sensor.
    stop: int  # Which of them is the iris.

    @property
    def ghosts(self) -> np.ndarray:
        """Every pair (i, j) of surfaces with i < j. A ghost's light reflects at j, and then at i."""
        return np.array(list(combinations([k for k in range(len(self.surfaces)) if k != self.stop], 2)))


def reflectance(
    cosine: np.ndarray, before: np.ndarray, after: np.ndarray, wavelength: np.ndarray, coating: float = 0.0
) -> np.ndarray:
    """The share of unpolarised light reflected between two indices, at the angle of incidence with this cosine.

    `coating` is the wavelength at which a film of MgF₂ on the surface is a quarter wave thick, or 0 for no film.
    """
    film = MGF2 if coating else after
    invariant = before * before * (1 - cosine * cosine)
    # Past the critical angle the cosine stays at about 0, where the formulas give total reflection.
    inside, beyond = (np.sqrt(np.maximum(1 - invariant / (n * n), 1e-12)) for n in (film, after))
    phase = np.cos(math.pi * coating / wavelength * inside)

    def airy(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
        first, second = (a - b) / (a + b), (c - d) / (c + d)
        both = first * second
        cross = 2 * both * phase
        return (first * first + second * second + cross) / (1 + both * both + cross)

    s = airy(before * cosine, film * inside, film * inside, after * beyond)
    p = airy(film * cosine, before * inside, after * inside, film * beyond)
    return (s + p) / 2
