"""What the close look sees of a level: spectral features and anomaly maps, all by the whole scene's statistics.

Images here are (rows, cols, channels).
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, adaptive_max_pool2d, interpolate, pad

from dmssn.inference.cues import relative_values, whitening
from dmssn.inference.levels import Level
from dmssn.nn.closer import FEATURES, PLANES
from dmssn.spectral.compiling import kernel
from dmssn.spectral.mixture import quadratic
from dmssn.spectral.resample import blur, position_matrix

CLOSE_CUE_NAMES = (
    "distance to the scene",
    "distance to the nearest material",
    "smoothed distance to the nearest material",
    "local anomaly",
    "local anomaly in local deviations",
    "faint local anomaly",
    "zoom",
    "valid",
)
# What the overview is told of the base level.
POOLED_CUE_NAMES = (
    "peak distance to the nearest material",
    "peak local anomaly",
    "faint local anomaly",
    "texture",
    "distance to the smooth parts",
)
BROAD_BANDS = 16
DARK = 0.03  # added before a logarithm, in mean levels, so that noise in the black is not enlarged without end
SAMPLE = 5000  # pixels behind each statistic
SURROUND, CELL = 12, 4  # a pixel's surroundings: their Gaussian sigma, and the cells in which they are averaged
RUN = 256  # pixels that a loop takes at once, so that they stay in the fastest cache
SPLITS = 3  # a scene has 2^3 materials; with more, a small object gets one of its own


def _sampled(image: Tensor, valid: Tensor) -> Tensor:
    """Valid pixels on a grid, (pixels, channels)."""
    step = (
        int(math.sqrt(np.count_nonzero(valid.numpy()) / SAMPLE)) | 1
    )  # odd, so as not to keep time with a mosaic's or a tray's rows
    grid = valid[::step, ::step]
    if grid.all():
        return image[::step, ::step].reshape(-1, image.shape[2])
    return image[::step, ::step][grid] if grid.any() else image[valid]


@kernel
def _nine_means(image: np.ndarray, valid: np.ndarray, spacing: int) -> np.ndarray:
    rows, cols, channels = image.shape
    flat, means = image.reshape(rows, -1), np.empty((rows, cols * channels), np.float32)
    sums, counts = np.zeros((cols + 2 * spacing) * channels, np.float32), np.zeros(cols + 2 * spacing, np.float32)
    step = spacing * channels
    left, middle, right = sums[: -2 * step], sums[step:-step], sums[2 * step :]
    for row in range(rows):
        sums[:], counts[:] = 0, 0
        for other in range(row - spacing, row + spacing + 1, spacing):
            if 0 <= other < rows:
                line, present = flat[other], valid[other]
                for i in range(len(line)):
                    middle[i] += line[i]
                for col in range(cols):
                    counts[col + spacing] += present[col]
        out = means[row]
        for i in range(len(out)):
            out[i] = left[i] + middle[i] + right[i]
        for col in range(cols):
            count = counts[col] + counts[col + spacing] + counts[col + 2 * spacing]
            share = np.float32(1) / count if valid[row, col] else np.float32(0)
            pixel = out[col * channels : (col + 1) * channels]
            for k in range(channels):
                pixel[k] *= share
    return means.reshape(image.shape)


def _smoothed(image: Tensor, valid: Tensor, spacing: int = 1) -> Tensor:
    """The mean of the valid ones among 3 x 3 pixels that are `spacing` apart. The image is zero at the others."""
    return torch.from_numpy(_nine_means(image.contiguous().numpy(), valid.contiguous().numpy(), spacing))


@kernel
def _cell_sums(image: np.ndarray) -> np.ndarray:
    """From (rows, cols, channels) to (channels, rows, cols) in cells of `CELL`."""
    rows, cols, channels = image.shape
    sums = np.zeros((channels, -(-rows // CELL), -(-cols // CELL)), np.float32)
    flat, line = image.reshape(rows, -1), np.empty(cols * channels, np.float32)
    for y in range(sums.shape[1]):
        line[:] = 0
        for row in flat[CELL * y : CELL * (y + 1)]:
            for i in range(len(line)):
                line[i] += row[i]
        for col in range(cols):
            for k in range(channels):
                sums[k, y, col // CELL] += line[col * channels + k]
    return sums


def _surroundings(image: Tensor, valid: Tensor) -> Tensor:
    """The Gaussian mean of the valid pixels around each. The image is zero at the others."""
    sums, weight = (
        blur(torch.from_numpy(_cell_sums(x.contiguous().numpy())), SURROUND / CELL)
        for x in (image, valid[..., None].float())
    )
    means = (sums / weight.clamp(min=1e-6))[None].contiguous(memory_format=torch.channels_last)
    return interpolate(means, scale_factor=CELL, mode="bilinear")[0].permute(1, 2, 0)[: len(valid), : valid.shape[1]]


def _trimmed(sample: Tensor, noise: float) -> tuple[Tensor, Tensor]:
    """`whitening`, with outliers given little weight."""
    weight = torch.ones(len(sample))
    for _ in range(2):
        mean, matrix = whitening(sample, weight, noise)
        weight = (3 * sample.shape[1] / ((sample - mean) @ matrix).square().sum(1).clamp(min=1e-6)).clamp(max=1) ** 2
    return whitening(sample, weight, noise)


@kernel
def _squared_distances(pixels: np.ndarray, matrices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The squared length of (pixels, `FEATURES`) under each affine map: (maps, pixels)."""
    squared = np.zeros((len(matrices), len(pixels)), np.float32)
    planar = np.empty((FEATURES, RUN), np.float32)
    for start in range(0, len(pixels), RUN):
        count = min(RUN, len(pixels) - start)
        for i in range(count):
            for k in range(FEATURES):
                planar[k, i] = pixels[start + i, k]
        for number in range(len(matrices)):
            total, matrix = squared[number, start : start + count], matrices[number]
            for axis in range(FEATURES):
                for i in range(count):
                    along = offsets[number, axis]
                    for k in range(FEATURES):
                        along += matrix[k, axis] * planar[k, i]
                    total[i] += along * along
    return squared


