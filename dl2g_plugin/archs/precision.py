"""Which precision a device runs quickly."""

import os

import torch

FULL_PRECISION = "DL2G_FP32"  # Set to 1, this environment variable makes every device count as one without bf16.


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so it is used only where the hardware has it."""
    if os.environ.get(FULL_PRECISION) == "1":
        return False
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device, weights: torch.dtype) -> torch.autocast:
    """A context in which float32 weights run in bf16, where that is native."""
    return torch.autocast(device.type, torch.bfloat16, weights == torch.float32 and has_native_bf16(device))
