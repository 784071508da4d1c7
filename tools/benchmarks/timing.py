"""Medians and peak memory, of functions and of commands."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar
from unittest.mock import patch

import torch

from benchmarks.table import PRECISIONS, Timing
from dl2g_plugin.archs.precision import FULL_PRECISION, has_native_bf16
from dl2g_plugin.jobs.devices import device_named

Value = TypeVar("Value")

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A child's peak memory starts at its parent's, so a small process starts the command and reports on it.
_LAUNCHER = f"""
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * {_RSS_UNIT})
"""


class Bench:
    """The settings of a run, and its clocks."""

    def __init__(self, device: str, seed: int, quick: bool) -> None:
        self.device, self.seed, self.quick = device_named(device), seed, quick
        self.on_gpu = self.device.type == "cuda"
        self.precisions = PRECISIONS if has_native_bf16(self.device) else PRECISIONS[1:]

    def sized(self, usual: Value, quick: Value) -> Value:
        return quick if self.quick else usual

    def clock(self) -> float:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def seconds(self, job: Callable[[], object], repeats: int) -> float:
        """The median, after one run to warm up."""
        times = []
        for _ in range(self.sized(repeats + 1, 1)):
            start = self.clock()
            job()
            times.append(self.clock() - start)
        return median(times[1:] or times)

    def time(self, job: Callable[[], object], repeats: int) -> Timing:
        return self.in_each_precision(partial(self.seconds, job, repeats))

    def in_each_precision(self, measure: Callable[[], float]) -> Timing:
        """`measure` returns seconds."""
        with suppress(OSError):  # Only Linux can forget an earlier peak.
            Path("/proc/self/clear_refs").write_text("5")
        if self.on_gpu:
            torch.cuda.reset_peak_memory_stats(self.device)
        seconds = {}
        for precision in self.precisions:
            with patch.dict(os.environ, {FULL_PRECISION: str(int(precision == "fp32"))}):
                seconds[precision] = measure()
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
        return Timing(seconds, memory, torch.cuda.max_memory_allocated(self.device) if self.on_gpu else 0)

    def command(self, program: str, *arguments: str, repeats: int = 1) -> Timing:
        """A program beside this Python, from a cold start and in the precision that it chooses."""
        line = launched(program, *arguments)
        runs = [subprocess.check_output(line).split() for _ in range(self.sized(repeats, 1))]
        memory = max(int(peak) for _, peak in runs)
        return Timing({self.precisions[0]: median(float(seconds) for seconds, _ in runs)}, memory)


def launched(program: str, *arguments: str) -> list[str]:
    """The command line that runs a program and then prints its seconds and its peak memory."""
    return [sys.executable, "-c", _LAUNCHER, str(Path(sys.executable).parent / program), *arguments]
