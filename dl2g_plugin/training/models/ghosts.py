"""Training GhostNet."""

from typing import ClassVar

import torch
from torch import Tensor

from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.stage import StageModel


class GhostModel(StageModel):
    """Fits the picture without its ghosts."""

    stage = "ghosts"
    uses_diffusion = False
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS | {"l1": 0.3}

    @torch.no_grad()
    def restore(self, batch: Sample) -> Tensor:
        return self.net_g_ema(batch["lq"]).clamp(0, 1)

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        scene = self.net_g(batch["lq"])
        return image_losses(scene - batch["gt"]), scene, batch["gt"]
