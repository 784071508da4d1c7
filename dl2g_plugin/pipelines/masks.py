"""Where a picture may be changed, from DEM's masks."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from dl2g_plugin.archs.dem import EYEWEAR, DEMOutput

EditRegion = Literal["glare", "lenses", "all"]

GLARE_THRESHOLD = 0.5
LOST_THRESHOLD = 0.3  # An invented iris that nobody checks is worse than a needless check.
_SURE_OF_GLASSES = 0.85  # Nearly all training faces wear glasses, so an even chance means a bare face.
_BLOWN = 0.95
_VISIBLE = {12: 60, 40: 8}  # A change of so many levels is noticed on so many pixels of the band.


def edit_mask(mask_logits: Tensor, region: EditRegion, glare_threshold: float) -> Tensor:
    """Bx1xHxW: 1 on the lenses or on the glare that lies on them, fading to exactly 0 within 6 pixels."""
    lens, glare, _ = mask_logits.sigmoid().split(1, 1)
    if region == "lenses":
        return feather((lens > 0.5).float())
    return feather((glare > glare_threshold) * _grow((lens > 0.3).float(), 3))  # Bloom spills over the frame.


def feather(mask: Tensor) -> Tensor:
    """A Bx1xHxW mask that is whole a little beyond its edge, and then fades out."""
    with torch.autocast(mask.device.type, enabled=False):
        return functional.avg_pool2d(_grow(mask, 4), 5, stride=1, padding=2, count_include_pad=False)


def probabilities(mask_logits: Tensor, image: Tensor) -> Tensor:
    """Bx3xHxW: of a lens, of glare, and of lost detail. Under blown glare it is lost, whatever DEM thinks."""
    lens, glare, lost = mask_logits.sigmoid().split(1, 1)
    return torch.cat([lens, glare, torch.maximum(lost, glare * (image.amin(1, keepdim=True) > _BLOWN))], 1)


def recoverable(lost: Tensor) -> Tensor:
    """Bx1xHxW: 0 where detail is probably `lost`, so that any estimate is a guess, rising to 1 within 3 pixels."""
    hidden = _grow((lost > LOST_THRESHOLD).float(), 1)
    return 1 - functional.avg_pool2d(hidden, 3, stride=1, padding=1, count_include_pad=False)


def worth_editing(estimate: DEMOutput, image: Tensor, mask: Tensor) -> Tensor:
    """For each eye band, whether it shows clear glasses with enough glare for anyone to notice."""
    change = ((estimate.restored - image) * mask).abs().amax(1)
    clear = estimate.eyewear_logits.softmax(1)[:, EYEWEAR.index("clear")] > _SURE_OF_GLASSES
    noticed = [(change > levels / 255).sum((1, 2)) >= pixels for levels, pixels in _VISIBLE.items()]
    return clear & torch.stack(noticed).any(0)


def _grow(mask: Tensor, radius: int) -> Tensor:
    size = 2 * radius + 1
    return functional.max_pool2d(functional.max_pool2d(mask, (size, 1), 1, (radius, 0)), (1, size), 1, (0, radius))
