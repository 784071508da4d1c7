"""The sRGB transfer curve and 8-bit quantisation."""

import cv2
import numpy as np

_GREY_SPREAD = 3.5 / 255  # What lossy coding leaves between the channels of a black-and-white photo.


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """Linear light from sRGB, given as uint8 or as floats in [0, 1]."""
    if srgb.dtype == np.uint8:
        return cv2.LUT(srgb, _LINEAR_LEVELS)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """sRGB in [0, 1] from linear light. Each channel clips on its own."""
    linear = linear.clip(0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_uint8(image: np.ndarray) -> np.ndarray:
    """Round floats in [0, 1] to 8 bits."""
    return (image * 255 + 0.5).clip(0, 255).astype(np.uint8)


def to_float(image: np.ndarray) -> np.ndarray:
    """float32 in [0, 1] from unsigned integers, or from floats already in that range."""
    if image.dtype.kind == "u":
        return image.astype(np.float32) / np.iinfo(image.dtype).max
    return image.astype(np.float32, copy=False)


def light_between(brighter: np.ndarray, darker: np.ndarray) -> np.ndarray:
    """The sRGB picture, in their own dtype, of the light that one picture has beyond another."""
    picture = to_srgb(to_linear(brighter) - to_linear(darker))
    return to_uint8(picture) if brighter.dtype == np.uint8 else picture


def is_grey(photo: np.ndarray) -> bool:
    """Whether an RGB picture is black and white."""
    step = 1 + max(photo.shape) // 256
    red, green, blue = to_float(photo[::step, ::step]).transpose(2, 0, 1)
    return bool(max(np.abs(a - b).max() for a, b in ((red, green), (green, blue), (blue, red))) <= _GREY_SPREAD)


def to_mask(picture: np.ndarray) -> np.ndarray:
    """The boolean HxW mask that an HxWxC picture shows. Masks come as 0 and 255, or as 0 and 1."""
    return picture.max(-1) > (127 if picture.max() > 1.5 else 0.5)


_LINEAR_LEVELS = to_linear(np.arange(256, dtype=np.float32) / 255)
