"""Apply corrections, which are upright and sRGB, to a file's own samples."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.spatial import KDTree

from dl2g_plugin.imaging.colour import is_grey, to_float
from dl2g_plugin.imaging.correction import Correction
from dl2g_plugin.imaging.enlarging import SmoothChange
from dl2g_plugin.photos.photo import Photo
from dl2g_plugin.photos.profiles import add_levels, is_wide_srgb, native_change

_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
_ALPHA_WEIGHT = 1000  # More than any distance between colours, so that the nearest entry has the same alpha.


def corrected_pixels(photo: Photo, corrections: Iterable[Correction] | SmoothChange) -> np.ndarray:
    """A corrected copy of `photo.upright`. Alpha, and pixels where `delta` is zero, keep their values."""
    pixels, grey = photo.upright.copy(), is_grey(photo.view)
    icc = photo.icc
    if isinstance(corrections, SmoothChange):
        if photo.mode == "RGB" and pixels.dtype == np.uint8 and not grey and is_wide_srgb(icc):
            # Taking every pixel to sRGB and back would be most of the work, so the small change is converted instead.
            reduced = cv2.resize(pixels, corrections.change.shape[1::-1], interpolation=cv2.INTER_AREA)
            native = SmoothChange.fit(to_float(reduced), native_change(reduced, corrections.change, icc))
            corrections, icc = native.corrections(photo.upright), None
        else:
            corrections = corrections.corrections(photo.view)
    for correction in corrections:
        window = pixels[correction.window]
        colour, alpha = photo.split(window)
        delta = (correction.delta @ _LUMA).repeat(3, axis=2) if grey else correction.delta
        change = native_change(colour, delta, icc)
        if photo.mode != "CMYK" and (grey or colour.shape[2] == 1):
            change = (change @ _LUMA).repeat(colour.shape[2], axis=2)  # A profile's rounding differs between channels.
        edited = add_levels(colour, change)
        if photo.palette is None:
            colour[:] = edited
        else:
            touched = correction.delta.any(axis=2)
            window[touched, 0] = _nearest(photo.palette, np.dstack([edited, alpha])[touched])
    return pixels


def _nearest(palette: np.ndarray, colours: np.ndarray) -> np.ndarray:
    weights = np.array([1, 1, 1, _ALPHA_WEIGHT])[: palette.shape[1]]
    return KDTree(palette * weights).query(colours * weights)[1]
