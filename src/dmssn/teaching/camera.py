"""The camera that a lesson was taught with, and the way from any of its cubes to the same few broad bands."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.cameras import band_matrix
from dmssn.spectral.stream import Binning

BROAD_BANDS = 16
DARK = 0.05  # added before a logarithm, in the scene's usual level, so that noise in the black stays small


@dataclass(frozen=True)
class Camera:
    """A camera's bands.

    Attributes:
        groups: The broad band that each is averaged into, or -1.
        wavelengths: In nm, if they are known.
    """

    groups: tuple[int, ...]
    wavelengths: tuple[float, ...] | None

    @classmethod
    def of(cls, cube: Cube, good: np.ndarray) -> Camera:
        """The camera of the first cube that is clicked."""
        wavelengths = None if cube.wavelengths is None else tuple(cube.wavelengths.tolist())
        return cls(tuple(Binning.of(cube, good, BROAD_BANDS).channel.tolist()), wavelengths)

    def matrix(self, cube: Cube, binning: Binning) -> Tensor:
        """From a cube's channels to the broad bands. Another camera's are resampled, or refused if they cannot be."""
        groups = np.array(self.groups)
        means = np.eye(groups.max() + 1, dtype=np.float32)[groups] * (groups >= 0)[:, None]
        require(
            2 * binning.channels > means.shape[1],
            f"{cube.name} has {binning.channels} usable bands, too few to stand for the {len(groups)} of the camera "
            "that the model was taught with. Teach a model for this camera.",
        )
        resampling = band_matrix(cube, binning, len(groups), self.wavelengths)
        return torch.from_numpy((means if resampling is None else resampling @ means) / means.sum(0))


def log_spectra(broad: Tensor, level: float) -> Tensor:
    """What teaching compares: (..., broad bands) over the scene's level, as logarithms."""
    return (broad / level).clamp_(0, 1e4).add_(DARK).log_()
