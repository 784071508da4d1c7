"""Uformer (Wang et al., CVPR 2022), the backbone of the paper's DEM."""

from collections.abc import Sequence

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torchvision.ops import StochasticDepth

from dl2g_plugin.archs.blocks import conv3, zeroed
from dl2g_plugin.archs.window_attention import WindowAttention

_WINDOW = 8
_HEAD_WIDTH = 32
_DROP_PATH = 0.1


class UformerBlock(nn.Module):
    """Window attention, then a feed-forward layer round a depthwise convolution, on a BxHxWxC map."""

    def __init__(self, width: int, shifted: bool, modulated: bool, drop_path: float) -> None:
        super().__init__()
        heads, hidden = max(1, width // _HEAD_WIDTH), 4 * width
        self.attention = nn.Sequential(nn.LayerNorm(width), WindowAttention(width, heads, _WINDOW, shifted, modulated))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.GELU(),
            Rearrange("b h w c -> b c h w"),
            nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden),
            Rearrange("b c h w -> b h w c"),
            nn.GELU(),
            nn.Linear(hidden, width),
        )
        self.drop = StochasticDepth(drop_path, "row")

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.drop(self.attention(features))
        return features + self.drop(self.feed_forward(features))


def _stage(width: int, drop_paths: Sequence[float], shifting: bool = True, modulated: bool = False) -> nn.Sequential:
    blocks = (UformerBlock(width, shifting and n % 2 == 1, modulated, drop) for n, drop in enumerate(drop_paths))
    return nn.Sequential(Rearrange("b c h w -> b h w c"), *blocks, Rearrange("b h w c -> b c h w"))


class Uformer(nn.Module):
    """A U of window-attention stages, the first at full resolution and the last its bottleneck.

    Widths (32, 64, 128, 256, 512) and depths (1, 2, 8, 8, 2) are Uformer-B. The output layer starts at zero.
    """

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.multiple = _WINDOW * 2 ** (len(widths) - 1)
        rising = torch.linspace(0, _DROP_PATH, sum(depths[:-1]), device="cpu").split(list(depths[:-1]))
        levels = list(zip(widths[:-1], widths[1:], (drops.tolist() for drops in rising), strict=True))
        self.stem = nn.Sequential(conv3(3, widths[0]), nn.LeakyReLU())
        self.encoder = nn.ModuleList(_stage(width, drops) for width, _, drops in levels)
        self.down = nn.ModuleList(nn.Conv2d(width, lower, 4, stride=2, padding=1) for width, lower, _ in levels)
        self.bottleneck = _stage(widths[-1], [_DROP_PATH] * depths[-1], shifting=False)
        arriving = [*(2 * width for width in widths[1:-1]), widths[-1]]
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(lower, width, 2, stride=2) for width, lower in zip(widths[:-1], arriving, strict=True)
        )
        self.decoder = nn.ModuleList(_stage(2 * width, drops[::-1], modulated=True) for width, _, drops in levels)
        self.output = zeroed(conv3(2 * widths[0], 3))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The three output channels, the features before them, and the bottleneck's. Sides divide by `multiple`."""
        features, skips = self.stem(image), []
        for stage, down in zip(self.encoder, self.down, strict=True):
            skips.append(stage(features))
            features = down(skips[-1])
        features = bottom = self.bottleneck(features)
        for index in reversed(range(len(skips))):
            features = self.decoder[index](torch.cat([self.up[index](features), skips[index]], 1))
        return self.output(features), features, bottom
