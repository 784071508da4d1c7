"""Joining the processes that share a batch."""

import atexit
from datetime import timedelta
from typing import Any

from torch import distributed

from dl2g_plugin.errors import InputError
from dl2g_plugin.launcher import launched_processes
from dl2g_plugin.photos.batch import Team

_PATIENCE = timedelta(days=7)  # A process that has done its share waits for the slowest.


def launched_team() -> Team:
    """The processes that `torchrun` or `accelerate launch` started, or this one alone."""
    if launched_processes() == 1:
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
