"""Training GCR."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from dl2g_plugin.pipelines.lsdm import DEFAULT_STEPS, sample_details
from dl2g_plugin.pipelines.masks import edit_mask
from dl2g_plugin.training.checkpoints import load_network, load_scheduler
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.stage import Batch, StageModel


class GCRModel(StageModel):
    """Eq. 12, on what the frozen DEM and LSDM really produce."""

    stage = "gcr"
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        self.dem = load_network(opt["path"]["pretrain_network_dem"], "dem").to(self.device)
        self.lsdm = load_network(opt["path"]["pretrain_network_lsdm"], "lsdm").to(self.device)
        self.diffusion = load_scheduler(opt["path"]["pretrain_network_lsdm"])

    @torch.no_grad()
    def _inputs(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with self.accelerator.autocast():
            estimate = self.dem(image)
            coarse, mask = estimate.restored.clamp(0, 1), edit_mask(estimate.mask_logits)
            return sample_details(self.lsdm, self.diffusion, coarse, image, mask, DEFAULT_STEPS), image, mask

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return image_losses((self.net_g(*self._inputs(batch["lq"])) - batch["gt"]) * batch["known"])

    def restore(self, batch: Batch) -> Tensor:
        return self.net_g_ema(*self._inputs(batch["lq"]))
