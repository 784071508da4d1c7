"""Training FGRNet."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.archs.fgrnet import GAMMA, flare_between
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.training.datasets.samples import Sample
from dl2g_plugin.training.losses import IMAGE_LOSSES, dissimilarity
from dl2g_plugin.training.models.stage import StageModel

_FLARE_LOSSES = ("flare_l1", "recomposed_l1", "ssim", "flare_ssim")


class FGRNetModel(StageModel):
    """Fits the scene and, where a loss asks for it, the flare. `pixel_opt` and `perceptual_opt` then cover both."""

    stage = "fgrnet"
    uses_diffusion = False
    default_loss_weights: ClassVar = dict.fromkeys([*IMAGE_LOSSES, *_FLARE_LOSSES], 0.0) | {"rms": 1.0, "l1": 0.5}

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(opt)
        self.pipeline = FlarePipeline(self.net_g_ema)

    def restore(self, batch: Sample) -> Tensor:
        return self.pipeline(batch["lq"], output_type="pt").images.to(self.device)

    def losses(self, batch: Sample) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        image, target, wanted = batch["lq"], batch["gt"], self.loss_weights.keys()
        output = self.net_g(image, with_flare=not wanted.isdisjoint(_FLARE_LOSSES))
        scene, flare = output[:, :3], output[:, 3:]
        error = scene - target
        terms = {name: loss(error) for name, loss in IMAGE_LOSSES.items() if name in wanted}
        if not flare.numel():
            return terms, scene, target
        gamma = batch["gamma"].view(-1, 1, 1, 1) if "gamma" in batch else GAMMA
        true_flare = batch["flare"] if "flare" in batch else flare_between(image, target, gamma)
        recomposed = (scene.clamp(1e-7, 1) ** gamma + flare**gamma).clamp(1e-7, 1) ** (1 / gamma)
        terms |= {
            "flare_l1": functional.l1_loss(flare, true_flare),
            "recomposed_l1": functional.l1_loss(recomposed, image),
            "ssim": dissimilarity(scene, target),
            "flare_ssim": dissimilarity(flare, true_flare),
        }
        return terms, torch.cat([scene, flare]), torch.cat([target, true_flare])
