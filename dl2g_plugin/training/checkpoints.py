"""A run's files.

`models/net_g_<iter>.pth` has BasicSR's `params` and `params_ema`, and the options that rebuild its stage.
`training_states/<iter>.state` has all that a resumed run needs.
"""

import pickle
from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.writing import write_atomically

FORMAT_VERSION = 1
EXPERIMENTS = Path("experiments")


def write_checkpoint(content: dict[str, Any], path: Path) -> None:
    """Write the whole file or, if killed, nothing."""
    stream = BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **content}, stream)
    write_atomically(path, stream.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load tensors and plain data only; nothing in the file can run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError) as error:
        raise InputError(f"{path}: not a checkpoint, or a damaged one") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: not a checkpoint")
    if content.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a later release of dl2g-plugin; upgrade to open it")
    return content


def latest_state(run: Path) -> Path | None:
    states = (path for path in (run / "training_states").glob("*.state") if path.stem.isdigit())
    return max(states, key=lambda path: int(path.stem), default=None)


def refuse_earlier_run(folder: Path) -> None:
    if any(folder.glob("models/*.pth")) or latest_state(folder):
        raise InputError(f"{folder} holds an earlier run: continue it with --auto_resume, or choose another name")
