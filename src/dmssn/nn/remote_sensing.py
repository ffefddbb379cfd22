"""The networks of section V-E: unmixing for target detection, and patch classifiers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from dmssn.nn.blocks import convolution
from dmssn.nn.msst import FPN, MSST, upsample


class Unmixer(nn.Module):
    """Each pixel as a mixture of learned background spectra and a target, with abundances from an MSST."""

    def __init__(self, inputs: int, backgrounds: Tensor) -> None:
        super().__init__()
        widths = (32, 64, 96)
        self.stem = nn.Sequential(nn.Conv2d(inputs, 32, 1), nn.GELU())
        self.backbone = MSST(32, widths, (1, 1, 1), (1, 2, 4), (2, 2, 2), (8, 4, 2), (2, 2, 2))
        self.pyramid = FPN(widths, 32)
        self.head = nn.Sequential(nn.Conv2d(64, 64, 1), nn.GELU(), nn.Conv2d(64, len(backgrounds) + 1, 1))
        self.backgrounds = nn.Parameter(backgrounds.clone())

    def forward(self, image: Tensor) -> Tensor:
        """From (batch, inputs, rows, cols) to abundances (batch, backgrounds + 1, rows, cols), the target's last."""
        own = self.stem(image)
        context = 0.1 * upsample(self.pyramid(self.backbone(own)), own)
        return self.head(torch.cat([own, context.to(own.dtype)], 1)).float().softmax(1)


class PyramidalBlock(nn.Module):
    """A bottleneck whose shortcut is padded with zeros up to the wider output."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride, self.added, narrow = stride, outputs - inputs, outputs // 4
        self.residual = nn.Sequential(
            nn.BatchNorm2d(inputs),
            convolution(inputs, narrow, 1),
            convolution(narrow, narrow, 3, stride),
            nn.Conv2d(narrow, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        """(batch, inputs, rows, cols) to (batch, outputs, rows / stride, cols / stride)."""
        shortcut = avg_pool2d(x, self.stride, ceil_mode=True) if self.stride > 1 else x
        return self.residual(x) + pad(shortcut, (0, 0, 0, 0, 0, self.added))


class PyResNet(nn.Module):
    """Classifies the centre of a patch: a 3 x 3 convolution and batch norm in, pooling and a linear layer out.

    Between them lie pyramidal residual blocks (Paoletti et al. 2019) or, with `msst`, an MSST.
    """

    def __init__(self, bands: int, classes: int, msst: bool = False) -> None:
        super().__init__()
        width, self.msst = 32, None
        self.stem = nn.Sequential(nn.Conv2d(bands, width, 3, bias=False), nn.BatchNorm2d(width))
        if msst:
            self.msst, width = MSST(width, (32, 64, 96), (1, 1, 1), (1, 2, 4), (1, 2, 2), (3, 2, 1), (2, 2, 2)), 96
        blocks = []
        for index in range(0 if msst else 9):
            blocks.append(PyramidalBlock(width, width := width + 20, 2 if index in (3, 6) else 1))
        self.blocks = nn.Sequential(*blocks, nn.BatchNorm2d(width), nn.ReLU())
        self.head = nn.Linear(width, classes)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def from_stem(self, features: Tensor) -> Tensor:
        """Logits from patches of the stem's output, which overlapping patches can share."""
        return self.head(self.blocks(self.msst(features)[-1] if self.msst else features).mean((2, 3)))

    def forward(self, patches: Tensor) -> Tensor:
        """From (batch, bands, side, side) to logits (batch, classes)."""
        return self.from_stem(self.stem(patches))
