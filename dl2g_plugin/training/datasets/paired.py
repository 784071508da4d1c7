"""Real pairs from folders."""

import random
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.band import BandLayout, cut_band, eye_distance
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.photos.paired import Pair, PairFiles, find_pairs, read_pair
from dl2g_plugin.photos.portraits import remembered_eyes
from dl2g_plugin.training.datasets.options import PairedOptions
from dl2g_plugin.training.datasets.samples import Sample, as_tensors, derived_masks


class PairedGlareDataset(Dataset):
    """A folder in the layout of ReyeR or of SHIQ, as whole pictures or as aligned eye bands."""

    def __init__(self, opt: dict[str, Any]) -> None:
        self.opt = PairedOptions.check(opt, "dataset")
        self.files = find_pairs(Path(self.opt["dataroot"]))

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Sample:
        opt, files = self.opt, self.files[index]
        pair = read_pair(files, opt["size"]) if opt["view"] == "whole" else self._band(files)
        planes = {"lq": to_float(pair.input), "gt": to_float(pair.target)}
        planes["masks"] = derived_masks(pair.input, pair.target, pair.mask)
        if pair.mask is not None and opt["use_masks"] and not files.mask_is_answer:
            planes["edit_mask"] = pair.mask
        return as_tensors(planes, mirrored=opt["phase"] == "train" and opt["use_hflip"] and random.random() < 0.5)

    def _band(self, files: PairFiles) -> Pair:
        pair, layout = read_pair(files), BandLayout()
        eyes = remembered_eyes(pair.target)
        if not eyes.size:
            raise InputError(f"{files.target}: no face found; remove the pair, or set the dataset's view to whole")
        if self.opt["phase"] == "train":  # In use the eyes are found under glare, where the points drift.
            eyes = eyes + np.reshape([random.gauss(0, 0.03) for _ in range(4)], (2, 2)) * eye_distance(eyes)
        mask = None if pair.mask is None else cut_band(pair.mask.astype(np.float32), eyes, layout) > 0.5
        return Pair(cut_band(pair.input, eyes, layout), cut_band(pair.target, eyes, layout), mask)
