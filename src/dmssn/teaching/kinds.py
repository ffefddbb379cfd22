"""Things like the clicked ones: how far each spectrum should move the network's logit.

An example that adds is sought among the pixels that the network took for background, and one that drops among those
that it took for objects. A mixture is fitted to those pixels in which each example holds on to a Gaussian. Where that
Gaussian settles on a material of its own, the example overrules the network. Where it is only a slice of something
else, as the rim of an object or a shadow is, it says nothing beyond its own region; but a wide gap in an object
tips the pixels like it that the network doubts.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dmssn.spectral.mixture import Mixture, quadratic
from dmssn.teaching.lesson import Example, Lesson, Shown
from dmssn.teaching.space import Space

FREE_GAUSSIANS, STEPS = 8, 5
ANCHOR = 40  # an example's own pixels count as this many of the scenes'
# In log density below a Gaussian's peak, for each dimension: pixels within the first start out as its own, and it says
# nothing of those beyond the second.
WITHIN, BEYOND = 1.5, 4.0
LEAST_ODDS = 1.5  # in logs, for an example over all else
ADDING_GAIN, DROPPING_GAIN = 3.0, 2.0  # logits for each unit above that; dropping a true object is the worse mistake
SPARE = 2.5  # an example moves pixels by this much more than it takes to overturn the network on its own region
FULL_SHIFT = 12.0  # and by this much if it is an object that the network had right
DISTINCT = (0.8, 0.95)  # how probably its pixels are its own when it starts to count, and when it counts in full
UNLIKE_BACKGROUND = 3.0  # in log odds
TIPPING, GAP_AREA = 3.0, 200  # a gap of background in an object, of this many pixels, moves pixels by so much
FAINT = 5  # what the network missed may differ very little, so it is sought in a space of this spread
FEEBLE = 1.0  # an example that is trusted with fewer logits would only tip doubtful objects by chance
STAGE = 0.4  # what is like more than this share of a scene's background is its stage
TELLING_AREA = 40  # a part of an object with fewer pixels says less of other things


@dataclass(frozen=True)
class Side:
    """The examples that add, or those that drop.

    Attributes:
        space: In which they are compared.
        mixture: Their Gaussians come first.
        most: The logits that each of those may move a pixel by.
        entire: Whether each is a whole object that the network had found.
        gain: Logits for each unit of log odds.
    """

    space: Space
    mixture: Mixture
    most: Tensor
    entire: Tensor
    gain: float

    def shifts(self, spectra: Tensor) -> Tensor:
        """Each example's logits from 0 up, (examples, pixels)."""
        points = self.space(spectra)
        likeness, count = self.mixture.log_densities(points), len(self.most)
        odds = likeness[:count] - (self.mixture.peaks[:count, None] - BEYOND * points.shape[1])
        if count < len(likeness):
            odds = odds.minimum(likeness[:count] - likeness[count:].amax(0) - LEAST_ODDS)
        return (self.gain * odds).minimum(self.most[:, None]).clamp_(min=0)

    def shares(self, spectra: Tensor) -> Tensor:
        """The share of these pixels that each example moves."""
        return (self.shifts(spectra) > 0).sum(1) / max(1, len(spectra))


def _settled(space: Space, samples: list[Tensor], unclicked: Tensor, around: Tensor) -> Mixture:
    """A Gaussian for each sample, which moves to the unclicked pixels like it; then those for all other pixels.

    A pixel that is more like those `around` the examples starts out among the others.
    """
    anchors = torch.stack([ANCHOR * quadratic(points).mean(1) for points in samples])
    features, mixture = quadratic(unclicked), space.widened(Mixture.of_moments(anchors))
    densities = mixture.coefficients @ features
    alike = (densities - mixture.peaks[:, None]).amax(0) > -WITHIN * unclicked.shape[1]
    if len(around):
        likeness = (densities - mixture.weights.log().float()[:, None]).amax(0)
        alike &= likeness > (space.mixture(around, 1).coefficients @ features)[0] + LEAST_ODDS
    if (~alike).sum() > 10:
        rest = space.mixture(unclicked[~alike], FREE_GAUSSIANS)
        mixture = Mixture.joined([replace(mixture, weights=mixture.weights * (alike.float().mean() + 0.01)), rest])
    for _ in range(STEPS):
        moments = mixture.shares(features) @ features.T
        moments[: len(anchors)] += anchors
        mixture = space.widened(Mixture.of_moments(moments))
    return mixture


def _halves(own: Tensor, others: list[Tensor]) -> Tensor:
    return torch.cat([own, torch.cat(others)[:: len(others)]])


