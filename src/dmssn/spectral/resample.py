"""Resampling in space and along the spectrum."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

KEPT_SIDE = 256  # larger matrices of a blur would hold too much memory


@lru_cache(maxsize=64)
def area_taps(source: int, target: int, factor: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each target pixel: the first source pixel that it overlaps, how many it does, and their shares.

    With `factor`, each takes that many whole pixels, and the last takes what is left.
    """
    index = np.arange(target)
    if factor:
        count = np.minimum(factor, source - index * factor)
        return index * factor, count, ((np.arange(factor) < count[:, None]) / count[:, None]).astype(np.float32)
    first = index * source // target
    count = -(-(index + 1) * source // target) - first
    cells = first[:, None] + np.arange(count.max())
    overlap = np.minimum((cells + 1) * target, (index[:, None] + 1) * source)
    overlap -= np.maximum(cells * target, index[:, None] * source)
    return first, count, (overlap.clip(0) / source).astype(np.float32)


def resize_area(image: np.ndarray, size: tuple[int, ...], factor: int = 0) -> np.ndarray:
    """Area average of a (rows, cols) image, larger or smaller, as float32. For `factor`, see `area_taps`."""
    for target in size:
        first, _, shares = area_taps(len(image), target, factor)
        taps = (image[np.minimum(first + i, len(image) - 1)] * shares[:, i, None] for i in range(shares.shape[1]))
        image = sum(taps, np.zeros((target, image.shape[1]), np.float32)).T
    return np.ascontiguousarray(image, np.float32)


def resize_linear(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Bilinear resize of a float (rows, cols) image."""
    return torch.nn.functional.interpolate(torch.from_numpy(image)[None, None], size, mode="bilinear")[0, 0].numpy()


def nearest_index(source: int, target: int) -> np.ndarray:
    """The source pixel under each target pixel's centre."""
    return (2 * np.arange(target) + 1) * source // (2 * target)


def resize_nearest(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Nearest-neighbour resize of the first two axes."""
    return image.take(nearest_index(image.shape[1], size[1]), 1).take(nearest_index(image.shape[0], size[0]), 0)


def interpolation_matrix(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """M (source, target) such that `spectra @ M` interpolates linearly; ends are held. Any source order."""
    order = np.argsort(source, kind="stable")
    position = np.interp(target, source[order], np.arange(len(source)))
    matrix = np.empty((len(source), len(target)), np.float32)
    matrix[order] = np.clip(1 - np.abs(np.arange(len(source))[:, None] - position), 0, None)
    return matrix


def position_matrix(source: int, target: int) -> np.ndarray:
    """M (source, target) that resamples by band position: interpolates up, averages down."""
    if source <= target:
        return interpolation_matrix(np.linspace(0, 1, source), np.linspace(0, 1, target))
    return resize_area(np.eye(source, dtype=np.float32), (source, target)) * np.float32(1)


@lru_cache(maxsize=64)
def _gaussian_matrix(size: int, sigma: float) -> np.ndarray:
    """An array, since a tensor that was made while predicting could not be used in training."""
    index = torch.arange(size, dtype=torch.float32)
    exponent = 0.5 * ((index[:, None] - index) / sigma) ** 2
    # Far tails are cut: they would be denormal numbers, which are very slow.
    matrix = torch.exp(-exponent.clamp(max=13)) * (exponent < 12.5)
    return (matrix / matrix.sum(1, keepdim=True)).numpy()


def blur(image: Tensor, sigma: float) -> Tensor:
    """Gaussian blur of the last two axes, normalized at the edges. Meant for sides of a few hundred pixels."""
    rows, cols = (
        torch.from_numpy((_gaussian_matrix if size <= KEPT_SIDE else _gaussian_matrix.__wrapped__)(size, sigma)).to(
            image
        )
        for size in image.shape[-2:]
    )
    return rows @ (image @ cols.T)


def local_mean(image: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """Gaussian-weighted mean of (channels, rows, cols) over the pixels that have weight."""
    return blur(image * weight, sigma) / blur(weight, sigma).clamp(min=1e-12)
