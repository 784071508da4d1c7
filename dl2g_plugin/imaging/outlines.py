"""Erasing the outline that a hard-edged reflection leaves on a face much larger than the eye band."""

import cv2
import numpy as np
from scipy import fft

from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.imaging.correction import Correction

_REACH = 1.4  # Band pixels over which a leftover step is spread.
_FRAME_CONTRAST = 0.16


def without_outlines(photo: np.ndarray, correction: Correction, inside: np.ndarray, zoom: float) -> Correction:
    """`correction`, plus what flattens the rest of each sharp edge that it partly removes.

    `inside` marks the lenses, short of their rims, in the correction's window. Elsewhere a reflection may end with the
    frame, whose edge must stay, so only a faint rest is flattened. `zoom` is the photo's pixels to one of the band.
    """
    before = to_float(photo[correction.window])
    weight = _glare_edges(before, correction.delta, inside, zoom)
    x, y, width, height = cv2.boundingRect((weight > 0.05).astype(np.uint8))
    if not width:
        return correction
    margin = round(3 * _REACH * zoom)
    area = np.s_[max(0, y - margin) : y + height + margin, max(0, x - margin) : x + width + margin]
    delta, weight = correction.delta.copy(), weight[area]
    # The fix fades out where the correction does, so that pixels which it left alone stay so.
    extent = cv2.distanceTransform(np.pad(delta.any(2), 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1][area]
    fade = np.minimum(extent / (2 * zoom), 1)
    for channel in range(3):
        result = (before[area][..., channel] + delta[area][..., channel]).clip(0, 1)
        delta[area][..., channel] += fade * _flattening(result, weight, _REACH * zoom)
    return Correction(correction.left, correction.top, delta)


def _glare_edges(photo: np.ndarray, delta: np.ndarray, inside: np.ndarray, zoom: float) -> np.ndarray:
    """1 on edges that are too sharp for the band, and that the correction steps across to undo."""
    level, change = (cv2.transform(picture, np.full((1, 3), 1 / 3)) for picture in (photo, delta))
    sigma = max(0.7, zoom / 12)
    fine, undoing = (_gradient(plane, sigma) for plane in (level, change))
    steepness = np.hypot(*fine) + 1e-6
    undone = -(fine * undoing).sum(0) / steepness**2
    # A lash has two edges that cancel. A reflection has one, which the correction crosses at the band's scale too.
    step = -(fine * _gradient(change, zoom / 2)).sum(0) / steepness * zoom
    weight = (
        _ramp(undone, 0.2, 0.38) * _ramp(step, 0.006, 0.015) * _ramp(steepness * zoom / (step.clip(0) + 0.02), 2, 3)
    )
    weight *= _ramp(steepness * sigma, 0.008, 0.016)  # Not grain.
    rest = cv2.dilate(np.hypot(*(fine + undoing)), np.ones((5, 5), np.uint8)) * 2.5 * sigma
    weight *= np.maximum(inside, _ramp(undone, 0.4, 0.55) * _ramp(-rest, -_FRAME_CONTRAST, -0.7 * _FRAME_CONTRAST))
    return cv2.dilate(weight, np.ones((3, 3), np.uint8))


def _flattening(plane: np.ndarray, weight: np.ndarray, reach: float) -> np.ndarray:
    """What cancels the weighted gradients of a plane and dies away within `reach`: a screened Poisson equation."""
    source = np.zeros_like(plane)
    across, down = np.diff(plane, axis=1) * weight[:, 1:], np.diff(plane, axis=0) * weight[1:]
    source[:, :-1] += across
    source[:, 1:] -= across
    source[:-1] += down
    source[1:] -= down
    shape = [fft.next_fast_len(side, real=True) for side in plane.shape]
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(side) / side) for side in shape)
    spectrum = fft.dctn(source, s=shape) / (rows[:, None] + columns + reach**-2).astype(np.float32)
    return fft.idctn(spectrum)[: plane.shape[0], : plane.shape[1]]


def _gradient(plane: np.ndarray, sigma: float) -> np.ndarray:
    smooth = cv2.GaussianBlur(plane, (0, 0), sigma)
    return np.stack([cv2.Sobel(smooth, -1, across, 1 - across, scale=1 / 8) for across in (1, 0)])


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return ((values - low) / (high - low)).clip(0, 1)
