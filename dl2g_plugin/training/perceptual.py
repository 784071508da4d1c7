"""VGG features as a BasicSR loss, and LPIPS as a BasicSR metric."""

from typing import Any

import numpy as np
import torch
from basicsr.archs.vgg_arch import NAMES
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.vgg import cfgs, make_layers

from dl2g_plugin.metrics import trunks
from dl2g_plugin.metrics.perceptual import lpips
from dl2g_plugin.training.schema import require_known

_LAYOUTS = {"vgg16": "D", "vgg19": "E"}
_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_CRITERIA: dict[str, Any] = {"l1": functional.l1_loss, "l2": functional.mse_loss}


class VGGLoss(nn.Module):
    """The distance between VGG features of two batches in [0, 1].

    Args:
        layer_weights: By BasicSR's layer names, such as `{conv3_3: 1.0}`.
        vgg_type: `vgg19` from torchvision, or `vgg16` from the Hugging Face Hub.
        criterion: `l1` or `l2`.
        loss_weight: Multiplies the sum.
        use_input_norm: Normalise as for ImageNet. Flare7K++ does not.
    """

    def __init__(
        self,
        layer_weights: dict[str, float],
        vgg_type: str = "vgg19",
        criterion: str = "l1",
        loss_weight: float = 1.0,
        use_input_norm: bool = True,
    ) -> None:
        super().__init__()
        require_known([vgg_type], _LAYOUTS, "unknown vgg_type")
        require_known([criterion], _CRITERIA, "unknown criterion")
        require_known(layer_weights, NAMES[vgg_type], "unknown layer")
        self.criterion, self.use_input_norm = _CRITERIA[criterion], use_input_norm
        self.weights = {NAMES[vgg_type].index(name): weight * loss_weight for name, weight in layer_weights.items()}
        layers = make_layers(cfgs[_LAYOUTS[vgg_type]])
        layers.load_state_dict(trunks.feature_weights(vgg_type))
        kept = list(layers)[: max(self.weights) + 1]
        # torchvision's ReLUs work in place, which would overwrite the features that were just compared.
        self.layers = nn.ModuleList(nn.ReLU() if isinstance(layer, nn.ReLU) else layer for layer in kept)
        self.mean, self.spread = (nn.Buffer(torch.tensor(values).view(3, 1, 1)) for values in _IMAGENET)
        self.requires_grad_(False)

    def forward(self, result: Tensor, target: Tensor) -> Tensor:
        ours, theirs = result, target.detach()
        if self.use_input_norm:
            ours, theirs = (ours - self.mean) / self.spread, (theirs - self.mean) / self.spread
        total = torch.zeros((), device=result.device)
        for index, layer in enumerate(self.layers):
            ours, theirs = layer(ours), layer(theirs)
            if index in self.weights:
                total = total + self.weights[index] * self.criterion(ours, theirs)
        return total


def calculate_lpips(img: np.ndarray, img2: np.ndarray, net: str = "alex") -> float:
    """LPIPS of two uint8 pictures, in BGR as BasicSR hands them over."""
    return lpips(img[..., ::-1], img2[..., ::-1], net)
