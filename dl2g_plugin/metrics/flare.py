"""The scores of Flare7K++ (Dai et al., 2024), of uint8 RGB pictures."""

import math

import numpy as np
from skimage.metrics import structural_similarity

from dl2g_plugin.metrics.perceptual import lpips
from dl2g_plugin.metrics.psnr import psnr

_WINDOW = 7


def uniform_ssim(result: np.ndarray, target: np.ndarray) -> float:
    """scikit-image's default SSIM, whose windows are not Gaussian."""
    if min(result.shape[:2]) < _WINDOW:
        return math.nan
    return float(structural_similarity(result, target, win_size=_WINDOW, channel_axis=2, data_range=255))


def glare_psnr(result: np.ndarray, target: np.ndarray, mask: np.ndarray) -> float:
    """G-PSNR: where the mask is yellow."""
    return psnr(result, target, mask[..., 1] / 255)


def streak_psnr(result: np.ndarray, target: np.ndarray, mask: np.ndarray) -> float:
    """S-PSNR: where the mask is red."""
    return psnr(result, target, np.maximum(mask[..., 0] / 255 - mask[..., 1] / 255, 0))


def flare_scores(
    result: np.ndarray, target: np.ndarray, mask: np.ndarray | None, lpips_net: str | None
) -> dict[str, float]:
    scores = {"psnr": psnr(result, target), "ssim": uniform_ssim(result, target)}
    if lpips_net:
        scores[f"lpips_{lpips_net}"] = lpips(result, target, lpips_net, rescale=False)
    if mask is not None:
        scores |= {"g_psnr": glare_psnr(result, target, mask), "s_psnr": streak_psnr(result, target, mask)}
    return scores
