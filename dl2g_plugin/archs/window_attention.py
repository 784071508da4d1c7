"""Self-attention within square windows, for every Uformer-like network."""

from functools import partial

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.cpu_paths import TokenLinear, by_strips

_TOKENS = "b r s y x c -> (b r s) (y x) c"  # From rows and columns of windows.


class WindowAttention(nn.Module):
    """Multi-head attention inside each window of a BxHxWxC map, with a learned bias for each relative position.

    Args:
        width: Channels.
        heads: Attention heads.
        window: The side of a window, which must divide H and W.
        shifted: Move the windows by half their side. Pixels that this wraps round the border do not see each other.
        modulated: Add a learned table to the tokens of every window first.
    """

    def __init__(self, width: int, heads: int, window: int, shifted: bool, modulated: bool = False) -> None:
        super().__init__()
        self.heads, self.window, self.shift = heads, window, window // 2 * shifted
        self.query, self.key_value, self.project = (TokenLinear(width, factor * width) for factor in (1, 2, 1))
        self.position_bias = nn.Parameter(0.02 * torch.randn((2 * window - 1) ** 2, heads))
        self.modulator = nn.Parameter(0.02 * torch.randn(window**2, width)) if modulated else None

    def forward(self, features: Tensor) -> Tensor:
        parts = [self._parts(features)] if self.shift else []
        attended = by_strips(partial(self._attend, self._bias()), self._gather(features), *parts)
        return _rolled(attended.flatten(1, 2), self.shift, (1, 2))

    def _attend(self, bias: Tensor, windows: Tensor, parts: Tensor | None = None) -> Tensor:
        tokens = rearrange(windows, _TOKENS)
        if self.modulator is not None:
            tokens = tokens + self.modulator
        query = rearrange(self.query(tokens), "w n (h c) -> w h n c", h=self.heads)
        key, value = rearrange(self.key_value(tokens), "w n (two h c) -> two w h n c", two=2, h=self.heads)
        bias = bias.to(query.dtype)
        if parts is not None:
            parts = rearrange(parts, _TOKENS)
            bias = bias + torch.where(parts != parts.mT, -torch.inf, bias.new_zeros(()))[:, None]
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        batch, rows = windows.shape[:2]
        return self.project(
            rearrange(attended, "(b r s) h (y x) c -> b r y (s x) (h c)", b=batch, r=rows, y=self.window)
        )

    def _gather(self, features: Tensor) -> Tensor:
        return self._windows(_rolled(features, -self.shift, (1, 2)))

    def _windows(self, features: Tensor) -> Tensor:
        return rearrange(features, "b (r y) (s x) c -> b r s y x c", y=self.window, x=self.window)

    def _bias(self) -> Tensor:
        side, span = torch.arange(self.window, device=self.position_bias.device), 2 * self.window - 1
        position = (side[:, None] * span + side).flatten()
        bias = self.position_bias[position[:, None] - position + span**2 // 2]
        return rearrange(bias, "n m h -> 1 h n m").contiguous()

    def _parts(self, features: Tensor) -> Tensor:
        """For each pixel of each window, which borders the shift has wrapped it round."""
        rows, columns = (torch.arange(n, device=features.device) >= n - self.shift for n in features.shape[1:3])
        return self._windows((2 * rows[:, None] + columns)[..., None].expand(len(features), -1, -1, 1))


class ScrambledWindowAttention(WindowAttention):
    """What FGRNet's released code computes: it cuts its windows out of channels and rows, not rows and columns."""

    def _gather(self, features: Tensor) -> Tensor:
        shifted = _rolled(features, -self.shift, (1, 3))
        values = rearrange(shifted, "b (r y) w (g c) -> (b g r c y w)", y=self.window, c=self.window)
        return values.view(self._windows(features).shape)


def _rolled(features: Tensor, shift: int, axes: tuple[int, int]) -> Tensor:
    return features.roll((shift, shift), axes) if shift else features  # Rolling by zero would still copy.
