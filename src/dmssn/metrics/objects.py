"""Scores that count objects, not pixels."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy import ndimage

Array = np.ndarray
MOST_OVERDRAWN = 5  # a found object of more times a target's area than this only covers it by chance


@dataclass(frozen=True)
class ObjectCounts:
    """One scene's counts, or with `+` those of several.

    Attributes:
        true: The true objects.
        found: The objects found.
        matched: The pairs of one of each whose IoU is over one half.
        targets: The connected pieces of the true mask.
        hit: The targets that a found object touches, if that is at most five times as large.
        false: The found objects that hit no target.
        scenes: The scenes counted.
    """

    true: int = 0
    found: int = 0
    matched: int = 0
    targets: int = 0
    hit: int = 0
    false: int = 0
    scenes: int = 0

    def __add__(self, other: ObjectCounts) -> ObjectCounts:
        return ObjectCounts(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other))))

    @property
    def scores(self) -> dict[str, float]:
        """`hits` as a share of the targets, `false_objects` for each scene, and `object_f1`; NaN where undefined."""
        return {
            "hits": self.hit / self.targets if self.targets else np.nan,
            "false_objects": self.false / self.scenes,
            "object_f1": 2 * self.matched / (self.true + self.found) if self.true + self.found else np.nan,
        }


def pieces(mask: Array) -> Array:
    """Ids from 1 for the 8-connected pieces of a mask."""
    return ndimage.label(mask, np.ones((3, 3)))[0]


def _dense(ids: Array) -> tuple[Array, Array]:
    """Ids without gaps, and the area of each."""
    _, dense, areas = np.unique(np.append(0, ids), return_inverse=True, return_counts=True)
    return dense[1:], areas


def _overlaps(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The two ids of each pair of objects that overlap, and the pixels that they share."""
    both, base = (first > 0) & (second > 0), second.max(initial=0) + 1
    pairs, shared = np.unique(first[both] * base + second[both], return_counts=True)
    return pairs // base, pairs % base, shared


def count_objects(ids: Array, truth: Array) -> ObjectCounts:
    """Compare found objects with true ones. Each is an image of ids, 0 on the background, or a boolean mask."""
    targets = pieces(truth > 0)
    truth, ids = targets if truth.dtype == bool else truth, pieces(ids) if ids.dtype == bool else ids
    used = (truth > 0) | (ids > 0)
    (found, areas), (true, true_areas), (target, target_areas) = (_dense(x[used]) for x in (ids, truth, targets))
    one, other, shared = _overlaps(true, found)
    matched = int((3 * shared > true_areas[one] + areas[other]).sum())
    one, other, _ = _overlaps(target, found)
    close = areas[other] <= MOST_OVERDRAWN * target_areas[one]
    return ObjectCounts(
        true=len(true_areas) - 1,
        found=len(areas) - 1,
        matched=matched,
        targets=len(target_areas) - 1,
        hit=len(np.unique(one[close])),
        false=len(areas) - 1 - len(np.unique(other[close])),
        scenes=1,
    )
