"""Stock BasicSR models, such as SRModel, on BasicSR's own loop, with its worst traps closed."""

import math
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import yaml
from basicsr.utils import check_resume

from dl2g_plugin.archs.checkpoint_files import read_checkpoint
from dl2g_plugin.errors import InputError
from dl2g_plugin.folders import require_empty
from dl2g_plugin.launcher import launched_processes
from dl2g_plugin.training.checkpoints import EXPERIMENTS, state_to_resume
from dl2g_plugin.training.processes import count_gpus

_TRAIN, _TEST = import_module("basicsr.train"), import_module("basicsr.test")
_stock_loaders = _TRAIN.create_train_val_dataloader


def train_stock(options: dict[str, Any], auto_resume: bool) -> None:
    run, named = EXPERIMENTS / str(options.get("name")), (options.get("path") or {}).get("resume_state")
    load = partial(_resume_state, state_to_resume(run, auto_resume, named))
    with patch.multiple(_TRAIN, load_resume_state=load, create_train_val_dataloader=_loaders):
        _call(_TRAIN.train_pipeline, options)


def test_stock(options: dict[str, Any]) -> None:
    require_empty(Path("results", str(options.get("name"))))
    _call(_TEST.test_pipeline, options)


def _call(pipeline: Any, options: dict[str, Any]) -> None:
    """BasicSR's parser can run code, so it sees only a file of plain data that we wrote, and no overrides."""
    options = {**options, "num_gpu": count_gpus(options.get("num_gpu", "auto")), "path": options.get("path") or {}}
    flags = []
    if launched_processes() > 1:
        if not options["num_gpu"]:
            raise InputError(f"{options['model_type']} runs on BasicSR's own loop, which shares work only between GPUs")
        flags = ["--launcher", "pytorch"]
    with TemporaryDirectory() as folder:
        path = Path(folder, "options.yml")
        path.write_text(yaml.safe_dump(options, sort_keys=False))
        with patch.object(sys, "argv", ["basicsr", "-opt", str(path), *flags]):
            pipeline(str(Path.cwd()))


def _resume_state(path: Path | None, options: dict[str, Any]) -> dict[str, Any] | None:
    """BasicSR's own loader needs CUDA."""
    if not path:
        return None
    options["path"]["resume_state"] = str(path)
    state = read_checkpoint(path)
    check_resume(options, state["iter"])
    return state


def _loaders(options: dict[str, Any], logger: Any) -> tuple[Any, ...]:
    """BasicSR counts epochs as if the last, short batch were kept, and so can stop early."""
    loader, sampler, validation, _, total = _stock_loaders(options, logger)
    if not len(loader):
        raise InputError("datasets:train: a batch is larger than the dataset")
    return loader, sampler, validation, math.ceil(total / len(loader)), total
