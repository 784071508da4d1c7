"""The scores of Flare7K++ as BasicSR metrics, of uint8 BGR pictures. Its PSNR is BasicSR's `calculate_psnr`."""

import numpy as np

from dl2g_plugin.metrics.flare import glare_psnr, streak_psnr, uniform_ssim
from dl2g_plugin.metrics.perceptual import lpips


def calculate_flare_ssim(img: np.ndarray, img2: np.ndarray) -> float:
    return uniform_ssim(img, img2)


def calculate_flare_lpips(img: np.ndarray, img2: np.ndarray, net: str = "alex") -> float:
    return lpips(img[..., ::-1], img2[..., ::-1], net, rescale=False)


def calculate_g_psnr(img: np.ndarray, img2: np.ndarray, mask: np.ndarray) -> float:
    return glare_psnr(img, img2, mask[..., ::-1])


def calculate_s_psnr(img: np.ndarray, img2: np.ndarray, mask: np.ndarray) -> float:
    return streak_psnr(img, img2, mask[..., ::-1])


FLARE_METRICS = (calculate_flare_ssim, calculate_flare_lpips, calculate_g_psnr, calculate_s_psnr)
