"""Where ghosts can be: on the line from a lamp through the middle of the picture."""

import torch
from torch import Tensor
from torch.nn import functional

WIDTHS = (0.08, 0.3)  # Of a line, in half sides: for small ghosts and for large ones.
_GRID = 32
_BLOWN = 0.92
_SMALLEST_LAMP = 0.05  # In cells of the grid. With less than this the maps fade out.


@torch.no_grad()
def ghost_axes(image: Tensor) -> Tensor:
    """Bx2xHxW in [0, 1] from Bx3xHxW sRGB: the share of the lamps whose line passes each pixel. Zero without lamps.

    A ghost looks like any soft, round, coloured thing. Only this alignment tells them apart, and convolutions are
    slow to learn it.
    """
    with torch.autocast(image.device.type, enabled=False):
        grey = image.mean(1, keepdim=True)
        blown = functional.adaptive_avg_pool2d(((grey - _BLOWN) / (1 - _BLOWN)).clamp(0, 1), _GRID)
        around = functional.avg_pool2d(functional.adaptive_avg_pool2d(grey, _GRID), 9, 1, 4, count_include_pad=False)
        lamps = (blown * (1 - around).square()).flatten(1)  # A white wall or sky is no lamp.
        axis = (torch.arange(_GRID, device=image.device) + 0.5) * 2 / _GRID - 1
        points = torch.cartesian_prod(axis, axis)
        normals = functional.normalize(torch.stack([points[:, 1], -points[:, 0]], 1))
        distances = (normals @ points.T).square()
        shares = lamps / (lamps.sum(1, keepdim=True) + _SMALLEST_LAMP)
        maps = torch.stack([shares @ (1 + distances / width**2).square().reciprocal() for width in WIDTHS], 1)
        return functional.interpolate(maps.unflatten(2, (_GRID, _GRID)), image.shape[-2:], mode="bilinear")