@dataclass(frozen=True)
class Materials:
    """One Gaussian or several, as the affine maps that whiten each.

    Attributes:
        matrices: (materials, features, features).
        offsets: (materials, features).
        usual: The median squared distance of the scene's own pixels.
    """

    matrices: Tensor
    offsets: Tensor
    usual: float = 1

    @classmethod
    def fit(cls, sample: Tensor, splits: int, noise: float) -> Materials:
        """Halve the sample along its main axis `splits` times, then run EM. Nothing is random, so nothing jumps."""
        products, shares = quadratic(sample.double()).T, torch.ones(1, len(sample))
        rows, cols = torch.triu_indices(FEATURES + 1, FEATURES + 1)  # of 1 and the features, in the order of `products`
        for step in range(splits + 4):
            moments = products.new_empty(len(shares), FEATURES + 1, FEATURES + 1)
            moments[:, rows, cols] = moments[:, cols, rows] = shares.double() @ products
            sizes = moments[:, :1, :1] + 1e-6
            means = moments[:, :1, 1:] / sizes
            variances, axes = torch.linalg.eigh(moments[:, 1:, 1:] / sizes - means.mT * means)
            variances = variances.clamp(min=0) + noise**2
            matrices = axes * variances.rsqrt()[:, None]
            fitted = cls(matrices.float().contiguous(), -(means @ matrices)[:, 0].float())
            if step < splits:
                upper = torch.sigmoid(4 * torch.addmm(fitted.offsets[:, -1:], fitted.matrices[..., -1], sample.T))
                shares = torch.cat([shares * upper, shares * (1 - upper)])
                continue
            squared = fitted.squared_distances(sample)
            scores = (sizes[:, 0].log() - 0.5 * variances.log().sum(1, keepdim=True)).float() - 0.5 * squared
            trust = (2 * FEATURES / squared.clamp(min=1e-6)).clamp_(max=1).square_()
            shares = scores.sub_(scores.amax(0)).clamp_(min=-30).exp_()
            shares = shares.div_(shares.sum(0)).mul_(trust)
        return replace(fitted, usual=float(squared.amin(0).median()) + 0.5)

    def squared_distances(self, pixels: Tensor) -> Tensor:
        """From (pixels, features) to (materials, pixels)."""
        arrays = pixels.contiguous().numpy(), self.matrices.numpy(), self.offsets.numpy()
        return torch.from_numpy(_squared_distances(*arrays))

    def whitened(self, image: Tensor) -> Tensor:
        """(rows, cols, features) under the first material's map."""
        return torch.addmm(self.offsets[0], image.flatten(0, 1), self.matrices[0]).view_as(image)

    def distance(self, image: Tensor) -> Tensor:
        """The log distance of each pixel to the nearest material, near 0 for a usual one: (rows, cols)."""
        return _logarithmic(self.squared_distances(image.flatten(0, 1)).amin(0).view(image.shape[:2]) / self.usual)


