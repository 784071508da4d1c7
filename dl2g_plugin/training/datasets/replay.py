"""Showing each pair several times. A GPU trains on pairs many times faster than a CPU's cores can make them."""

import torch
from torch import Tensor

from dl2g_plugin.errors import InputError
from dl2g_plugin.training.datasets.samples import Sample


class ReplayPool:
    """The latest `size` pairs, in half precision on the training device. Batches of `batch_size` are drawn from it."""

    def __init__(self, size: int, batch_size: int, device: torch.device) -> None:
        self.size, self.batch_size, self.device = size, batch_size, device
        self.stored: Sample = {}
        self.added = 0

    def add(self, batch: Sample) -> None:
        """Overwrite the oldest pairs."""
        count = min(len(batch["lq"]), self.size)
        places = torch.arange(self.added, self.added + count, device=self.device) % self.size
        for key, values in batch.items():
            if key not in self.stored:
                dtype = torch.float16 if values.is_floating_point() else values.dtype
                self.stored[key] = torch.zeros(self.size, *values.shape[1:], dtype=dtype, device=self.device)
            if values.shape[1:] != (stored := self.stored[key]).shape[1:]:
                raise InputError(f"train:replay needs pairs of one size, not {values.shape} after {stored.shape}")
            stored[places] = values[:count].to(self.device, non_blocking=True).to(stored.dtype)
        self.added += count

    def draw(self) -> Sample:
        chosen = torch.randint(min(self.added, self.size), (self.batch_size,), device=self.device)
        return {key: _widened(stored[chosen]) for key, stored in self.stored.items()}


def _widened(values: Tensor) -> Tensor:
    return values.float() if values.is_floating_point() else values
