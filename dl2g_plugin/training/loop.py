"""The one training loop, on Accelerate."""

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
import yaml
from accelerate import Accelerator
from basicsr.data import build_dataset
from basicsr.models import build_model
from basicsr.utils import get_root_logger, init_tb_logger
from basicsr.utils.registry import DATASET_REGISTRY, MODEL_REGISTRY
from PIL import Image
from torch.utils.data import DataLoader

from dl2g_plugin.archs.precision import has_native_bf16
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import latest_state, read_checkpoint, write_checkpoint
from dl2g_plugin.training.datasets.sampler import step_batches
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.options import suggestion
from dl2g_plugin.training.registration import register
from dl2g_plugin.training.validation import validate


def train(options: dict[str, Any], *, auto_resume: bool = False, root: Path = Path("experiments")) -> Path:
    """Run checked options to `total_iter`, and return the run's folder."""
    register()
    _check_types(options)
    folder = root / options["name"]
    state = latest_state(folder)
    if not auto_resume and any(folder.glob("models/*.pth")):
        raise InputError(f"{folder} holds an earlier run: continue it with --auto_resume, or choose another name")
    run = _Run(options, folder, _accelerator(options))
    with run.log_file():
        if state and auto_resume:
            run.resume(state)
        run.finish()
    run.accelerator.end_training()
    return folder


def _check_types(options: dict[str, Any]) -> None:
    stages = [name for name, model in MODEL_REGISTRY if issubclass(model, StageModel)]
    if (name := options["model_type"]) not in stages:
        raise InputError(f"model_type: cannot train {name!r}; {suggestion(name, stages)}")
    for phase, dataset in options["datasets"].items():
        if (name := dataset["type"]) not in DATASET_REGISTRY:
            raise InputError(f"datasets:{phase}: unknown type {name!r}; {suggestion(name, DATASET_REGISTRY.keys())}")


def _accelerator(options: dict[str, Any]) -> Accelerator:
    gpus, precision = options["num_gpu"], options["train"]["mixed_precision"]
    if gpus == "auto":
        gpus = int(torch.cuda.is_available())
    if gpus and not torch.cuda.is_available():
        raise InputError(f"num_gpu is {gpus} but there is no CUDA device; set it to 0 or auto")
    if gpus > 1 and "WORLD_SIZE" not in os.environ:
        raise InputError(
            f"num_gpu is {gpus}: start it with `torchrun --nproc-per-node {gpus} --no-python basicsr train`"
        )
    if precision == "auto":
        precision = "bf16" if has_native_bf16(torch.device("cuda" if gpus else "cpu")) else "no"
    return Accelerator(cpu=not gpus, mixed_precision=precision)


