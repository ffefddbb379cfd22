"""The small U-Net of the close look and of the pointer."""

import copy
from itertools import pairwise
from typing import Self, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.nn.utils import fuse_conv_bn_eval

from dmssn.nn.blocks import convolution

STRIDE = 8  # the sides of its input are multiples of this


class _Stem(nn.Sequential):
    """A 1 x 1 `convolution` from planes to the layout in which the others are fastest, channels last."""

    def forward(self, x: Tensor) -> Tensor:
        if len(self) == 3:
            return super().forward(x.contiguous(memory_format=torch.channels_last))
        # Folded, it is a matrix product, which reads the planes as they lie. Reordering them would take longer.
        layer = cast(nn.Conv2d, self[0])
        weights = layer.weight.flatten(1).T.expand(len(x), -1, -1)
        pixels = torch.baddbmm(cast(Tensor, layer.bias), x.flatten(2).mT, weights).relu_()
        return pixels.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)


class UNet(nn.Module):
    """Four levels, of one to four times `width` channels. Its output starts at its bias."""

    def __init__(self, inputs: int, outputs: int, width: int = 16) -> None:
        super().__init__()
        steps = list(pairwise((width, 2 * width, 3 * width, 4 * width)))
        self.stem = _Stem(*convolution(inputs, width, 1))
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, stride=2), *(convolution(coarse, coarse) for _ in range(depth)))
            for depth, (fine, coarse) in enumerate(steps)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(convolution(fine, fine) for fine, _ in steps)
        self.head = nn.Conv2d(width, outputs, 1)
        nn.init.zeros_(self.head.weight)

    def folded(self) -> Self:
        """A copy that only predicts: each batch norm is folded into its convolution."""
        other = copy.deepcopy(self).eval()
        for block in other.modules():
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                block[0] = fuse_conv_bn_eval(block[0], block.pop(1))  # type: ignore[arg-type]
        return other.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def maps(self, x: Tensor) -> Tensor:
        """From (batch, inputs, rows, cols) to float32 (batch, outputs, rows, cols)."""
        levels = [self.stem(x)]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for narrow, up in zip(reversed(self.narrow), reversed(self.up)):
            x = up(interpolate(narrow(x), scale_factor=2).add_(levels.pop()))
        return self.head(x).float().contiguous()
