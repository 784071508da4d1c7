"""Losses on Bx3xHxW pictures, most of them on an error from which the unknown pixels have been zeroed."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


def root_mean_square(error: Tensor) -> Tensor:
    """The mean of each image's RMS error.

    Within an image it is a squared loss, so an unsure network removes the expected glare where L1 would remove
    none. Between images it is not, so a few blinding reflections do not drown the many faint ones.
    """
    return (error.square().mean((1, 2, 3)) + 0.003**2).sqrt().mean()


def edge_error(error: Tensor) -> Tensor:
    """L1 on the error's gradients, against leftover outlines of glare."""
    return error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()


def detail_error(error: Tensor) -> Tensor:
    """RMS of the error's gradients. Unlike `edge_error` it minds a few specks left over more than much grain."""
    return (root_mean_square(error.diff(dim=2)) + root_mean_square(error.diff(dim=3))) / 2


def colour_error(error: Tensor) -> Tensor:
    """The error's departure from grey. A leftover tint is faint in numbers and plain to the eye."""
    return root_mean_square(error - error.mean(1, keepdim=True))


def dissimilarity(result: Tensor, target: Tensor) -> Tensor:
    """1 - SSIM of two pictures, as PBFG's loss has it: Gaussian windows of 11 pixels, padded with zeros."""
    bell = torch.exp(-((torch.arange(11, device=result.device) - 5) ** 2) / (2 * 1.5**2))
    maps = torch.cat([result, target, result * target, result**2 + target**2], 1)
    for shape in ((11, 1), (1, 11)):
        kernel = (bell / bell.sum()).view(1, 1, *shape).expand(maps.shape[1], -1, -1, -1)
        maps = functional.conv2d(maps, kernel, padding="same", groups=len(kernel))
    x, y, products, squares = maps.chunk(4, 1)
    likeness = (2 * x * y + 0.01**2) * (2 * (products - x * y) + 0.03**2)
    return 1 - (likeness / ((x * x + y * y + 0.01**2) * (squares - x * x - y * y + 0.03**2))).mean()


IMAGE_LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "rms": root_mean_square,
    "mse": lambda error: error.square().mean(),
    "l1": lambda error: error.abs().mean(),
    "edge": edge_error,
    "detail": detail_error,
    "colour": colour_error,
}


def image_losses(error: Tensor) -> dict[str, Tensor]:
    return {name: loss(error) for name, loss in IMAGE_LOSSES.items()}


IMAGE_LOSS_WEIGHTS = {"rms": 1.0, "mse": 0.0, "l1": 1.0, "edge": 0.5, "detail": 0.0, "colour": 1.0}