def _logarithmic(squared: Tensor) -> Tensor:
    return 0.8 * torch.log(0.3 + squared)


@dataclass(frozen=True)
class Features:
    """The map from a scene's channels to log brightness, and to colour components that are whitened and free of it."""

    broad: Tensor
    floor: Tensor
    matrix: Tensor
    mean: Tensor

    @classmethod
    def fit(cls, base: Level) -> Features:
        """From the base level."""
        sample = _sampled(base.image, base.valid)
        floor, scale = relative_values(sample, torch.ones(len(sample), dtype=torch.bool))
        bands = min(len(scale), BROAD_BANDS)
        broad = torch.from_numpy(position_matrix(len(scale), bands)) / scale[:, None]
        logs = torch.log(((sample - floor) @ broad).clamp(min=0) + DARK)
        mean, to_light = logs.mean(0), torch.full((bands, 1), 1 / bands)
        logs = logs - mean
        light = logs @ to_light
        # Shade changes colour along with brightness, so all that goes with brightness is taken out of the colour.
        slopes = (light.T @ logs + 1e-3 * len(logs)) / (light.T @ light + 1e-3 * len(logs))
        unlit = torch.eye(bands) - to_light @ slopes
        colour = unlit @ _trimmed(logs @ unlit, 0.003 * math.sqrt(bands))[1][:, : bands - 1]
        colour = colour * torch.where(((logs @ colour) ** 3).sum(0) < 0, -1, 1)
        matrix = pad(torch.cat([2 * to_light, colour], 1), (0, max(0, FEATURES - bands)))
        return cls(broad, floor @ broad, matrix, mean)

    def of_pixels(self, pixels: Tensor) -> Tensor:
        """(pixels, channels) to (pixels, at least `FEATURES`)."""
        features, shift = torch.empty(len(pixels), self.matrix.shape[1]), -self.mean @ self.matrix
        for part, out in zip(pixels.split(8192), features.split(8192)):  # pieces that stay in the processor's cache
            logs = torch.addmm(-self.floor, part, self.broad).clamp_(0, 1e4).add_(DARK).log_()
            torch.addmm(shift, logs, self.matrix, out=out).clamp_(-60, 60)
        return features

    def __call__(self, level: Level) -> Tensor:
        """(rows, cols, at least `FEATURES`), zero where there is no data."""
        return self.of_pixels(level.image.flatten(0, 1)).view(*level.valid.shape, -1).mul_(level.valid[..., None])


@dataclass(frozen=True)
class _Views:
    """A level's features: as they are, smoothed, and two contrasts with their surroundings."""

    sharp: Tensor
    smooth: Tensor
    contrast: Tensor
    faint: Tensor

    @classmethod
    def of(cls, features: Tensor, valid: Tensor) -> _Views:
        sharp = features[..., :FEATURES].contiguous()
        smooth = _smoothed(sharp, valid)
        contrast = (smooth - _surroundings(smooth, valid)).mul_(valid[..., None])
        return cls(sharp, smooth, contrast, _smoothed(contrast, valid, 3))


