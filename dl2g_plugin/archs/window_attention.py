"""Self-attention within square windows, for every Uformer-like network."""

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional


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
        self.query, self.key_value, self.project = (nn.Linear(width, factor * width) for factor in (1, 2, 1))
        self.position_bias = nn.Parameter(0.02 * torch.randn((2 * window - 1) ** 2, heads))
        self.modulator = nn.Parameter(0.02 * torch.randn(window**2, width)) if modulated else None

    def forward(self, features: Tensor) -> Tensor:
        batch, height, width, _ = features.shape
        tokens = self._gather(features)
        if self.modulator is not None:
            tokens = tokens + self.modulator
        query = rearrange(self.query(tokens), "w n (h c) -> w h n c", h=self.heads)
        key, value = rearrange(self.key_value(tokens), "w n (two h c) -> two w h n c", two=2, h=self.heads)
        bias = self._bias(batch, height, width).to(query.dtype)
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        pattern = "(b r s) h (y x) c -> b (r y) (s x) (h c)"
        attended = rearrange(attended, pattern, b=batch, r=height // self.window, y=self.window)
        return _rolled(self.project(attended), self.shift, (1, 2))

    def _gather(self, features: Tensor) -> Tensor:
        return self._windows(_rolled(features, -self.shift, (1, 2)))

    def _windows(self, features: Tensor) -> Tensor:
        return rearrange(features, "b (r y) (s x) c -> (b r s) (y x) c", y=self.window, x=self.window)

    def _bias(self, batch: int, height: int, width: int) -> Tensor:
        device, span = self.position_bias.device, 2 * self.window - 1
        side = torch.arange(self.window, device=device)
        position = (side[:, None] * span + side).flatten()
        bias = rearrange(self.position_bias[position[:, None] - position + span**2 // 2], "n m h -> 1 h n m")
        if not self.shift:
            return bias
        rows, columns = (torch.arange(length, device=device) >= length - self.shift for length in (height, width))
        part = self._windows((2 * rows[:, None] + columns)[None, ..., None])
        apart = (part != part.transpose(1, 2)).repeat(batch, 1, 1)
        return torch.where(apart[:, None], -torch.inf, bias)


class ScrambledWindowAttention(WindowAttention):
    """What FGRNet's released code computes: it cuts its windows out of channels and rows, not rows and columns."""

    def _gather(self, features: Tensor) -> Tensor:
        shifted = _rolled(features, -self.shift, (1, 3))
        values = rearrange(shifted, "b (r y) w (g c) -> (b g r c y w)", y=self.window, c=self.window)
        return values.view(-1, self.window**2, features.shape[-1])


def _rolled(features: Tensor, shift: int, axes: tuple[int, int]) -> Tensor:
    return features.roll((shift, shift), axes) if shift else features  # Rolling by zero would still copy.
