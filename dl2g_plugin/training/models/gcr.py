"""Training GCR."""

from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor

from dl2g_plugin.pipelines.stages import Stages
from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSS_WEIGHTS, image_losses
from dl2g_plugin.training.models.eyeglass import EyeglassModel
from dl2g_plugin.training.stored import build_lsdm


class GCRModel(EyeglassModel):
    """Eq. 12, on what the frozen earlier stages really produce. `diffusion` may make their sampling cheaper."""

    stage = "gcr"
    default_loss_weights: ClassVar = IMAGE_LOSS_WEIGHTS

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        dem, lsdm = self.frozen("dem"), self.frozen("lsdm")
        sampler = build_lsdm(lsdm.network, lsdm.diffusion | self.opt["diffusion"]) if lsdm else None
        self.earlier = Stages(dem.network if dem else None, sampler, edit_region=self.opt["edit_region"])
        self.stages = replace(self.earlier, gcr=self.net_g_ema)

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        earlier = self.run(self.earlier, batch)
        error = (self.net_g(earlier.detailed, batch["lq"], earlier.mask) - batch["gt"]) * batch["known"]
        return image_losses(error), batch["gt"] + error, batch["gt"]
