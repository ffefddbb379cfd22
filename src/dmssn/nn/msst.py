"""The Mixed Spectral-Spatial Transformer and its feature pyramid (section III-B)."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import interpolate

from dmssn.nn.blocks import BLOCKS, convolution


def upsample(x: Tensor, like: Tensor) -> Tensor:
    """Bilinear resize to another map's rows and columns."""
    return interpolate(x, like.shape[-2:], mode="bilinear")


class MSST(nn.Module):
    """Stages of a patch embedding and blocks. The sequences hold one value a stage; the defaults are the paper's."""

    def __init__(
        self,
        inputs: int = 32,
        widths: Sequence[int] = (32, 64, 96, 128),
        depths: Sequence[int] = (2, 2, 2, 2),
        heads: Sequence[int] = (1, 2, 4, 8),
        strides: Sequence[int] = (4, 2, 2, 2),
        key_strides: Sequence[int] = (8, 4, 2, 1),
        mlp_ratios: Sequence[int] = (8, 8, 4, 4),
        block: str = "mss",
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        for width, depth, stride, *settings in zip(widths, depths, strides, heads, key_strides, mlp_ratios):
            kernel = max(3, 2 * stride - 1)
            embedding = nn.Conv2d(inputs, width, kernel, stride, kernel // 2), nn.GroupNorm(1, width)
            blocks = (BLOCKS[block](width, *settings, dropout) for _ in range(depth))
            self.stages.append(nn.Sequential(*embedding, *blocks, nn.GroupNorm(1, width)))
            inputs = width

    def forward(self, x: Tensor) -> list[Tensor]:
        """From (batch, inputs, rows, cols) to each stage's features, finest first."""
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return features


class FPN(nn.Module):
    """Top-down fusion (equations 15-17).

    Args:
        widths: Channels of each level, finest first.
        width: Channels out.
        levels: The levels to fuse; by default all.
        smooth: Follow each sum with a non-linear convolution, and make the lateral ones 1 x 1.
    """

    def __init__(
        self, widths: Sequence[int], width: int = 48, levels: Sequence[int] | None = None, smooth: bool = False
    ) -> None:
        super().__init__()
        self.levels = sorted(levels or range(len(widths)), reverse=True)
        self.lateral = nn.ModuleList(
            nn.Conv2d(widths[i], width, 1 if smooth else 3, padding="same") for i in self.levels
        )
        self.smooth = nn.ModuleList(convolution(width, width) if smooth else nn.Identity() for _ in self.levels[1:])

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """The fused map, at the size of the finest fused level."""
        x, *finer = (lateral(features[level]) for level, lateral in zip(self.levels, self.lateral))
        for level, smooth in zip(finer, self.smooth):
            x = smooth(level + upsample(x, level))
        return x
