"""What a greasy or dusty lens scatters out of a lamp's light. One lens treats every lamp alike."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dl2g_plugin.synthesis.fields import colourise, log_uniform, per_channel, pick, smooth_noise
from dl2g_plugin.synthesis.night.lamps import DISTANCES, Lamp

_WAVELENGTHS = np.array([610, 545, 460], np.float32) / 545
_LONGEST = 1.4
_ALONG = np.linspace(-_LONGEST, _LONGEST, 81, dtype=np.float32)[:, None]
_ACROSS = 96
_TURN = np.arange(256) * math.tau / 255


def _ripple(rng: np.random.Generator, count: int, features: float) -> np.ndarray:
    """Smooth periodic noise of unit variance, with about `features` bumps."""
    frequencies = np.arange(count // 2 + 1)
    spectrum = np.exp(2j * np.pi * rng.random(len(frequencies)) - (frequencies / features) ** 2) * (frequencies > 0)
    noise = np.fft.irfft(spectrum, count)
    return (noise / noise.std()).astype(np.float32)


def _tint(rng: np.random.Generator) -> np.ndarray:
    """Fine dirt scatters blue most, and a camera that saturates colours makes more of that."""
    blueness = rng.uniform(-0.7, 2) if rng.random() < 0.78 else rng.uniform(2, 5)
    return (_WAVELENGTHS**-blueness * np.exp(rng.normal(-0.05 * blueness, 0.06, 3))).astype(np.float32)


@dataclass(frozen=True)
class Glow:
    """A broad lobe of light, with rays and fans in it. Red reaches furthest."""

    profile: np.ndarray  # 256x3, over DISTANCES.
    rays: np.ndarray  # 256, over a turn.

    @classmethod
    def random(cls, rng: np.random.Generator, strength: float) -> "Glow":
        profile = np.zeros((256, 3), np.float32)
        for _ in range(rng.integers(1, 3)):
            width = log_uniform(rng, 0.05, 0.5)
            widths = width * _WAVELENGTHS ** rng.uniform(-0.3, 1)
            lobe = (1 + (DISTANCES / widths) ** rng.uniform(1.3, 2.4)) ** -rng.uniform(1, 2.6)
            if rng.random() < 0.12:  # Droplets of one size make a coloured ring.
                lobe *= 1 + rng.uniform(0.3, 1.5) * np.exp(-(((DISTANCES / widths - rng.uniform(0.7, 2)) / 0.4) ** 2))
            peak = strength * rng.uniform(0.4, 1) * (width / 0.12) ** -0.8
            profile += peak * lobe * _tint(rng)
        rays = np.exp(rng.uniform(0, 0.55) * rng.random() * _ripple(rng, 256, log_uniform(rng, 15, 90)))
        for _ in range(pick(rng, {0: 3, 1: 3, 2: 2, 4: 1})):
            fan = np.exp(-((np.sin(_TURN - rng.uniform(0, math.pi)) / log_uniform(rng, 0.05, 0.6)) ** 2))
            rays = rays + log_uniform(rng, 0.3, 3) * fan * (1 + rng.uniform(0, 0.7) * np.cos(_TURN + rng.uniform(0, 7)))
        return cls(profile, (rays / rays.mean()).astype(np.float32))

    def render(self, lamp: Lamp) -> np.ndarray:
        # A large lamp blurs the rays, most of all close to itself.
        shown = (DISTANCES / (DISTANCES + 1.5 * lamp.radius)).astype(np.float32)
        rays = cv2.LUT(lamp.bearings, self.rays - 1) * cv2.LUT(lamp.rings, shown) + 1
        return cv2.multiply(lamp.spread(self.profile * lamp.power), per_channel(rays))


@dataclass(frozen=True)
class Streak:
    """The blade of light across a wipe mark: a bundle of rays that may fan out, bend and be longer on one side."""

    angle: float
    bend: float
    rays: np.ndarray  # Nx4: offset at the lamp, slope, angular width and weight.
    profile: np.ndarray  # Its brightest value at each of _ALONG, in three colours.
    flatness: float
    needle: bool

    @classmethod
    def random(cls, rng: np.random.Generator, strength: float) -> "Streak":
        count, fan = pick(rng, {1: 4, 2: 3, 3: 2, 6: 2}), log_uniform(rng, 0.008, 0.11)
        needle = rng.random() < 0.18  # A straight scratch makes a long, thin, even line.
        if needle:
            count, fan = int(rng.integers(1, 3)), log_uniform(rng, 0.002, 0.012)
        rays = np.stack(
            [
                rng.normal(0, 0.012, count) * (rng.random() < 0.25),
                rng.normal(0, fan, count) * (count > 1),
                fan * rng.uniform(0.25, 1.2, count) / count**0.3,
                rng.uniform(0.3, 1, count),
            ],
            1,
        )
        skirt = [0, 0, fan * 2 + rng.uniform(0.02, 0.1), log_uniform(rng, 0.01, 0.25)]
        length = log_uniform(rng, 0.4 if needle else 0.12, 1.0) * np.where(_ALONG > 0, 1, math.exp(rng.normal(0, 0.3)))
        reach = np.abs(_ALONG) / (length * _WAVELENGTHS ** rng.uniform(-0.2, 1))
        profile = (1 + (reach * rng.uniform(0.5, 3)) ** 2) ** -rng.uniform(0.2, 0.8)
        profile *= np.exp(-((reach * 0.8) ** rng.uniform(1.2, 4)))
        profile *= np.exp(rng.uniform(0, 0.3) * _ripple(rng, len(_ALONG), 7))[:, None]
        profile *= np.exp(rng.normal(0, 0.25) * np.tanh(_ALONG * 20)) * (1 - (_ALONG / _LONGEST) ** 8)
        if rng.random() < 0.15:  # Regular ridges diffract into coloured beads.
            profile *= 1 + rng.uniform(0.1, 0.5) * np.cos(_ALONG / _WAVELENGTHS * rng.uniform(12, 45))
        profile *= strength * _tint(rng)
        bend = rng.normal(0, 0.07) * (rng.random() < 0.5)
        return cls(rng.uniform(0, math.pi), bend, np.vstack([rays, skirt]), profile, rng.uniform(1, 2), needle)

    def render(self, lamp: Lamp, size: int, rng: np.random.Generator) -> np.ndarray:
        angle = self.angle + rng.normal(0, 0.035)
        along, across = np.array([math.cos(angle), math.sin(angle)]), np.array([-math.sin(angle), math.cos(angle)])
        source = lamp.points @ across * (0.4 if self.needle else 1)
        offsets, slopes, widths, weights = self.rays.astype(np.float32).T[..., None, None]
        half = float((np.abs(offsets) + np.abs(slopes) + 2 * widths).max() + np.abs(source).max() + abs(self.bend))
        columns = min(2 * _ACROSS, 2 * math.ceil(half * size * (1 if self.needle else 0.6)))
        step = 2 * half / columns
        sideways = (np.arange(columns, dtype=np.float32) - columns / 2) * step - self.bend * _ALONG**2
        spread = (sideways - offsets - slopes * _ALONG) / np.hypot(widths * _ALONG, 0.6 * step)
        blade = (weights * np.exp(-0.5 * np.minimum(spread * spread, 40) ** self.flatness)).sum(0)
        # The streak is that of every point of the lamp.
        bins = np.rint(source / step).astype(int)
        outline = np.bincount(bins + np.abs(bins).max(), minlength=2 * np.abs(bins).max() + 1).astype(np.float32)
        blade = cv2.filter2D(blade, -1, outline[None], borderType=cv2.BORDER_CONSTANT)
        blade *= np.hanning(columns).astype(np.float32) ** 0.5 / (blade.max(1, keepdims=True) + 1e-6)
        colours = (self.profile * lamp.colour * lamp.power**0.65).astype(np.float32)
        blade = cv2.merge([blade * colours[:, channel, None] for channel in range(3)])
        corner = lamp.centre - across * half - along * _LONGEST
        matrix = np.stack([across * step, along * float(_ALONG[1, 0] - _ALONG[0, 0]), corner - 0.5 / size], 1) * size
        return cv2.warpAffine(blade, matrix, (size, size))


@dataclass(frozen=True)
class Dirt:
    glow: Glow | None
    streaks: list[Streak]
    veil: np.ndarray  # RGB.

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Dirt":
        count = pick(rng, {0: 1.3, 1: 5.5, 2: 2.2, 3: 0.7, 4: 0.3})
        strength = log_uniform(rng, 0.15, 2.8)
        streaks = [Streak.random(rng, strength * (log_uniform(rng, 0.06, 0.9) if n else 1)) for n in range(count)]
        glow = pick(rng, {0.0: 1.5 * bool(count), log_uniform(rng, 0.015, 0.1): 3, log_uniform(rng, 0.1, 0.9): 5})
        veil = (glow * log_uniform(rng, 0.004, 0.12) + strength * log_uniform(rng, 0.0005, 0.01)) * (rng.random() < 0.7)
        if rng.random() < 0.05:  # A fogged or thickly smeared lens.
            veil = log_uniform(rng, 0.02, 0.25)
        return cls(Glow.random(rng, glow) if glow else None, streaks, veil * np.sqrt(_tint(rng)))

    def scatter(self, lamps: list[Lamp], size: int, rng: np.random.Generator) -> np.ndarray:
        """The flare of all the lamps, the first of which is the brightest."""
        # A smear covers only a part of the lens, so the veil may be patchy.
        patches = np.exp(rng.uniform(0, 0.7) * rng.random() * smooth_noise(rng, (size, size), rng.uniform(0.5, 3.5)))
        flare = colourise(patches, self.veil * lamps[0].colour ** rng.uniform(0.4, 1))
        for lamp in lamps:
            if self.glow and lamp.power > 0.1:
                flare += self.glow.render(lamp)
            for streak in self.streaks[: None if lamp.power > 0.2 else 1]:
                flare += streak.render(lamp, size, rng)
        return flare
