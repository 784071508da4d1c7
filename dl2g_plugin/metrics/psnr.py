"""Peak signal-to-noise ratio."""

import math

import numpy as np

CEILING = 100.0  # What identical pictures score, so that a mean stays finite.


def psnr(result: np.ndarray, target: np.ndarray, mask: np.ndarray | None = None) -> float:
    """PSNR in dB of uint8 HxWxC pictures, from one mean over all channels and the pixels of the boolean `mask`."""
    error = result.astype(np.float64) - target
    if mask is not None and not mask.any():
        return math.nan
    mean_square = np.mean(np.square(error if mask is None else error[mask]))
    return float(min(CEILING, 10 * np.log10(255**2 / max(mean_square, 1e-12))))
