"""The few directions in which a lesson's spectra differ, and mixtures of Gaussians there."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from dmssn.spectral.mixture import Mixture, fit_mixture

DIMENSIONS = 8
# How much one material varies between scans, beyond what its sample shows: in log brightness, in the three slowest
# waves along the spectrum, as the light's colour changes, and in each broad band.
LIGHT, CAST, TINT = 0.1, 0.02, 0.012
COVER = 0.4  # and in the logarithm of its contrast with the background, which shading and thin strokes change
CONTRAST_DRIFT = 0.3  # the share of `CAST` and `TINT` that reaches a contrast, since they change the background too
PIXELS_A_GAUSSIAN = 60


def _contrasts(spectra: Tensor, ground: Tensor | None) -> Tensor:
    """The direction in which each pixel differs from the background, and the logarithm of how far.

    The direction is the same for a pixel that an object covers only in part, as most of thin writing's are.
    """
    if ground is None:
        return spectra
    differences = spectra.exp() - ground
    sizes = differences.square().mean(1, keepdim=True).sqrt() + 0.02 * ground.mean()
    return torch.cat([differences / sizes, sizes.log()], 1)


@dataclass(frozen=True)
class Space:
    """Principal components of log spectra, scaled to a total deviation of 1 or more.

    Attributes:
        mean: (broad bands,).
        axes: (broad bands, dimensions).
        drift: The covariance of `LIGHT` and `TINT` in it.
        ground: A background's spectrum, if it is made of the spectra's `_contrasts` with that.
    """

    mean: Tensor
    axes: Tensor
    drift: Tensor
    ground: Tensor | None = None

    @classmethod
    def fit(cls, samples: Iterable[Tensor], ground: Tensor | None = None, spread: float = 1) -> Space:
        """Each sample has the same say, however few its pixels. A greater `spread` lets mixtures see finer."""
        samples = [_contrasts(sample, ground).double() for sample in samples if len(sample)]
        mean = torch.stack([sample.mean(0) for sample in samples]).mean(0)
        covariance = torch.stack([(x - mean).T @ (x - mean) / len(x) for x in samples]).mean(0)
        bands = len(mean) if ground is None else len(ground)
        waves = torch.cos(torch.pi * torch.arange(1, 4)[:, None] * torch.linspace(0, 1, bands)).double()
        drift = CAST**2 * waves.T @ waves + TINT**2 * torch.eye(bands)
        if ground is None:
            drift += LIGHT**2
        else:
            drift = torch.block_diag(CONTRAST_DRIFT**2 * drift, drift.new_tensor([[COVER**2]]))
        variances, axes = torch.linalg.eigh(covariance + drift)
        axes = spread * axes[:, -DIMENSIONS:] / variances.sum().sqrt()
        return cls(mean.float(), axes.float(), axes.T @ drift @ axes, ground)

    def __call__(self, spectra: Tensor) -> Tensor:
        """(pixels, broad bands) to (pixels, dimensions)."""
        return torch.addmm(-self.mean @ self.axes, _contrasts(spectra, self.ground), self.axes)

    def mixture(self, points: Tensor, most: int) -> Mixture:
        """As many Gaussians as these points can bear, up to `most`."""
        generator = torch.Generator().manual_seed(0)
        points = points[torch.randperm(len(points), generator=generator)]
        count = max(1, min(most, len(points) // PIXELS_A_GAUSSIAN))
        return self.widened(fit_mixture(points, count, generator, iterations=3))

    def widened(self, mixture: Mixture) -> Mixture:
        """With room for what changes between scans."""
        return replace(mixture, covariances=mixture.covariances + self.drift)
