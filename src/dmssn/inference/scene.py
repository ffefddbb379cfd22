"""From a cube to a network's input. Training and prediction both come this way."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.cameras import CUE_BANDS, AnyCamera, OneSensor
from dmssn.spectral.mixture import find_materials
from dmssn.spectral.stream import shrink
from dmssn.spectral.survey import Survey, survey

SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Preparation:
    """How a model wants its scenes.

    Attributes:
        side: The working image has about side x side pixels.
        bands: The bands that the encoder takes.
        relative: Whether it takes `AnyCamera`, or is tied to `OneSensor`.
        materials: Homogenize into this many materials; 0 leaves the pixels as they are.
        wavelengths: The sensor's band centres in nm, where the model is tied to one and they are known.
    """

    side: int
    bands: int
    relative: bool
    materials: int
    wavelengths: tuple[float, ...] | None = None

    @property
    def camera(self) -> AnyCamera | OneSensor:
        """What `relative` chooses."""
        if self.relative:
            return AnyCamera(self.side, self.bands)
        return OneSensor(self.side, self.bands, self.wavelengths)


ANY_CAMERA = Preparation(128, CUE_BANDS, relative=True, materials=0)


@dataclass(frozen=True)
class Scene:
    """A cube at working size.

    Attributes:
        image: (rows, cols, channels) in the cube's units, zero where invalid.
        valid: (rows, cols).
        bands: The matrix of `AnyCamera.band_matrix`.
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
        binning = preparation.camera.binning(self.cube, self.found.good)
        bands = preparation.camera.band_matrix(self.cube, binning)
        image, valid = shrink(self.cube, self.valid, binning, size or preparation.camera.size(*self.cube.shape[:2]))
        require(self.valid.any(), f"{self.cube.name} has no valid pixel: all are NaN or the no-data value.")
        return Scene(torch.from_numpy(image), torch.from_numpy(valid), preparation, bands)


def prepare(scene: Scene) -> tuple[dict[str, Tensor], Tensor]:
    """The keyword arguments of `DMSSN.forward`, without a batch axis, for a scene with some valid pixel.

    Also returns the unhomogenized image (rows, cols, channels) at the encoder's resolution and in its units.
    """
    preparation = scene.preparation
    image, valid, cues = preparation.camera.described(scene.image, scene.valid)
    inputs = {} if cues is None else {"cues": cues}
    if preparation.materials:
        inputs["labels"], table = find_materials(image, valid, preparation.materials, seed=0)
        inputs["spectra"] = scene.resampled(table)
    else:
        inputs["spectra"], inputs["valid"] = scene.resampled(image).permute(2, 0, 1), valid
    return inputs, image
