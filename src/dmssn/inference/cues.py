"""Scene-relative cues: maps that mean the same for any camera, because they compare pixels with their own scene.

A trained model depends on every number here. Each cue ends in a factor and a shift that only bring it to about -2..2.
Distances ignore variation below a noise floor, given in mean levels of one band, and reaches are in working pixels.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d, pad

from dmssn.inference.cue_kernels import barrier_distance, ring_distance, scatter
from dmssn.spectral.resample import local_mean, nearest_index, position_matrix

NOISE = 0.002  # about what a good camera leaves after averaging to the working size
BORDER = 3
SIGNED_CUES = 8  # the leading cues are principal components, whose signs mean little


def relative_values(image: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """The floor and scale, each (bands,), that bring valid pixels near 1 whatever the units and the light."""
    pixels = image[valid]
    low, mean = pixels.amin(0), pixels.mean(0)
    # Slightly negative values are noise around black; mostly negative ones have lost their zero.
    floor = torch.where((pixels < 0).float().mean(0) > 0.35, low, torch.zeros_like(low))
    level = (mean - floor).abs()
    return floor, level + 0.05 * level.mean() + (level.sum() == 0)


def whitening(pixels: Tensor, weight: Tensor, noise: float) -> tuple[Tensor, Tensor]:
    """The mean and the matrix that whiten (pixels, bands), strongest component first.

    Variation below `noise` is not enlarged, so that a flat scene stays flat.
    """
    weight = weight / weight.sum().clamp(min=1e-6)
    mean = weight @ pixels
    summed = scatter(*(x.contiguous().numpy() for x in (pixels, mean, weight)))
    variances, axes = torch.linalg.eigh(torch.from_numpy(summed))
    return mean, (axes / (variances.clamp(min=0) + noise**2).sqrt()).flip(1).float()


def _whiten(pixels: Tensor, weight: Tensor, noise: float, count: int | None = None) -> Tensor:
    mean, matrix = whitening(pixels, weight, noise)
    return (pixels - mean) @ matrix[:, :count]


def _components(pixels: Tensor, weight: Tensor, noise: float, count: int) -> Tensor:
    scores = _whiten(pixels, weight, noise, count)
    scores = scores * torch.where(weight @ scores**3 < 0, -1.0, 1.0)
    return pad(scores, (0, count - scores.shape[1]))


def _distance(pixels: Tensor, weight: Tensor, noise: float) -> Tensor:
    """Log Mahalanobis distance, near 0 for a typical pixel of the weighted set at any band count."""
    squared = _whiten(pixels, weight, noise).square_().sum(1)
    typical = weight @ squared / weight.sum().clamp(min=1e-6)
    return 0.6 * torch.log(0.1 + squared / (typical + 0.3))


def _core(distance: Tensor, weight: Tensor, share: float) -> Tensor:
    """Weights that fade out the pixels beyond this quantile of a distance."""
    inside = distance[weight > 0]
    return weight * torch.sigmoid(12 * (inside.kthvalue(max(1, int(share * len(inside)))).values - distance))


def _core_distance(pixels: Tensor, weight: Tensor, noise: float, share: float) -> Tensor:
    return _distance(pixels, _core(_distance(pixels, weight, noise), weight, share), noise)


def _shadow_free(logs: Tensor, weight: Tensor) -> Tensor:
    """What is left of log spectra once everything that goes with brightness is regressed out."""
    light = logs.mean(1, keepdim=True)
    terms = (light - weight @ light / weight.sum()) ** torch.arange(3)
    weighted = terms.T * weight / weight.sum()
    return logs - terms @ torch.linalg.solve(weighted @ terms + 1e-5 * torch.eye(3), weighted @ (logs - light)) - light


def _isolation(features: Tensor, valid: Tensor, radius: float, floor: float) -> Tensor:
    """How unlike a pixel is to everything on a ring around it: high on small objects, low on edges and lines."""
    count = 4 * math.ceil(1 + 0.55 * radius)
    ring = np.round(radius * np.exp(2j * np.pi * np.arange(count) / count) * (1 + 1e-6)).view(float).reshape(-1, 2)
    planes = features.T.reshape(-1, *valid.shape).contiguous().numpy()
    squared = torch.from_numpy(ring_distance(planes, valid.numpy(), ring.astype(int))).flatten()
    squared = squared.where(squared < 1e11, 0)
    return 0.6 * torch.log(0.3 + squared / (squared[valid.flatten()].sqrt().mean() ** 2 + floor))


def _anchors(weight: Tensor, side: int) -> Tensor:
    """Flat indices of the grid points that have weight."""
    rows, cols = (torch.from_numpy(nearest_index(size, min(side, size))) for size in weight.shape)
    index = (rows[:, None] * weight.shape[1] + cols).flatten()
    index = index[weight.flatten()[index] > 0]
    return index if len(index) else weight.flatten().argmax()[None]


class _Scene:
    """What several cues share. Images are flat: (pixels, channels), or (pixels,)."""

    def __init__(self, values: Tensor, valid: Tensor) -> None:
        rows, cols, self.bands = values.shape
        self.valid, self.area, self.weight = valid, valid.float(), valid.float().flatten()
        self.unit = math.sqrt(self.bands)  # the length of a spectrum at the mean level
        self.noise = NOISE * self.unit
        self.pixels = values.reshape(-1, self.bands)
        # The small terms keep noise in the black from being enlarged.
        positive = self.pixels.clamp(min=0)
        self.roots = (positive + 0.02).sqrt()
        self.shapes = (positive + 0.04) / (positive.mean(1, keepdim=True) + 0.04)
        # The border of the data, which is not the frame's where there is no-data.
        outside, span = pad(1 - self.area, (BORDER,) * 4, value=1)[None], 2 * BORDER + 1
        self.border = self.area * max_pool2d(max_pool2d(outside, (span, 1), 1), (1, span), 1)[0]
        self.components = _components(self.roots, self.weight, 4 * self.noise, 5)
        self.shape_components = _components(self.shapes, self.weight, 5 * self.noise, 3)
        self.to_scene = _distance(self.pixels, self.weight, self.noise / 2)
        # Logarithms give shade the same contrast as sunlight, and smoothing lifts a faint patch out of its noise.
        broad = torch.from_numpy(position_matrix(self.bands, min(self.bands, 12)))
        self.logs = torch.log(self.smooth(positive @ broad, 1) + 0.03)
        self.log_noise = NOISE * math.sqrt(broad.shape[1])
        self.unlit = _shadow_free(self.logs, self.weight)
        down, across = ((torch.arange(size) + 0.5) / size for size in (rows, cols))
        self.places = torch.cartesian_prod(down, across)
        self.looks = torch.cat([self.components[:, :4], self.shape_components[:, :2]], 1)
        self.kin = _kinship(0.8 * self.looks, self.area, self.border, self.places)

    def mean(self, features: Tensor) -> Tensor:
        return self.weight @ features / self.weight.sum()

    def smooth(self, features: Tensor, reach: float, among: Tensor | None = None) -> Tensor:
        weight = self.area if among is None else among.view_as(self.area)
        return local_mean(features.T.reshape(-1, *self.area.shape), weight, reach).flatten(1).T

    def contrast(self, features: Tensor, reach: float, among: Tensor | None = None) -> Tensor:
        return features - self.smooth(features, reach, among)

    def isolation(self, features: Tensor, noise: float, count: int, radius: float, floor: float) -> Tensor:
        return _isolation(_whiten(features, self.weight, noise * self.unit, count), self.valid, radius, floor)


class _Kin(NamedTuple):
    """How common each pixel's look is in the scene and at its border, and the variance of the places that share it."""

    in_scene: Tensor
    at_border: Tensor
    spread: Tensor


