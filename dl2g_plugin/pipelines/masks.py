"""Where a picture may be changed, from DEM's masks."""

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.archs.dem import EYEWEAR, DEMOutput

GLARE_THRESHOLD = 0.5
_VISIBLE_CHANGE = 12 / 255
_VISIBLE_PIXELS = 8


def edit_mask(mask_logits: Tensor, glare_threshold: float = GLARE_THRESHOLD) -> Tensor:
    """Bx1xHxW: 1 on glare that lies on a lens, fading to exactly 0 within 6 pixels of it."""
    lens, glare, _ = mask_logits.sigmoid().split(1, 1)
    core = (glare > glare_threshold) * _grow((lens > 0.3).float(), 3)  # Bloom spills over the frame.
    with torch.autocast(core.device.type, enabled=False):
        return functional.avg_pool2d(_grow(core, 4), 5, stride=1, padding=2, count_include_pad=False)


def worth_editing(estimate: DEMOutput, image: Tensor, mask: Tensor) -> Tensor:
    """For each eye band, whether it shows clear glasses with enough glare for anyone to notice."""
    change = ((estimate.restored - image) * mask).abs().amax(1)
    clear = estimate.eyewear_logits.argmax(1) == EYEWEAR.index("clear")
    return clear & ((change > _VISIBLE_CHANGE).sum((1, 2)) >= _VISIBLE_PIXELS)


def _grow(mask: Tensor, radius: int) -> Tensor:
    size = 2 * radius + 1
    return functional.max_pool2d(functional.max_pool2d(mask, (size, 1), 1, (radius, 0)), (1, size), 1, (0, radius))
