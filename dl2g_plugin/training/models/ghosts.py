"""Training GhostNet."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.stage import StageModel

_FAINT, _PLAIN = 0.02, 0.07  # Between these changes of a channel, a pixel counts more and more as a ghost.


class GhostModel(StageModel):
    """Fits the picture without its ghosts, and where they were."""

    stage = "ghosts"
    uses_diffusion = False
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS | {"l1": 0.5, "mask": 0.1}

    @torch.no_grad()
    def restore(self, batch: Sample) -> Tensor:
        return self.net_g_ema(batch["lq"]).scene.clamp(0, 1)

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        scene, logits = self.net_g(batch["lq"])
        change = functional.adaptive_avg_pool2d((batch["lq"] - batch["gt"]).amax(1, keepdim=True), logits.shape[-2:])
        mask = functional.binary_cross_entropy_with_logits(logits, ((change - _FAINT) / (_PLAIN - _FAINT)).clamp(0, 1))
        return image_losses(scene - batch["gt"]) | {"mask": mask}, scene, batch["gt"]
