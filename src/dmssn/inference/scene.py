"""From a cube to a network's input. Training and prediction both come this way."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.cues import cues, relative_values
from dmssn.lazy import cached_property
from dmssn.spectral.mixture import find_materials
from dmssn.spectral.resample import interpolation_matrix, position_matrix
from dmssn.spectral.stream import Binning, shrink
from dmssn.spectral.survey import Survey, survey

SMALLEST_SIDE = 8
CUE_BANDS = 32


@dataclass(frozen=True)
class Preparation:
    """How a model wants its scenes.

    Attributes:
        side: The working image has about side x side pixels.
        bands: The bands that the encoder takes.
        relative: Take any camera: resample bands by position, drop the units, add scene-relative cues and keep the
            aspect ratio. Otherwise the model is tied to one sensor, and scenes are stretched to a square.
        materials: Homogenize into this many materials; 0 leaves the pixels as they are.
        wavelengths: The sensor's band centres in nm, where the model is tied to one and they are known.
    """

    side: int
    bands: int
    relative: bool
    materials: int
    wavelengths: tuple[float, ...] | None = None

    def size(self, rows: int, cols: int) -> tuple[int, int]:
        """The working size of a whole scene."""
        stretch = math.sqrt(min(max(rows / cols, 1 / 4), 4)) if self.relative else 1
        return max(16, 16 * round(self.side * stretch / 16)), max(16, 16 * round(self.side / stretch / 16))

    def binning(self, cube: Cube, good: np.ndarray) -> Binning:
        """The channels of the reducing pass."""
        return Binning.of(cube, good, CUE_BANDS if self.relative else None)

    def band_matrix(self, cube: Cube, binning: Binning) -> Tensor | None:
        """The matrix from a scene's channels to the encoder's bands, or None where they are the same."""
        if self.relative:
            return torch.from_numpy(position_matrix(binning.channels, self.bands))
        matrix = band_matrix(cube, binning, self.bands, self.wavelengths)
        return None if matrix is None else torch.from_numpy(matrix)


ANY_CAMERA = Preparation(128, CUE_BANDS, relative=True, materials=0)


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


@dataclass(frozen=True)
class Scene:
    """A cube at working size.

    Attributes:
        image: (rows, cols, channels) in the cube's units, zero where invalid.
        valid: (rows, cols).
        bands: The matrix of `Preparation.band_matrix`.
    """

    image: Tensor
    valid: Tensor
    preparation: Preparation
    bands: Tensor | None = None

    @cached_property
    def prepared(self) -> tuple[dict[str, Tensor], Tensor]:
        """See `prepare`."""
        return prepare(self)

    @property
    def inputs(self) -> dict[str, Tensor]:
        """The first of `prepared`."""
        return self.prepared[0]

    def crop(self, rows: slice, cols: slice) -> Scene:
        """A tile; the whole scene is itself, with what it has prepared."""
        if self.valid[rows, cols].shape == self.valid.shape:
            return self
        return replace(self, image=self.image[rows, cols].contiguous(), valid=self.valid[rows, cols].contiguous())

    def resampled(self, spectra: Tensor) -> Tensor:
        """Spectra (..., channels) on the encoder's bands."""
        return spectra if self.bands is None else spectra @ self.bands


@dataclass(frozen=True)
class Source:
    """The part of a cube that holds data, ready to be reduced.

    Attributes:
        cube: Cropped to `box`, so that padding changes nothing.
        found: The survey of the whole cube.
        box: The window of the whole cube.
    """

    cube: Cube
    found: Survey
    box: tuple[slice, slice]

    @classmethod
    def of(cls, cube: Cube) -> Source:
        """Survey a cube, refusing one that is too small to hold a scene."""
        require(
            min(cube.shape[:2]) >= SMALLEST_SIDE,
            f"{cube.name} is {cube.shape[0]} x {cube.shape[1]} pixels; finding objects takes at least "
            f"{SMALLEST_SIDE} a side. If its axes are mixed up, set --band-axis.",
        )
        cube = cube.loaded()
        found = survey(cube)
        box = found.box
        return cls(cube.crop(*box), found, box)

    @property
    def valid(self) -> np.ndarray:
        """The window's valid pixels: a view that `reduce` keeps up to date."""
        return self.found.valid[self.box]

    def placed(self, image: np.ndarray) -> np.ndarray:
        """A map of the window as a map of the whole cube, zero outside."""
        if image.shape == self.found.valid.shape:
            return image
        whole = np.zeros(self.found.valid.shape, image.dtype)
        whole[self.box] = image
        return whole

    def require_data(self, valid: Tensor | np.ndarray) -> None:
        """Refuse the cube if nothing of it is left at a working size."""
        require(valid.any(), f"{self.cube.name} has too few valid pixels: nearly all are NaN or the no-data value.")

    def reduce(self, preparation: Preparation, size: tuple[int, int] | None = None) -> Scene:
        """The one pass over the cube's bytes."""
        binning = preparation.binning(self.cube, self.found.good)
        bands = preparation.band_matrix(self.cube, binning)
        image, valid = shrink(self.cube, self.valid, binning, size or preparation.size(*self.cube.shape[:2]))
        require(self.valid.any(), f"{self.cube.name} has no valid pixel: all are NaN or the no-data value.")
        return Scene(torch.from_numpy(image), torch.from_numpy(valid), preparation, bands)


def prepare(scene: Scene) -> tuple[dict[str, Tensor], Tensor]:
    """The keyword arguments of `DMSSN.forward`, without a batch axis, for a scene with some valid pixel.

    Also returns the unhomogenized image (rows, cols, channels) at the encoder's resolution and in its units.
    """
    image, valid, preparation, inputs = scene.image, scene.valid, scene.preparation, {}
    if preparation.relative:
        floor, scale = relative_values(image, valid)
        inputs["cues"] = cues((image - floor) / scale, valid)
        # The encoder feeds only coarse stages, so it gets half the resolution.
        roots = (((image - floor) / scale.mean()).clamp(0, 100) + 0.01).sqrt() * valid[..., None]
        sums = torch.nn.functional.avg_pool2d(roots.permute(2, 0, 1)[None], 2, ceil_mode=True)[0]
        share = torch.nn.functional.avg_pool2d(valid[None].float(), 2, ceil_mode=True)
        image, valid = (sums / share.clamp(min=0.1)).permute(1, 2, 0).contiguous(), share[0] > 0
    if preparation.materials:
        inputs["labels"], table = find_materials(image, valid, preparation.materials, seed=0)
        inputs["spectra"] = scene.resampled(table)
    else:
        inputs["spectra"], inputs["valid"] = scene.resampled(image).permute(2, 0, 1), valid
    return inputs, image
