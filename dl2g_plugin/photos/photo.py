"""A decoded file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from dl2g_plugin.imaging.orientation import turn_upright
from dl2g_plugin.photos.profiles import render


@dataclass(frozen=True, eq=False, repr=False)
class Photo:
    """The samples of a file as it stores them, and what is needed to write it back."""

    data: bytes  # The whole file.
    format: str  # The true format, whatever the suffix says.
    mode: str  # L, LA, P, RGB, RGBA or CMYK.
    pixels: np.ndarray  # HxWxC, uint8 or uint16.
    palette: np.ndarray | None  # Nx3 or Nx4, for mode P.
    orientation: int  # The EXIF orientation of `pixels`.
    exif: Image.Exif
    info: dict[Any, Any]  # Pillow's `Image.info`.
    has_extras: bool  # The file also holds further pictures, layers or channels.

    @cached_property
    def upright(self) -> np.ndarray:
        """`pixels` the way up that they are displayed."""
        return turn_upright(self.pixels, self.orientation)

    @cached_property
    def view(self) -> np.ndarray:
        """The upright, sRGB, uint8 HxWx3 array that the networks see."""
        return self.shown(self.upright)

    @property
    def icc(self) -> bytes | None:
        """The embedded colour profile."""
        return self.info.get("icc_profile")

    def shown(self, pixels: np.ndarray) -> np.ndarray:
        """Some of this photo's pixels as uint8 sRGB."""
        return np.ascontiguousarray(render(self.split(pixels)[0], self.icc))

    def split(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The colour channels of some of this photo's pixels, and their alpha, which has one channel or none."""
        if self.palette is not None:
            pixels = self.palette[pixels[..., 0]]
        channels = {"L": 1, "LA": 1, "CMYK": 4}.get(self.mode, 3)
        return pixels[..., :channels], pixels[..., channels:]
