"""A cube at the scales at which it is looked at: an overview, then cells of 2^k pixels down to its own pixels.

Every level starts at the cube's first pixel and every size follows smoothly from its shape, so one more line changes
little.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.repair import Window, fill_holes, find_glints, repair_lines
from dmssn.spectral.resample import resize_area
from dmssn.spectral.stream import Binning, shrink

# In overviews: the least area of the first level, and the most of the base. For an overview of 128 x 128 they are about
# 150 x 150 and 600 x 600, which no common camera comes close to.
FIRST_AREA, BASE_AREA = 1.37, 22.0
# A prediction passes over the first level if the second has at most this area, about 370 x 370. On simulated scenes
# that costs no accuracy.
DIRECT_AREA = 8.4
LONGEST_OVERVIEW = 16  # in its usual sides; a longer scene is squeezed


def overview_size(side: int, rows: int, cols: int) -> tuple[int, int]:
    """About side x side pixels, in proportion. A strip gets more, since it must keep some width."""
    length = max(rows, cols) / min(rows, cols)
    short = side / math.sqrt(length) * max(1, length / 4) ** 0.25
    long = min(short * length, LONGEST_OVERVIEW * side)
    short, long = (max(16, 16 * round(size / 16)) for size in (short, long))
    return (short, long) if rows <= cols else (long, short)


@dataclass(frozen=True)
class Level:
    """A cube, or a window of it, in square cells of `factor` pixels.

    Attributes:
        image: (rows, cols, channels) in the cube's units, zero where invalid.
        valid: (rows, cols).
    """

    factor: int
    image: Tensor
    valid: Tensor

    def resized(self, size: tuple[int, int], factor: int = 0) -> tuple[Tensor, Tensor]:
        """The image and the valid pixels, averaged to `size`; in whole cells of `factor` pixels if that is given."""
        everything = Binning(np.arange(self.image.shape[2]))
        image, valid = shrink(Cube(self.image.numpy()), self.valid.numpy().copy(), everything, size, factor)
        return torch.from_numpy(image), torch.from_numpy(valid)


class Levels:
    """A cube's levels. Making them reads the cube once, into `base`; finer levels are read again where needed.

    Attributes:
        factors: The cell side of each level, coarsest first; the last is 1.
        first: The factor at which a prediction starts.
        overview: The overview's rows and columns.
        base: The finest level that is held whole, with the sensor's faults repaired.
    """

    def __init__(
        self, cube: Cube, valid: np.ndarray, binning: Binning, side: int, base_area: float = BASE_AREA
    ) -> None:
        self.cube, self.binning, self.valid = cube, binning, valid
        self.overview = overview_size(side, *valid.shape)
        area = valid.size / math.prod(self.overview)
        self.factors = [2**k for k in range(max(0, math.floor(math.log(area / FIRST_AREA, 4))), -1, -1)]
        factor = min(factor for factor in self.factors if area / factor**2 <= base_area)
        self.first = max(factor, self.factors[0] // (2 if 4 * area / self.factors[0] ** 2 <= DIRECT_AREA else 1))
        self._glints: np.ndarray | None = None
        self.base = self.read(factor)
        require(
            self.base.valid.any(), f"{cube.name} has no valid pixel, or too few: they are NaN or the no-data value."
        )
        self._remove_glints()

    def shape(self, factor: int) -> tuple[int, int]:
        """A level's rows and columns."""
        return -(-self.valid.shape[0] // factor), -(-self.valid.shape[1] // factor)

    def box(self, factor: int, window: Window) -> Tensor:
        """Where a window of a level lies in the overview: top, left, bottom and right."""
        zoom = torch.tensor(self.overview) / torch.tensor(self.base.valid.shape) * factor / self.base.factor
        rows, cols = window
        return torch.tensor([rows.start, cols.start, rows.stop, cols.stop]) * zoom.repeat(2)

    def whole(self, factor: int) -> Level:
        """The base, or a coarser level."""
        if factor == self.base.factor:
            return self.base
        return Level(factor, *self.base.resized(self.shape(factor), factor // self.base.factor))

    def read(self, factor: int, window: Window | None = None) -> Level:
        """A level, or a window of it, from the cube."""
        rows, cols = (slice(part.start * factor, part.stop * factor) for part in window) if window else np.s_[:, :]
        valid = self.valid[rows, cols]
        size = -(-valid.shape[0] // factor), -(-valid.shape[1] // factor)
        spoilt = self._glints is not None and self._glints[rows, cols].any()
        kept = valid & ~self._glints[rows, cols] if spoilt else valid  # type: ignore[index]
        image, covered = shrink(self.cube.crop(rows, cols), kept, self.binning, size, factor)
        if spoilt:
            holes = (resize_area(valid, size, factor) >= 0.5) & ~covered
            fill_holes(image, holes, covered)
            covered |= holes
        repair_lines(image)
        return Level(factor, torch.from_numpy(image), torch.from_numpy(covered))

    def _remove_glints(self) -> None:
        factor = self.base.factor

        def finest(window: Window) -> Window:
            rows, cols = (slice(part.start * factor, part.stop * factor) for part in window)
            return rows, cols

        found = find_glints(self.base.image.numpy(), lambda window: self.read(1, finest(window)).image.numpy())
        if found:
            self._glints = np.zeros(self.valid.shape, bool)
            for window, wild in found:
                self._glints[finest(window)] |= wild
            for window, _ in found:
                self.base.image[window] = self.read(factor, window).image
