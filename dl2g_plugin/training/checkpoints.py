"""A run's files.

`models/net_g_<iter>.pth` has BasicSR's `params` and `params_ema`, and the options that rebuild its stage.
`training_states/<iter>.state` has all that a resumed run needs.
"""

import math
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from dl2g_plugin.archs.checkpoint_files import FORMAT_VERSION
from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.writing import write_atomically

EXPERIMENTS = Path("experiments")


@dataclass
class Position:
    """How far a run has come. It is stored in the training state."""

    iter: int = 0
    best: float = -math.inf
    validation_due: bool = False  # The run was stopped before or during this iteration's validation.


def write_checkpoint(content: dict[str, Any], path: Path) -> None:
    """Write the whole file or, if killed, nothing."""
    stream = BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **content}, stream)
    write_atomically(path, stream.getvalue())


def latest_state(run: Path) -> Path | None:
    states = (path for path in (run / "training_states").glob("*.state") if path.stem.isdigit())
    return max(states, key=lambda path: int(path.stem), default=None)


def unsaved_marker(run: Path) -> Path:
    """Exists from the start of a run until its first state: whatever else the folder holds then can be made again."""
    return run / ".unsaved"


def state_to_resume(run: Path, auto_resume: bool, named: str | None) -> Path | None:
    """The state to continue from, or `None` to start afresh. Anything that would replace weights is refused."""
    latest = latest_state(run)
    if latest and (auto_resume or (named and Path(named).resolve() == latest.resolve())):
        return latest
    if latest:
        raise InputError(f"{run} holds an earlier run: continue it with --auto_resume, or choose another name")
    if any(run.glob("models/*.pth")) and not (auto_resume and unsaved_marker(run).exists()):
        raise InputError(f"{run} holds an earlier run's weights but no state to resume from; choose another name")
    return Path(named) if named else None
