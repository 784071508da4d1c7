"""Removing eyeglass glare from files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from dl2g_plugin.errors import InputError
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
    pipeline = DL2GPipeline.from_pretrained(model).to(_device(device))

    def edit(photo: np.ndarray) -> Edit:
        # A new generator each time, so that a result does not depend on the photo's place in the batch.
        faces = pipeline.examine(photo, generator=torch.Generator().manual_seed(seed))
        return Edit(len(faces), [face.correction for face in faces if face.correction])

    return run_batch([Path(path) for path in inputs], Path(out), edit, overwrite=overwrite, on_result=on_result)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} cannot be used: {str(error).splitlines()[0].split('. ')[0]}") from error
    return torch.device(name)
