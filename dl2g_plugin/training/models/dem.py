"""Training DEM."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.archs.dem import degradation
from dl2g_plugin.pipelines.stages import Stages
from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.eyeglass import EyeglassModel


class DEMModel(EyeglassModel):
    """Fits the degradation map, the masks and the eyewear. The paper's loss is `map` alone."""

    stage = "dem"
    uses_diffusion = False
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS | {"map": 0.0, "log_map": 0.1, "masks": 0.08, "eyewear": 0.003}

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        self.stages = Stages(self.net_g_ema, edit_region=self.opt["edit_region"])

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        estimate, known = self.net_g(batch["lq"]), batch["known"]
        true_map = degradation(batch["lq"], batch["gt"], self.net_g_ema.config.offset)
        # A lens is where it is, even under real glare.
        mask_weights = torch.cat([torch.ones_like(known), known, known], 1)
        error = (estimate.restored - batch["gt"]) * known
        terms = image_losses(error) | {
            "map": ((estimate.log_degradation.exp() - true_map) * known).square().mean(),
            "log_map": ((estimate.log_degradation - true_map.log()) * known).square().mean(),
            "masks": functional.binary_cross_entropy_with_logits(estimate.mask_logits, batch["masks"], mask_weights),
            "eyewear": functional.cross_entropy(estimate.eyewear_logits, batch["eyewear"]),
        }
        # Every head stays in the graph, whichever losses are on; otherwise several processes would wait for it.
        anchor = 0 * (terms["masks"] + terms["eyewear"] + terms["log_map"])
        return {name: term + anchor for name, term in terms.items()}, batch["gt"] + error + anchor, batch["gt"]
