"""Peak signal-to-noise ratio."""

import math

import numpy as np

CEILING = 100.0  # What identical pictures score, so that a mean stays finite.


def psnr(result: np.ndarray, target: np.ndarray, mask: np.ndarray | None = None) -> float:
    """PSNR in dB of uint8 HxWxC pictures, from one mean over all channels and the pixels of the HxW `mask`.

    A mask of fractions weights the errors before they are squared, as in Flare7K++. An empty one gives NaN.
    """
    squares = np.square(result.astype(np.float64) - target)
    if mask is not None and not mask.any():
        return math.nan
    mean_square = squares.mean() if mask is None else (squares.mean(2) * mask * mask).sum() / mask.sum()
    return float(min(CEILING, 10 * np.log10(255**2 / max(mean_square, 1e-12))))
