"""Which precision a device runs quickly."""

from functools import cache

import torch


@cache
def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so it is used only where the hardware has it."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device, weights: torch.dtype) -> torch.autocast:
    """A context in which float32 weights run in bf16, where that is native."""
    return torch.autocast(device.type, torch.bfloat16, weights == torch.float32 and has_native_bf16(device))
