"""FGRNet (Zhu and Lee, ICCV 2025), which removes flare and glare."""

from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Self

import torch
from diffusers import ConfigMixin, ModelMixin
from diffusers.configuration_utils import register_to_config
from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import StochasticDepth

from dl2g_plugin.archs.blocks import ResidualBlock, conv3, night_features, pad_to_multiple, relit, zeroed
from dl2g_plugin.archs.checkpoint_files import read_weights
from dl2g_plugin.archs.cpu_paths import TokenLinear, by_strips
from dl2g_plugin.archs.published import infer_config, renamed
from dl2g_plugin.archs.sfem import FEU, GROUPS, SRU
from dl2g_plugin.archs.uformer import HEAD_WIDTH, WINDOW, Uformer
from dl2g_plugin.archs.unet import ConvUNet
from dl2g_plugin.archs.window_attention import ScrambledWindowAttention, WindowAttention
from dl2g_plugin.errors import InputError

GAMMA = 2.2
PAPER_SIZE = 512
GATHERINGS = {"ordinary": WindowAttention, "released": ScrambledWindowAttention}
_STEM_STRIDE = 4
_CONV_LEVELS = 2  # On a CPU, attention at the two finest levels would cost more than all the rest.


class FGRBlock(nn.Module):
    """Window attention, then an MLP whose output goes through SFEM, on a BxHxWxC map."""

    def __init__(
        self, width: int, shifted: bool, drop_path: float, *, sru: bool, feu: bool, gathering: str, expansion: int
    ) -> None:
        super().__init__()
        attention = GATHERINGS[gathering](width, max(1, width // HEAD_WIDTH), WINDOW, shifted)
        self.attention = nn.Sequential(nn.LayerNorm(width), attention)
        hidden = expansion * width
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), TokenLinear(width, hidden), nn.GELU(), TokenLinear(hidden, width)
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)
        self.sfem = nn.ModuleDict(({"sru": SRU(width)} if sru else {}) | ({"feu": FEU(width)} if feu else {}))
        self.drop = StochasticDepth(drop_path, "row")

    def forward(self, features: Tensor) -> Tensor:
        features = self.drop(self.attention(features)).add_(features)
        mixed = by_strips(self.feed_forward, features)
        enhanced = [unit(mixed, mixed.dtype) for unit in self.sfem.values()] or [mixed]
        return self.drop(reduce(Tensor.add_, enhanced)).add_(features)


