"""Removing lens flare from files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from dl2g_plugin.jobs.devices import device_named
from dl2g_plugin.photos.batch import BatchResult, Edit, FileResult, run_batch
from dl2g_plugin.pipelines.flare import FlarePipeline
from dl2g_plugin.pipelines.images import check_strength
from dl2g_plugin.zoo.catalogue import DEFAULT_FLARE_MODEL


def deflare_files(
    inputs: Sequence[str | Path],
    out: str | Path,
    *,
    model: str | Path = DEFAULT_FLARE_MODEL,
    device: str = "auto",
    strength: float = 1.0,
    overwrite: bool = False,
    on_result: Callable[[FileResult, int], None] | None = None,
) -> BatchResult:
    """What `dl2g deflare` does. A file that fails gets an `error` result, and the rest go on."""
    check_strength(strength)
    pipeline = FlarePipeline.from_pretrained(model).to(device_named(device))

    def edit(photo: np.ndarray) -> Edit:
        change = pipeline.examine(photo, strength)
        return Edit(None, change.corrections(photo) if change else [])

    return run_batch([Path(path) for path in inputs], Path(out), edit, overwrite=overwrite, on_result=on_result)
