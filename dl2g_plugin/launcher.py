"""What `torchrun` or `accelerate launch` tells each of its processes."""

import os

from dl2g_plugin.errors import InputError


def launched_processes() -> int:
    return _number("WORLD_SIZE", 1)


def local_rank() -> int:
    """This process's place among those on its machine."""
    return _number("LOCAL_RANK", 0)


def is_first_process() -> bool:
    """False in all but one of the processes that a launcher starts."""
    return launched_processes() == 1 or _number("RANK", 0) == 0


def _number(variable: str, default: int) -> int:
    try:
        return int(os.environ.get(variable) or default)
    except ValueError:
        raise InputError(f"{variable} must be a whole number, not {os.environ[variable]!r}") from None