def _kinship(features: Tensor, weight: Tensor, border: Tensor, places: Tensor) -> _Kin:
    inner, outer = _anchors(weight, 14), _anchors(border, 20)
    anchors = features[torch.cat([inner, outer])]
    spots = places[inner]
    columns = torch.cat([torch.ones(len(inner), 1), spots, spots.square().sum(1, keepdim=True)], 1)
    summing = torch.block_diag(columns / len(inner), torch.ones(len(outer), 1) / len(outer))
    # One product gives 1 + the squared distance from each anchor to each pixel.
    of_anchors = torch.cat([-2 * anchors, 1 + anchors.square().sum(1, keepdim=True), torch.ones(len(anchors), 1)], 1)
    of_pixels = torch.cat([features.T, torch.ones(1, len(features)), features.square().sum(1)[None]])
    parts = of_pixels.split(512, 1)  # pieces that stay in the processor's cache
    sums = torch.cat([summing.T @ (of_anchors @ part).pow_(-2).square_() for part in parts], 1).T + 1e-12
    total, place, squared_place, at_border = sums.split([1, 2, 1, 1], 1)
    spread = (squared_place / total)[:, 0] - (place / total).square().sum(1)
    return _Kin(total[:, 0], at_border[:, 0], spread)


def _component(number: int) -> Callable[[_Scene], Tensor]:
    return lambda s: torch.asinh(s.components[:, number])


