"""The pipelines on pictures in memory, beside the papers' recipes."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import UNet2DModel

from benchmarks import inputs
from benchmarks.table import row
from benchmarks.timing import Bench
from dl2g_plugin import DEM, GCR, DL2GPipeline, FGRNet, FlarePipeline
from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.stored import build_lsdm

OPTIONS = Path(__file__).resolve().parents[2] / "options"
_PAPER_PATCHES, _PAPER_STEPS = 169, 100  # Of one 256x256 picture.
_AUTHORS_PRODUCTS = 70  # The authors' FGRNet takes as long at 512x512 as this many fp32 products of 2048x2048 matrices.


def portrait_rows(bench: Bench) -> Iterator[str]:
    pipeline, photo = DL2GPipeline.from_pretrained("dl2g-small").to(bench.device), inputs.portrait(512, bench.seed)
    (face,) = pipeline(photo).faces[0]
    assert face.correction, "the model left this seed's portrait alone, so it would time too little"
    on_band = partial(pipeline, cut_band(photo, face.eyes, BandLayout(**pipeline.config.band)), aligned=True)
    jobs = [
        ("512 px portrait with glare", partial(pipeline, photo), "10,000x"),
        ("Aligned eye band", on_band, ""),
        ("Aligned eye band, `subtract`", partial(on_band, mode="subtract"), "50,000x"),
    ]
    timings = [bench.time(job, 15) for _, job, _ in jobs]
    paper = _paper_seconds(bench)  # Last, or its memory would be counted.
    for (label, _, target), timing in zip(jobs, timings, strict=True):
        yield row(label, timing, paper, target, faster=True)


def paper_rows(bench: Bench) -> Iterator[str]:
    paper, pair = _paper_seconds(bench), inputs.aligned_face(bench.seed)
    lsdm = build_lsdm(_paper_network(UNet2DModel, "lsdm"), _paper_options("lsdm")["diffusion"])
    networks = _paper_network(DEM, "dem"), lsdm.denoiser, _paper_network(GCR, "gcr")
    dem, denoiser, gcr = (network.to(bench.device).to(memory_format=torch.channels_last) for network in networks)
    pipeline = DL2GPipeline(dem, denoiser, gcr, lsdm.scheduler, formulation=asdict(lsdm.formulation))
    crop, patches = bench.sized(np.s_[:, :], np.s_[80:144, 64:144]), []
    denoiser.register_forward_hook(lambda module, arguments, output: patches.append(len(arguments[0])))

    def hundred_steps(mask: np.ndarray) -> float:
        """Two steps with all the stages round them, and the second of them 98 times more."""
        patches.clear()
        marks = [bench.clock()]
        options = {"num_inference_steps": 2, "callback_on_step_end": lambda *_: marks.append(bench.clock())}
        pipeline(pair.input[crop], aligned=True, mask=mask[crop], **options)
        return bench.clock() - marks[0] + (_PAPER_STEPS - 2) * (marks[2] - marks[1])

    for label, mask in (("on the lenses", pair.lens > 0.5), ("everywhere", np.ones_like(pair.lens, bool))):
        timing = bench.in_each_precision(partial(hundred_steps, mask))
        label = f"The paper's configuration {label}: {sum(patches) // 2} patches a step"
        yield row(label, timing, paper, "3x in bf16", faster=True)


def flare_rows(bench: Bench) -> Iterator[str]:
    photo, side = inputs.night((512, 512), bench.seed), bench.sized(2048, 256)
    authors = _AUTHORS_PRODUCTS * bench.seconds(partial(torch.mm, *torch.rand(2, side, side, device=bench.device)), 7)
    small = FlarePipeline.from_pretrained("fgrnet-small").to(bench.device)
    assert small(photo).flare_found[0], "the model left this seed's photo alone, so it would time too little"
    yield row("`fgrnet-small`, 512 px", bench.time(partial(small, photo), 15), authors, "100x", faster=True)
    network = FGRNet(gathering="released", size=bench.sized(512, 128)).to(memory_format=torch.channels_last)
    timing = bench.time(partial(FlarePipeline(network).to(bench.device), photo), 3)
    yield row("Full-size FGRNet, 512 px", timing, authors, "4x, 2x", faster=True)


def _paper_options(stage: str) -> dict[str, Any]:
    return read_option_file(OPTIONS / "paper" / f"{stage}.yml")


def _paper_network(kind: type, stage: str) -> Any:
    return kind(**{key: value for key, value in _paper_options(stage)["network_g"].items() if key != "type"}).eval()


@torch.no_grad()
def _paper_seconds(bench: Bench) -> float:
    """The paper's recipe for one picture in plain fp32, extrapolated from one batch of patches."""
    patches = torch.randn(bench.sized(16, 1), 6, 64, 64, device=bench.device)
    batch = bench.seconds(partial(_paper_network(UNet2DModel, "lsdm").to(bench.device), patches, 500), 3)
    return batch / len(patches) * _PAPER_PATCHES * _PAPER_STEPS
