"""Everything that a run writes into its folder. Only the main process has a journal."""

import logging
import time
from contextlib import ExitStack
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml
from basicsr.utils import get_root_logger, init_tb_logger
from filelock import FileLock, Timeout
from PIL import Image

from dl2g_plugin.errors import InputError
from dl2g_plugin.training.checkpoints import Position, latest_state, unsaved_marker, write_checkpoint
from dl2g_plugin.training.models.stage import StageModel
from dl2g_plugin.training.validation import Scores


class Journal:
    """The log, the curves, the pictures and the checkpoints. `cleanup` closes them."""

    def __init__(self, folder: Path, options: dict[str, Any], cleanup: ExitStack) -> None:
        self.folder, self.options, self.logger = folder, options, get_root_logger()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            cleanup.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise InputError(f"{folder}: another run of this name is in progress") from None
        handler = logging.FileHandler(folder / "train.log", encoding="utf-8", errors="backslashreplace")
        handler.setFormatter(self.logger.handlers[0].formatter)
        self.logger.addHandler(handler)
        cleanup.callback(handler.close)
        cleanup.callback(self.logger.removeHandler, handler)
        self.curves = None
        if options["logger"]["use_tb_logger"]:
            self.curves = cleanup.enter_context(init_tb_logger(str(folder / "tb_logger")))
        self.losses: list[dict[str, float]] = []

    def start(self, step: int) -> None:
        text = yaml.safe_dump(self.options, sort_keys=False, allow_unicode=True)
        (self.folder / "options.yml").write_text(text, encoding="utf-8")
        if not latest_state(self.folder):
            unsaved_marker(self.folder).touch()
        self.started, self.first_step = time.monotonic(), step

    def progress(self, step: int, learning_rate: float) -> None:
        """Log the mean of the losses collected since the last time, and the time left."""
        means = {name: fmean(losses[name] for losses in self.losses) for name in self.losses[0]}
        self.losses.clear()
        total, pace = self.options["train"]["total_iter"], (time.monotonic() - self.started) / (step - self.first_step)
        left = timedelta(seconds=round(pace * (total - step)))
        values = " ".join(f"{name}: {value:.4g}" for name, value in means.items())
        self.logger.info(f"[iter {step:,}/{total:,}, lr {learning_rate:.2e}, {pace:.3f} s/iter, {left} left] {values}")
        self._plot("losses", means, step)

    def validation(self, step: int, scores: Scores, best: StageModel | None) -> None:
        """Record the scores, and the weights of `best` if this is the best validation so far."""
        if best:
            write_checkpoint(best.weights(), self.folder / "models" / "net_g_best.pth")
        values = (
            f"{name} {value:.4f} (untouched input {scores.input[name]:.4f})" for name, value in scores.result.items()
        )
        self.logger.info(
            f"Validation at {step:,} on {scores.count} pairs: {', '.join(values)}{', best so far' * bool(best)}"
        )
        self._plot("metrics", scores.result, step)
        if self.options["val"]["save_img"]:
            (self.folder / "visualization").mkdir(exist_ok=True)
            Image.fromarray(scores.sheet).save(self.folder / "visualization" / f"{step}.png")
            if self.curves:
                self.curves.add_image("validation", scores.sheet, step, dataformats="HWC")

    def checkpoint(self, model: StageModel, position: Position) -> None:
        """The state goes last: once it exists, everything before it does."""
        for label in (position.iter, "latest"):
            write_checkpoint(model.weights(), self.folder / "models" / f"net_g_{label}.pth")
        state = model.training_state() | asdict(position) | {"data": self.options["datasets"]["train"]}
        write_checkpoint(state, self.folder / "training_states" / f"{position.iter}.state")
        unsaved_marker(self.folder).unlink(missing_ok=True)

    def _plot(self, group: str, values: dict[str, float], step: int) -> None:
        for name, value in values.items() if self.curves else ():
            self.curves.add_scalar(f"{group}/{name}", value, step)  # type: ignore[union-attr]
