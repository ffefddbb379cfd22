"""Spectral homogenization (equations 1-2): a Gaussian mixture over pixels, and each material's mean spectrum."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import torch
from torch import Tensor

CHUNK = 4096


@dataclass(frozen=True)
class Mixture:
    """Weights (materials,), means (materials, dims) and full covariances (materials, dims, dims), in float64."""

    weights: Tensor
    means: Tensor
    covariances: Tensor

    @classmethod
    def of_moments(cls, moments: Tensor) -> Mixture:
        """From each material's sums of `quadratic` features. One with less than half a point is left out."""
        moments = moments[moments[:, 0] > 0.5].double()
        dims = math.isqrt(2 * moments.shape[1]) - 1
        sizes, moments = moments[:, 0], moments / moments[:, :1]
        means, second = moments[:, 1 : 1 + dims], moments.new_empty(len(moments), dims, dims)
        i, j = torch.triu_indices(dims, dims)
        second[:, i, j] = second[:, j, i] = moments[:, 1 + dims :]
        # The ridge grows with the mean, as does the rounding error of the float32 moments.
        ridge = 1e-4 + 2e-5 * second.diagonal(dim1=1, dim2=2).sum(1)
        covariances = second - means[:, :, None] * means[:, None] + ridge[:, None, None] * torch.eye(dims)
        return cls(sizes / sizes.sum(), means, covariances)

    @classmethod
    def joined(cls, mixtures: Sequence[Mixture]) -> Mixture:
        """The Gaussians of all of them, with their weights as they are."""
        return cls(*(torch.cat([getattr(x, part.name) for x in mixtures]) for part in fields(cls)))

    @cached_property
    def coefficients(self) -> Tensor:
        """C such that `C @ quadratic(points)` is each log weighted density, up to a constant."""
        factor = torch.linalg.cholesky(self.covariances)
        precision = torch.cholesky_inverse(factor)
        linear = (precision @ self.means[..., None])[..., 0]
        constant = self.weights.log() - factor.diagonal(dim1=1, dim2=2).log().sum(1)
        constant = constant - 0.5 * (linear * self.means).sum(1)
        i, j = torch.triu_indices(*precision.shape[1:])
        return torch.cat([constant[:, None], linear, -precision[:, i, j] * torch.where(i == j, 0.5, 1)], 1).float()

    def log_densities(self, points: Tensor) -> Tensor:
        """Each Gaussian's log weighted density at (points, dims), up to a constant: (materials, points)."""
        return self.coefficients @ quadratic(points)

    def shares(self, features: Tensor) -> Tensor:
        """Each material's probability, (materials, points), from the points' `quadratic` features."""
        scores = self.coefficients @ features
        shares = scores.sub_(scores.amax(0)).clamp_(min=-40).exp_()
        return shares.div_(shares.sum(0))

    @cached_property
    def peaks(self) -> Tensor:
        """Each Gaussian's highest `log_densities`."""
        return self.log_densities(self.means.float()).diagonal()

    def assign(self, points: Tensor) -> Tensor:
        """The most likely material of each of (points, dims)."""
        coefficients = self.coefficients.T
        return torch.cat([_best(quadratic(part).T @ coefficients) for part in points.split(CHUNK)])


def _best(scores: Tensor) -> Tensor:
    # numpy's argmax is vectorized, and several times faster than torch's over a short axis.
    return torch.from_numpy(scores.numpy().argmax(1))


