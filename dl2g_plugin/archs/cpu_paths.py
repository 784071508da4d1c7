"""Two ways to run large BxHxWxC maps quickly on a CPU. Neither changes what is computed."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

_STRIP_VALUES = 2**19
_MANY_TOKENS = 1024  # With fewer, rearranging the weights for a convolution costs more than it saves.


def by_strips(function: Callable[..., Tensor], *maps: Tensor, dim: int = 1) -> Tensor:
    """`function(*maps)`, for a function that treats each place along `dim` on its own.

    The temporaries of a strip stay in the cache. Those of a whole map are fetched anew from the operating system,
    which takes longer than the arithmetic. A GPU and a backward pass gain nothing, and get the whole map.
    """
    first, length = maps[0], maps[0].shape[dim]
    if first.numel() <= _STRIP_VALUES or not first.is_cpu or torch.is_grad_enabled():
        return function(*maps)
    step, result = max(1, _STRIP_VALUES * length // first.numel()), first
    for start in range(0, length, step):
        strip = function(*(whole.narrow(dim, start, min(step, length - start)) for whole in maps))
        if not start:
            result = strip.new_empty(*strip.shape[:dim], length, *strip.shape[dim + 1 :])
        result.narrow(dim, start, strip.shape[dim]).copy_(strip)
    return result


class TokenLinear(nn.Linear):
    """In fp32, a 1x1 convolution: torch gives that to oneDNN, which on AMD CPUs is twice as fast as MKL."""

    def forward(self, tokens: Tensor) -> Tensor:
        plain = tokens.is_cpu and tokens.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not (plain and torch.backends.mkldnn.is_available()) or tokens.numel() < _MANY_TOKENS * self.in_features:
            return super().forward(tokens)
        column = tokens.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        # Dilation means nothing to a 1x1 kernel, but without it a single thread would go back to MKL.
        mixed = functional.conv2d(column, self.weight[..., None, None], self.bias, dilation=2)
        return mixed.permute(0, 2, 3, 1).reshape(*tokens.shape[:-1], -1)
