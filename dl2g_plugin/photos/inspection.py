"""What a trained DEM sees in a portrait: its eyewear, its lenses and any glare of its own."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from dl2g_plugin.archs.dem import DEM, EYEWEAR
from dl2g_plugin.imaging.band import BandLayout, cut_band
from dl2g_plugin.imaging.colour import to_float, to_linear
from dl2g_plugin.imaging.lenses import lens_outlines
from dl2g_plugin.photos.portraits import Portrait


@torch.no_grad()
def inspect(portrait: Portrait, label: str | None, dem: DEM | None) -> Portrait:
    """The portrait with its eyewear settled. A trained DEM supplies a missing label, and traces real lenses.

    Glasses whose lenses cannot be traced are labelled `skip`. Without a DEM, an unlabelled face counts as bare.
    """
    if label in ("none", "dark", "skip"):
        return replace(portrait, eyewear=label)
    if dem is None:
        return replace(portrait, eyewear="skip" if label else "none")
    layout = BandLayout()
    band = to_float(cut_band(portrait.image, portrait.eyes, layout))
    estimate = dem(torch.from_numpy(band).permute(2, 0, 1)[None].to(dem.device))
    if label is None and (seen := EYEWEAR[estimate.eyewear_logits.argmax()]) != "clear":
        return replace(portrait, eyewear=seen)
    lens = estimate.mask_logits[0, 0].sigmoid().cpu().numpy()
    restored = estimate.restored[0].clamp(0, 1).permute(1, 2, 0).cpu().numpy()
    removed = np.abs(band - restored).max(2)
    if label is None:
        label = "glare" if (removed > 0.06).mean() > 0.003 else "faint"
    suspect = {"clear": np.zeros_like(lens, bool), "faint": removed > 0.025, "glare": lens > 0.3}[label]
    own_glare = cv2.dilate(suspect.astype(np.uint8), np.ones((5, 5), np.uint8))
    lenses = lens_outlines(lens, layout)
    lifted = None if label == "clear" else np.maximum((to_linear(band) - to_linear(restored)).mean(2), 0)
    return replace(portrait, eyewear=label if lenses else "skip", lenses=lenses, own_glare=own_glare, lifted=lifted)
