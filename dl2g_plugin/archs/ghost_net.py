"""A small network for lens ghosts, which lie on the line from a lamp through the middle of the picture."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.blocks import night_features, relit, zeroed
from dl2g_plugin.archs.unet import ConvUNet

GHOST_SIZE = 128
_LINE_WIDTHS = (0.08, 0.3)  # In half sides: for small ghosts and for large ones.
_GRID = 32
_BLOWN = 0.92
_SMALLEST_LAMP = 0.05  # In cells of the grid. With less than this the maps fade out.


class GhostEstimate(NamedTuple):
    """All float32."""

    scene: Tensor  # Bx3xHxW. It is not clamped, so that a loss on it always has a gradient.
    logits: Tensor  # Bx1x`size`x`size`: of a ghost lying on each pixel.


class GhostNet(ModelMixin, ConfigMixin):
    """Removes ghosts from a whole, uncropped picture. One without a lamp comes back exactly as it was.

    Args:
        widths: Channels at each level, the first at half of `size`.
        depths: Blocks at each level, on the way down and again on the way up.
        heads: Attention heads at the lowest level.
        size: The side of the square to which it squashes a picture.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (16, 32, 56, 96),
        depths: Sequence[int] = (1, 1, 1, 1),
        heads: int = 3,
        size: int = GHOST_SIZE,
    ) -> None:
        super().__init__()
        self.body = ConvUNet(3 + len(_LINE_WIDTHS), widths, depths, heads)
        self.head = zeroed(nn.Conv2d(widths[0], 4 * 7, 1))
        if size <= 0 or size % self.body.multiple:
            raise ValueError(f"with these levels, size must be a multiple of {self.body.multiple}, not {size}")

    def forward(self, image: Tensor) -> GhostEstimate:
        """`image` is Bx3xHxW sRGB in [0, 1], of any size."""
        square = _resized(image.float(), (self.config.size,) * 2)
        axes = ghost_axes(square)
        inputs = torch.cat([night_features(square), 2 * axes], 1)
        features, _ = self.body(inputs.to(self.dtype).contiguous(memory_format=torch.channels_last))
        maps, gate = functional.pixel_shuffle(self.head(features), 2).float().split([6, 1], 1)
        has_lamp = (2 * axes.amax((1, 2, 3), keepdim=True)).clamp(max=1)
        offset, gain = _resized(maps * (0.25 * has_lamp * torch.sigmoid(gate + 1)), image.shape[-2:]).chunk(2, 1)
        return GhostEstimate(relit(image, offset, gain), gate)


@torch.no_grad()
def ghost_axes(image: Tensor) -> Tensor:
    """Bx2xHxW in [0, 1] from Bx3xHxW sRGB: the share of the lamps whose line passes each pixel. Zero without lamps.

    A ghost looks like any soft, round, coloured thing. Only this alignment tells them apart, and convolutions are
    slow to learn it.
    """
    with torch.autocast(image.device.type, enabled=False):
        grey = image.mean(1, keepdim=True)
        blown = functional.adaptive_avg_pool2d(((grey - _BLOWN) / (1 - _BLOWN)).clamp(0, 1), _GRID)
        around = functional.avg_pool2d(functional.adaptive_avg_pool2d(grey, _GRID), 9, 1, 4, count_include_pad=False)
        lamps = (blown * (1 - around).square()).flatten(1)  # A white wall or sky is no lamp.
        shares = lamps / (lamps.sum(1, keepdim=True) + _SMALLEST_LAMP)
        maps = (shares @ _lines(image.device)).unflatten(1, (len(_LINE_WIDTHS), _GRID, _GRID))
        return functional.interpolate(maps, image.shape[-2:], mode="bilinear")


@cache
def _lines(device: torch.device) -> Tensor:
    """For each cell of the grid, a row with the maps of its line through the middle."""
    axis = (torch.arange(_GRID, device=device) + 0.5) * 2 / _GRID - 1
    points = torch.cartesian_prod(axis, axis)
    distances = functional.normalize(torch.stack([points[:, 1], -points[:, 0]], 1)) @ points.T
    return torch.cat([(1 + (distances / width) ** 2) ** -2 for width in _LINE_WIDTHS], 1)


def _resized(maps: Tensor, shape: Sequence[int]) -> Tensor:
    if tuple(maps.shape[-2:]) == tuple(shape):
        return maps
    if maps.shape[-1] >= shape[1] and maps.shape[-2] >= shape[0]:
        return functional.adaptive_avg_pool2d(maps, (shape[0], shape[1]))
    return functional.interpolate(maps, shape, mode="bilinear")
