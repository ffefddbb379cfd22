"""The teacher and student autoencoders (equations 3-5)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu


class Stages(NamedTuple):
    """An autoencoder's three distilled layers (equation 21) and its output, channels last."""

    encoding: Tensor
    code: Tensor
    decoding: Tensor
    output: Tensor


class SpectralLayer(nn.Module):
    """A 1 x 1 convolution, instance norm and GELU on a list of spectra, each standing for some share of an image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.scale = nn.Parameter(torch.ones(outputs))
        self.shift = nn.Parameter(torch.zeros(outputs))

    def forward(self, spectra: Tensor, shares: Tensor) -> Tensor:
        """Map (batch, items, inputs) to (batch, items, outputs); `shares` (batch, items, 1) sums to 1."""
        # Centred first, so that half precision keeps the small differences between materials.
        spectra = spectra.float()
        x = self.linear(spectra - (spectra * shares).sum(1, keepdim=True)).float()
        variance = (x.square() * shares).sum(1, keepdim=True)
        return gelu(torch.addcmul(self.shift, x, self.scale * torch.rsqrt(variance + 1e-5)))


class Student(nn.Module):
    """Two layers down and two up, acting on each spectrum alone.

    So it gives the same result on a homogenized image's table of materials, weighted by their pixel counts, as on
    its pixels.
    """

    def __init__(self, bands: int = 200, hidden: int = 64, code: int = 32) -> None:
        super().__init__()
        self.narrow = SpectralLayer(bands, hidden)
        self.bottleneck = SpectralLayer(hidden, code)
        self.widen = SpectralLayer(code, hidden)
        self.output = nn.Linear(hidden, bands)

    def encode(self, spectra: Tensor, counts: Tensor | None = None) -> Tensor:
        """Equation 3: (batch, items, bands) with pixel counts (batch, items) to (batch, items, code)."""
        shares = _shares(spectra, counts)
        return self.bottleneck(self.narrow(spectra, shares), shares)

    def forward(self, spectra: Tensor, counts: Tensor | None = None) -> Stages:
        """Encode and decode (equations 3-4)."""
        shares = _shares(spectra, counts)
        encoding = self.narrow(spectra, shares)
        code = self.bottleneck(encoding, shares)
        decoding = self.widen(code, shares)
        return Stages(encoding, code, decoding, self.output(decoding))


def _shares(spectra: Tensor, counts: Tensor | None) -> Tensor:
    weights = torch.ones_like(spectra[..., :1]) if counts is None else counts[..., None]
    return weights.float() / weights.float().sum(1, keepdim=True).clamp(min=1e-6)


class Projection(nn.Linear):
    """A 1 x 1 convolution in the student's place (Table VI); frozen at the principal axes, it is PCA."""

    def encode(self, spectra: Tensor, counts: Tensor | None = None) -> Tensor:
        """As `Student.encode`."""
        return self(spectra)


def _pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.InstanceNorm2d(outputs, affine=True), nn.GELU())


class DualBranch(nn.Module):
    """The teacher's encoding block (equation 5): a spectral and a spatial branch, joined through half width."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.spectral = _pointwise(inputs, outputs)
        self.spatial = nn.Sequential(
            nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False), _pointwise(inputs, outputs)
        )
        self.join = nn.Sequential(_pointwise(2 * outputs, outputs // 2), _pointwise(outputs // 2, outputs))

    def forward(self, x: Tensor) -> Tensor:
        """(batch, inputs, rows, cols) to (batch, outputs, rows, cols)."""
        return self.join(torch.cat([self.spectral(x), self.spatial(x)], 1))


class Teacher(nn.Module):
    """The deep autoencoder that guides a `Student` of the same arguments."""

    def __init__(self, bands: int = 200, hidden: int = 64, code: int = 32) -> None:
        super().__init__()
        wide = 2 * hidden
        self.narrow = nn.Sequential(_pointwise(bands, bands), DualBranch(bands, wide), DualBranch(wide, hidden))
        self.bottleneck = DualBranch(hidden, code)
        self.widen = nn.Sequential(_pointwise(code, hidden), _pointwise(hidden, hidden))
        self.output = nn.Sequential(
            _pointwise(hidden, wide), _pointwise(wide, wide), _pointwise(wide, bands), nn.Conv2d(bands, bands, 1)
        )

    def forward(self, image: Tensor) -> Stages:
        """From (batch, bands, rows, cols) to stages of (batch, rows * cols, channels), as the student's are."""
        encoding = self.narrow(image)
        code = self.bottleneck(encoding)
        decoding = self.widen(code)
        return Stages(*(x.flatten(2).mT for x in (encoding, code, decoding, self.output(decoding))))
