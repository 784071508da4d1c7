"""All the scores of one picture."""

import numpy as np

from dl2g_plugin.metrics.perceptual import lpips
from dl2g_plugin.metrics.psnr import psnr
from dl2g_plugin.metrics.ssim import ssim


def score(result: np.ndarray, target: np.ndarray, mask: np.ndarray, lpips_net: str | None) -> dict[str, float]:
    """PSNR, SSIM and LPIPS of uint8 RGB pictures, whole and inside the mask. What cannot be measured is NaN."""
    scores = {}
    for suffix, region in (("", None), ("_mask", mask)):
        scores[f"psnr{suffix}"] = psnr(result, target, region)
        scores[f"ssim{suffix}"] = ssim(result, target, region)
        if lpips_net:
            scores[f"lpips_{lpips_net}{suffix}"] = lpips(result, target, lpips_net, region)
    return scores
