"""Naming objects after the clicked ones, by kernel ridge regression on a description of each."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dmssn.spectral.mixture import Mixture
from dmssn.teaching.lesson import UNKNOWN, Lesson
from dmssn.teaching.space import Space

Array = np.ndarray
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
# What objects of one name differ by at least, all in logarithms: in a band, in brightness and in area.
COLOUR, LIGHT, AREA = 0.025, 0.2, 0.4
RIDGE = 0.05
STRANGE = 4.5  # an object is unknown if its colour or brightness is this many such differences from every example's


def described(spectra: Array, owners: Array, areas: Array) -> Array:
    """A row for each object: its colour's mean and spread, quantiles of its brightness, and its log area.

    Args:
        spectra: Log spectra of some pixels of every object, (pixels, bands).
        owners: Each pixel's object, from 0.
        areas: Of the objects.
    """
    light = spectra.mean(1)
    order = np.argsort(100.0 * owners + light)  # by object, then by brightness, whose logarithm spans far less than 100
    colour, counts = (spectra - light[:, None])[order].astype(float), np.bincount(owners)
    starts = np.cumsum(counts) - counts
    mean, squares = (np.add.reduceat(x, starts) / counts[:, None] for x in (colour, colour**2))
    levels = light[order][starts[:, None] + (counts[:, None] * np.array(QUANTILES)).astype(int)]
    return np.hstack([mean, np.sqrt((squares - mean**2).clip(0)), levels, np.log(areas)[:, None]])


def _mean_squares(a: Array, b: Array) -> Array:
    """Between each row of one and each of the other."""
    return ((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T).clip(0) / a.shape[1]


@dataclass(frozen=True)
class Names:
    """The names of a lesson, and how to tell them apart.

    Attributes:
        names: In the order in which they were first given.
        scale: What each column of a description is divided by.
        examples: The examples' scaled descriptions.
        reach: The kernel's squared width.
        weights: (examples, names).
        area: The examples' median.
        space: Of the pixels.
        pixels: For each name, the spectra that its objects have.
    """

    names: list[str]
    scale: Array
    examples: Array
    reach: float
    weights: Array
    area: float
    space: Space
    pixels: list[Mixture]

    @classmethod
    def fit(cls, lesson: Lesson) -> Names | None:
        """None if every click was on the background."""
        bodies = [(x.click.label, x.body) for x in lesson.examples if x.body]
        if not bodies:
            return None
        names = list(dict.fromkeys(name for name, _ in bodies))
        members = np.array([[name == other for other in names] for name, _ in bodies], float)
        spectra = torch.cat([body.spectra for _, body in bodies])
        owners = np.repeat(np.arange(len(bodies)), [len(body.spectra) for _, body in bodies])
        rows = described(spectra.numpy(), owners, np.array([body.area for _, body in bodies]))
        within = rows - members @ (members.T @ rows / members.sum(0)[:, None])
        least = np.repeat([COLOUR, LIGHT, AREA], [2 * spectra.shape[1], len(QUANTILES), 1])
        # The least difference counts as three more examples, so that many examples may show a smaller one.
        scale = np.sqrt(((within**2).sum(0) + 3 * least**2) / (len(rows) - len(names) + 3))
        distances = _mean_squares(rows / scale, rows / scale)
        reach = max(1.0, float(distances.mean()))
        weights = np.linalg.solve(np.exp(-distances / reach) + RIDGE * np.eye(len(rows)), members)
        space = Space.fit([spectra])
        pixels = [space.mixture(space(spectra[member[owners] > 0]), 8) for member in members.T]
        return cls(names, scale, rows / scale, reach, weights, float(np.exp(np.median(rows[:, -1]))), space, pixels)

    def distances(self, rows: Array) -> Array:
        """The mean squared difference of each description from the nearest example's, near 1 for a usual object."""
        return _mean_squares(rows / self.scale, self.examples).min(1)

    def named(self, rows: Array) -> list[tuple[str, float]]:
        """Each description's name, and a confidence from 0 to 1 in it."""
        rows = rows / self.scale
        votes = (np.exp(-_mean_squares(rows, self.examples) / self.reach) @ self.weights).clip(1e-30)
        bands = (rows.shape[1] - len(QUANTILES) - 1) // 2
        # Size is left out: a small leaf is still a leaf.
        colour, light = (_mean_squares(rows[:, x], self.examples[:, x]) for x in (np.s_[:bands], np.s_[2 * bands : -1]))
        familiar = 0.5 ** ((np.maximum(colour, light).min(1) / STRANGE**2) ** 2)
        return [
            (self.names[vote.argmax()], float(known * vote.max() / vote.sum()))
            if known >= 0.5
            else (UNKNOWN, 1 - known)
            for vote, known in zip(votes, familiar.tolist())
        ]

    def of_pixels(self, spectra: Tensor) -> Array:
        """Each name's probability at (pixels, bands), by the spectrum alone: (pixels, names)."""
        points = self.space(spectra)
        return (
            torch.stack([mixture.log_densities(points).logsumexp(0) for mixture in self.pixels], 1).softmax(1).numpy()
        )
