"""Holding out labelled pixels, to measure a classifier."""

import numpy as np
from scipy.ndimage import maximum_filter

Array = np.ndarray
BUFFER = 8  # pixels; more than a network's patch reaches, and twice the widest blur of the ensemble's features
TEST_SHARE = 0.3


def random_split(labels: Array, fraction: float, seed: int) -> tuple[Array, Array]:
    """The papers' protocol: this share of each class, and at least one pixel, trains; the rest test."""
    rng, train = np.random.default_rng(seed), np.zeros_like(labels)
    for number in np.unique(labels[labels != 0]):
        members = np.flatnonzero(labels == number)
        train.flat[rng.choice(members, max(1, round(fraction * len(members))), replace=False)] = number
    return train, labels * (train == 0)


def block_split(labels: Array, seed: int) -> tuple[Array, Array]:
    """Test on square blocks, and train only further than `BUFFER` from any test pixel.

    Of some random choices of blocks, the one that leaves the most classes on both sides is taken.
    """
    rng, side = np.random.default_rng(seed), max(2 * BUFFER, min(labels.shape) // 5)
    rows, cols = (np.arange(size) // side for size in labels.shape)
    known, (classes, index) = labels != 0, np.unique(labels[labels != 0], return_inverse=True)
    best, chosen = (-1.0, 0.0), (labels, np.zeros_like(labels))
    for _ in range(max(1, min(40, 4_000_000 // labels.size))):
        test = (rng.random((rows[-1] + 1, cols[-1] + 1)) < TEST_SHARE)[np.ix_(rows, cols)] & known
        train = known & ~maximum_filter(test, 2 * BUFFER + 1)
        sizes = np.array([np.bincount(index[part[known]], minlength=len(classes)) for part in (train, test)])
        score = (float(sizes.all(0).sum()), float(np.sqrt(sizes.min(0) / np.bincount(index)).sum()))
        if score > best:
            best, chosen = score, (labels * train, labels * test)
    return chosen
