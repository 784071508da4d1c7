"""DEM, the degradation estimation module: a multiplicative model of glare, and its inversion."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import pad_to_multiple, zeroed
from dl2g_plugin.archs.unet import ConvUNet

EYEWEAR = ("none", "clear", "dark")
MASKS = ("lens", "glare", "lost")
_LOG_LIMIT = 4.0  # Beyond any real ratio, and far from overflow.


class DEMOutput(NamedTuple):
    """All float32. `restored` is not clamped, so that a loss on it always has a gradient."""

    restored: Tensor  # Bx3xHxW: the first estimate of the clean image.
    log_degradation: Tensor  # Bx3xHxW: log D.
    mask_logits: Tensor  # Bx3xHxW, in the order of MASKS: clear lenses, glare, and where detail is lost.
    eyewear_logits: Tensor  # Bx3, in the order of EYEWEAR.


def degradation(image: Tensor, clean: Tensor, offset: float) -> Tensor:
    """Eq. 3, with an offset on both sides: D is 1 where nothing changed, and bounded over black pupils."""
    return (image + offset) / (clean + offset)


def invert(image: Tensor, degradation_map: Tensor, offset: float) -> Tensor:
    """Eq. 4, the exact inverse of `degradation`."""
    return (image + offset) / degradation_map - offset


class DEM(ModelMixin, ConfigMixin):
    """Estimates the map D of I = T * D (Eq. 2), and the masks that the later stages need.

    Args:
        widths: Channels at each level, the first at half resolution.
        depths: Residual blocks at each level, on the way down and again on the way up.
        heads: Attention heads at the lowest level.
        offset: Added to I and T before dividing.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (32, 64, 112, 160),
        depths: Sequence[int] = (1, 2, 2, 1),
        heads: int = 5,
        offset: float = 0.05,
    ) -> None:
        super().__init__()
        self.body = ConvUNet(6, widths, depths, heads)
        self.head = zeroed(nn.Conv2d(widths[0], 4 * (8 + len(MASKS)), 1))
        self.eyewear = zeroed(nn.Linear(widths[-1], len(EYEWEAR)))

    def forward(self, image: Tensor) -> DEMOutput:
        """`image` is Bx3xHxW sRGB in [0, 1], of any size."""
        (height, width), offset = image.shape[-2:], self.config.offset
        with torch.autocast(image.device.type, enabled=False):
            level = torch.log(image + offset)
            smooth = _box_blur(level, 3)
            fine, coarse = level - smooth, smooth - _box_blur(smooth, 7)
            # Colour and fine detail vary far less than brightness. Scaled up to match, they are learnt as quickly.
            inputs = torch.cat([_stretch_colour(image - 0.45) * 3, _stretch_colour(fine + coarse) * 4], 1)
        features, bottom = self.body(pad_to_multiple(inputs, self.body.multiple).to(self.dtype))
        maps = functional.pixel_shuffle(self.head(features), 2)[..., :height, :width].float()
        constant, slope, fine_share, coarse_share, mask_logits = maps.split([3, 3, 1, 1, len(MASKS)], 1)
        # Under a veil D is largest at the darkest pixels, and under a textured reflection it follows the input's own
        # detail. The head says how much of each, rather than redrawing them.
        log_map = 0.5 * constant + slope * (0.5 - image) + fine_share * fine + coarse_share * coarse
        mask_logits = mask_logits * 2
        log_map = log_map.clamp(-_LOG_LIMIT, _LOG_LIMIT) * torch.sigmoid(
            mask_logits[:, 1:2] + 1
        )  # D is 1 off the glare.
        restored = invert(image, torch.exp(log_map), offset)
        return DEMOutput(restored, log_map, mask_logits, self.eyewear(bottom.mean((2, 3))).float())


def _box_blur(image: Tensor, size: int) -> Tensor:
    """As a depthwise convolution, which on a CPU is several times faster than average pooling."""
    padded = functional.pad(image, (size // 2,) * 4, mode="replicate")
    return functional.conv2d(padded, image.new_full((3, 1, size, size), size**-2), groups=3)


def _stretch_colour(image: Tensor) -> Tensor:
    return 3 * image - 2 * image.mean(1, keepdim=True)
