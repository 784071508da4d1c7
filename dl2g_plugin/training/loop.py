"""The one training loop, on Accelerate."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from basicsr.models import build_model
from basicsr.utils import get_root_logger
from torch.utils.data import DataLoader

from dl2g_plugin.archs.checkpoint_files import read_checkpoint
from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import EXPERIMENTS, Position, state_to_resume
from dl2g_plugin.training.datasets.building import seeded_dataset
from dl2g_plugin.training.datasets.options import BY_TYPE, OtherOptions
from dl2g_plugin.training.datasets.sampler import step_batches
from dl2g_plugin.training.datasets.samples import Seeded, collate
from dl2g_plugin.training.journal import Journal
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.processes import anyone, deferred_signals, ignore_stop_signals, start_accelerator
from dl2g_plugin.training.validation import Validator


def train(options: dict[str, Any], *, auto_resume: bool = False) -> None:
    """Run checked options to `total_iter`. On Ctrl-C or SIGTERM, save and raise `KeyboardInterrupt`."""
    folder = EXPERIMENTS / options["name"]
    state = state_to_resume(folder, auto_resume, options["path"]["resume_state"])
    accelerator = start_accelerator(options["num_gpu"], options["train"]["mixed_precision"])
    logger = get_root_logger()
    logger.setLevel(logging.INFO if accelerator.is_main_process else logging.ERROR)
    with ExitStack() as cleanup:
        journal = Journal(folder, options, cleanup) if accelerator.is_main_process else None
        model, position = _build_model(options, accelerator, resuming=bool(state)), Position()
        if state:
            position = _resume(model, state, folder)
        if position.iter == options["train"]["total_iter"] and not position.validation_due:
            logger.info("This run had already finished, and nothing was trained.")
        else:
            _run(options, model, journal, position)
            logger.info(f"Finished. The weights are in {folder / 'models'}")
    accelerator.end_training()


def _resume(model: StageModel, state: Path, folder: Path) -> Position:
    content, total = read_checkpoint(state), model.opt["train"]["total_iter"]
    model.resume_training(content)
    if content["iter"] > total or (content["iter"] == total and not _same_data(content["data"], model)):
        raise InputError(f"{state} has already reached total_iter; raise that, or choose another name")
    get_root_logger().info(f"Resuming from iteration {content['iter']:,}")
    best = content["best"] if (folder / "models" / "net_g_best.pth").exists() else -math.inf
    return Position(content["iter"], best, content["validation_due"])


def _same_data(stored: dict[str, Any], model: StageModel) -> bool:
    """Options that are newer than the state count as having had their defaults."""
    fields = BY_TYPE.get(stored["type"], OtherOptions).model_fields
    defaults = {name: field.default for name, field in fields.items() if not field.is_required()}
    return defaults | stored == model.opt["datasets"]["train"]


def _merit_of_best(model: StageModel, validator: Validator) -> float:
    """The score of the run's best weights on today's pairs, which another release or option file may have changed."""
    current = deepcopy(model.net_g_ema.state_dict())
    best = read_checkpoint(EXPERIMENTS / model.opt["name"] / "models" / "net_g_best.pth")
    model.net_g_ema.load_state_dict(best["params_ema"])
    scores = validator(model)
    model.net_g_ema.load_state_dict(current)
    assert scores
    return scores.merit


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


def _run(options: dict[str, Any], model: StageModel, journal: Journal | None, position: Position) -> None:
    accelerator, seed, total = model.accelerator, options["manual_seed"], options["train"]["total_iter"]
    dataset = seeded_dataset(options["datasets"]["train"], seed)
    validator = Validator(seeded_dataset(options["datasets"]["val"], seed), options["val"]["metrics"])
    validator.check_data(accelerator)
    if position.best > -math.inf:
        position.best = _merit_of_best(model, validator)
    if journal:
        journal.start(position.iter)

    def save() -> None:
        if journal and position.iter:
            journal.checkpoint(model, position)

    def conclude_step() -> None:
        if position.validation_due and (scores := validator(model, lambda: bool(signals))):
            if journal:
                journal.validation(position.iter, scores, model if scores.merit > position.best else None)
            position.best, position.validation_due = max(position.best, scores.merit), False
        stopping = anyone(accelerator, bool(signals)) and (position.iter < total or position.validation_due)
        if stopping or position.iter == total or position.iter % options["logger"]["save_checkpoint_freq"] == 0:
            save()
        if stopping:
            get_root_logger().info(f"Stopped and saved at iteration {position.iter:,}. Continue with --auto_resume.")
            accelerator.wait_for_everyone()
            raise KeyboardInterrupt

    with deferred_signals() as signals:
        if position.validation_due:
            conclude_step()
        for batches in _steps(options, dataset, accelerator, position.iter):
            if faults := gather_object([str(batch) for batch in batches if isinstance(batch, InputError)]):
                save()
                accelerator.wait_for_everyone()
                raise InputError(faults[0])
            position.iter = step = position.iter + 1
            # Seeding each step leaves no random state for a checkpoint to carry.
            entropy = np.random.SeedSequence([seed, step, accelerator.process_index, 1])
            torch.manual_seed(int(entropy.generate_state(1)[0]))
            model.update_learning_rate(step, options["train"]["warmup_iter"])
            model.feed_data(*batches)
            model.optimize_parameters(step)
            if journal:
                journal.losses.append(model.get_current_log())
                if step == total or step % options["logger"]["print_freq"] == 0:
                    journal.progress(step, model.get_current_learning_rate()[0])
            position.validation_due = step == total or step % options["val"]["val_freq"] == 0
            conclude_step()


def _steps(options: dict[str, Any], dataset: Seeded, accelerator: Accelerator, start: int) -> Iterator[list[Any]]:
    """This process's batches for each optimiser step that remains, or the errors that took their place."""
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
        yield [next(batches) for _ in range(count)]
