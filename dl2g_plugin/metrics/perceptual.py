"""LPIPS (Zhang et al., CVPR 2018), through the `lpips` package."""

import math
import warnings
from functools import cache

import numpy as np
import torch
from lpips import LPIPS

from dl2g_plugin.archs.checkpoint_files import packaged_weights
from dl2g_plugin.errors import InputError
from dl2g_plugin.imaging.colour import to_float
from dl2g_plugin.metrics import trunks

NETWORKS = {"alex": "alexnet", "vgg": "vgg16"}
SMALLEST_SIDE = 32


@cache
def lpips_network(net: str) -> LPIPS:
    if net not in NETWORKS:
        raise InputError(f"LPIPS uses alex or vgg, not {net!r}")
    weights = trunks.feature_weights(NETWORKS[net])
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
        network = LPIPS(net=net, pretrained=False, pnet_rand=True, verbose=False)
    # Only the linear layers are in the package, and under only one of their two names.
    network.load_state_dict(packaged_weights("lpips", f"weights/v0.1/{net}.pth"), strict=False)
    # The package cuts the trunk into slices, and keeps each layer's index.
    network.net.load_state_dict({key: weights[key.partition(".")[2]] for key in network.net.state_dict()})
    return network.eval().requires_grad_(False).to("cuda" if torch.cuda.is_available() else "cpu")


def lpips(
    result: np.ndarray, target: np.ndarray, net: str = "alex", mask: np.ndarray | None = None, *, rescale: bool = True
) -> float:
    """The distance of two uint8 RGB pictures. With a boolean `mask`, the mean of its spatial map there.

    Without `rescale` the network gets [0, 1] where it expects [-1, 1], as under the Flare7K++ protocol.
    """
    if min(result.shape[:2]) < SMALLEST_SIDE or (mask is not None and not mask.any()):
        return math.nan
    network = lpips_network(net)
    network.spatial = mask is not None
    device = next(network.parameters()).device
    first, second = (torch.from_numpy(to_float(image)).permute(2, 0, 1)[None].to(device) for image in (result, target))
    distance = network(first, second, normalize=rescale)[0, 0].cpu().numpy()
    return float(distance.mean() if mask is None else distance[mask].mean())
