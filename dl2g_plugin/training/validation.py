"""Scoring a model on held-out pairs during training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast, gather_object
from basicsr.utils.registry import METRIC_REGISTRY
from einops import rearrange

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import resize
from dl2g_plugin.imaging.colour import to_uint8
from dl2g_plugin.metrics.means import PairScores, mean_scores
from dl2g_plugin.metrics.psnr import CEILING, psnr
from dl2g_plugin.training.datasets.samples import Seeded, checked, collate
from dl2g_plugin.training.schema import entries, require_known

if TYPE_CHECKING:
    from dl2g_plugin.training.models.stage import StageModel

_SHEET_ROWS, _SHEET_WIDTH = 12, 768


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
        self.dataset, self.metrics = dataset, {name: _metric(name, options) for name, options in metrics.items()}
        self.sign = -1 if next(iter(metrics.values()), {}).get("better") == "lower" else 1
        blank = np.zeros((128, 128, 3), np.uint8)
        self._measure(blank, blank + 1, None, blank)  # A mistake shows now, not hours in.

    def check_data(self, accelerator: Accelerator) -> None:
        """Read every pair now, rather than find a bad one at the first validation."""
        for index in self._share(accelerator):
            batch = checked(collate([self.dataset[index, index]]))
            if "flare_mask" not in batch and (names := [name for name, m in self.metrics.items() if _needs_mask(m)]):
                raise InputError(f"val:metrics:{names[0]} needs a PairedFlareDataset with a mask/ folder")

    def _share(self, accelerator: Accelerator) -> range:
        return range(accelerator.process_index, len(self.dataset), accelerator.num_processes)

    def _measure(
        self, image: np.ndarray, target: np.ndarray, region: np.ndarray | None, mask: np.ndarray | None
    ) -> dict[str, float]:
        if not self.metrics:
            return {"psnr": psnr(image, target, region)}
        # BasicSR's metrics take BGR from 0 to 255, and its PSNR is infinite for equal pictures.
        pictures = {"img": image[..., ::-1], "img2": target[..., ::-1]}
        masked = pictures | {"mask": None if mask is None else mask[..., ::-1]}
        values = {
            name: float(metric(**masked if _needs_mask(metric) else pictures)) for name, metric in self.metrics.items()
        }
        return {name: CEILING if value == np.inf else value for name, value in values.items()}

    def __call__(self, model: "StageModel", stop: Callable[[], bool] = lambda: False) -> Scores | None:
        """Every process scores its share of the pairs, and all get the same answer: `None` if one was stopped."""
        own = []
        broadcast(list(model.net_g_ema.buffers()))  # Each process has seen its own batch statistics.
        for index in takewhile(lambda _: not stop(), self._share(model.accelerator)):
            model.feed_data(checked(collate([self.dataset[index, index]])))
            (batch,) = model.batches
            torch.manual_seed(index)  # The same noise every time and in any process, so that scores compare.
            images = torch.cat([batch["lq"], model.restore(batch).nan_to_num(), batch["gt"]])
            image, result, target = triple = to_uint8(rearrange(images, "three c h w -> three h w c").cpu().numpy())
            region = batch["region"][0, 0].cpu().numpy() > 0.5 if "region" in batch else None
            mask = to_uint8(batch["flare_mask"][0].permute(1, 2, 0).cpu().numpy()) if "flare_mask" in batch else None
            ours, untouched = (self._measure(picture, target, region, mask) for picture in (result, image))
            scores = PairScores(ours, untouched, np.array_equal(image, target))
            own.append((index, scores, np.hstack(list(triple)) if index < _SHEET_ROWS else None))
        if len(everyone := gather_object(own)) < len(self.dataset):
            return None
        _, pairs, rows = zip(*sorted(everyone, key=lambda item: item[0]), strict=True)
        count, after, before = mean_scores(pairs)
        width = min(rows[0].shape[1], _SHEET_WIDTH)
        sheet = np.vstack([resize(row, width, max(1, len(row) * width // row.shape[1])) for row in rows[:_SHEET_ROWS]])
        return Scores(count, after, before, self.sign * next(iter(after.values())), sheet)


def _needs_mask(metric: Callable[..., float]) -> bool:
    mask = signature(metric).parameters.get("mask")
    return mask is not None and mask.default is mask.empty


def _metric(name: str, options: dict[str, Any]) -> Callable[..., float]:
    table, where = entries(METRIC_REGISTRY), f"val:metrics:{name}"
    require_known([options["type"]], table, f"{where}: unknown type")
    arguments = {key: value for key, value in options.items() if key not in ("type", "better")}
    # BasicSR's metrics take any keyword, so a misspelt one would pass unseen.
    known = signature(table[options["type"]]).parameters
    require_known(arguments, known, f"{where}: unknown argument")
    return partial(table[options["type"]], **({"crop_border": 0} if "crop_border" in known else {}) | arguments)
