"""The convolutional U-Net behind the small DEM and the small FGRNet."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from einops import rearrange
from torch import Tensor, nn

from dl2g_plugin.archs.blocks import ResidualBlock, TransformerBlock, Upsample, conv3, normalised


class ConvUNet(nn.Module):
    """Levels from 1/`stride` of the resolution down, with attention at the bottom so that all parts see each other.

    `block` makes a block from its level, its width and its position in the level.
    """

    def __init__(
        self,
        in_channels: int,
        widths: Sequence[int],
        depths: Sequence[int],
        heads: int,
        stride: int = 2,
        block: Callable[[int, int, int], nn.Module] = lambda level, width, index: ResidualBlock(width),
    ) -> None:
        super().__init__()
        if not 0 < len(widths) == len(depths):
            raise ValueError("widths and depths must be equally long, and not empty")
        self.multiple = stride * 2 ** (len(widths) - 1)
        self.stem = nn.Conv2d(in_channels, widths[0], stride + 2, stride, padding=1)
        self.encoder, self.decoder = (
            nn.ModuleList(
                nn.Sequential(*(block(level, width, index) for index in range(depth)))
                for level, (width, depth) in enumerate(zip(widths, depths, strict=True))
            )
            for _ in range(2)
        )
        self.down = nn.ModuleList(normalised(conv3(upper, lower, stride=2)) for upper, lower in pairwise(widths))
        self.up = nn.ModuleList(Upsample(lower, upper) for upper, lower in pairwise(widths))
        self.attention = TransformerBlock(widths[-1], heads)

    def forward(self, image: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The features of the first level and those at the bottom. The sides must divide by `multiple`.

        `context` is added to the stem's features.
        """
        skips = [self.encoder[0](self.stem(image) if context is None else self.stem(image) + context)]
        for down, level in zip(self.down, self.encoder[1:], strict=True):
            skips.append(level(down(skips[-1])))
        tokens = rearrange(skips[-1], "b c h w -> b (h w) c")
        tokens = self.attention(tokens, tokens)
        features = bottom = self.decoder[-1](rearrange(tokens, "b (h w) c -> b c h w", h=skips[-1].shape[2]))
        for index in reversed(range(len(self.up))):
            features = self.decoder[index](self.up[index](features, skips[index]))
        return features, bottom
