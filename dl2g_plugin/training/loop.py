"""The one training loop, on Accelerate."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from basicsr.models import build_model
from basicsr.utils import get_root_logger
from torch.utils.data import DataLoader

from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import EXPERIMENTS, latest_state, read_checkpoint, refuse_earlier_run
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.sampler import step_batches
from dl2g_plugin.training.datasets.samples import Sample, Seeded, checked, collate
from dl2g_plugin.training.journal import Journal
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.processes import anyone, deferred_signals, ignore_stop_signals, start_accelerator
from dl2g_plugin.training.validation import Validator


def train(options: dict[str, Any], *, auto_resume: bool = False) -> None:
    """Run checked options to `total_iter`. On Ctrl-C or SIGTERM, save and raise `KeyboardInterrupt`."""
    folder = EXPERIMENTS / options["name"]
    state = (auto_resume and latest_state(folder)) or options["path"]["resume_state"]
    if not (auto_resume or (state and folder.resolve() in Path(state).resolve().parents)):
        refuse_earlier_run(folder)
    accelerator = start_accelerator(options["num_gpu"], options["train"]["mixed_precision"])
    logger = get_root_logger()
    logger.setLevel(logging.INFO if accelerator.is_main_process else logging.ERROR)
    with ExitStack() as cleanup:
        journal = Journal(folder, options, cleanup) if accelerator.is_main_process else None
        model = _build_model(options, accelerator, resuming=bool(state))
        step, best = 0, -math.inf
        if state:
            content = read_checkpoint(Path(state))
            model.resume_training(content)
            step, best = content["iter"], content["best"] if any(folder.glob("models/net_g_best.pth")) else best
            logger.info(f"Resuming from iteration {step:,}")
        if step > options["train"]["total_iter"]:
            raise InputError(f"{state} is already past total_iter")
        _run(options, model, journal, step, best)
    logger.info(f"Finished. The weights are in {folder / 'models'}")
    accelerator.end_training()


def _build_model(options: dict[str, Any], accelerator: Accelerator, resuming: bool) -> StageModel:
    torch.manual_seed(options["manual_seed"])
    paths = options["path"] | ({"pretrain_network_g": None} if resuming else {})
    model = build_model(options | {"num_gpu": int(accelerator.device.type == "cuda"), "path": paths})
    model.prepare(accelerator)
    get_root_logger().info(
        f"Training {sum(parameter.numel() for parameter in model.net_g.parameters()):,} parameters in "
        f"{accelerator.num_processes} process(es) on {accelerator.device.type}, "
        f"mixed precision: {accelerator.mixed_precision}"
    )
    return model


def _run(options: dict[str, Any], model: StageModel, journal: Journal | None, start: int, best: float) -> None:
    accelerator, seed, total = model.accelerator, options["manual_seed"], options["train"]["total_iter"]
    dataset = seeded_dataset(options["datasets"]["train"], seed)
    validate = Validator(seeded_dataset(options["datasets"]["val"], seed), options["val"]["metrics"])
    if journal:
        journal.start(start)
    with deferred_signals() as signals:
        for step, batches in enumerate(_steps(options, dataset, accelerator, start), start + 1):
            # Seeding each step leaves no random state for a checkpoint to carry.
            torch.manual_seed(
                int(np.random.SeedSequence([seed, step, accelerator.process_index, 1]).generate_state(1)[0])
            )
            model.update_learning_rate(step, options["train"]["warmup_iter"])
            model.feed_data(*batches)
            model.optimize_parameters(step)
            if journal:
                journal.losses.append(model.get_current_log())
                if step == total or step % options["logger"]["print_freq"] == 0:
                    journal.progress(step, model.get_current_learning_rate()[0])
            if step == total or step % options["val"]["val_freq"] == 0:
                scores = validate(model)
                if journal:
                    journal.validation(step, scores, model if scores.merit > best else None)
                best = max(best, scores.merit)
            stopping = anyone(accelerator, bool(signals)) and step < total
            if journal and (stopping or step == total or step % options["logger"]["save_checkpoint_freq"] == 0):
                journal.checkpoint(step, model, best)
            if stopping:
                get_root_logger().info(f"Stopped and saved at iteration {step:,}. Continue with --auto_resume.")
                accelerator.wait_for_everyone()
                raise KeyboardInterrupt


def _steps(options: dict[str, Any], dataset: Seeded, accelerator: Accelerator, start: int) -> Iterator[list[Sample]]:
    """This process's batches for each optimiser step that remains."""
    data, count = options["datasets"]["train"], options["train"]["accumulation_steps"]
    steps = range(start, options["train"]["total_iter"])
    sampler = step_batches(
        len(dataset),
        data["batch_size_per_gpu"],
        range(steps.start * count, steps.stop * count),
        options["manual_seed"],
        accelerator.process_index,
        accelerator.num_processes,
    )
    loader = DataLoader(
        dataset,
        batch_sampler=sampler,
        num_workers=data["num_worker_per_gpu"],
        collate_fn=collate,
        worker_init_fn=ignore_stop_signals,
        pin_memory=accelerator.device.type == "cuda",
    )
    batches = iter(loader)
    for _ in steps:
        yield [checked(next(batches)) for _ in range(count)]
