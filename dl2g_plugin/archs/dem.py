"""DEM, the degradation estimation module: a multiplicative model of glare, and its inversion."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import conv3, pad_to_multiple, stretch_colour, zeroed
from dl2g_plugin.archs.uformer import Uformer, uformer_b_block
from dl2g_plugin.archs.unet import ConvUNet

EYEWEAR = ("none", "clear", "dark")
MASKS = ("lens", "glare", "lost")
_LOG_LIMIT = 4.0  # Beyond any real ratio, and far from overflow.
_MID_GREY = 0.5  # There, a map changes the picture alike whether it is added or multiplied.
_PAPER_EPSILON = 1e-4
_PAPER_CAP = 16.0  # Uncapped, a few black pupils carry nearly all of the loss.


class DEMOutput(NamedTuple):
    """All float32. `restored` is not clamped, so that a loss on it always has a gradient."""

    restored: Tensor  # Bx3xHxW: the first estimate of the clean image.
    log_degradation: Tensor  # Bx3xHxW: log D.
    mask_logits: Tensor  # Bx3xHxW, in the order of MASKS: clear lenses, glare, and where detail is lost.
    eyewear_logits: Tensor  # Bx3, in the order of EYEWEAR.


def degradation(image: Tensor, clean: Tensor, offset: float | None) -> Tensor:
    """Eq. 3. With an offset on both sides, D is 1 where nothing changed and bounded over black pupils."""
    if offset is None:
        return (image / (clean + _PAPER_EPSILON)).clamp(math.exp(-_LOG_LIMIT), _PAPER_CAP)
    return (image + offset) / (clean + offset)


def invert(image: Tensor, degradation_map: Tensor, offset: float | None) -> Tensor:
    """Eq. 4. With an offset it is the exact inverse of `degradation`."""
    if offset is None:
        return image / (degradation_map + _PAPER_EPSILON)
    return (image + offset) / degradation_map - offset


class DEM(ModelMixin, ConfigMixin):
    """Estimates the map D of I = T * D (Eq. 2), and the masks that the later stages need.

    Args:
        widths: Channels at each level.
        depths: Blocks at each level, on the way down and again on the way up.
        heads: Attention heads at the lowest level of the `conv` backbone.
        offset: Added to I and T before dividing. `None` gives the paper's Eq. 3 and 4, with D capped at 16.
        backbone: `conv`, a U-Net from half resolution down, or the paper's `uformer`.
        additive: Subtract the network's map instead of dividing by its exponential, to test the paper's claim.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (32, 64, 112, 160),
        depths: Sequence[int] = (1, 2, 2, 1),
        heads: int = 5,
        offset: float | None = 0.05,
        backbone: str = "conv",
        additive: bool = False,
    ) -> None:
        super().__init__()
        if len(widths) != len(depths):
            raise ValueError("widths and depths must be equally long")
        self.body: ConvUNet | Uformer
        if backbone == "conv":
            self.body = ConvUNet(6, widths, depths, heads)
            self.head = zeroed(nn.Conv2d(widths[0], 4 * (8 + len(MASKS)), 1))
        elif backbone == "uformer":
            self.body = Uformer(widths, depths, uformer_b_block, zeroed(conv3(2 * widths[0], 3)))
            self.head = zeroed(conv3(2 * widths[0], len(MASKS)))
        else:
            raise ValueError(f"backbone must be conv or uformer, not {backbone!r}")
        self.eyewear = zeroed(nn.Linear(widths[-1], len(EYEWEAR)))

    def forward(self, image: Tensor) -> DEMOutput:
        """`image` is Bx3xHxW sRGB in [0, 1], of any size."""
        estimate = self._conv_estimate if self.config.backbone == "conv" else self._uformer_estimate
        log_map, mask_logits, bottom = estimate(image)
        if self.config.additive:
            restored = image - _MID_GREY * log_map
            log_map = degradation(image, restored.clamp(min=0), self.config.offset).log()
        else:
            restored = invert(image, torch.exp(log_map), self.config.offset)
        return DEMOutput(restored, log_map, mask_logits, self.eyewear(bottom.mean((2, 3))).float())

    def _uformer_estimate(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_map, features, bottom = self.body(pad_to_multiple(image, self.body.multiple).to(self.dtype))
        crop = (..., slice(image.shape[-2]), slice(image.shape[-1]))
        return log_map[crop].float().clamp(-_LOG_LIMIT, _LOG_LIMIT), self.head(features)[crop].float(), bottom

    def _conv_estimate(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs, fine, coarse = detail_features(image)
        features, bottom = self.body(pad_to_multiple(inputs, self.body.multiple).to(self.dtype))
        maps = functional.pixel_shuffle(self.head(features), 2)[..., : image.shape[-2], : image.shape[-1]].float()
        constant, slope, fine_share, coarse_share, mask_logits = maps.split([3, 3, 1, 1, len(MASKS)], 1)
        # Under a veil D is largest at the darkest pixels, and under a textured reflection it follows the input's own
        # detail. The head says how much of each, rather than redrawing them.
        log_map = 0.5 * constant + slope * (0.5 - image) + fine_share * fine + coarse_share * coarse
        mask_logits = mask_logits * 2
        on_glare = torch.sigmoid(mask_logits[:, 1:2] + 1)
        return log_map.clamp(-_LOG_LIMIT, _LOG_LIMIT) * on_glare, mask_logits, bottom


def detail_features(image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The six planes that the `conv` backbone is given, then the fine and the coarse detail of the picture's log."""
    with torch.autocast(image.device.type, enabled=False):
        level = torch.log(image + 0.05)
        smooth = _box_blur(level, 3)
        fine, coarse = level - smooth, smooth - _box_blur(smooth, 7)
        return torch.cat([stretch_colour(image - 0.45) * 3, stretch_colour(fine + coarse) * 4], 1), fine, coarse


def _box_blur(image: Tensor, size: int) -> Tensor:
    """On a CPU, a depthwise convolution is several times faster than average pooling."""
    padded = functional.pad(image, (size // 2,) * 4, mode="replicate")
    if not image.is_cpu:
        return functional.avg_pool2d(functional.avg_pool2d(padded, (size, 1), 1), (1, size), 1)
    return functional.conv2d(padded, image.new_full((3, 1, size, size), size**-2), groups=3)
