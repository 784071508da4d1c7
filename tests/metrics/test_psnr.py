import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from dl2g_plugin.metrics.psnr import psnr


def test_psnr_agrees_with_scikit_image_whole_and_masked():
    first, second = np.random.default_rng(0).integers(0, 256, (2, 8, 8, 3), np.uint8)
    mask = np.zeros((8, 8), bool)
    mask[:3] = True
    assert psnr(first, second) == pytest.approx(peak_signal_noise_ratio(first, second))
    assert psnr(first, second, mask) == pytest.approx(peak_signal_noise_ratio(first[:3], second[:3]))
    assert psnr(first, first) == 100
