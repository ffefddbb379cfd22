"""The two ways in which a model takes a cube: from any camera, or from the one sensor that it learned."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.cues import cues, relative_values
from dmssn.spectral.resample import interpolation_matrix, position_matrix
from dmssn.spectral.stream import Binning

CUE_BANDS = 32
MOST_STRETCH = 4  # a working image is at most this many times as long as wide


class Described(NamedTuple):
    """What the encoder takes: an image (rows, cols, channels) and its valid pixels. And any cues that go with it."""

    image: Tensor
    valid: Tensor
    cues: Tensor | None


@dataclass(frozen=True)
class AnyCamera:
    """Bands go by their position, units are dropped, cues are added, and the scene keeps its proportions."""

    side: int
    bands: int

    def size(self, rows: int, cols: int) -> tuple[int, int]:
        """The working size of a whole scene."""
        stretch = math.sqrt(min(max(rows / cols, 1 / MOST_STRETCH), MOST_STRETCH))
        return _in_strides(self.side * stretch), _in_strides(self.side / stretch)

    def binning(self, cube: Cube, good: np.ndarray) -> Binning:
        """The channels of the reducing pass."""
        return Binning.of(cube, good, CUE_BANDS)

    def band_matrix(self, cube: Cube, binning: Binning) -> Tensor | None:
        """The matrix from a scene's channels to the encoder's bands, or None where they are the same."""
        return torch.from_numpy(position_matrix(binning.channels, self.bands))

    def described(self, image: Tensor, valid: Tensor) -> Described:
        """From a scene at working size. The encoder feeds only coarse stages, so it gets half the resolution."""
        floor, scale = relative_values(image, valid)
        roots = (((image - floor) / scale.mean()).clamp(0, 100) + 0.01).sqrt() * valid[..., None]
        sums = avg_pool2d(roots.permute(2, 0, 1)[None], 2, ceil_mode=True)[0]
        share = avg_pool2d(valid[None].float(), 2, ceil_mode=True)
        halved = (sums / share.clamp(min=0.1)).permute(1, 2, 0).contiguous()
        return Described(halved, share[0] > 0, cues((image - floor) / scale, valid))


@dataclass(frozen=True)
class OneSensor:
    """Bands go by wavelength and keep their units, and the scene is stretched to a square. Methods as `AnyCamera`."""

    side: int
    bands: int
    wavelengths: tuple[float, ...] | None

    def size(self, rows: int, cols: int) -> tuple[int, int]:
        return _in_strides(self.side), _in_strides(self.side)

    def binning(self, cube: Cube, good: np.ndarray) -> Binning:
        return Binning.of(cube, good)

    def band_matrix(self, cube: Cube, binning: Binning) -> Tensor | None:
        matrix = band_matrix(cube, binning, self.bands, self.wavelengths)
        return None if matrix is None else torch.from_numpy(matrix)

    def described(self, image: Tensor, valid: Tensor) -> Described:
        return Described(image, valid, None)


def _in_strides(pixels: float) -> int:
    """The nearest size that the network's stages divide evenly."""
    return max(16, 16 * round(pixels / 16))


def band_matrix(cube: Cube, binning: Binning, bands: int, wavelengths: tuple[float, ...] | None) -> np.ndarray | None:
    """The matrix from a cube's good bands to those of a model's sensor, or None where they are the same."""
    if wavelengths is None or cube.wavelengths is None:
        require(
            cube.shape[2] == bands,
            f"{cube.name} has {cube.shape[2]} bands and the model takes {bands}; without the wavelengths of both they "
            "cannot be matched. Give --wavelengths, or use a model for this sensor.",
        )
        source = target = np.arange(bands, dtype=float)
    else:
        source, target = cube.wavelengths, np.array(wavelengths)
        slack = 0.05 * np.ptp(target)
        require(
            source.min() <= target.min() + slack and source.max() >= target.max() - slack,
            f"{cube.name} covers {source.min():g}-{source.max():g} nm, but the model needs {target.min():g}-"
            f"{target.max():g} nm. Teach or train a model for this sensor.",
        )
    source = binning.mean(source)
    return None if np.array_equal(source, target) else interpolation_matrix(source, target)
