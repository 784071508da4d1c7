"""Pictures with and without flare: synthetic night photos, the papers' composites, and ready-made pairs."""

import random
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from basicsr.utils import get_root_logger
from torch.utils.data import Dataset

from dl2g_plugin.archs.fgrnet import GAMMA
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.photos.flare_sets import find_flare_pairs, find_templates
from dl2g_plugin.photos.paired import read_same_size
from dl2g_plugin.photos.reading import read_photo
from dl2g_plugin.photos.scenes import load_backdrops, scene_files
from dl2g_plugin.photos.sources import DEMO
from dl2g_plugin.synthesis.fields import pick
from dl2g_plugin.synthesis.flare.augmentation import AUGMENTATIONS, compose
from dl2g_plugin.synthesis.night.pairs import render_ghost_pair, render_night_pair
from dl2g_plugin.training.datasets.options import GhostOptions, NightOptions, PairedFlareOptions, TemplateOptions
from dl2g_plugin.training.datasets.samples import Sample, as_tensors, share_of


class _Synthetic(Dataset):
    """Sample `i` depends only on the options and on `i`."""

    def __init__(self, opt: dict[str, Any]) -> None:
        self.opt, self.files = opt, scene_files(opt["dataroot_gt"])
        if opt["dataroot_gt"] == DEMO:
            get_root_logger().info(
                f"{opt['name']}: built-in DEMO data, two public-domain photos. It shows that training runs and "
                "cannot give a useful model. Set datasets:train:dataroot_gt to a folder of photos without flare."
            )
        else:
            self.files = share_of(self.files, opt)

    def __len__(self) -> int:
        return self.opt["num_samples"]

    def generator(self, index: int) -> np.random.Generator:
        if not 0 <= index < len(self):
            raise IndexError(index)
        return np.random.default_rng([self.opt["seed"], index])


class SyntheticFlareDataset(_Synthetic):
    """Ordinary photos made into night scenes with lamps, seen through a dirty lens."""

    options: ClassVar = NightOptions

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(self.options.check(opt, "dataset"))
        self.backdrops = load_backdrops(self.files, self.opt["dataroot_panoramas"], self.opt["gt_size"])

    def __getitem__(self, index: int) -> Sample:
        rng = self.generator(index)
        flare = not self.opt["negatives"] or rng.random() > 0.16
        image, target = render_night_pair(self.backdrops, rng, self.opt["gt_size"], flare)
        return _sample({"lq": image, "gt": target})


class SyntheticGhostDataset(SyntheticFlareDataset):
    """The same night scenes, with and without a lens's ghosts."""

    options: ClassVar = GhostOptions

    def __getitem__(self, index: int) -> Sample:
        rng = self.generator(index)
        ghosts = not self.opt["negatives"] or rng.random() > 0.3
        image, target = render_ghost_pair(self.backdrops, rng, self.opt["gt_size"], ghosts)
        return _sample({"lq": image, "gt": target})


class FlareTemplateDataset(_Synthetic):
    """Templates in the layouts of Flare7K++ or PBFG, added to backgrounds as those papers do."""

    def __init__(self, opt: dict[str, Any]) -> None:
        super().__init__(TemplateOptions.check(opt, "dataset"))
        self.sources = [find_templates(Path(source["dataroot"])) for source in self.opt["templates"]]

    def __getitem__(self, index: int) -> Sample:
        rng, options = self.generator(index), self.opt["templates"]
        chosen = pick(rng, {n: source["ratio"] for n, source in enumerate(options)})
        source, ghost = self.sources[chosen], None
        glare, light = read_same_size(source.glares[rng.integers(len(source.glares))])
        if source.ghosts and options[chosen]["ghosts"]:
            ghost = read_photo(source.ghosts[rng.integers(len(source.ghosts))]).view
        background = read_photo(self.files[rng.integers(len(self.files))]).view
        pair = compose(background, glare, light, ghost, rng, self.opt["gt_size"], AUGMENTATIONS[self.opt["recipe"]])
        return _sample({"lq": pair.input, "gt": pair.target, "flare": pair.flare}, gamma=pair.gamma)


class PairedFlareDataset(Dataset):
    """`input/`, `gt/` and perhaps `mask/`, as in the Flare7K++ test sets. Training takes random crops."""

    def __init__(self, opt: dict[str, Any]) -> None:
        self.opt = PairedFlareOptions.check(opt, "dataset")
        self.files = find_flare_pairs(Path(self.opt["dataroot"]))

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Sample:
        files, size = self.files[index], self.opt["gt_size"]
        pictures = read_same_size(filter(None, [files.input, files.target, files.mask]))
        if self.opt["phase"] == "val":
            return _sample(dict(zip(("lq", "gt", "flare_mask"), pictures, strict=False)))
        if min(pictures[0].shape[:2]) < size:
            raise InputError(f"{files.input} is smaller than gt_size ({size})")
        top, left = (random.randint(0, side - size) for side in pictures[0].shape[:2])
        image, target = (picture[top : top + size, left : left + size] for picture in pictures[:2])
        return _sample({"lq": image, "gt": target}, mirrored=self.opt["use_hflip"] and random.random() < 0.5)


def _sample(pictures: dict[str, np.ndarray], gamma: float = GAMMA, mirrored: bool = False) -> Sample:
    planes = {key: to_float(picture) for key, picture in pictures.items()}
    return as_tensors(planes, mirrored) | {"gamma": torch.tensor(gamma, dtype=torch.float32)}
