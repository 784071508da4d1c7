"""What `basicsr test` does: restore each test set, and score it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import require_empty, save_png
from dl2g_plugin.jobs.evaluate_flare import PROTOCOL, evaluate_flare
from dl2g_plugin.jobs.evaluate_glare import evaluate_glare
from dl2g_plugin.jobs.score_sheets import Evaluation, Progress
from dl2g_plugin.launcher import launched_processes
from dl2g_plugin.photos.flare_sets import find_flare_pairs
from dl2g_plugin.photos.paired import Pair, PairFiles, find_pairs, read_pair
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.training import stock
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import TestOptions
from dl2g_plugin.training.processes import count_gpus
from dl2g_plugin.training.registration import import_modules, is_stock_model, register
from dl2g_plugin.training.stored import assemble


def evaluate_from_file(
    path: Path, overrides: Sequence[str] = (), progress: Progress | None = None, *, modules: Sequence[str] = ()
) -> Iterator[tuple[Path, Evaluation]]:
    """Restore and score each test set under ./results, and yield its folder and scores."""
    register()
    import_modules(modules)
    options = read_option_file(path, overrides)
    if is_stock_model(options):
        stock.test_stock(options)
        return
    options = TestOptions.check(options, str(path))
    if launched_processes() > 1:
        raise InputError("basicsr test runs in one process; start it without a launcher")
    root = Path("results", options["name"])
    flare = options["protocol"] == PROTOCOL
    pairs = {
        name: (find_flare_pairs if flare else find_pairs)(Path(data["dataroot"]))
        for name, data in options["datasets"].items()
    }
    for name, data in options["datasets"].items():
        require_empty(root / name)
        if data["use_masks"] and (not pairs[name][0].mask or pairs[name][0].mask_is_answer):
            raise InputError(
                f"{data['dataroot']}: use_masks needs a mask/ folder; SHIQ's masks would give the answer away"
            )
    pipeline = assemble(*options["path"].values()).to("cuda" if count_gpus(options["num_gpu"]) else "cpu")
    lpips = None if options["lpips"] == "none" else options["lpips"]
    for name, data in options["datasets"].items():
        out = root / name
        if flare:
            deflare = partial(_deflare, pipeline, out / "visualization")
            yield out, evaluate_flare(deflare, pairs[name], out, lpips, options["histogram_matching"], progress)
        else:
            restore = partial(_restore, pipeline, options, data["use_masks"], out / "visualization")
            yield (
                out,
                evaluate_glare(restore, pairs[name], out, protocol=options["protocol"], lpips=lpips, progress=progress),
            )


def _deflare(pipeline: FlarePipeline, out: Path, files: PairFiles, image: np.ndarray) -> np.ndarray:
    result = np.asarray(pipeline(image).images[0])
    save_png(result, out, files.name)
    return result


def _restore(
    pipeline: DL2GPipeline, options: dict[str, Any], use_mask: bool, out: Path, files: PairFiles, pair: Pair
) -> tuple[np.ndarray, bool]:
    output = pipeline(
        pair.input if options["aligned"] else read_pair(files).input,  # Faces are looked for before any squashing.
        aligned=options["aligned"],
        mask=pair.mask if use_mask else None,
        num_inference_steps=options["steps"],
        generator=torch.Generator().manual_seed(options["manual_seed"]),
    )
    result = np.asarray(output.images[0])
    save_png(result, out, files.name)
    return result, output.face_found[0]
