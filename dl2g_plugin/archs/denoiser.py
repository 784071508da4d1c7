"""The small LSDM's denoiser."""

import math
from collections.abc import Sequence

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from diffusers.models.unets.unet_2d import UNet2DOutput
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import conv3, pad_to_multiple, zeroed
from dl2g_plugin.archs.dem import detail_features
from dl2g_plugin.archs.unet import ConvUNet

_LAST_TIMESTEP = 999
_BASES = 5


class ConvDenoiser(ModelMixin, ConfigMixin):
    """DEM's body, so that it can start from what DEM has learnt about eyes, with a head that redraws details.

    Args:
        widths: Channels at each level.
        depths: Blocks at each level, on the way down and again on the way up.
        heads: Attention heads at the lowest level.
        in_channels: DEM's estimate, the light that it took away, any further context, and last the noisy canvas.
        out_channels: Always 3.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (32, 64, 112, 160),
        depths: Sequence[int] = (1, 2, 2, 1),
        heads: int = 5,
        in_channels: int = 15,
        out_channels: int = 3,
    ) -> None:
        super().__init__()
        if in_channels < 9 or out_channels != 3:
            raise ValueError("in_channels must be at least 9, and out_channels 3")
        self.body = ConvUNet(6, widths, depths, heads)
        self.context = zeroed(nn.Conv2d(in_channels - 2, widths[0], 4, 2, padding=1))
        self.conv_out = zeroed(conv3(widths[0], 4 * (3 + _BASES)))

    def forward(self, sample: Tensor, timestep: Tensor) -> UNet2DOutput:
        """As `UNet2DModel`, on what `Formulation.condition` gives. The result is float32."""
        padded = pad_to_multiple(sample, self.body.multiple).float()
        estimate, removed, canvas = padded[:, :3] / 4 + 0.45, padded[:, 3:6], padded[:, -3:]
        # Scaled by about its signal level, a canvas of pure noise cannot disturb the result.
        signal = torch.cos(timestep.to(padded).view(-1, 1, 1, 1) * (math.pi / 2 / _LAST_TIMESTEP))
        canvas = canvas * signal
        context = torch.cat([padded[:, 3:-3], canvas, signal.expand_as(canvas[:, :1])], 1)
        inputs, fine, coarse = detail_features(estimate.clamp(0, 1))
        features, _ = self.body(inputs.to(self.dtype), self.context(context.to(self.dtype)))
        drawn, shares = functional.pixel_shuffle(self.conv_out(features), 2).float().split([3, _BASES], 1)
        # What is left of glare follows the light that was removed, or the estimate's own detail.
        bases = (removed, removed - functional.avg_pool2d(removed, 3, 1, 1), 4 * fine, 4 * coarse, canvas)
        for share, base in zip(shares.split(1, 1), bases, strict=True):
            drawn = torch.addcmul(drawn, share, base)
        return UNet2DOutput(0.25 * drawn[..., : sample.shape[-2], : sample.shape[-1]])
