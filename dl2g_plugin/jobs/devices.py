"""Choosing the device that a job runs on."""

import torch

from dl2g_plugin.errors import InputError
from dl2g_plugin.launcher import local_rank


def device_named(name: str) -> torch.device:
    """Under a launcher, `auto` and `cuda` give each process of a machine its own GPU."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", local_rank() % torch.cuda.device_count())
    if name == "auto":
        return torch.device("cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} cannot be used: {str(error).splitlines()[0].split('. ')[0]}") from error
    return torch.device(name)
