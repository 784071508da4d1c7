import torch

from dl2g_plugin.archs.precision import FULL_PRECISION, fast_precision


def test_fp32_can_be_asked_for_on_any_hardware(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    for value, dtype in (("0", torch.bfloat16), ("1", torch.float32)):
        monkeypatch.setenv(FULL_PRECISION, value)
        with fast_precision(torch.device("cpu"), torch.float32):
            assert (torch.eye(2) @ torch.eye(2)).dtype == dtype