class FGRNet(ModelMixin, ConfigMixin):
    """Splits a picture into the scene with its lamps, and the flare. The defaults are the paper's.

    Args:
        widths: Channels at each level; the last is the bottleneck's.
        depths: Blocks at each level.
        decoder_depths: Blocks at each level on the way up, finest first, where they differ from `depths`.
        sru: Use SFEM's spatial unit.
        feu: Use SFEM's frequency unit. With neither, the paper's backbone is the Uformer of Flare7K++.
        backbone: `uformer`, or `conv`: a convolutional U-Net from quarter resolution down, with FGRNet's blocks
            below its two finest levels, which predicts a correction instead of redrawing the picture.
        gathering: `ordinary` windows, or the scrambled ones that the `released` weights need.
        size: The side of the pictures that it is trained on. A pipeline reduces photos to it.
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (32, 64, 128, 256, 512),
        depths: Sequence[int] = (1, 2, 2, 2, 2),
        decoder_depths: Sequence[int] | None = None,
        sru: bool = True,
        feu: bool = True,
        backbone: str = "uformer",
        gathering: str = "ordinary",
        size: int = PAPER_SIZE,
    ) -> None:
        super().__init__()
        if not 2 <= len(widths) == len(depths) or any(width <= 0 or width % GROUPS for width in widths):
            raise ValueError(f"widths must be two or more positive multiples of {GROUPS}, and as many as the depths")
        if decoder_depths is not None and len(decoder_depths) != len(depths) - 1:
            raise ValueError("decoder_depths must be one fewer than the depths")
        if gathering not in GATHERINGS:
            raise ValueError(f"gathering must be ordinary or released, not {gathering!r}")
        block = partial(FGRBlock, sru=sru, feu=feu, gathering=gathering)
        self.body: ConvUNet | Uformer
        if backbone == "uformer":
            self.body = Uformer(
                widths,
                depths,
                lambda width, shifted, drop, place: block(width, shifted, drop, expansion=4),
                conv3(2 * widths[0], 6),
                decoder_depths,
            )
            self.multiple = self.body.multiple
        elif backbone == "conv" and decoder_depths is None and len(widths) > _CONV_LEVELS:
            heads = max(1, widths[-1] // HEAD_WIDTH)
            self.body = ConvUNet(3, widths, depths, heads, _STEM_STRIDE, partial(_conv_level_block, block))
            self.head = zeroed(nn.Conv2d(widths[0], 4 * 7, 1))
            self.multiple = self.body.multiple * WINDOW
        else:
            raise ValueError("backbone must be uformer, or conv with three levels or more and no decoder_depths")
        if size <= 0 or size % self.multiple:
            raise ValueError(f"with these levels, size must be a multiple of {self.multiple}, not {size}")

    @classmethod
    def from_checkpoint(cls, path: str | Path, gathering: str | None = None) -> Self:
        """Load a BasicSR `.pth` of the authors' FGRNet or of the Flare7K++ Uformer, in evaluation mode.

        A file does not show its `gathering`. The default is what its authors' code uses: `released` for a network
        with SFEM, and `ordinary` for one without.
        """
        stored = read_weights(Path(path))
        config = infer_config(stored, str(path))
        gathering = gathering or ("released" if config["sru"] or config["feu"] else "ordinary")
        try:
            with torch.device("meta"):
                network = cls(**config, gathering=gathering)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from error
        network.load_state_dict(renamed(stored, network.state_dict(), str(path)), assign=True)
        return network.eval()

    def forward(self, image: Tensor, with_flare: bool = True) -> Tensor:
        """Bx3xHxW sRGB in [0, 1], of any size, to float32 Bx6xHxW: the scene, then (if wanted) the flare.

        The `conv` backbone's scene is not clamped, so that a loss on it always has a gradient.
        """
        padded, crop = pad_to_multiple(image, self.multiple), (..., slice(image.shape[-2]), slice(image.shape[-1]))
        if self.config.backbone == "uformer":
            return self.body(padded.to(self.dtype))[0][crop][:, : 6 if with_flare else 3].float().sigmoid()
        scene = self._corrected(padded.float())[crop]
        return torch.cat([scene, flare_between(image, scene)], 1) if with_flare else scene

    def _corrected(self, image: Tensor) -> Tensor:
        inputs = night_features(image)  # Here and below, the layouts are the quickest for each step.
        features, _ = self.body(inputs.to(self.dtype).contiguous(memory_format=torch.channels_last))
        maps, gate = functional.pixel_shuffle(self.head(features).contiguous(), 2).float().split([6, 1], 1)
        offset, gain = (
            functional.interpolate(half.contiguous(memory_format=torch.channels_last), scale_factor=2, mode="bilinear")
            for half in (maps * (0.25 * torch.sigmoid(2 * gate))).chunk(2, 1)
        )
        return relit(image, offset, gain)


def _conv_level_block(block: "partial[FGRBlock]", level: int, width: int, index: int) -> nn.Module:
    if level < _CONV_LEVELS:
        return ResidualBlock(width)
    attention = block(width, index % 2 == 1, 0.0, expansion=2)
    if "sru" in attention.sfem:  # The paper's N(0, 1) can sum to about zero, and then every gate flips at once.
        nn.init.constant_(attention.sfem["sru"].get_parameter("weight"), 0.1)
    return nn.Sequential(
        ResidualBlock(width), Rearrange("b c h w -> b h w c"), attention, Rearrange("b h w c -> b c h w")
    )


def flare_between(image: Tensor, scene: Tensor, gamma: float | Tensor = GAMMA) -> Tensor:
    """The gamma-encoded light that `image` has beyond `scene`."""
    return (image**gamma - scene.clamp(0, 1) ** gamma).clamp(1e-7, 1) ** (1 / gamma)
