"""An adversarial loss that brings its own discriminator, and acts only where the result is a guess."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from dl2g_plugin.archs.blocks import conv3, stretch_colour
from dl2g_plugin.archs.precision import fast_precision

_GUESSED = 0.08  # From this local error on, the loss has its full weight.


class CriticLoss(nn.Module):
    """Pushes a result towards what a patch discriminator takes for its target. Each call trains the discriminator.

    The push has a set size, so the discriminator can sharpen a guess but cannot overrule the other losses.

    Args:
        loss_weight: The push on a guessed pixel, as a multiple of that of an L1 loss.
        width: The discriminator's first width.
        lr: Its learning rate.
    """

    def __init__(self, loss_weight: float = 2.0, width: int = 48, lr: float = 4e-4) -> None:
        super().__init__()
        self.loss_weight, self.lr = loss_weight, lr
        self.levels = nn.ModuleList(
            [
                nn.Sequential(*_layer(3, width), *_layer(width, 2 * width, 2), *_layer(2 * width, 2 * width)),
                nn.Sequential(*_layer(2 * width, 4 * width, 2), *_layer(4 * width, 4 * width, 2)),
            ]
        )
        self.heads = nn.ModuleList(conv3(factor * width, 1) for factor in (2, 4))
        self.optimiser = torch.optim.Adam(self.parameters(), lr, betas=(0.5, 0.99))

    @torch.compiler.disable
    def forward(self, result: Tensor, target: Tensor) -> Tensor:
        """The value is the discriminator's own loss, which is 0.69 when it cannot tell the two apart."""
        judged = result.detach().nan_to_num(0, 0, 0).requires_grad_()  # An overflow in fp16 must not ruin the critic.
        guessed = (
            functional.avg_pool2d((judged - target).detach().nan_to_num(0, 0, 0).abs().mean(1, True), 5, 1, 2)
            / _GUESSED
        ).clamp(0, 1)
        features, verdicts = stretch_colour(torch.cat([judged, target.nan_to_num(0, 0, 0).detach()]) - 0.45) * 4, []
        for level, head in zip(self.levels, self.heads, strict=True):
            with fast_precision(result.device, torch.float32):  # Never fp16, in which these gradients would vanish.
                features = level(features)
                ours, theirs = head(features).float().chunk(2)
            verdicts.append((theirs - ours, functional.adaptive_avg_pool2d(guessed, ours.shape[-2:])))

        def mean_loss(sign: int) -> Tensor:
            means = [(functional.softplus(sign * gap) * share).sum() / (share.sum() + 1e-6) for gap, share in verdicts]
            return torch.stack(means).mean()

        (push,) = torch.autograd.grad(mean_loss(1), judged, retain_graph=True)
        (own := mean_loss(-1)).backward(inputs=list(self.parameters()))
        self.optimiser.step()
        self.optimiser.zero_grad()
        push = push * guessed
        push = push * (guessed.square().mean() / (push.square().mean() + 1e-30)).sqrt()
        return own.detach() + self.loss_weight * ((result - result.detach()) * push).mean()

    def get_extra_state(self) -> dict[str, Any]:
        return self.optimiser.state_dict()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.optimiser.load_state_dict(state)
        self.optimiser.param_groups[0]["lr"] = self.lr


def _layer(in_channels: int, out_channels: int, stride: int = 1) -> tuple[nn.Module, nn.Module]:
    """Kernels that their stride divides leave no chequered pattern in the gradient."""
    return spectral_norm(nn.Conv2d(in_channels, out_channels, 2 + stride, stride, padding=1)), nn.LeakyReLU(0.2)
