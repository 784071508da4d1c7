"""Between a file's own colour space and the sRGB that the networks see."""

from functools import lru_cache
from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageCms

from dl2g_plugin.imaging.colour import to_float, to_uint8
from dl2g_plugin.imaging.strips import row_strips
from dl2g_plugin.photos.matrix_profiles import matrix_profile

_SPACES = {1: "L", 3: "RGB", 4: "CMYK"}
_SRGB = ImageCms.createProfile("sRGB")
_INTENT = ImageCms.Intent.RELATIVE_COLORIMETRIC
_FLAGS = ImageCms.Flags.BLACKPOINTCOMPENSATION
_INK_STEPS = 16


def space_of(colour: np.ndarray) -> str:
    """Pillow's name for HxWxC colour channels without alpha."""
    return _SPACES[colour.shape[2]]


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """uint8 from uint8 or uint16."""
    return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)


def to_image(pixels: np.ndarray, mode: str, palette: np.ndarray | None = None) -> Image.Image:
    """A Pillow image from uint8 HxWxC."""
    image = Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), np.ascontiguousarray(pixels).data)
    if palette is not None:
        image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    return image


def render(colour: np.ndarray, icc: bytes | None) -> np.ndarray:
    """uint8 HxWx3 sRGB from grey, RGB or CMYK of 8 or 16 bits."""
    colour, space = to_8_bits(colour), space_of(colour)
    transform = _to_srgb(icc, space)
    if space == "RGB" and not transform:
        return colour
    srgb = np.empty((*colour.shape[:2], 3), np.uint8)
    profile = matrix_profile(icc) if icc and space == "RGB" else None
    for rows in row_strips(*colour.shape[:2]):
        if profile:
            srgb[rows] = profile.render(colour[rows])
        else:
            strip = to_image(colour[rows], space)
            srgb[rows] = np.asarray(transform.apply(strip) if transform else strip.convert("RGB"))
    return srgb


def is_wide_srgb(icc: bytes | None) -> bool:
    """Whether the profile has other primaries than sRGB under a like curve, as Display P3 and Adobe RGB do."""
    profile = matrix_profile(icc) if icc and _to_srgb(icc, "RGB") else None
    return profile is not None and bool(0.19 < profile.curve.light[2**15] < 0.25)


def add_levels(colour: np.ndarray, change: np.ndarray) -> np.ndarray:
    """uint8 or uint16 `colour` plus a change on the scale 0 to 1, rounded and clipped."""
    levels = change * np.float32(np.iinfo(colour.dtype).max)
    depth = cv2.CV_8U if colour.dtype == np.uint8 else cv2.CV_16U
    # As one channel, or OpenCV would take a picture of a few pixels for a scalar.
    rows = (part.reshape(len(colour), -1) for part in (colour, levels))
    return cv2.add(*rows, dtype=depth).reshape(colour.shape)


def native_change(colour: np.ndarray, delta: np.ndarray, icc: bytes | None) -> np.ndarray:
    """What to add to `colour`, on the scale 0 to 1, so that it looks `delta` different in sRGB. Zero stays zero."""
    space = space_of(colour)
    if space != "CMYK" and not _to_srgb(icc, space):
        return delta
    if icc and space != "CMYK" and (profile := matrix_profile(icc)):
        return profile.change(colour, delta)
    before = render(colour, icc)
    if space == "CMYK":
        return _inks_for((to_float(before) + delta).clip(0, 1), to_float(colour), icc) - to_float(colour)
    # Only a difference comes back from sRGB, so colours outside its gamut survive.
    after = add_levels(before, delta)
    images = (_from_srgb(icc, space).apply(to_image(srgb, "RGB")) for srgb in (after, before))
    new, old = (to_float(np.asarray(image).reshape(colour.shape)) for image in images)
    return new - old if space == "RGB" else (new - old).repeat(3, 2)


def _inks_for(target: np.ndarray, inks: np.ndarray, icc: bytes | None) -> np.ndarray:
    """Adjust the inks until they show `target`. Black takes the neutral part, so grey stays grey on the press."""
    colours, black = inks[..., :3], inks[..., 3:]
    for _ in range(_INK_STEPS):
        excess = to_float(render(to_uint8(np.dstack([colours, black])), icc)) - target
        neutral = np.clip(0, excess.min(2, keepdims=True), excess.max(2, keepdims=True)).clip(-black, 1 - black)
        colours, black = (colours + (excess - neutral)).clip(0, 1), black + neutral
    return np.dstack([colours, black])


@lru_cache(maxsize=8)
def _to_srgb(icc: bytes | None, space: str) -> ImageCms.ImageCmsTransform | None:
    """The transform for a profile, or None where the numbers can be taken as they are."""
    if not icc:
        return None
    try:
        transform = ImageCms.buildTransform(BytesIO(icc), _SRGB, space, "RGB", _INTENT, _FLAGS)
    except ImageCms.PyCMSError:
        return None  # Viewers also ignore a profile that is damaged or meant for another colour space.
    if space == "RGB":
        # Most profiles are sRGB under some name, and transforming 24 MP takes longer than decoding it.
        probe = np.mgrid[0:256:17, 0:256:17, 0:256:17].T.reshape(1, -1, 3)
        if np.abs(np.array(transform.apply(to_image(probe.astype(np.uint8), space))) - probe).max() <= 1:
            return None
    return transform


@lru_cache(maxsize=8)
def _from_srgb(icc: bytes, space: str) -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(_SRGB, BytesIO(icc), "RGB", space, _INTENT, _FLAGS)
