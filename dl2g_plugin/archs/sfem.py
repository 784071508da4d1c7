"""SFEM, the spatial and frequency enhancement module of FGRNet (Zhu and Lee, ICCV 2025), on BxHxWxC maps."""

from functools import partial

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

from dl2g_plugin.archs.cpu_paths import TokenLinear, by_strips

GROUPS = 16
_SLOPE = 0.2


class SRU(nn.Module):
    """The spatial reconstruction unit: informative values stay, and the rest move to the other half of the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.randn(width)), nn.Parameter(torch.zeros(width))

    def forward(self, features: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """Computed in float32, whatever the `dtype` of the result."""
        count = features[0].numel() // GROUPS
        mean = _group_sums(by_strips(lambda strip: strip.float().sum(2, keepdim=True), features)) / count
        squares = by_strips(lambda strip: (strip.float() - mean).square().sum(2, keepdim=True), features)
        # Not group normalisation: the deviation is the unbiased one.
        scale = self.weight / ((_group_sums(squares) / (count - 1)).clamp_min(1e-20).sqrt() + 1e-10)
        # The gate is sigmoid(w * normal) >= 0.5. In half precision that sigmoid rounds to 0.5, so only signs are used.
        sign = (self.weight * self.weight.sum()).sign().detach().float()

        def reconstructed(strip: Tensor) -> Tensor:
            normal = torch.addcmul(self.bias, strip.float() - mean, scale)
            moved = (normal * sign).clamp_max_(0).mul_(sign)
            return normal.sub_(moved).add_(moved.roll(len(sign) // 2, -1)).to(dtype)

        return by_strips(reconstructed, features)


def _group_sums(features: Tensor) -> Tensor:
    """Bx1x1xC: for each channel, the sum over all pixels and all channels of its group."""
    sums = features.sum((1, 2), keepdim=True).unflatten(-1, (GROUPS, -1))
    return sums.sum(-1, keepdim=True).expand_as(sums).flatten(-2)


class FEU(nn.Module):
    """The frequency-enhanced unit: mixes the channels of the spectrum, so that every pixel sees the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.widen = TokenLinear(width, width // 2), TokenLinear(width // 2, width)
        self.mix = TokenLinear(width, width)

    def forward(self, features: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """The transforms are computed in float32, whatever the `dtype` of the result."""
        narrow = by_strips(lambda strip: functional.leaky_relu(self.narrow(strip), _SLOPE), features)
        rows = by_strips(lambda strip: torch.fft.rfft(strip.float(), dim=2, norm="ortho"), narrow)
        rows = by_strips(partial(self._mixed, dtype=narrow.dtype), rows, dim=2)
        # The spectrum is no longer Hermitian, and back ends differ in what they make of that. So say what is dropped.
        rows.imag[:, :, :: rows.shape[2] - 1] = 0
        return by_strips(lambda *strips: self._widened(*strips).to(dtype), narrow, rows)

    def _mixed(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        """From the spectra of the rows to that of the picture, through the mixing, and back."""
        spectrum = torch.view_as_real(torch.fft.fft(rows, dim=1, norm="ortho"))
        spectrum = rearrange(spectrum, "b h w c part -> b h w (c part)").to(dtype)
        for _ in range(2):
            spectrum = functional.leaky_relu(self.mix(spectrum), _SLOPE)
        spectrum = torch.view_as_complex(rearrange(spectrum.float(), "b h w (c part) -> b h w c part", part=2))
        return torch.fft.ifft(spectrum, dim=1, norm="ortho")

    def _widened(self, narrow: Tensor, rows: Tensor) -> Tensor:
        return self.widen(narrow + torch.fft.irfft(rows, narrow.shape[2], dim=2, norm="ortho").to(narrow.dtype))
