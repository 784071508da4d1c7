"""New eyeglass pairs out of finished ones, a batch at a time on the training device."""

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.synthesis.eyeglass.pairs import BLOWN
from dl2g_plugin.training.datasets.samples import Sample

_GAMMA = 2.2
_BRIGHT = 0.82


def varied(batch: Sample) -> Sample:
    """The pairs with their glare, their colours and their shapes changed at random. Equal pictures stay equal."""
    target, (lens, glare, lost) = batch["gt"], batch["masks"].split(1, 1)
    image = _with_other_glare(batch["lq"], target, lost)
    masks = torch.cat(
        [lens, glare, lost.maximum(glare * (image.amin(1, True) > BLOWN) * (target.amin(1, True) < _BRIGHT))], 1
    )
    gain, power = _noise(target, 0.025, 0.5, 3) + _noise(target, 0.06, 0.5), _noise(target, 0.08, 0.5)
    # Shading and blotches that pay no heed to the frame. Without them, a face is learnt by heart, and whatever is
    # new about another is taken for a veil.
    for rows, light, tint in ((4, 0.09, 0.025), (10, 0.05, 0.015)):
        cells = _noise(target, light, 0.7, 1, rows, 2 * rows) + _noise(target, tint, 0.7, 3, rows, 2 * rows)
        gain = gain + functional.interpolate(cells, target.shape[-2:], mode="bilinear")
    grey = _chance(target, 0.02)

    def graded(picture: Tensor) -> Tensor:
        picture = picture.clamp(min=0) ** power.exp() * gain.exp()
        return torch.where(grey, picture.mean(1, keepdim=True), picture)

    planes = {key: value for key, value in batch.items() if value.ndim == 4}
    planes |= {"lq": graded(image), "gt": graded(target), "masks": masks}
    stack = torch.cat(list(planes.values()), 1).clamp(0, 1)
    stack = functional.grid_sample(stack, _warp(target), "bicubic", "border", align_corners=False).clamp(0, 1)
    return batch | dict(zip(planes, stack.split([plane.shape[1] for plane in planes.values()], 1), strict=True))


def _with_other_glare(image: Tensor, target: Tensor, lost: Tensor) -> Tensor:
    """The reflected light, in another colour and unevenly stronger or weaker."""
    face = target**_GAMMA
    unevenness = functional.interpolate(_noise(image, 0.3, 0.5, 1, 6, 12), image.shape[-2:], mode="bilinear")
    gain = (_noise(image, 0.2, 0.5) + _noise(image, 0.12, 0.5, 3) + unevenness).exp()
    # Where glare had burnt out the face, weakening it would show what the camera never saw.
    opaque = ((image - _BRIGHT) / (BLOWN - _BRIGHT)).clamp(0, 1).maximum(lost)
    gain = gain + (1 - gain).clamp(min=0) * opaque
    relit = (face + (image**_GAMMA - face) * gain).clamp(0, 1) ** (1 / _GAMMA)
    return torch.where(image == target, target, relit)


def _warp(like: Tensor) -> Tensor:
    """A BxHxWx2 sampling grid. It mirrors half of the pictures, and bends some by a pixel or two."""
    height, width = like.shape[-2:]
    x, y = ((torch.arange(side, device=like.device) * 2 + 1) / side - 1 for side in (width, height))
    bend = functional.interpolate(_noise(like, 2.6, 0.75, 2, 5, 10), (height, width), mode="bicubic")
    x = torch.where(_chance(like, 0.5)[:, 0], -x, x) + bend[:, 0] / width
    return torch.stack([x, y[:, None] + bend[:, 1] / height], -1)


def _noise(like: Tensor, spread: float, share: float, channels: int = 1, rows: int = 1, columns: int = 1) -> Tensor:
    """Normal noise for a share of the pictures, and zeros for the others."""
    return torch.randn(len(like), channels, rows, columns, device=like.device) * spread * _chance(like, share)


def _chance(like: Tensor, share: float) -> Tensor:
    return torch.rand(len(like), 1, 1, 1, device=like.device) < share
