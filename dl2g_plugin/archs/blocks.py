"""Layers that the networks share."""

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional


def conv3(in_channels: int, out_channels: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(in_channels, out_channels, 3, stride, padding=1)


def normalised(layer: nn.Conv2d) -> nn.Sequential:
    """The layer with batch normalisation. Without it, activations grow until the deep levels' units are all off.

    Unlike group normalisation it is fixed once trained, so a network behaves alike at any image size.
    """
    layer.bias = None
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels))


def zeroed(layer: nn.Module) -> nn.Module:
    """The layer with all parameters at zero, so that an untrained network changes nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def pad_to_multiple(image: Tensor, multiple: int) -> Tensor:
    """Repeat the bottom and right edges until both sides divide by `multiple`."""
    rows, columns = (-side % multiple for side in image.shape[-2:])
    return functional.pad(image, (0, columns, 0, rows), mode="replicate") if rows or columns else image


def stretch_colour(image: Tensor) -> Tensor:
    """Colour varies far less than brightness. Scaled up to match, it is learnt as quickly."""
    return 3 * image - 2 * image.mean(1, keepdim=True)


def night_features(image: Tensor) -> Tensor:
    """What the small flare networks are given. Flare shows most in the shadows, which the root spreads out."""
    return stretch_colour(image.contiguous().clamp_min(0).sqrt() * 4 - 2)


def relit(image: Tensor, offset: Tensor, gain: Tensor) -> Tensor:
    """Under smooth maps of a signed offset and gain, so that the picture's own detail is kept and never redrawn."""
    return torch.addcmul(image + offset, gain, image - 0.35)


class ResidualBlock(nn.Module):
    """Two 3x3 convolutions added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = normalised(conv3(width, width)), conv3(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.second(functional.silu(self.first(features))), alpha=0.5)


class Upsample(nn.Module):
    """Doubles the resolution and adds the encoder's features."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.project = normalised(nn.Conv2d(in_channels, out_channels * 4, 1))

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        return skip + functional.pixel_shuffle(self.project(features), 2)


class TransformerBlock(nn.Module):
    """A pre-norm block in which BxNxC tokens attend to BxMxC context, then pass a feed-forward layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        if heads < 1 or width % heads:
            raise ValueError(f"the last width ({width}) must be a multiple of heads ({heads})")
        self.heads = heads
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.project = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor, context: Tensor, visible: Tensor | None = None) -> Tensor:
        """`visible` (BxM, boolean) chooses the context. An image with none visible skips the attention."""
        query = rearrange(self.query(tokens), "b n (h c) -> b h n c", h=self.heads)
        key, value = rearrange(self.key_value(context), "b m (two h c) -> two b h m c", two=2, h=self.heads)
        any_visible = None if visible is None else visible.any(1, keepdim=True)
        mask = None if visible is None or any_visible is None else (visible | ~any_visible)[:, None, None]
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        attended = self.project(rearrange(attended, "b h n c -> b n (h c)"))
        tokens = tokens + (attended if any_visible is None else torch.where(any_visible[..., None], attended, 0))
        return tokens + self.feed_forward(tokens)
