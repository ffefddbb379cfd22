"""Labelled scenes in files, with each mask checked to lie the way its cube does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from dmssn.cube import Cube
from dmssn.data.samples import content_digest
from dmssn.errors import InputError, require
from dmssn.io.cubes import read
from dmssn.io.masks import read_mask
from dmssn.progress import log
from dmssn.spectral.resample import resize_area
from dmssn.spectral.stream import Binning, in_threads, shrink
from dmssn.spectral.survey import survey

# Bit 0 mirrors left and right, bit 1 top and bottom, and bit 2 transposes first.
TURNS = (
    "as they are",
    "mirrored left to right",
    "mirrored top to bottom",
    "turned by 180 degrees",
    "transposed",
    "turned clockwise",
    "turned anticlockwise",
    "transposed and turned by 180 degrees",
)
SIDE, MOST_VOTERS = 96, 12


def turned(mask: np.ndarray, turn: int) -> np.ndarray:
    """One of the eight `TURNS` of an image."""
    return (mask.T if turn & 4 else mask)[:: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]


def _edges(image: np.ndarray) -> np.ndarray:
    down, across = np.gradient(gaussian_filter(image, (0.8, 0.8, 0)), axis=(0, 1))
    return np.sqrt((down**2 + across**2).sum(2))


def alignment(cube: Cube, mask: np.ndarray) -> np.ndarray:
    """For each turn of the mask, the log of how much stronger the cube's edges are on its outline than elsewhere.

    A turn that gives the wrong shape scores minus infinity.
    """
    fits = np.array([turned(mask, turn).shape == cube.shape[:2] for turn in range(8)])
    require(
        fits.any(),
        f"{cube.name} is {cube.shape[0]} x {cube.shape[1]} pixels, but its mask is {mask.shape[0]} x {mask.shape[1]}.",
    )
    outline = _edges(resize_area(mask > 0, (SIDE, SIDE))[..., None])
    if not outline.any() or (mask < 0).mean() > 0.5:  # scribbles do not follow edges
        return np.where(fits, 0, -np.inf)
    found = survey(cube)
    image, valid = shrink(cube, found.valid, Binning.of(cube, found.good, 8), (SIDE, SIDE))
    image /= np.abs(image).mean((0, 1)) + 1e-30
    shapes = image / (np.abs(image).mean(2, keepdims=True) + 0.05)
    inner = gaussian_filter(valid.astype(float), 1.5) > 0.99
    edges = sum(e / (e[inner].mean() + 1e-6) for e in map(_edges, (image, shapes))) if inner.any() else inner
    edges = np.where(inner, edges, 2) + 0.1
    return np.where(
        fits, [np.log(np.average(edges, weights=turned(outline, t)) / edges.mean()) for t in range(8)], -np.inf
    )


@dataclass(frozen=True)
class FileSample:
    """A cube and its mask; see `Sample`. `turn` is what the data set's masks need."""

    name: str
    cube: Path
    mask: Path
    reading: dict[str, Any] = field(default_factory=dict)
    turn: int = 0
    separate = False

    def read(self) -> Cube:
        """The cube alone."""
        return read(self.cube, **self.reading)

    @cached_property
    def _digest(self) -> str:
        cube = self.read().loaded()
        marks = np.minimum(read_mask(self.mask, cube), 1).astype(np.int8)
        return content_digest(cube, self.mask.read_bytes() + bytes([self.turn]) + marks.tobytes())

    def key(self) -> str:
        """A digest of every value."""
        return self._digest

    def load(self) -> tuple[Cube, np.ndarray]:
        """Refuses a mask that clearly lies another way than the others."""
        cube = self.read().loaded()
        mask = turned(read_mask(self.mask, cube), self.turn)
        require((mask >= 0).any(), f"{self.mask} leaves every pixel unlabelled.")
        scores = alignment(cube, mask)
        best, rest = int(scores.argmax()), np.sort(scores)[:-1]
        rival = rest[rest < scores[best] - 0.02].max(initial=-np.inf)  # a symmetric mask fits in several ways
        if np.isinf(scores[0]) or (scores[best] - max(scores[0], rival) > 0.5 and scores[0] < 0.3):
            raise InputError(f"{self.mask} fits {self.cube} only when {TURNS[best]}. Save it the way the cube lies.")
        if (
            scores[best] - scores[0] > 0.3 and scores[best] - rival > 0.15 and (mask > 0).mean() > 0.03
        ):  # a speck fits any edge by chance
            log.warning("%s follows the edges of %s better when %s. Check it.", self.mask, self.cube, TURNS[best])
        return cube, mask


def settle_orientation(samples: Sequence[FileSample]) -> tuple[list[FileSample], str]:
    """Find from a few scenes how the masks must be turned to fit the cubes, and say so if they must."""

    def vote(sample: FileSample) -> np.ndarray:
        try:
            cube = sample.read().loaded()
            return alignment(cube, read_mask(sample.mask, cube))
        except InputError:  # reported when the scene is loaded
            return np.zeros(8)

    voters = samples[:: max(1, len(samples) // MOST_VOTERS)][:MOST_VOTERS]
    votes = np.maximum(in_threads(vote, voters), -3)
    best = int(votes.sum(0).argmax())
    lead = votes[:, best] - votes[:, 0]
    agreed = lead.mean() > 0.15 and (lead > 0).mean() >= 0.75 and (len(voters) >= 3 or lead.min() > 0.5)
    if not agreed:
        return list(samples), TURNS[0]
    log.warning("The masks fit the cubes only when %s, and are used that way.", TURNS[best])
    return [replace(sample, turn=best) for sample in samples], TURNS[best]
