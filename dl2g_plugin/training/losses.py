"""Losses on a Bx3xHxW error, from which the unknown pixels have been zeroed."""

from torch import Tensor


def root_mean_square(error: Tensor) -> Tensor:
    """The mean of each image's RMS error.

    Within an image it is a squared loss, so an unsure network removes the expected glare where L1 would remove
    none. Between images it is not, so a few blinding reflections do not drown the many faint ones.
    """
    return (error.square().mean((1, 2, 3)) + 0.003**2).sqrt().mean()


def edge_error(error: Tensor) -> Tensor:
    """L1 on the error's gradients, against leftover outlines of glare."""
    return error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()


def colour_error(error: Tensor) -> Tensor:
    """The error's departure from grey. A leftover tint is faint in numbers and plain to the eye."""
    return root_mean_square(error - error.mean(1, keepdim=True))


def image_losses(error: Tensor) -> dict[str, Tensor]:
    return {
        "rms": root_mean_square(error),
        "mse": error.square().mean(),
        "l1": error.abs().mean(),
        "edge": edge_error(error),
        "colour": colour_error(error),
    }


IMAGE_LOSS_WEIGHTS = {"rms": 1.0, "mse": 0.0, "l1": 1.0, "edge": 0.5, "colour": 1.0}