def _shape_component(number: int) -> Callable[[_Scene], Tensor]:
    return lambda s: torch.asinh(s.shape_components[:, number])


def _brightness(s: _Scene) -> Tensor:
    light = torch.log(s.pixels.mean(1).clamp(min=0) + 0.03)
    return 1.5 * (light - s.mean(light))


def _local_anomaly(s: _Scene) -> Tensor:
    usual = _core(s.to_scene, s.weight, 0.95) + 1e-3 * s.weight
    return _distance(s.contrast(s.roots, 9, usual), usual, s.noise / 2)


def _shadow_free_anomaly(s: _Scene) -> Tensor:
    anomaly = _core_distance(s.contrast(s.unlit, 12), s.weight, s.log_noise, 0.9)
    return 1.5 * s.contrast(anomaly[:, None], 12)[:, 0]


def _barrier(s: _Scene) -> Tensor:
    strongest = torch.cat([s.components[:, :1], s.shape_components[:, :2]], 1)
    planes = local_mean(strongest.T.reshape(-1, *s.area.shape), s.area, 0.8).numpy()
    seeds = ((s.border > 0) | ~s.valid).numpy()
    barrier = torch.from_numpy(np.sum([barrier_distance(plane, seeds) for plane in planes], 0)).flatten()
    return 1.5 * torch.log(0.5 + barrier) - 1


def _variety(s: _Scene) -> Tensor:
    spread = s.mean((s.shapes - s.mean(s.shapes)).square().mean(1)).sqrt()
    return 0.7 * torch.log(0.005 + spread).expand_as(s.weight) + 1.6


# In the order of the network's input. A scene's core is the given share of it that is most usual.
CUES: dict[str, Callable[[_Scene], Tensor]] = {
    **{f"component {number + 1}": _component(number) for number in range(5)},
    **{f"shape component {number + 1}": _shape_component(number) for number in range(3)},
    "brightness": _brightness,
    "distance to the scene": lambda s: s.to_scene,
    "distance to the scene's core": lambda s: _distance(s.roots, _core(s.to_scene, s.weight, 0.75), s.noise / 2),
    "distance to the border": lambda s: _distance(s.roots, s.border.flatten(), s.noise),
    "shape distance to the scene's core": lambda s: _core_distance(s.shapes, s.weight, s.noise, 0.8),
    "local anomaly": _local_anomaly,
    "log distance to the scene's core": lambda s: _core_distance(s.logs, s.weight, s.log_noise, 0.9),
    "shadow-free distance to the core": lambda s: _core_distance(s.smooth(s.unlit, 1.7), s.weight, s.log_noise, 0.9),
    "shadow-free local anomaly": _shadow_free_anomaly,
    "isolation": lambda s: s.isolation(s.pixels, noise=0.1, count=8, radius=3.5, floor=0.002),
    "whitened isolation": lambda s: s.isolation(s.pixels, noise=0.004, count=16, radius=5.5, floor=0.1),
    "wide isolation": lambda s: s.isolation(s.roots, noise=0.08, count=8, radius=9, floor=0.002),
    "shape contrast": lambda s: torch.log(0.1 + s.contrast(s.shape_components, 20).norm(dim=1)),
    "rarity": lambda s: -0.3 * torch.log(s.kin.in_scene + 1e-7) - 1.2,
    "likeness to the border": lambda s: 0.7 * torch.log(s.kin.at_border / s.kin.in_scene + 0.01),
    "spatial spread": lambda s: 8 * s.kin.spread.clamp(min=1e-4).sqrt() - 2.5,
    "barrier distance": _barrier,
    "distance from the frame": lambda s: 6 * torch.minimum(s.places, 1 - s.places).amin(1) - 1,
    "band count": lambda s: torch.full_like(s.weight, 0.7 * math.log(s.bands / 8)),
    "shape variety": _variety,
    "valid": lambda s: s.weight,
}
CUE_NAMES = tuple(CUES)


def cues(values: Tensor, valid: Tensor) -> Tensor:
    """The maps of `CUES`, (cues, rows, cols), zero where there is no data.

    Args:
        values: The scene after `relative_values`, (rows, cols, bands).
        valid: Pixels with data, (rows, cols).
    """
    scene = _Scene(values, valid)
    return (torch.stack([cue(scene) for cue in CUES.values()]).clamp(-8, 8) * scene.weight).view(-1, *valid.shape)
