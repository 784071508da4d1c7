"""Glare removal on a built-in sample."""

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
from dl2g_plugin.synthesis.eyeglass.pairs import render_pair
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL

_SEEDS = (20, 15, 17)  # Chosen for glare that is plain to see.
_SIDE = 320


@dataclass(frozen=True)
class Demo:
    """The picture, and the mean eye-band PSNR of its two rows."""

    path: Path
    psnr_before: float
    psnr_after: float


def run_demo(out: Path) -> Demo:
    """Put synthetic glasses and glare on the public-domain astronaut, restore her, and write both rows to `out`."""
    face = resize(data.astronaut()[35:195, 145:305], _SIDE, _SIDE)
    eyes = find_eyes(face)[0]
    pairs = [render_pair(face, eyes, np.random.default_rng(seed)) for seed in _SEEDS]
    before = [pair.input for pair in pairs]
    pipeline = DL2GPipeline.from_pretrained(DEFAULT_MODEL)
    after = [np.asarray(image) for image in pipeline(before, generator=torch.Generator().manual_seed(0)).images]

    out.mkdir(parents=True, exist_ok=True)
    path = out / "dl2g-demo-glare.png"
    Image.fromarray(np.vstack([np.hstack(row)[50:250] for row in (before, after)])).save(path)
    region = scored_region(face.shape, eyes)
    scores = [
        [psnr(image, pair.target, region) for image, pair in zip(row, pairs, strict=True)] for row in (before, after)
    ]
    return Demo(path, *np.mean(scores, 1).tolist())
