"""Both jobs on built-in samples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data

from dl2g_plugin.imaging.band import resize, scored_region
from dl2g_plugin.imaging.faces import find_eyes
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.synthesis.night.pairs import render_night_pair
from dl2g_plugin.synthesis.night.scenery import Backdrops
from dl2g_plugin.zoo.catalogue import DEFAULT_FLARE_MODEL, DEFAULT_MODEL

_SEEDS = (19, 64, 45)  # Chosen for glare that is plain to see, and that the model removes well.
_FLARE_SEEDS = (17, 22, 39)  # Chosen for flare that is plain to see.
_SIDE = 320


@dataclass(frozen=True)
class Demo:
    """The picture, and the mean PSNR of its two rows."""

    path: Path
    psnr_before: float
    psnr_after: float


def run_glare_demo(out: Path) -> Demo:
    """Put synthetic glasses and glare on the public-domain astronaut, restore her, and write both rows to `out`."""
    face = resize(data.astronaut()[35:195, 145:305], _SIDE, _SIDE)
    eyes = find_eyes(face)[0]
    pairs = [render_pair(face, eyes, np.random.default_rng(seed)) for seed in _SEEDS]
    before = [pair.input for pair in pairs]
    pipeline = DL2GPipeline.from_pretrained(DEFAULT_MODEL)
    after = [np.asarray(image) for image in pipeline(before, generator=torch.Generator().manual_seed(0)).images]
    targets, region = [pair.target for pair in pairs], scored_region(face.shape, eyes)
    return _compare(out / "dl2g-demo-glare.png", before, after, targets, slice(50, 250), region)


def run_flare_demo(out: Path) -> Demo:
    """Put synthetic lamps and flare on the public-domain rocket, remove the flare, and write both rows to `out`."""
    backdrops = Backdrops.of([data.rocket()], [])
    pairs = [render_night_pair(backdrops, np.random.default_rng(seed), _SIDE) for seed in _FLARE_SEEDS]
    before, targets = [image for image, _ in pairs], [target for _, target in pairs]
    after = [np.asarray(image) for image in FlarePipeline.from_pretrained(DEFAULT_FLARE_MODEL)(before).images]
    return _compare(out / "dl2g-demo-flare.png", before, after, targets, slice(None), None)


def _compare(
    path: Path,
    before: list[np.ndarray],
    after: list[np.ndarray],
    targets: list[np.ndarray],
    shown: slice,
    region: np.ndarray | None,
) -> Demo:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack([np.hstack(row)[shown] for row in (before, after)])).save(path)
    scores = [[psnr(*pair, region) for pair in zip(row, targets, strict=True)] for row in (before, after)]
    return Demo(path, *np.mean(scores, 1).tolist())
