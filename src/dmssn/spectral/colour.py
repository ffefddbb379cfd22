"""A cube as a colour picture."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from dmssn.cube import Cube
from dmssn.spectral.stream import Binning, shrink

PRIMARIES = (620, 545, 465)  # nm


def colour_binning(cube: Cube, good: np.ndarray) -> tuple[Binning | list[int], bool]:
    """The bands for red, green and blue, and whether they are true colour."""
    usable = np.flatnonzero(good)
    if cube.wavelengths is None and cube.shape[2] == 3:
        return Binning(np.arange(3)), True
    if cube.wavelengths is not None:
        offsets = np.abs(cube.wavelengths[usable, None] - PRIMARIES)
        if offsets.min(0).max() < 55 and len(set(offsets.argmin(0))) == 3:
            channel, near = np.full(len(good), -1), offsets.min(1) < 10
            channel[usable[near]] = offsets.argmin(1)[near]
            channel[usable[offsets.argmin(0)]] = range(3)
            return Binning(channel), True
        usable = usable[np.argsort(cube.wavelengths[usable])]
    return [int(usable[int(share * len(usable))]) for share in (0.75, 0.4, 0.12)], False


@dataclass(frozen=True)
class Rendering:
    """How a cube's values become colours; the same for any window of it.

    Attributes:
        binning: The channels that are read.
        order: The channel that is shown as red, as green and as blue.
        true_colour: Whether those are what the eye would see.
        stretch: Each colour's black and white level; None until `fitted`, and for a photograph.
    """

    binning: Binning
    order: list[int]
    true_colour: bool
    stretch: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, cube: Cube, good: np.ndarray, bands: list[int] | None = None) -> Rendering:
        """For these three bands, or for the ones that suit the cube."""
        chosen, true_colour = colour_binning(cube, good) if bands is None else (bands, False)
        if isinstance(chosen, Binning):
            return cls(chosen, [0, 1, 2], true_colour)
        distinct, channel = sorted(set(chosen)), np.full(len(good), -1)
        channel[distinct] = range(len(distinct))
        return cls(Binning(channel), [distinct.index(band) for band in chosen], true_colour)

    def values(self, cube: Cube, valid: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The three channels (rows, cols, 3) at this size, and where they hold data."""
        image, covered = shrink(cube, valid.copy(), self.binning, size)
        return image[..., self.order], covered

    def fitted(self, cube: Cube, image: np.ndarray, covered: np.ndarray) -> Rendering:
        """With the stretch that suits the whole cube's `values`."""
        if not covered.any() or (cube.shape[2] == 3 and cube.raw.dtype == np.uint8 and cube.gain is None):
            return self
        step = max(1, math.isqrt(int(covered.sum()) // 20000))
        sample = image[::step, ::step][covered[::step, ::step]]
        low, high = np.quantile(sample if len(sample) else image[covered], [0.005, 0.995], axis=0).astype(np.float32)
        if self.true_colour:  # one white point, nudged towards the scene's own, keeps hues as the eye sees them
            low, high = np.minimum(low, 0), np.sqrt(np.abs(high) * np.abs(high).max())
        return replace(self, stretch=(low, high))

    def colours(self, image: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """`values` as uint8; no-data is black."""
        if self.stretch is None:
            return image.round().astype(np.uint8)
        low, high = (torch.from_numpy(level) for level in self.stretch)
        shares = ((torch.from_numpy(image) - low) / (high - low).clamp(min=1e-30)).clamp_(0, 1)
        shares = shares.pow_(0.55 if self.true_colour else 0.85).mul_(255 * torch.from_numpy(covered)[..., None])
        return shares.round_().to(torch.uint8).numpy()


def render_rgb(
    cube: Cube, good: np.ndarray, valid: np.ndarray, size: tuple[int, int] | None = None
) -> tuple[np.ndarray, bool]:
    """A uint8 picture (rows, cols, 3), and whether it is in true colour."""
    rendering = Rendering.of(cube, good)
    values = rendering.values(cube, valid, size or (cube.shape[0], cube.shape[1]))
    return rendering.fitted(cube, *values).colours(*values), rendering.true_colour
