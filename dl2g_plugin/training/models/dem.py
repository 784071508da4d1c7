"""Training DEM."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.archs.dem import degradation
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.stage import Batch, StageModel


class DEMModel(StageModel):
    """Fits the degradation map, chiefly through the error of its inversion, with the masks and the eyewear."""

    stage = "dem"
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS | {"degradation": 0.1, "masks": 0.08, "eyewear": 0.003}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        estimate, known = self.net_g(batch["lq"]), batch["known"]
        log_map = degradation(batch["lq"], batch["gt"], self.net_g_ema.config.offset).log()
        # A lens is where it is, even under real glare.
        mask_weights = torch.cat([torch.ones_like(known), known, known], 1)
        return image_losses((estimate.restored - batch["gt"]) * known) | {
            "degradation": ((estimate.log_degradation - log_map) * known).square().mean(),
            "masks": functional.binary_cross_entropy_with_logits(estimate.mask_logits, batch["masks"], mask_weights),
            "eyewear": functional.cross_entropy(estimate.eyewear_logits, batch["eyewear"]),
        }

    def restore(self, batch: Batch) -> Tensor:
        return self.net_g_ema(batch["lq"]).restored
