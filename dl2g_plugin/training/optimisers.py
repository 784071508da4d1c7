"""Optimisers and learning-rate schedules, by the names that option files use."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from basicsr.models.lr_scheduler import CosineAnnealingRestartLR, MultiStepRestartLR
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from dl2g_plugin.archs.precision import has_native_bf16
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.schema import construct


class Muon(AdamW):
    """Orthogonalised momentum for hidden weights, and AdamW for biases, norms and the thin first and last layers.

    torch's own Muon takes only matrices. This one reads a convolution kernel as a matrix with a row for each output.
    Updates are scaled to the size of Adam's, so one learning rate serves both.
    """

    def __init__(
        self, params: Iterable[nn.Parameter], lr: float, momentum: float = 0.95, weight_decay: float = 0.02
    ) -> None:
        hidden: list[nn.Parameter] = []
        rest: list[nn.Parameter] = []
        for weight in params:
            (hidden if weight.ndim > 1 and min(weight.shape[:2]) >= 16 else rest).append(weight)
        groups = [{"params": rest, "weight_decay": 0.0}, {"params": hidden, "momentum": momentum}]
        super().__init__(groups, lr, betas=(0.9, 0.99), weight_decay=weight_decay)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group, alike = self.param_groups[1], defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
                if not self.state[weight]:
                    self.state[weight].update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
        # Weights of one shape go together, since a GPU takes longer to start a small product than to do it.
        for weights in alike.values():
            gradients, momenta = [weight.grad for weight in weights], [self.state[w]["momentum"] for w in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
            ahead = torch.stack(gradients).lerp_(torch.stack(momenta), group["momentum"])
            directions = _orthogonalise(ahead.flatten(2))
            steps = directions.to(ahead.dtype).reshape(ahead.shape).unbind()
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, steps, alpha=group["lr"] * 0.2 * max(directions.shape[1:]) ** 0.5)
            for weight in weights:
                weight.grad = None  # AdamW passes over what has no gradient.
        super().step()


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Bring every singular value of each matrix near 1 with five Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.to(torch.bfloat16 if has_native_bf16(x.device) else torch.float32)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


def constant(optimizer: Optimizer) -> LambdaLR:
    return LambdaLR(optimizer, lambda step: 1.0)


def linear_decay(optimizer: Optimizer, total_iter: int, hold: float = 0.0) -> LambdaLR:
    """Full rate for the share `hold` of the run, then a straight line to zero."""
    return LambdaLR(optimizer, lambda step: min(1.0, (1 - step / total_iter) / max(1 - hold, 1e-9)))


OPTIMISERS: dict[str, Any] = {"Adam": Adam, "AdamW": AdamW, "Muon": Muon}
SCHEDULES: dict[str, Any] = {
    "ConstantLR": constant,
    "LinearDecayLR": linear_decay,
    "MultiStepLR": MultiStepRestartLR,
    "MultiStepRestartLR": MultiStepRestartLR,
    "CosineAnnealingRestartLR": CosineAnnealingRestartLR,
}


def build_schedule(optimizer: Optimizer, options: dict[str, Any], total_iter: int) -> LRScheduler:
    if options["type"] == "LinearDecayLR":
        options = {**options, "total_iter": total_iter}
    schedule = construct(SCHEDULES, options, "train:scheduler", optimizer)
    if sum(options.get("periods", [total_iter])) < total_iter:  # BasicSR's schedule would crash there.
        raise InputError(f"train:scheduler: the periods end before total_iter ({total_iter:,})")
    return schedule
