"""Training on the starter options, beside stock BasicSR's own loop."""

import logging
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import yaml
from accelerate.state import AcceleratorState
from torch import Tensor, nn

from benchmarks.pipelines import OPTIONS
from benchmarks.table import Timing, row
from benchmarks.timing import Bench, launched
from dl2g_plugin import DEM, FGRNet
from dl2g_plugin.jobs.train import train_from_file
from dl2g_plugin.training.option_files import read_option_file
from dl2g_plugin.training.options import Options

# isort: split
from basicsr.utils import get_root_logger  # BasicSR can be imported only after dl2g_plugin.training.
from basicsr.utils.registry import ARCH_REGISTRY

_STEP = re.compile(r"\biter:? *\d")  # In the line that either loop logs after each step.
_runs = count()


@ARCH_REGISTRY.register()
class PictureOnly(nn.Module):
    """One of our networks as SRModel needs it: a picture in, a picture out."""

    def __init__(self, network: dict[str, Any]) -> None:
        super().__init__()
        self.network = {"DEM": DEM, "FGRNet": FGRNet}[network.pop("type")](**network)

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image).restored if isinstance(self.network, DEM) else self.network(image, with_flare=False)


def training_rows(bench: Bench) -> Iterator[str]:
    batch, steps = bench.sized((16, 12), (2, 3))
    shared = [f"num_gpu={int(bench.on_gpu)}", f"manual_seed={bench.seed}", f"train:total_iter={steps}"]
    shared += ["logger:print_freq=1", "logger:use_tb_logger=false", f"datasets:train:batch_size_per_gpu={batch}"]
    ours = [*shared, "datasets:val:num_samples=1"]
    for stage, name in (("dem", "DEM"), ("fgrnet", "`fgrnet-small`")):
        path = OPTIONS / f"{stage}.yml"
        timing = bench.in_each_precision(partial(_logged_pace, partial(_train, path, ours))) / batch
        stock = _logged_pace(partial(_train, _stock_file(path, shared), [])) / batch
        yield row(f"Training {name}, each sample", timing, stock, "2x", faster=True)
        if stage == "dem":
            timing = _command_pace(bench, ["train", "-opt", str(path), "--force_yml", *ours]) / batch
            yield row("The same through `basicsr train`", timing, stock, "2x", faster=True)


def _train(path: Path, overrides: Sequence[str]) -> None:
    AcceleratorState._reset_state(reset_partial_state=True)  # Accelerate allows one precision in a process.
    train_from_file(path, [*overrides, f"name=run{next(_runs)}"])


def _stock_file(path: Path, overrides: Sequence[str]) -> Path:
    """The same network, data and averaging under SRModel, with Adam and an L1 loss."""
    ours = Options.check(read_option_file(path, overrides), str(path))
    train = {key: ours["train"][key] for key in ("total_iter", "ema_decay")} | {
        "optim_g": {"type": "Adam", "lr": 1e-4},
        "scheduler": {"type": "MultiStepLR", "milestones": [10**6]},
        "pixel_opt": {"type": "L1Loss"},
    }
    options = {key: ours[key] for key in ("num_gpu", "manual_seed", "scale", "logger")} | {
        "model_type": "SRModel",
        "network_g": {"type": "PictureOnly", "network": ours["network_g"]},
        "datasets": {"train": ours["datasets"]["train"]},
        "train": train,
    }
    (stock := Path("stock.yml")).write_text(yaml.safe_dump(options))
    return stock


def _pace(lines: Sequence[tuple[float, str]]) -> float:
    """The median time of a step, from the times of a log's lines."""
    return median(np.diff([moment for moment, line in lines if _STEP.search(line)]))


def _logged_pace(train: Callable[[], None]) -> float:
    lines: list[tuple[float, str]] = []

    def note(record: logging.LogRecord) -> bool:
        lines.append((record.created, record.getMessage()))
        return False  # Nothing is printed.

    get_root_logger().addFilter(note)
    with redirect_stdout(None):
        train()
    get_root_logger().removeFilter(note)
    return _pace(lines)


def _command_pace(bench: Bench, arguments: Sequence[str]) -> Timing:
    with subprocess.Popen(
        launched("basicsr", *arguments), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        lines = [(time.perf_counter(), line) for line in process.stdout or ()]
    assert not process.returncode, "".join(line for _, line in lines)
    return Timing({bench.precisions[0]: _pace(lines)}, int(lines[-1][1].split()[1]))
