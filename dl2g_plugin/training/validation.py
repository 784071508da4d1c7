"""Scoring a model on held-out pairs during training."""

from dataclasses import dataclass

import numpy as np
import torch
from einops import rearrange
from torch.utils.data import DataLoader, Dataset

from dl2g_plugin.imaging.band import BandLayout, scored_region
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.training.models.stage import StageModel

_SHEET_ROWS = 12


@dataclass(frozen=True)
class Scores:
    """Mean PSNR in the eye band, and a picture with a row of input, result and target for the first pairs."""

    psnr: float
    input_psnr: float
    sheet: np.ndarray


@torch.no_grad()
def validate(model: StageModel, dataset: Dataset, batch_size: int) -> Scores:
    layout = BandLayout()
    region = scored_region((layout.height, layout.width), layout.eyes)
    scores = []
    rows: list[np.ndarray] = []
    torch.manual_seed(0)  # The same noise every time, so that scores compare.
    for batch in DataLoader(dataset, batch_size):
        model.feed_data(batch)
        with model.accelerator.autocast():
            result = model.restore(model.batch).cpu()
        images = torch.stack([batch["lq"], result, batch["gt"]])
        triples = to_uint8(rearrange(images, "three b c h w -> b three h w c").numpy())
        for triple, known in zip(triples, batch["known"][:, 0].numpy() > 0.5, strict=True):
            scores.append([psnr(image, triple[2], region & known) for image in triple[:2]])
        rows = [*rows, *triples][:_SHEET_ROWS]
    before, after = np.mean(scores, 0).tolist()
    return Scores(after, before, rearrange(rows, "b three h w c -> (b h) (three w) c"))
