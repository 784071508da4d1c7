"""The flare pipeline: FGRNet and GhostNet on a reduced copy, and the correction back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from diffusers.utils import BaseOutput
from einops import rearrange
from torch import Tensor

from dl2g_plugin.archs.fgrnet import FGRNet
from dl2g_plugin.archs.ghost_net import GhostNet
from dl2g_plugin.archs.precision import fast_precision
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import is_grey, light_between, to_float
from dl2g_plugin.imaging.correction import apply_corrections
from dl2g_plugin.imaging.enlarging import SmoothChange
from dl2g_plugin.pipelines.images import as_pictures, check_output_type, check_strength, gather
from dl2g_plugin.pipelines.loading import ZooPipeline

_SQUASH = 1.5  # A photo up to this oblong is squashed into one tile.
_MOST_TILES = 24
_SMALLEST_GHOST = 0.002  # As a share of the picture.
_SURE_OF_GHOSTS = 1.5  # A logit. Most training pictures have ghosts and most photos none, so an even chance means none.
_PANORAMA = 2.4  # A longer photo is stitched or cropped, so its ghosts do not point at its middle.


@dataclass
class FlarePipelineOutput(BaseOutput):
    """One entry for each input in every field."""

    images: Any
    flare_found: list[bool]
    flares: Any = None  # On request, the light that was taken away, on black.


class FlarePipeline(ZooPipeline):
    """Removes lens flare from photos of lamps.

    Args:
        fgrnet: The network for glare and streaks.
        threshold: The root mean square change, on the scale 0 to 1, below which a network's change is dropped.
        ghosts: The network for ghosts, which works on FGRNet's result.
    """

    networks = ("fgrnet", "ghosts")
    _optional_components = ["ghosts"]  # noqa: RUF012 (diffusers declares it so)

    def __init__(self, fgrnet: FGRNet, threshold: float = 0.004, ghosts: GhostNet | None = None) -> None:
        super().__init__()
        self.register_modules(fgrnet=fgrnet.eval(), ghosts=ghosts and ghosts.eval())
        self.register_to_config(threshold=threshold)

    def __call__(
        self,
        image: Any,
        *,
        strength: float = 1.0,
        return_flare: bool = False,
        generator: Any = None,
        num_inference_steps: int | None = None,
        callback_on_step_end: Any = None,
        output_type: str = "pil",
        return_dict: bool = True,
    ) -> Any:
        """Remove the flare from one picture or several, each of any size.

        Args:
            image: PIL images, HxWxC arrays or CxHxW tensors, alone, in a list or as a batch. Floats lie in [0, 1].
            strength: The share of the correction that is applied.
            return_flare: Also give `flares`.
            generator: Like the next two, accepted as by any pipeline and not used: nothing here is sampled.
            num_inference_steps: Not used.
            callback_on_step_end: Not used.
            output_type: `pil`, `np` or `pt`.
            return_dict: `False` returns the fields of `FlarePipelineOutput` as a tuple.
        """
        check_output_type(output_type)
        images, found, flares = [], [], []
        for picture in as_pictures(image):
            photo = picture.rgb()
            change = self.examine(photo, strength)
            corrected = apply_corrections(photo, change.corrections(photo) if change else [])
            images.append(picture.output(corrected, output_type))
            found.append(change is not None)
            if return_flare:
                flares.append(picture.output(light_between(photo, corrected), output_type))
        output = FlarePipelineOutput(
            gather(images, output_type), found, gather(flares, output_type) if flares else None
        )
        return output if return_dict else output.to_tuple()

    def examine(self, photo: np.ndarray, strength: float = 1.0) -> SmoothChange | None:
        """The change to an upright RGB array, which is not yet applied; `None` if it has no flare."""
        check_strength(strength)
        turned, size = photo.shape[0] > photo.shape[1], self.fgrnet.config.size
        oblong = max(photo.shape[:2]) / min(photo.shape[:2])
        length = round(size * min(max(1, oblong / _SQUASH), _MOST_TILES / 2))
        reduced = to_float(_resampled(photo, *((size, length) if turned else (length, size))))
        change = self._change(reduced, partial(self._without_glare, axis=0 if turned else 1))
        if self.ghosts is not None and oblong <= _PANORAMA:
            change += self._change(reduced + change, self._without_ghosts)
        if not (strength and change.any()):
            return None
        change *= strength
        if photo.size < reduced.size:
            reduced, change = to_float(photo), _resampled(change, *photo.shape[1::-1])
        return SmoothChange.fit(reduced, change)

    @torch.no_grad()
    def _change(self, picture: np.ndarray, network: Callable[[Tensor], Tensor]) -> np.ndarray:
        with fast_precision(self.device, self.dtype):
            scene = network(rearrange(torch.from_numpy(picture).to(self.device), "h w c -> 1 c h w"))
        if not scene.isfinite().all():
            raise InputError("the network gave values that are not finite: the weights are damaged, or need float32")
        change = rearrange(scene.clamp(0, 1), "1 c h w -> h w c").contiguous().cpu().numpy() - picture
        if is_grey(picture):
            change = change.mean(2, keepdims=True).repeat(3, 2)
        # The change fades in above the threshold, so that two like photos are never treated very differently.
        amount, threshold = math.sqrt(np.square(change).mean()), self.config.threshold
        return change * (min(1, max(0, amount / threshold - 1)) if threshold else 1)

    def _without_glare(self, image: Tensor, axis: int) -> Tensor:
        """FGRNet's result on square tiles along `axis`, which overlap by half or more and are cross-faded."""
        size, length = self.fgrnet.config.size, image.shape[2 + axis]
        ramp = torch.arange(1, size + 1, device=self.device)
        fade = torch.minimum(ramp, ramp.flip(0)).view((size, 1) if axis == 0 else (1, size))
        total, weights = torch.zeros_like(image), torch.zeros_like(image)
        for start in np.linspace(0, length - size, math.ceil(2 * length / size) - 1).round().astype(int).tolist():
            scene = self.fgrnet(image.narrow(2 + axis, start, size), with_flare=False)
            total.narrow(2 + axis, start, size).add_(scene * fade)
            weights.narrow(2 + axis, start, size).add_(fade)
        return total / weights

    def _without_ghosts(self, image: Tensor) -> Tensor:
        scene, logits = self.ghosts(image)
        logit = logits.quantile(1 - _SMALLEST_GHOST)
        return image.lerp(scene, (logit - _SURE_OF_GHOSTS).clamp(0, 1))


def _resampled(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    reducing = width <= picture.shape[1] and height <= picture.shape[0]
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if reducing else cv2.INTER_LINEAR)
