"""Removing eyeglass glare from files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from dl2g_plugin.jobs.devices import device_named
from dl2g_plugin.photos.batch import BatchResult, Edit, FileResult, run_batch
from dl2g_plugin.pipelines.dl2g import DL2GPipeline
from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL


def restore_files(
    inputs: Sequence[str | Path],
    out: str | Path,
    *,
    model: str | Path = DEFAULT_MODEL,
    device: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """What `dl2g restore` does. A file that fails gets an `error` result, and the rest go on."""
    pipeline = DL2GPipeline.from_pretrained(model).to(device_named(device))

    def edit(photo: np.ndarray) -> Edit:
        # A new generator each time, so that a result does not depend on the photo's place in the batch.
        faces = pipeline.examine(photo, generator=torch.Generator().manual_seed(seed))
        return Edit(len(faces), [face.correction for face in faces if face.correction])

    return run_batch([Path(path) for path in inputs], Path(out), edit, overwrite=overwrite, on_result=on_result)
