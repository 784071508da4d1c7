"""Removing lens flare from files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.jobs.devices import device_named
from dl2g_plugin.jobs.teams import launched_team
from dl2g_plugin.photos.batch import BatchResult, FileResult, run_batch
from dl2g_plugin.photos.listing import Inputs, as_paths
from dl2g_plugin.photos.processing import Edit
from dl2g_plugin.pipelines.controls import Mode, check_mode
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.pipelines.images import check_strength
from dl2g_plugin.zoo.catalogue import DEFAULT_FLARE_MODEL


def deflare_files(
    inputs: Inputs,
    out: str | Path,
    *,
    model: str | Path = DEFAULT_FLARE_MODEL,
    device: str = "auto",
    strength: float = 1.0,
    mode: Mode = "full",
    layers: bool = False,
    overwrite: bool = False,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """What `dl2g deflare` does. A file that fails gets an `error` result, and the rest go on."""
    check_strength(strength)
    check_mode(mode)
    pipeline = FlarePipeline.from_pretrained(model).to(device_named(device))

    def edit(photo: np.ndarray) -> Edit:
        if (change := pipeline.examine(photo, strength)) is None:
            return Edit(None, [])
        return Edit(None, map(Correction.darkening, change.corrections(photo)) if mode == "subtract" else change)

    paths, dry_run, team = as_paths(inputs), mode == "detect", launched_team()
    return run_batch(
        paths,
        Path(out),
        edit,
        job="deflare",
        overwrite=overwrite,
        layers=layers,
        dry_run=dry_run,
        team=team,
        on_result=on_result,
    )
