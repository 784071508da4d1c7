"""Option files from 0.2.0 that fine-tune the bundled LSDM name the denoiser that was bundled then."""

from basicsr.utils import get_root_logger
from diffusers import UNet2DModel
from torch import Tensor, nn


def bundled_weights_for(network: nn.Module, bundled: dict[str, Tensor]) -> dict[str, Tensor]:
    """As much of today's bundled weights as such a network can take."""
    if isinstance(network, UNet2DModel):
        get_root_logger().warning("The bundled LSDM is a ConvDenoiser, so this UNet2DModel starts afresh.")
        return network.state_dict()
    return bundled
