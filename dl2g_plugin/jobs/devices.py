"""Choosing the device that a job runs on."""

import torch

from dl2g_plugin.errors import InputError


def device_named(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"the device {name!r} cannot be used: {str(error).splitlines()[0].split('. ')[0]}") from error
    return torch.device(name)
