"""SFEM, the spatial and frequency enhancement module of FGRNet (Zhu and Lee, ICCV 2025), on BxHxWxC maps."""

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional

GROUPS = 16
_SLOPE = 0.2


class SRU(nn.Module):
    """The spatial reconstruction unit: informative values stay, and the rest move to the other half of the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.randn(width)), nn.Parameter(torch.zeros(width))

    def forward(self, features: Tensor) -> Tensor:
        features = features.float()
        count = features[0].numel() // GROUPS
        centred = features - _group_sums(features) / count
        # Not group normalisation: the deviation is the unbiased one.
        deviation = (_group_sums(centred.square()) / (count - 1)).clamp_min(1e-20).sqrt()
        normal = torch.addcmul(self.bias, centred, self.weight / (deviation + 1e-10))
        # The gate is sigmoid(w * normal) >= 0.5. In half precision that sigmoid rounds to 0.5, so only signs are used.
        sign = (self.weight * self.weight.sum()).sign().detach()
        moved = (normal * sign).clamp_max(0) * sign
        return normal - moved + moved.roll(len(sign) // 2, -1)


def _group_sums(features: Tensor) -> Tensor:
    """Bx1x1xC: for each channel, the sum over all pixels and all channels of its group."""
    sums = features.sum((1, 2), keepdim=True).unflatten(-1, (GROUPS, -1))
    return sums.sum(-1, keepdim=True).expand_as(sums).flatten(-2)


class FEU(nn.Module):
    """The frequency-enhanced unit: mixes the channels of the spectrum, so that every pixel sees the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.widen = nn.Linear(width, width // 2), nn.Linear(width // 2, width)
        self.mix = nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        narrow = functional.leaky_relu(self.narrow(features), _SLOPE)
        spectrum = torch.view_as_real(torch.fft.rfft2(narrow.float(), dim=(1, 2), norm="ortho"))
        spectrum = rearrange(spectrum, "b h w c part -> b h w (c part)").to(narrow.dtype)
        for _ in range(2):
            spectrum = functional.leaky_relu(self.mix(spectrum), _SLOPE)
        spectrum = torch.view_as_complex(rearrange(spectrum.float(), "b h w (c part) -> b h w c part", part=2))
        # It is no longer Hermitian, and back ends differ in what they make of that. So say what is dropped.
        rows = torch.fft.ifft(spectrum, dim=1, norm="ortho")
        rows.imag[:, :, :: rows.shape[2] - 1] = 0
        return self.widen(narrow + torch.fft.irfft(rows, features.shape[2], dim=2, norm="ortho").to(narrow.dtype))