def quadratic(points: Tensor) -> Tensor:
    """1, x and the upper triangle of x x', as (features, points): a Gaussian's log density is linear in them."""
    x = points.T.contiguous()
    dims = len(x)
    features = x.new_empty(1 + dims + dims * (dims + 1) // 2, len(points))
    features[0], features[1 : 1 + dims] = 1, x
    at = 1 + dims
    for i in range(dims):
        torch.mul(x[i], x[i:], out=features[at : at + dims - i])
        at += dims - i
    return features


def _kmeans(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Labels from greedy k-means++ and a few of Lloyd's steps; fewer clusters if the points run out."""
    few = points[:2048]
    centres, nearest = [few[0]], (few - few[0]).square().sum(1)
    while len(centres) < count and nearest.max() > 1e-8:
        tried = few[torch.multinomial(nearest, 4, replacement=True, generator=generator)]
        distances = torch.minimum(nearest, (few - tried[:, None]).square().sum(2))
        best = distances.sum(1).argmin()
        centres.append(tried[best])
        nearest = distances[best]
    means = torch.stack(centres)
    for _ in range(8):
        labels = _best(torch.addmm(-0.5 * means.square().sum(1), points, means.T))
        members, sizes = group_means(points, labels, len(means))
        means = torch.where(sizes[:, None] > 0, members, means)
    return labels


def group_means(values: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean of (items, dims) under each label, zero where there is none, and the label counts."""
    sums = torch.zeros(count, values.shape[1], dtype=torch.float64)
    identity = torch.eye(count)
    for part, part_labels in zip(values.split(CHUNK), labels.split(CHUNK)):
        sums += identity.index_select(0, part_labels).T @ part
    sizes = torch.bincount(labels, minlength=count)
    return (sums / sizes.clamp(min=1)[:, None]).float(), sizes


def fit_mixture(points: Tensor, count: int, generator: torch.Generator, iterations: int = 5) -> Mixture:
    """Fit at most `count` Gaussians by EM to shuffled (points, dims) whose total variance is near 1."""
    features = quadratic(points)
    shares = torch.nn.functional.one_hot(_kmeans(points, count, generator)).T.float()
    mixture = Mixture.of_moments(shares @ features.T)
    for _ in range(iterations):
        mixture = Mixture.of_moments(mixture.shares(features) @ features.T)
    return mixture


def sample_indices(valid: Tensor, generator: torch.Generator, size: int = 16384) -> Tensor:
    """Flat indices of at most `size` valid pixels, in random order."""
    inside = valid.flatten().nonzero()[:, 0]
    if len(inside) > 4 * size:
        return inside[torch.randint(len(inside), (size,), generator=generator)]
    return inside[torch.randperm(len(inside), generator=generator)[:size]]


def fit_labeller(
    sample: Tensor, materials: int, generator: torch.Generator, components: int = 12
) -> Callable[[Tensor], Tensor]:
    """Fit a mixture to shuffled (pixels, bands), in the leading principal components of the standardized bands.

    Returns the function that gives any such pixels their materials.
    """
    mean = sample.mean(0)
    sample = sample - mean
    spread = sample.square().mean(0).sqrt()
    scale = torch.where(spread > 1e-6 * mean.abs(), 1 / spread, 0)
    sample *= scale
    variances, axes = torch.linalg.eigh((sample[:4096].T @ sample[:4096]).double() / min(len(sample), 4096))
    axes = (axes[:, -components:] / variances.sum().clamp(min=1).sqrt()).float()
    mixture, projection = fit_mixture(sample @ axes, materials, generator), scale[:, None] * axes
    return lambda pixels: mixture.assign(torch.addmm(-mean @ projection, pixels, projection))


def find_materials(
    image: Tensor, valid: Tensor, materials: int, seed: int, sample_size: int = 16384, components: int = 12
) -> tuple[Tensor, Tensor]:
    """Label each pixel of a finite (rows, cols, bands) image with a material, and average each material's spectra.

    Returns:
        Labels (rows, cols), -1 where invalid, and spectra (materials, bands), zero for a material with no pixel.
    """
    pixels, generator = image.flatten(0, 1), torch.Generator().manual_seed(seed)
    if not valid.any():
        return torch.full(valid.shape, -1), torch.zeros(materials, image.shape[2])
    sample = pixels.index_select(0, sample_indices(valid, generator, sample_size))
    labels = fit_labeller(sample, materials, generator, components)(pixels).where(valid.flatten(), materials)
    spectra = group_means(pixels, labels, materials + 1)[0][:materials]
    return labels.where(valid.flatten(), -1).view(valid.shape), spectra
