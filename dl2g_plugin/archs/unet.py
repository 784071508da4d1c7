"""The convolutional U-Net behind the small DEM."""

from collections.abc import Sequence
from itertools import pairwise

from einops import rearrange
from torch import Tensor, nn

from dl2g_plugin.archs.blocks import ResidualBlock, TransformerBlock, Upsample, conv3, normalised


class ConvUNet(nn.Module):
    """Levels from half resolution down, with attention at the bottom so that each eye sees the other."""

    def __init__(self, in_channels: int, widths: Sequence[int], depths: Sequence[int], heads: int) -> None:
        super().__init__()
        self.multiple = 2 ** len(widths)
        self.stem = nn.Conv2d(in_channels, widths[0], 4, stride=2, padding=1)
        self.encoder, self.decoder = (
            nn.ModuleList(
                nn.Sequential(*(ResidualBlock(width) for _ in range(depth)))
                for width, depth in zip(widths, depths, strict=True)
            )
            for _ in range(2)
        )
        self.down = nn.ModuleList(normalised(conv3(upper, lower, stride=2)) for upper, lower in pairwise(widths))
        self.up = nn.ModuleList(Upsample(lower, upper) for upper, lower in pairwise(widths))
        self.attention = TransformerBlock(widths[-1], heads)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The features at half resolution and those at the bottom. The sides must divide by `multiple`."""
        skips = [self.encoder[0](self.stem(image))]
        for down, level in zip(self.down, self.encoder[1:], strict=True):
            skips.append(level(down(skips[-1])))
        tokens = rearrange(skips[-1], "b c h w -> b (h w) c")
        tokens = self.attention(tokens, tokens)
        features = bottom = self.decoder[-1](rearrange(tokens, "b (h w) c -> b c h w", h=skips[-1].shape[2]))
        for index in reversed(range(len(self.up))):
            features = self.decoder[index](self.up[index](features, skips[index]))
        return features, bottom