def _trust(probability: Tensor) -> float:
    return float(np.interp(probability, DISTINCT, (0, 1)))


def _side(space: Space, own: list[Example], others: list[Example], unclicked: Tensor, ground: Mixture | None) -> Side:
    """For examples that drop, `ground` is the background: a part that looks like it is a rim or a gap."""
    samples, unclicked = [space(example.spectra) for example in (*own, *others)], space(unclicked)
    around = space(torch.cat([example.around for example in own])) if own[0].adds else unclicked[:0]
    mixture, most = _settled(space, samples, unclicked, around), []
    shares = mixture.shares(quadratic(unclicked))
    for number, (example, points) in enumerate(zip(own, samples)):
        # Examples of one side may be of one material, so they do not count against each other.
        ours = torch.cat([x[: len(own)].sum(0) for x in (shares, mixture.shares(quadratic(points)))])
        weights = torch.cat([shares[number], torch.full((len(points),), ANCHOR / len(points))])
        trust = _trust(ours @ weights / weights.sum())
        if not example.whole:
            trust *= min(1, example.region.mask.sum() / TELLING_AREA) ** 2
        shift = FULL_SHIFT if example.adds and example.entire else max(example.doubt, 0) + SPARE
        if ground and not example.whole:
            likeness = mixture.log_densities(points)[number] - mixture.weights[number].log()
            trust *= _trust((likeness - ground.log_densities(points).amax(0) - UNLIKE_BACKGROUND).sigmoid().mean())
        is_gap = not example.adds and not example.whole and example.region.mask.sum() >= GAP_AREA
        most.append(max(trust * shift if trust * shift >= FEEBLE else 0, TIPPING * is_gap))
    return Side(
        space,
        mixture,
        torch.tensor(most, dtype=torch.float32),
        torch.tensor([[x.entire] for x in own]),
        ADDING_GAIN if own[0].adds else DROPPING_GAIN,
    )


def _off_the_stage(side: Side, examples: list[Example], lesson: Lesson, here: Shown) -> Side:
    """Without the examples that would add this scene's stage, as a dark bottle would a darker table than its own.

    An example that is like half as much of its own scene's background is meant to cover that much.
    """
    shares = {key: side.shares(scene.background) for key, scene in lesson.scenes.items()}
    at_home = torch.stack([shares[example.scene][number] for number, example in enumerate(examples)])
    is_stage = side.shares(here.background) > (2 * at_home).clamp(min=STAGE)
    return replace(side, most=side.most * ~is_stage)


@dataclass(frozen=True)
class Kinds:
    """Both sides of a lesson."""

    adding: Side | None
    dropping: Side | None

    @classmethod
    def fit(cls, lesson: Lesson, here: Shown) -> Kinds:
        """For one scene, whose own pixels count as much as those of all the clicked ones."""
        objects = _halves(here.objects, [scene.objects for scene in lesson.scenes.values()])
        background = _halves(here.background, [scene.background for scene in lesson.scenes.values()])
        samples = [objects, background, *(example.spectra for example in lesson.examples)]
        adds, drops = ([x for x in lesson.examples if x.adds == adding] for adding in (True, False))
        adding = dropping = None
        if adds:
            adding = _side(Space.fit(samples, spread=FAINT), adds, drops, background, None)
            adding = _off_the_stage(adding, adds, lesson, here)
        if drops:
            thin = len(background) and 2 * sum(example.region.is_thin for example in drops) >= len(drops)
            space = Space.fit(samples, background.median(0).values.exp() if thin else None)
            parts = len(background) and not all(example.whole for example in drops)
            ground = space.mixture(space(background), FREE_GAUSSIANS) if parts else None
            dropping = _side(space, drops, adds, objects, ground)
        return cls(*(side if side and side.most.any() else None for side in (adding, dropping)))

    def shifts(self, spectra: Tensor) -> Tensor:
        """What to add to the network's logits at (pixels, broad bands), as (3, pixels).

        The first row holds for any pixel. The others are from `entire` examples that add and that drop.
        """
        shifts = torch.zeros(3, len(spectra))
        for part, total in zip(spectra.split(8192), shifts.split(8192, 1)):  # pieces that stay in the processor's cache
            for side, row, sign in (self.adding, 1, 1), (self.dropping, 2, -1):
                if side:
                    each = side.shifts(part)
                    total[0] += sign * (each * ~side.entire).amax(0)
                    total[row] = sign * (each * side.entire).amax(0)
        return shifts
