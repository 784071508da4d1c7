"""Pictures into and out of a pipeline: PIL, NumPy or tensor, one or many."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from PIL import ExifTags, Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_float, to_uint8
from dl2g_plugin.imaging.orientation import upright

OUTPUT_TYPES = ("pil", "np", "pt")
MAX_STRENGTH = 2.0


@dataclass(frozen=True)
class Picture:
    """One input. `pixels` is HxWxC as it was stored: grey or RGB, perhaps with alpha; uint8 or float32 in [0, 1]."""

    pixels: np.ndarray
    orientation: int = 1
    info: dict[Any, Any] = field(default_factory=dict)

    @property
    def _colours(self) -> int:
        return 1 if self.pixels.shape[2] < 3 else 3

    def rgb(self) -> np.ndarray:
        """The picture upright, in three channels."""
        colours = upright(self.pixels, self.orientation)[..., : self._colours]
        return np.ascontiguousarray(colours if self._colours == 3 else colours.repeat(3, 2))

    def output(self, rgb: np.ndarray, output_type: str) -> Any:
        """An edited `rgb()` with the input's own layout, channels and alpha. Arrays and tensors are float32."""
        pixels = self.pixels.copy()
        upright(pixels, self.orientation)[..., : self._colours] = rgb[..., : self._colours]
        if output_type != "pil":
            return to_float(pixels) if output_type == "np" else torch.from_numpy(to_float(pixels)).permute(2, 0, 1)
        levels = pixels if pixels.dtype == np.uint8 else to_uint8(pixels)
        image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
        image.info.update(self.info)
        return image


def as_pictures(images: Any) -> list[Picture]:
    """Each picture of an image, a list of images or a batch."""
    if isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4:
        return [picture for image in images for picture in as_pictures(image)]
    if isinstance(images, Image.Image):
        return [_from_pil(images)]
    if isinstance(images, torch.Tensor):
        images = images.detach().cpu()
        images = (images.float() if images.is_floating_point() else images).movedim(0, -1 if images.ndim == 3 else 0)
        return [_from_array(images.numpy())]
    if isinstance(images, np.ndarray):
        return [_from_array(images)]
    raise InputError(f"expected a PIL image, a NumPy array or a tensor, not {type(images).__name__}")


def _from_pil(image: Image.Image) -> Picture:
    image.load()  # A TIFF turns itself upright as it loads.
    orientation, info = image.getexif().get(ExifTags.Base.Orientation, 1), dict(image.info)
    if image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        info.pop("transparency", None)
        if image.mode == "CMYK":
            info.pop("icc_profile", None)
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return Picture(_from_array(np.asarray(image)).pixels, orientation, info)


def _from_array(array: np.ndarray) -> Picture:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise InputError(
            f"expected HxW or HxWxC for an array and CxHxW for a tensor, with C up to 4; got HxWxC = {array.shape}"
        )
    if pixels.dtype == np.uint8:
        return Picture(pixels)
    if pixels.dtype.kind not in "ufb":
        raise InputError(f"expected unsigned integers or floats, not {pixels.dtype}")
    pixels = to_float(pixels)
    if not (pixels.min() >= -1e-3 and pixels.max() <= 1 + 1e-3):
        raise InputError(f"float pictures must lie in [0, 1]; this one spans {pixels.min():g} to {pixels.max():g}")
    return Picture(pixels)


def check_output_type(output_type: str) -> None:
    if output_type not in OUTPUT_TYPES:
        raise InputError(f"output_type must be one of {', '.join(OUTPUT_TYPES)}, not {output_type!r}")


def check_strength(strength: float) -> None:
    if not 0 <= strength <= MAX_STRENGTH:
        raise InputError(f"strength must be from 0 to {MAX_STRENGTH:g}, not {strength!r}")


def gather(outputs: list[Any], output_type: str) -> Any:
    """Arrays and tensors of one shape as a batch, as in diffusers. Otherwise the list."""
    if output_type == "pil" or len({output.shape for output in outputs}) != 1:
        return outputs
    return np.stack(outputs) if output_type == "np" else torch.stack(outputs)
