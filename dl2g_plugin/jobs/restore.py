"""Removing eyeglass glare from files."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dl2g_plugin.errors import InputError
from dl2g_plugin.jobs.devices import device_named
from dl2g_plugin.jobs.teams import launched_team
from dl2g_plugin.photos.batch import BatchResult, FileResult, run_batch
from dl2g_plugin.photos.listing import Inputs, as_paths
from dl2g_plugin.photos.processing import Edit, Face
from dl2g_plugin.pipelines.controls import Controls, Mode
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL

_MOST_ALIGNED_PIXELS = 1024 * 1024  # The networks see all of an aligned picture, and attention grows with its square.


def restore_files(
    inputs: Inputs,
    out: str | Path,
    *,
    model: str | Path = DEFAULT_MODEL,
    device: str = "auto",
    seed: int = 0,
    strength: float = 1.0,
    mode: Mode = "full",
    faces: Collection[int] | None = None,
    eyes: Any = None,
    aligned: bool = False,
    layers: bool = False,
    overwrite: bool = False,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """What `dl2g restore` does. A file that fails gets an `error` result, and the rest go on."""
    paths, dry_run = as_paths(inputs), mode == "detect"
    # The report of a dry run shows what a full one would do.
    controls = Controls(strength, "full" if dry_run else mode, faces, eyes, aligned)
    if eyes is not None and (len(paths) != 1 or paths[0].is_dir()):
        raise InputError("eye positions belong to one photo, so give one file as the input")
    pipeline = DL2GPipeline.from_pretrained(model).to(device_named(device))

    def edit(photo: np.ndarray) -> Edit:
        if aligned and photo[..., 0].size > _MOST_ALIGNED_PIXELS:
            raise InputError("too large to be an aligned eye band; give the positions of the eyes instead")
        # A new generator each time, so that a result does not depend on the photo's place in the batch.
        found = pipeline.examine(photo, controls, generator=torch.Generator().manual_seed(seed))
        missing = ", ".join(
            str(number) for number in sorted(set(() if faces is None else faces)) if number > len(found)
        )
        corrections = [face.correction for face in found if face.correction]
        return Edit([Face(face.eyes, face.shares) for face in found], corrections, missing and f"no face {missing}")

    team = launched_team()
    return run_batch(
        paths, Path(out), edit, overwrite=overwrite, layers=layers, dry_run=dry_run, team=team, on_result=on_result
    )
