"""Parting objects that touch, along the network's seams.

A seam often has a gap, and a ragged one cuts off crumbs. So the mask is first cut wherever a seam or a neck suggests,
and then every cut that the network does not back is undone.
"""

import numpy as np

from dmssn.spectral.compiling import kernel

Array = np.ndarray
# The network gives seams low probabilities. These were chosen for the objects' F1 on simulated scenes.
SURE_SEAM = 0.2  # pixels from this probability belong to no object's core
BACKED_CUT = 0.08  # the least mean probability of a seam along a cut that stays
WIDE_CUT = 0.15  # and this much more for one that is twice as long as the thinner part is wide, since it is no neck
NECK = 0.8  # the most width of a neck, as a share of the thinner part's
CRUMB = 0.3  # a core with less than this share of its neighbour's depth, that is mostly seam, is part of the neighbour
CRUMB_CORE = 0.5  # what "mostly seam" means: the core is under this share of the area


@kernel
def _depths(inside: Array) -> Array:
    """About each pixel's distance from the outside, by steps to its eight neighbours. The array's edge is outside."""
    rows, cols = inside.shape
    depth = np.zeros((rows, cols), np.float32)
    for way in 1, -1:
        for down in range(1, rows - 1):
            for across in range(1, cols - 1):
                row, col = (down, across) if way > 0 else (rows - 1 - down, cols - 1 - across)
                if inside[row, col]:
                    straight = min(depth[row - way, col], depth[row, col - way]) + 0.96
                    slanted = min(depth[row - way, col - 1], depth[row - way, col + 1]) + 1.37
                    depth[row, col] = min(straight, slanted, depth[row, col] if way < 0 else np.inf)
    return depth


@kernel
def _root(parent: Array, label: int) -> int:
    while parent[label] != label:
        parent[label] = parent[parent[label]]
        label = parent[label]
    return label


@kernel
def _basins(depth: Array, order: Array, around: Array, neck: float) -> tuple[Array, Array]:
    """Flood a flat image of depths from its deepest pixels down, joining basins that meet at anything but a neck.

    Returns the labels, and each label's greatest depth.
    """
    labels, count = np.zeros(len(depth), np.int32), 0
    parent, peaks = np.arange(len(order) + 1), np.zeros(len(order) + 1, np.float32)
    for at in order:
        deepest = at
        for other in around:
            if labels[at + other] and (deepest == at or depth[at + other] > depth[deepest]):
                deepest = at + other
        if deepest == at:
            count += 1
            labels[at], peaks[count] = count, depth[at]
            continue
        labels[at] = labels[deepest]
        for other in around:
            if labels[at + other]:
                one, two = _root(parent, labels[at]), _root(parent, labels[at + other])
                thinner = min(peaks[one], peaks[two])
                if depth[at] > neck * thinner or thinner - depth[at] < 0.7:
                    parent[max(one, two)] = min(one, two)  # the earlier basin is the deeper
    for at in order:
        labels[at] = _root(parent, labels[at])
    return labels, peaks[: count + 1]


@kernel
def _grow(labels: Array, mask: Array, order: Array, around: Array) -> None:
    """Give each unlabelled pixel of a flat mask the label that is the fewest steps away within it."""
    queue, end = np.empty(np.count_nonzero(mask), np.int64), len(order)
    queue[:end] = order
    for head in range(len(queue)):
        if head == end:
            break
        for other in around:
            at = queue[head] + other
            if mask[at] and not labels[at]:
                labels[at], queue[end] = labels[queue[head]], at
                end += 1


def _neighbours(cols: int) -> Array:
    """The steps to a pixel's eight neighbours in a flat image."""
    return np.array([-1, 1, -cols, cols, -cols - 1, -cols + 1, cols - 1, cols + 1])


def grown(seeds: Array, mask: Array) -> Array:
    """Labels over a mask, each pixel's from the seed that is the fewest steps away within it."""
    labels = np.pad(seeds.astype(np.int32), 1)
    _grow(labels.ravel(), np.pad(mask, 1).ravel(), np.flatnonzero(labels), _neighbours(labels.shape[1]))
    return labels[1:-1, 1:-1]


def _cuts(labels: Array, seams: Array) -> tuple[Array, Array, Array, Array]:
    """For each pair of labels that meet: the lower, the higher, the cut's length, and the mean seam along it."""
    lows, highs, evidence = [], [], []
    for here, there in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        meet = (labels[here] != labels[there]) & (labels[here] > 0) & (labels[there] > 0)
        lows.append(np.minimum(labels[here][meet], labels[there][meet]))
        highs.append(np.maximum(labels[here][meet], labels[there][meet]))
        evidence.append(np.maximum(seams[here][meet], seams[there][meet]))
    base = int(labels.max()) + 1
    keys = np.concatenate(lows).astype(np.int64) * base + np.concatenate(highs)
    pairs, index, lengths = np.unique(keys, return_inverse=True, return_counts=True)
    return pairs // base, pairs % base, lengths, np.bincount(index, np.concatenate(evidence)) / lengths


def parted(mask: Array, seams: Array, backed: bool = True) -> Array:
    """Ids, with gaps, for the objects of one connected mask, from the probability of a seam at each pixel.

    Without `backed`, every cut that a seam or a neck suggests stays.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    mask, seams = np.pad(mask, 1), np.pad(seams, 1)
    core = mask & (seams < SURE_SEAM)
    if not core.any():
        return mask[1:-1, 1:-1].astype(np.int32)
    depth, around = _depths(core).ravel(), _neighbours(mask.shape[1])
    order = np.flatnonzero(core)
    order = order[np.argsort(-(4 * depth[order]).astype(np.int16), kind="stable")]  # a radix sort, to a quarter pixel
    labels, peaks = _basins(depth, order, around, NECK)
    cores = np.bincount(labels[order], minlength=len(peaks))
    _grow(labels, mask.ravel(), order, around)
    labels = labels.reshape(mask.shape)
    deeper, other, lengths, evidence = _cuts(labels, seams)
    # A crumb joins the one neighbour with which it shares its longest cut, so that it bridges no seam.
    longest = np.zeros(len(peaks), int)
    np.maximum.at(longest, other, lengths * len(peaks) + deeper)
    mostly_seam = cores[other] < CRUMB_CORE * np.bincount(labels[mask])[other]
    crumbs = (peaks[other] < CRUMB * peaks[deeper]) & mostly_seam & (longest[other] == lengths * len(peaks) + deeper)
    widths = (lengths / (2 * peaks[other] + 2)).clip(0, 2) / 2
    undone = crumbs | (backed & (evidence < BACKED_CUT + WIDE_CUT * widths))
    joins = coo_array((np.ones(undone.sum()), (deeper[undone], other[undone])), (len(peaks),) * 2)
    return connected_components(joins, directed=False)[1][labels[1:-1, 1:-1]]
