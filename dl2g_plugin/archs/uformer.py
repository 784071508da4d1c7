"""Uformer (Wang et al., CVPR 2022), the backbone of the papers' DEM and FGRNet."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torchvision.ops import StochasticDepth

from dl2g_plugin.archs.blocks import conv3
from dl2g_plugin.archs.cpu_paths import TokenLinear
from dl2g_plugin.archs.window_attention import WindowAttention

WINDOW = 8
HEAD_WIDTH = 32
_DROP_PATH = 0.1


class UformerBlock(nn.Module):
    """Window attention, then a feed-forward layer round a depthwise convolution, on a BxHxWxC map."""

    def __init__(self, width: int, shifted: bool, modulated: bool, drop_path: float) -> None:
        super().__init__()
        heads, hidden = max(1, width // HEAD_WIDTH), 4 * width
        self.attention = nn.Sequential(nn.LayerNorm(width), WindowAttention(width, heads, WINDOW, shifted, modulated))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            TokenLinear(width, hidden),
            nn.GELU(),
            Rearrange("b h w c -> b c h w"),
            nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden),
            Rearrange("b c h w -> b h w c"),
            nn.GELU(),
            TokenLinear(hidden, width),
        )
        self.drop = StochasticDepth(drop_path, "row")

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.drop(self.attention(features))
        return features + self.drop(self.feed_forward(features))


Place = Literal["encoder", "bottleneck", "decoder"]
BlockMaker = Callable[[int, bool, float, Place], nn.Module]  # From the width, the shift, the drop rate and the place.


def uformer_b_block(width: int, shifted: bool, drop_path: float, place: Place) -> UformerBlock:
    return UformerBlock(width, shifted and place != "bottleneck", place == "decoder", drop_path)


class Uformer(nn.Module):
    """A U of window-attention stages, the first at full resolution and the last its bottleneck.

    Widths (32, 64, 128, 256, 512) and depths (1, 2, 8, 8, 2) with `uformer_b_block` are Uformer-B.
    """

    def __init__(
        self,
        widths: Sequence[int],
        depths: Sequence[int],
        block: BlockMaker,
        output: nn.Module,
        decoder_depths: Sequence[int] | None = None,
    ) -> None:
        super().__init__()

        def stage(width: int, drop_paths: Sequence[float], place: Place) -> nn.Sequential:
            blocks = (block(width, n % 2 == 1, drop, place) for n, drop in enumerate(drop_paths))
            return nn.Sequential(Rearrange("b c h w -> b h w c"), *blocks, Rearrange("b h w c -> b c h w"))

        self.multiple = WINDOW * 2 ** (len(widths) - 1)
        self.stem = nn.Sequential(conv3(3, widths[0]), nn.LeakyReLU())
        self.encoder = nn.ModuleList(
            stage(width, drops, "encoder") for width, drops in zip(widths[:-1], _rising(depths[:-1]), strict=True)
        )
        self.down = nn.ModuleList(nn.Conv2d(width, lower, 4, stride=2, padding=1) for width, lower in pairwise(widths))
        self.bottleneck = stage(widths[-1], [_DROP_PATH] * depths[-1], "bottleneck")
        arriving = [*(2 * width for width in widths[1:-1]), widths[-1]]
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(lower, width, 2, stride=2) for width, lower in zip(widths[:-1], arriving, strict=True)
        )
        self.decoder = nn.ModuleList(
            stage(2 * width, drops[::-1], "decoder")
            for width, drops in zip(widths[:-1], _rising(decoder_depths or depths[:-1]), strict=True)
        )
        self.output = output

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The output, the features before them, and the bottleneck's. Sides divide by `multiple`."""
        features, skips = self.stem(image), []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(features))
            features = down(skips[-1])
        features = bottom = self.bottleneck(features)
        for index in reversed(range(len(skips))):
            features = self.decoder[index](torch.cat([self.up[index](features), skips[index]], 1))
        return self.output(features), features, bottom


def _rising(depths: Sequence[int]) -> list[list[float]]:
    """The drop rates of each level's blocks, from 0 at the finest to the bottleneck's."""
    return [drops.tolist() for drops in torch.linspace(0, _DROP_PATH, sum(depths), device="cpu").split(list(depths))]
