"""Histogram matching, as in section 2 of the PBFG supplement. It sees the ground truth."""

import numpy as np
from skimage.exposure import match_histograms

from dl2g_plugin.errors import InputError

MATCHINGS = {"per-channel": 2, "pooled": None}  # The supplement describes the first; its released code does the second.


def match_histogram(result: np.ndarray, target: np.ndarray, matching: str) -> np.ndarray:
    """A uint8 HxWx3 `result` with the distribution of levels that `target` has."""
    if matching not in MATCHINGS:
        raise InputError(f"histogram matching is {' or '.join(MATCHINGS)}, not {matching!r}")
    matched = match_histograms(result.astype(np.float32), target.astype(np.float32), channel_axis=MATCHINGS[matching])
    return np.rint(matched).astype(np.uint8)
