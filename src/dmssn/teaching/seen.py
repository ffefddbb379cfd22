"""A scene as the network saw it, kept so that one click after another can be tried on it."""

import math
from functools import cached_property

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import avg_pool2d

from dmssn.inference.pipeline import Maps
from dmssn.inference.prepare import Prepared
from dmssn.inference.scene import Source
from dmssn.nn.closer import MOST_LOGIT
from dmssn.spectral.stream import gather
from dmssn.spectral.survey import fingerprint
from dmssn.teaching.camera import log_spectra
from dmssn.teaching.lesson import Lesson, Region, Shown
from dmssn.teaching.space import Space

SAMPLE = 1500  # pixels that stand for a scene's objects, and as many for its background
KEPT_PIXELS = 2_000_000
EXPOSURE_STEPS = torch.linspace(-1.6, 1.6, 33)  # in log brightness, around what the scene's mean suggests


def scattered(mask: np.ndarray, most: int) -> np.ndarray:
    """A mask with at most this many of another's pixels, always the same ones."""
    places = np.flatnonzero(mask)
    if len(places) <= most:
        return mask
    fewer = np.zeros(mask.shape, bool)
    fewer.flat[np.random.default_rng(0).choice(places, most, replace=False)] = True
    return fewer


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    """Within the range that the networks use."""
    return logit(probabilities).clip(-MOST_LOGIT, MOST_LOGIT)


class Seen:
    """The part of a cube that holds data, with the network's maps of it, in a lesson's bands and units.

    Attributes:
        level: What the scene's values are divided by, so that they compare with the lesson's.
    """

    def __init__(self, source: Source, prepared: Prepared, maps: Maps, lesson: Lesson) -> None:
        self.source, self.prepared, self.maps = source, prepared, maps
        self._matrix = lesson.camera.matrix(source.cube, prepared.levels.binning)
        self._slots, self._read = np.zeros(source.valid.shape, np.int32), torch.zeros(1, self._matrix.shape[1])
        self.key = "{} {}x{}".format(fingerprint(source.cube), *source.valid.shape)
        found = maps.saliency >= 0.5
        sides = [scattered(source.valid & side, SAMPLE) for side in (found, ~found)]
        rows, cols, broad = self._broad(Region(0, 0, sides[0] | sides[1]))
        self._sample = broad[found[rows, cols]], broad[~found[rows, cols]]
        light = broad.mean(1).abs()
        self.level = math.exp(torch.log(light + 0.02 * light.mean() + 1e-30).mean())
        if self.key in lesson.scenes:
            self.level = lesson.scenes[self.key].level
        elif lesson.reference:
            self._match_exposure(lesson.reference)

    def _match_exposure(self, first: Shown) -> None:
        """Choose the level at which this scene is most like the first, since its mean depends on what is in view."""
        space = Space.fit([first.objects, first.background])
        usual = space.mixture(space(torch.cat([first.objects, first.background])), 8)
        sample = torch.cat([side[:: 1 + len(side) // 200] for side in self._sample])
        tried = torch.stack([log_spectra(sample, self.level * math.exp(step)) for step in EXPOSURE_STEPS])
        likeness = usual.log_densities(space(tried.flatten(0, 1))).logsumexp(0).view(len(tried), -1)
        # What is new in this scene is unlike the first at any level, and must not choose one.
        scores = (likeness - usual.peaks.max()).clamp(min=-40).mean(1) - 0.1 * EXPOSURE_STEPS**2
        self.level *= math.exp((4 * scores).softmax(0) @ EXPOSURE_STEPS)

    def _broad(self, region: Region) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """Each pixel is read from the cube only once, since click after click asks for the same ones."""
        if len(self._read) > KEPT_PIXELS:
            self._slots[:], self._read = 0, self._read[:1]
        slots = self._slots[region.box]
        unread = region.mask & (slots == 0)
        if unread.any():
            rows, cols, values = gather(self.source.cube.crop(*region.box), unread, self.prepared.levels.binning)
            slots[rows, cols] = np.arange(len(rows)) + len(self._read)
            self._read = torch.cat([self._read, torch.from_numpy(values).nan_to_num() @ self._matrix])
        rows, cols = np.divmod(np.flatnonzero(region.mask), region.mask.shape[1])
        return rows, cols, self._read.index_select(0, torch.from_numpy(slots[rows, cols]))

    def pixels(self, region: Region) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """The rows and columns of a region's pixels within its mask, and their `log_spectra`."""
        rows, cols, broad = self._broad(region)
        return rows, cols, log_spectra(broad, self.level)

    def sample(self, region: Region, most: int) -> Tensor:
        """The spectra of at most this many of a region's pixels."""
        return self.pixels(Region(region.top, region.left, scattered(region.mask, most)))[2]

    @cached_property
    def cells(self) -> Tensor:
        """The spectra of the base level, (rows, cols, broad bands)."""
        return log_spectra(self.prepared.levels.base.image @ self._matrix, self.level)

    @cached_property
    def logits(self) -> np.ndarray:
        """The network's, at the cube's own pixels."""
        return torch.from_numpy(self.maps.saliency).logit().clamp_(-MOST_LOGIT, MOST_LOGIT).numpy()

    @cached_property
    def cell_logits(self) -> Tensor:
        """Their means over the base level's cells."""
        return avg_pool2d(torch.from_numpy(self.logits)[None], self.prepared.levels.base.factor, ceil_mode=True)[0]

    def shown(self, name: str) -> Shown:
        """What a lesson keeps of it."""
        objects, background = (log_spectra(side, self.level) for side in self._sample)
        return Shown(name, (self.source.box[0].start, self.source.box[1].start), self.level, objects, background)
