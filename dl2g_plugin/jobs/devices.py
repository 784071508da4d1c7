"""Choosing the device that a job runs on, and joining the processes that share it."""

import atexit
import os
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from dl2g_plugin.errors import InputError
from dl2g_plugin.photos.batch import Team

_PATIENCE = timedelta(days=7)  # A process that has done its share waits for the slowest.


def device_named(name: str) -> torch.device:
    """Under a launcher, `auto` and `cuda` give each process of a machine its own GPU."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    if name == "auto":
        return torch.device("cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} cannot be used: {str(error).splitlines()[0].split('. ')[0]}") from error
    return torch.device(name)


def launched_team() -> Team:
    """The processes that `torchrun` or `accelerate launch` started, or this one alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return Team()
    if not distributed.is_initialized():
        try:
            distributed.init_process_group("gloo")
        except (ValueError, RuntimeError) as error:
            raise InputError(
                f"WORLD_SIZE is set, but the processes cannot join: {str(error).splitlines()[0]}"
            ) from error
        atexit.register(distributed.destroy_process_group)
    group: Any = distributed.new_group(backend="gloo", timeout=_PATIENCE)  # Few objects travel, so no GPU is needed.

    def gather(value: Any) -> list[Any]:
        values = [None] * distributed.get_world_size()
        distributed.all_gather_object(values, value, group)
        return values

    return Team(distributed.get_rank(), distributed.get_world_size(), gather)
