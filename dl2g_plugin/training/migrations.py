"""Option files from 0.2.0 that fine-tune the bundled LSDM name the denoiser that was bundled then."""

from diffusers import UNet2DModel
from torch import nn

from dl2g_plugin.zoo.catalogue import DEFAULT_MODEL


def is_no_longer_bundled(network: nn.Module, source: str) -> bool:
    """Whether `source` once had weights for such a network, which must now start afresh."""
    return source == DEFAULT_MODEL and isinstance(network, UNet2DModel)