@dataclass(frozen=True)
class Statistics:
    """What is usual at one level, for each of `_Views`; `colour` is the median squared length of all components."""

    colour: float
    sharp: Materials
    smooth: Materials
    contrast: Materials
    faint: Materials

    @classmethod
    def fit(cls, features: Tensor, views: _Views, valid: Tensor) -> Statistics:
        """From a whole level."""
        return cls(
            float(_sampled(features, valid)[:, 1:].square().sum(1).median()) + 0.5,
            Materials.fit(_sampled(views.sharp, valid), SPLITS, 0.1),
            Materials.fit(_sampled(views.smooth, valid), SPLITS, 0.07),
            Materials.fit(_sampled(views.contrast, valid), 0, 0.07),
            Materials.fit(_sampled(views.faint, valid), 0, 0.04),
        )


def planes(
    features: Tensor, valid: Tensor, zoom: float, statistics: Statistics | None = None
) -> tuple[Tensor, Statistics]:
    """The close look's input, (features and `CLOSE_CUE_NAMES`, rows, cols), and the statistics behind it.

    Args:
        features: From `Features`.
        valid: (rows, cols).
        zoom: This level's pixels along one of the overview's.
        statistics: The scene's, where this is only a window of it.
    """
    views = _Views.of(features, valid)
    usual = statistics or Statistics.fit(features, views, valid)
    squares = usual.contrast.whitened(views.contrast).square_().mul_(valid[..., None])
    weight = valid.float()
    maps = [
        _logarithmic(features[..., 1:].square().sum(2) / usual.colour),
        usual.sharp.distance(views.sharp),
        usual.smooth.distance(views.smooth),
        _logarithmic(squares.sum(2) / usual.contrast.usual),
        _logarithmic((squares / _surroundings(squares, valid).add_(0.1)).sum(2) / usual.contrast.usual),
        usual.faint.distance(views.faint),
        torch.full_like(weight, min(max(math.log2(zoom), -1), 2.2) - 0.7),  # the range that training covers
        weight,
    ]
    described = torch.empty(PLANES, *valid.shape)
    described[:FEATURES] = views.sharp.permute(2, 0, 1)
    torch.stack(maps, out=described[FEATURES:]).clamp_(max=8).mul_(weight)
    return described, usual


def pooled_cues(base: Tensor, valid: Tensor) -> Tensor:
    """The maps of `POOLED_CUE_NAMES` from the base level's `planes`, at the size of the overview's valid pixels."""
    cue = dict(zip(CLOSE_CUE_NAMES, base[FEATURES:]))
    size, light = (valid.shape[0], valid.shape[1]), base[0]
    steps = pad((light[1:] - light[:-1]).abs(), (0, 0, 0, 1)) + pad((light[:, 1:] - light[:, :-1]).abs(), (0, 1))
    peaks = torch.stack([cue["smoothed distance to the nearest material"], cue["local anomaly in local deviations"]])
    means = adaptive_avg_pool2d(torch.cat([base[:FEATURES], cue["faint local anomaly"][None], steps[None]]), size)
    texture = torch.log(0.01 + means[-1])
    # A stage is smoother than what lies on it, even where it is the smaller part.
    roughness, features = blur(texture, 1.5)[valid], means[:FEATURES].permute(1, 2, 0)
    smooth = torch.sigmoid(6 * (roughness.quantile(0.1) - roughness))
    mean, matrix = whitening(features[valid], smooth, 0.15)
    distance = 0.6 * torch.log(0.3 + ((features - mean) @ matrix).square().sum(2) / 4)
    return torch.stack([*adaptive_max_pool2d(peaks, size), means[-2], 0.7 * texture + 1.2, distance]) * valid