class _Run:
    def __init__(self, options: dict[str, Any], folder: Path, accelerator: Accelerator) -> None:
        self.options, self.folder, self.accelerator = options, folder, accelerator
        self.step, self.best = 0, -math.inf
        self.logger = get_root_logger()
        self.logger.setLevel(logging.INFO if accelerator.is_main_process else logging.ERROR)
        torch.manual_seed(options["manual_seed"])
        gpus = int(accelerator.device.type == "cuda")
        self.model = build_model({**options, "num_gpu": gpus, "is_train": True, "dist": False})
        self.model.prepare(accelerator)

    @contextmanager
    def log_file(self) -> Iterator[None]:
        """Main process only: record the options, and append the log to the run's own file."""
        handler: logging.Handler = logging.NullHandler()
        self.curves = None
        if self.accelerator.is_main_process:
            self.folder.mkdir(parents=True, exist_ok=True)
            handler = logging.FileHandler(self.folder / "train.log", encoding="utf-8")
            handler.setFormatter(self.logger.handlers[0].formatter)
            if self.options["logger"]["use_tb_logger"]:
                self.curves = init_tb_logger(str(self.folder / "tb_logger"))
        self.logger.addHandler(handler)
        try:
            yield
        finally:
            self.logger.removeHandler(handler)
            handler.close()
            if self.curves:
                self.curves.close()

    def resume(self, path: Path) -> None:
        state = read_checkpoint(path)
        self.model.resume_training(state)
        self.step, self.best = state["iter"], state["best"]
        self.logger.info(f"Resuming from iteration {self.step:,}")

    def finish(self) -> None:
        options, accelerator, model = self.options, self.accelerator, self.model
        total, data = options["train"]["total_iter"], options["datasets"]["train"]
        dataset = build_dataset(data)
        if accelerator.is_main_process:
            self.held_out = build_dataset(options["datasets"]["val"])
            text = yaml.safe_dump(options, sort_keys=False, allow_unicode=True)
            (self.folder / "options.yml").write_text(text, encoding="utf-8")
        rank, processes, seed = accelerator.process_index, accelerator.num_processes, options["manual_seed"]
        batches = step_batches(len(dataset), data["batch_size_per_gpu"], range(self.step, total), seed, rank, processes)
        loader = DataLoader(
            dataset, batch_sampler=batches, num_workers=data["num_worker_per_gpu"], generator=torch.Generator()
        )
        size = sum(parameter.numel() for parameter in model.net_g.parameters())
        self.logger.info(
            f"Training {size:,} parameters in {processes} process(es) on {accelerator.device.type}, "
            f"mixed precision: {accelerator.mixed_precision}"
        )
        self.started, self.first_step = time.monotonic(), self.step
        losses: list[dict[str, float]] = []
        for batch in loader:
            self.step += 1
            # Seeding each step leaves no random state for a checkpoint to carry.
            torch.manual_seed(int(np.random.SeedSequence([seed, self.step, rank]).generate_state(1)[0]))
            model.update_learning_rate(self.step, options["train"]["warmup_iter"])
            model.feed_data(batch)
            model.optimize_parameters(self.step)
            if not accelerator.is_main_process:
                continue
            losses.append(model.get_current_log())
            if self._due(options["logger"]["print_freq"]):
                self._report({name: fmean(log[name] for log in losses) for name in losses[0]})
                losses.clear()
            if self._due(options["val"]["val_freq"]):
                self._validate()
            if self._due(options["logger"]["save_checkpoint_freq"]):
                self._save()
        self.logger.info(f"Finished at iteration {self.step:,}. The weights are in {self.folder / 'models'}")

    def _due(self, interval: int) -> bool:
        return self.step % interval == 0 or self.step == self.options["train"]["total_iter"]

    def _report(self, losses: dict[str, float]) -> None:
        total, pace = (
            self.options["train"]["total_iter"],
            (time.monotonic() - self.started) / (self.step - self.first_step),
        )
        self.logger.info(
            f"[iter {self.step:,}/{total:,}, lr {self.model.get_current_learning_rate()[0]:.2e}, {pace:.3f} s/iter, "
            f"{timedelta(seconds=round(pace * (total - self.step)))} left] "
            + " ".join(f"{name}: {value:.4g}" for name, value in losses.items())
        )
        if self.curves:
            for name, value in losses.items():
                self.curves.add_scalar(f"losses/{name}", value, self.step)

    def _validate(self) -> None:
        scores = validate(self.model, self.held_out, self.options["datasets"]["val"]["batch_size_per_gpu"])
        if scores.psnr > self.best:
            self.best = scores.psnr
            write_checkpoint(self.model.weights(), self.folder / "models" / "net_g_best.pth")
        self.logger.info(
            f"Validation at {self.step:,}: eye-band PSNR {scores.psnr:.2f} dB "
            f"(untouched input {scores.input_psnr:.2f}, best {self.best:.2f})"
        )
        if self.curves:
            self.curves.add_scalar("metrics/psnr", scores.psnr, self.step)
        if self.options["val"]["save_img"]:
            (self.folder / "visualization").mkdir(exist_ok=True)
            Image.fromarray(scores.sheet).save(self.folder / "visualization" / f"{self.step}.png")

    def _save(self) -> None:
        for label in (self.step, "latest"):
            write_checkpoint(self.model.weights(), self.folder / "models" / f"net_g_{label}.pth")
        state = self.model.training_state() | {"iter": self.step, "best": self.best}
        write_checkpoint(state, self.folder / "training_states" / f"{self.step}.state")
