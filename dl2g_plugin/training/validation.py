"""Scoring a model on held-out pairs during training."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from basicsr.utils.registry import METRIC_REGISTRY
from einops import rearrange

from dl2g_plugin.imaging.band import resize
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.training.datasets.samples import Seeded, checked, collate
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.schema import construct, entries

_SHEET_ROWS = 12


@dataclass(frozen=True)
class Scores:
    """Mean scores by name, and a picture with a row of input, result and target for the first pairs."""

    count: int
    result: dict[str, float]
    input: dict[str, float]
    merit: float  # Of the first score, with higher always better.
    sheet: np.ndarray


class Validator:
    """Registered metrics by name or, by default, PSNR in each sample's scored region."""

    def __init__(self, dataset: Seeded, metrics: dict[str, dict[str, Any]]) -> None:
        self.dataset, self.metrics = dataset, metrics
        self.sign = -1 if next(iter(metrics.values()), {}).get("better") == "lower" else 1
        blank = np.zeros((64, 64, 3), np.uint8)
        self._measure(blank, blank + 1, np.ones((64, 64), bool))  # A mistake shows now, not hours in.

    def _measure(self, image: np.ndarray, target: np.ndarray, region: np.ndarray) -> dict[str, float]:
        if not self.metrics:
            return {"psnr": psnr(image, target, region)}
        pictures = {"img": image[..., ::-1], "img2": target[..., ::-1]}  # BasicSR's metrics take BGR from 0 to 255.
        table = {name: partial(metric, **pictures) for name, metric in entries(METRIC_REGISTRY).items()}
        return {
            name: float(construct(table, {k: v for k, v in options.items() if k != "better"}, f"val:metrics:{name}"))
            for name, options in self.metrics.items()
        }

    def __call__(self, model: StageModel) -> Scores:
        """Every process scores its share of the pairs, and all get the same answer."""
        accelerator, own = model.accelerator, []
        for index in range(accelerator.process_index, len(self.dataset), accelerator.num_processes):
            model.feed_data(checked(collate([self.dataset[index, index]])))
            (batch,) = model.batches
            torch.manual_seed(index)  # The same noise every time and in any process, so that scores compare.
            images = torch.cat([batch["lq"], model.run(model.stages, batch).final.nan_to_num(), batch["gt"]])
            image, result, target = triple = to_uint8(rearrange(images, "three c h w -> three h w c").cpu().numpy())
            region = batch["region"][0, 0].cpu().numpy() > 0.5
            scores = [self._measure(picture, target, region) for picture in (result, image)]
            own.append((index, *scores, np.hstack(list(triple)) if index < _SHEET_ROWS else None))
        _, after, before, rows = zip(*sorted(gather_object(own), key=lambda item: item[0]), strict=True)
        means = [{name: float(np.nanmean([row[name] for row in part])) for name in part[0]} for part in (after, before)]
        width = rows[0].shape[1]
        sheet = np.vstack([resize(row, width, max(1, len(row) * width // row.shape[1])) for row in rows[:_SHEET_ROWS]])
        return Scores(len(after), means[0], means[1], self.sign * next(iter(means[0].values())), sheet)
