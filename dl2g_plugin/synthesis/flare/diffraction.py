"""Diffraction patterns, and their colours under a lamp.

A change of wavelength only scales a Fraunhofer pattern. So patterns are kept in polar form, angles x radii, where the
sum over the spectrum is one matrix product. They are symmetric about their centre, so the angles span half a turn.
"""

import math
from functools import lru_cache

import cv2
import numpy as np
from scipy import fft

from dl2g_plugin.synthesis.flare.pupils import centred_axes
from dl2g_plugin.synthesis.flare.spectra import WAVELENGTHS

REFERENCE = 550.0  # The wavelength in nm at which one sample of a pattern is one pixel.


def pupil_side(size: int) -> int:
    """The side of a pupil whose pattern fills a picture of `size`, even in violet, where it is smallest."""
    return fft.next_fast_len(math.ceil(size / 2 * REFERENCE / WAVELENGTHS[0]) + 2, real=True)


def fraunhofer(pupil: np.ndarray) -> np.ndarray:
    """|FT{pupil}|² with unit energy, on a grid of twice the pupil's side. Angles run clockwise from the top."""
    side = len(pupil)
    power = np.abs(fft.rfft2(pupil, (2 * side, 2 * side), norm="ortho")) ** 2 / np.vdot(pupil, pupil)
    return cv2.remap(fft.fftshift(power, axes=0), *_to_polar(side), cv2.INTER_LINEAR)


def spectral_matrix(light: np.ndarray, size: int) -> np.ndarray:
    """Σ light(λ)·(λ₀/λ)²·I(r·λ₀/λ) as a matrix, from a pattern's radii to a picture's radii x RGB."""
    radii, scales = np.arange(size // 2 + 1), REFERENCE / WAVELENGTHS
    below, share = np.divmod(scales[:, None] * radii, 1)
    weights = (light * scales[:, None] ** 2)[:, None]
    matrix = np.zeros((pupil_side(size), len(radii), 3))
    np.add.at(matrix, (below.astype(int), radii), weights * (1 - share[..., None]))
    np.add.at(matrix, (below.astype(int) + 1, radii), weights * share[..., None])
    return matrix.astype(np.float32)


def in_colour(pattern: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """A pattern under the lamp of a `spectral_matrix`, as size x size x 3 linear light."""
    polar = np.tensordot(np.vstack([pattern, pattern[:1]]), matrix, 1).clip(0)
    return cv2.remap(polar, *_from_polar(size, len(pattern)), cv2.INTER_LINEAR)


def fresnel(pupil: np.ndarray, fringe: float) -> np.ndarray:
    """The light just behind a pupil, which rings at the edges. `fringe` is √(λz), in pixels."""
    u = fft.fftfreq(len(pupil)).astype(np.float32)
    chirp = np.exp(-1j * math.pi * fringe**2 * u * u)
    return np.abs(fft.ifft2(fft.fft2(pupil) * chirp * chirp[:, None])) ** 2


@lru_cache(maxsize=2)
def _to_polar(side: int) -> tuple[np.ndarray, np.ndarray]:
    angles = np.linspace(0, math.pi, 2 * side, endpoint=False, dtype=np.float32)[:, None]
    radii = np.arange(side, dtype=np.float32)
    return radii * np.sin(angles), side - radii * np.cos(angles)


@lru_cache(maxsize=2)
def _from_polar(size: int, angles: int) -> tuple[np.ndarray, np.ndarray]:
    x, y = centred_axes(size)
    return np.hypot(x, y), np.arctan2(x, -y) / math.pi % 1 * angles
