"""Devices, several processes, and stopping them together."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator

from dl2g_plugin.archs.precision import has_native_bf16
from dl2g_plugin.errors import InputError
from dl2g_plugin.launcher import launched_processes

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def count_gpus(num_gpu: int | str) -> int:
    """`num_gpu` as a number. `auto` is one for each process, if there are any."""
    gpus = launched_processes() * torch.cuda.is_available() if num_gpu == "auto" else int(num_gpu)
    if gpus > 1 and launched_processes() == 1:
        raise InputError(f"num_gpu is {gpus}: start it with `torchrun --nproc-per-node {gpus} --no-python basicsr ...`")
    if gpus and not torch.cuda.is_available():
        raise InputError(f"num_gpu is {gpus} but there is no CUDA device; set it to 0 or auto")
    return gpus


def start_accelerator(num_gpu: int | str, precision: str) -> Accelerator:
    gpus = count_gpus(num_gpu)
    if precision == "auto":
        precision = "bf16" if has_native_bf16(torch.device("cuda" if gpus else "cpu")) else "no"
    if precision == "fp16" and not gpus:
        raise InputError("train:mixed_precision: fp16 needs a GPU; on a CPU use auto, bf16 or no")
    # Without cpu=True, each of several CPU processes would train alone as rank 0.
    accelerator = Accelerator(cpu=not gpus, mixed_precision=precision)
    if accelerator.num_processes != launched_processes():
        raise InputError(f"{launched_processes()} processes were launched, but {accelerator.num_processes} joined")
    return accelerator


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list instead of dying of them."""
    received: list[int] = []
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def anyone(accelerator: Accelerator, condition: bool) -> bool:
    """Whether the condition holds in any process. All of them must ask."""
    return bool(accelerator.reduce(torch.tensor(float(condition), device=accelerator.device), "sum"))


def ignore_stop_signals(worker: int) -> None:
    """Loader workers get the terminal's Ctrl-C too, and must outlive it until the run has been saved."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
