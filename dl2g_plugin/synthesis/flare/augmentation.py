"""Training pairs from a background and flare templates, as PBFG and Flare7K++ make them."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from dl2g_plugin.errors import InputError


@dataclass(frozen=True)
class Augmentation:
    """The settings in which the published recipes differ."""

    scale: tuple[float, float]  # The range of the template's magnification.
    shift: float  # The largest translation along each axis, as a share of a side.
    shift_of: Literal["crop", "template"]  # Whose side that is.
    noise: Literal["variance", "deviation"]  # Which of the two is drawn from 0.01·χ².
    gain_per_channel: bool
    offset_flare: bool  # Whether the offset from U(-0.02, 0.02) is added to the flare,
    offset_background: bool  # and to the background.


AUGMENTATIONS = {
    "pbfg": Augmentation((0.7, 1.5), 100 / 512, "crop", "variance", True, True, False),
    "pbfg-release": Augmentation((0.7, 1.5), 300 / 1024, "template", "deviation", False, True, True),
    "flare7kpp": Augmentation((0.8, 1.5), 300 / 1440, "template", "deviation", False, False, False),
}


@dataclass(frozen=True)
class FlarePair:
    """float32 size x size x 3 pictures in [0, 1]. Each to the power `gamma` is linear light."""

    input: np.ndarray
    target: np.ndarray  # The background with the light source.
    flare: np.ndarray  # The flare without the light source.
    gamma: float


def compose(
    background: np.ndarray,
    glare: np.ndarray,
    light_source: np.ndarray,
    ghost: np.ndarray | None,
    rng: np.random.Generator,
    size: int,
    augmentation: Augmentation,
) -> FlarePair:
    """One pair from uint8 RGB pictures of any size. Templates are cropped about their centre, not fitted to `size`."""
    if glare.shape != light_source.shape:
        sizes = (f"{picture.shape[1]}x{picture.shape[0]}" for picture in (glare, light_source))
        raise InputError("a glare template and its light source differ in size: {} and {}".format(*sizes))
    gamma, offset = rng.uniform(1.8, 2.2), rng.uniform(-0.02, 0.02)
    levels = (np.arange(256, dtype=np.float32) / 255) ** gamma

    scene = _exposed(cv2.LUT(_random_crop(background, rng, size), levels), rng, augmentation)
    scene = (scene + offset * augmentation.offset_background).clip(0, 1)

    flare = cv2.LUT(glare, levels)
    if ghost is not None:
        ghost = cv2.resize(ghost, glare.shape[1::-1], interpolation=cv2.INTER_AREA)
        flare = (flare + cv2.LUT(ghost, levels)).clip(0, 1)
    matrix = _random_affine(rng, glare.shape, size, augmentation)
    flare = cv2.warpAffine(remove_floor(flare), matrix, (size, size), flags=cv2.INTER_NEAREST)
    lamp = cv2.LUT(cv2.warpAffine(light_source, matrix, (size, size), flags=cv2.INTER_NEAREST), levels)
    flare = (cv2.GaussianBlur(flare, (21, 21), rng.uniform(0.1, 3)) + offset * augmentation.offset_flare).clip(0, 1)

    lq, gt, alone = (light.clip(0, 1) ** (1 / gamma) for light in (scene + flare, scene + lamp, flare - lamp))
    return FlarePair(lq, gt, alone, gamma)


def remove_floor(flare: np.ndarray) -> np.ndarray:
    """Stretch each colour channel so that its minimum is 0 and its maximum stays."""
    channels = [(channel, channel.min(), channel.max()) for channel in cv2.split(flare)]
    return cv2.merge([(channel - low) * (high / (high - low + 1e-7)) for channel, low, high in channels])


def _random_crop(picture: np.ndarray, rng: np.random.Generator, size: int) -> np.ndarray:
    down, across = (max(size - side, 0) for side in picture.shape[:2])
    if down or across:
        picture = cv2.copyMakeBorder(picture, down, down, across, across, cv2.BORDER_REFLECT_101)
    top, left = (rng.integers(side - size + 1) for side in picture.shape[:2])
    rows, columns = rng.choice([-1, 1], 2)
    return picture[top : top + size, left : left + size][::rows, ::columns]


def _exposed(scene: np.ndarray, rng: np.random.Generator, augmentation: Augmentation) -> np.ndarray:
    spread = 0.01 * rng.chisquare(1)
    deviation = math.sqrt(spread) if augmentation.noise == "variance" else spread
    gain = rng.uniform(0.5, 1.2, 3 if augmentation.gain_per_channel else 1).astype(np.float32)
    return (scene + deviation * rng.standard_normal(scene.shape, dtype=np.float32)) * gain


def _random_affine(rng: np.random.Generator, shape: tuple[int, ...], size: int, settings: Augmentation) -> np.ndarray:
    """Shear, rotation, scale, flips and translation in one 2x3 matrix, from a template to the crop."""
    sides = np.array(shape[1::-1])
    shear = np.array([[1, math.tan(math.radians(rng.uniform(-20, 20)))], [0, 1]])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(*settings.scale))[:, :2]
    linear = np.diag(rng.choice([-1, 1], 2)) @ turn @ shear
    shift = np.round(rng.uniform(-1, 1, 2) * settings.shift * (size if settings.shift_of == "crop" else sides))
    return np.column_stack([linear, (size - 1) / 2 + shift - linear @ (sides - 1) / 2])
