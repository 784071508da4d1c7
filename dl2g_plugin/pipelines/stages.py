"""The three stages in order, on tensors. Pipelines and training both run them through here."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from dl2g_plugin.archs.dem import DEM, DEMOutput
from dl2g_plugin.archs.gcr import GCR
from dl2g_plugin.pipelines.lsdm import LSDM, StepCallback
from dl2g_plugin.pipelines.masks import GLARE_THRESHOLD, EditRegion, edit_mask, worth_editing


class StageResults(NamedTuple):
    """Bx3xHxW pictures after each stage. A stage that is left out passes the previous one on."""

    estimate: DEMOutput | None
    coarse: Tensor
    detailed: Tensor
    final: Tensor  # Equal to the input where `mask` is zero.
    mask: Tensor


@dataclass(frozen=True)
class Stages:
    """Any of the three stages, and where they may edit."""

    dem: DEM | None = None
    lsdm: LSDM | None = None
    gcr: GCR | None = None
    edit_region: EditRegion = "glare"
    glare_threshold: float = GLARE_THRESHOLD

    @torch.no_grad()
    def __call__(
        self,
        image: Tensor,
        mask: Tensor | None = None,
        *,
        gated: bool = False,
        generator: torch.Generator | None = None,
        on_step: StepCallback | None = None,
    ) -> StageResults:
        """Restore Bx3xHxW sRGB in [0, 1].

        A given Bx1xHxW `mask` replaces the predicted one. If `gated`, only clear glasses with visible glare are edited.
        """
        estimate = None if self.dem is None else self.dem(image)
        coarse = image if estimate is None else estimate.restored.clamp(0, 1)
        if mask is None:
            mask = torch.ones_like(image[:, :1])
            if estimate is not None and self.edit_region != "all":
                mask = edit_mask(estimate.mask_logits, self.edit_region, self.glare_threshold)
        if gated and estimate is not None:
            mask = mask * worth_editing(estimate, image, mask)[:, None, None, None]
        detailed = coarse if self.lsdm is None else self.lsdm.sample(coarse, image, mask, generator, on_step)
        if self.gcr is None or not mask.any():
            return StageResults(estimate, coarse, detailed, image + mask * (detailed - image), mask)
        return StageResults(estimate, coarse, detailed, self.gcr(detailed, image, mask).clamp(0, 1), mask)
