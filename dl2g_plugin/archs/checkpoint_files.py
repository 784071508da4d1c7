"""Reading `.pth` files: BasicSR's, and those inside the libraries that we use."""

import pickle
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch

from dl2g_plugin.errors import InputError

FORMAT_VERSION = 1
_OLD_FORMAT = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load tensors and plain data only; nothing in the file can run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError) as error:
        if "not in the zipfile format" in str(error) and _is_old_format(path):
            raise InputError(
                f"{path}: saved in the format of torch before 1.6, which this torch cannot open safely; "
                "load it with an earlier torch, and save it again"
            ) from error
        raise InputError(f"{path}: not a checkpoint, or a damaged one") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: not a checkpoint")
    if content.get("format_version", 0) not in range(FORMAT_VERSION + 1):
        raise InputError(f"{path}: written by a later release of dl2g-plugin; upgrade to open it")
    return content


def _is_old_format(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OLD_FORMAT)) == _OLD_FORMAT


def read_weights(path: Path, key: str = "params_ema") -> dict[str, Any]:
    """The weights under `key`, or else under `params`, or else the file as a bare state dictionary."""
    content = read_checkpoint(path)
    parts = (content.get(key), content.get("params"))
    weights = next((part for part in parts if isinstance(part, dict) and part), content)
    if not all(isinstance(name, str) for name in weights):
        raise InputError(f"{path}: not a checkpoint")
    return weights


def packaged_weights(package: str, name: str) -> dict[str, Any]:
    """A file inside an installed library, which is trusted as its code is. Never use this for a user's file.

    These are in the old format, which torch 2.16 and later do not open with `weights_only`.
    """
    with files(package).joinpath(name).open("rb") as file:
        return torch.load(file, map_location="cpu", weights_only=False)
