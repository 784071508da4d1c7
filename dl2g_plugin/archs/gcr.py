"""GCR, global consistency refinement: matches the restored eyes to the light and colour of the rest of the face."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import ResidualBlock, TransformerBlock, conv3, pad_to_multiple, zeroed


class GCR(ModelMixin, ConfigMixin):
    """Eye features of the LSDM result attend to its non-eye features, then to those of the input (Eq. 11).

    Where the mask is zero the output is exactly the input, so an empty mask returns the input. A full mask leaves
    nothing to attend to, and the attention is skipped.

    Args:
        widths: Channels at each level of the shared encoder, the first at half resolution.
        heads: Attention heads.
    """

    @register_to_config
    def __init__(self, widths: Sequence[int] = (24, 48, 64), heads: int = 4) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(nn.Conv2d(upper, lower, 4, stride=2, padding=1), nn.SiLU(), conv3(lower, lower))
            for upper, lower in pairwise([3, *widths])
        )
        self.within, self.across = TransformerBlock(widths[-1], heads), TransformerBlock(widths[-1], heads)
        self.up = nn.ModuleList(nn.ConvTranspose2d(lower, upper, 2, stride=2) for upper, lower in pairwise(widths))
        self.merge = nn.ModuleList(
            nn.Sequential(nn.Conv2d(3 * width, width, 1), ResidualBlock(width)) for width in widths[:-1]
        )
        self.head = zeroed(nn.ConvTranspose2d(widths[0], 3, 2, stride=2))

    def forward(self, restored: Tensor, image: Tensor, mask: Tensor) -> Tensor:
        """`restored` and `image` are Bx3xHxW sRGB in [0, 1], of any size. `mask` is Bx1xHxW, soft, 1 on the eyes."""
        (height, width), multiple = image.shape[-2:], 2 ** len(self.encoder)
        both = pad_to_multiple((torch.cat([restored, image]) - 0.45) * 4, multiple).to(self.dtype)
        skips = []
        for level in self.encoder:
            both = level(both)
            skips.append(both.chunk(2))

        ours, theirs = (rearrange(features, "b c h w -> b (h w) c") for features in skips[-1])
        eye = functional.max_pool2d(pad_to_multiple(mask, multiple), multiple).flatten(1) > 0.5
        fused = self.across(self.within(ours, ours, ~eye), theirs, ~eye)
        features = rearrange(torch.where(eye[..., None], fused, theirs), "b (h w) c -> b c h w", h=both.shape[2])

        for index in reversed(range(len(self.up))):
            features = self.merge[index](torch.cat([self.up[index](features), *skips[index]], 1))
        correction = 0.05 * self.head(features)[..., :height, :width].float()
        return image + mask * (restored + correction - image)
