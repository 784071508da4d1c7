"""Reading BasicSR's `.pth` files."""

import pickle
from pathlib import Path
from typing import Any

import torch

from dl2g_plugin.errors import InputError

FORMAT_VERSION = 1


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load tensors and plain data only; nothing in the file can run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError) as error:
        raise InputError(f"{path}: not a checkpoint, or a damaged one") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: not a checkpoint")
    if content.get("format_version", 0) not in range(FORMAT_VERSION + 1):
        raise InputError(f"{path}: written by a later release of dl2g-plugin; upgrade to open it")
    return content


def read_weights(path: Path, key: str = "params_ema") -> dict[str, Any]:
    """The weights under `key`, or else under `params`, or else the file as a bare state dictionary."""
    content = read_checkpoint(path)
    parts = (content.get(key), content.get("params"))
    weights = next((part for part in parts if isinstance(part, dict) and part), content)
    if not all(isinstance(name, str) for name in weights):
        raise InputError(f"{path}: not a checkpoint")
    return weights
