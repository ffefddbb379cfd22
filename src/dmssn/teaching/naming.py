"""One scene's objects under a lesson's names: parting those that touch, and naming each."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from dmssn.inference.parting import grown, parted
from dmssn.teaching.lesson import Click, Region
from dmssn.teaching.names import Names, described
from dmssn.teaching.seen import Seen

Array = np.ndarray
PIXELS, FEWEST, ALL_PIXELS = 300, 50, 60_000  # that describe an object: as a rule, at least, and over a crowd
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so they pick the same pixels whatever else changes
# An object is left whole if its `Names.distances` is under the first, and its area under the second in usual ones.
USUAL, USUAL_AREA = 1.0, 1.4
FINE_PIXELS = 40_000
CROWD = 100  # objects
LEAST_PART = 0.06  # of the object's area
LARGEST = 1 << 19  # pixels of a box; a larger object is not searched for parts


def _at_necks(mask: Array) -> Array:
    return (parted(mask, np.zeros(mask.shape, np.float32), backed=False) + 1) * mask


def _shared_out(piece: Region, clicks: list[Click]) -> Array:
    """An id from 1 for each name. Between necks, a pixel goes to the click that is nearest for its part's thickness."""
    step = math.isqrt(piece.mask.size // FINE_PIXELS)
    if step > 1:  # a large object is shared out at a coarser scale
        small = [Click((row - piece.top) // step, (col - piece.left) // step, label) for row, col, label in clicks]
        mask = piece.mask[::step, ::step].copy()
        mask[[click.row for click in small], [click.col for click in small]] = True
        parts = _shared_out(Region(0, 0, mask), small).repeat(step, 0).repeat(step, 1)
        return parts[: len(piece.mask), : piece.mask.shape[1]].clip(1) * piece.mask
    parts, names = _at_necks(piece.mask), list(dict.fromkeys(click.label for click in clicks))
    depth = ndimage.distance_transform_edt(np.pad(piece.mask, 1))[1:-1, 1:-1]
    rows, cols = np.indices(parts.shape)
    seeds, least = np.zeros(parts.shape, np.int32), np.full(parts.shape, np.inf)
    for click in clicks:
        row, col = click.row - piece.top, click.col - piece.left
        distance = np.hypot(rows - row, cols - col) / depth[row, col]
        nearer = (parts == parts[row, col]) & (distance < least)
        seeds[nearer], least[nearer] = names.index(click.label) + 1, distance[nearer]
    return grown(seeds, piece.mask)


def parted_by_clicks(labels: Array, clicks: list[Click]) -> Array:
    """Ids in which no object holds clicks of different names."""
    by_object: dict[int, list[Click]] = {}
    for click in clicks:
        by_object.setdefault(labels[click.row, click.col], []).append(click)
    labels = labels.copy()
    for number, own in by_object.items():
        if number and len({click.label for click in own}) > 1:
            piece = Region.of(labels == number)
            parts = _shared_out(piece, own)
            labels[piece.box][parts > 0] = labels.max() + parts[parts > 0]
    return labels


def _without_crumbs(parts: Array) -> Array:
    """Ids from 1 for the large connected parts of an object, which take in the others."""
    mask, seeds = parts > 0, np.zeros(parts.shape, np.int32)
    for number in np.flatnonzero(np.bincount(parts[mask]) >= LEAST_PART * mask.sum()):
        pieces = ndimage.label(parts == number, np.ones((3, 3)))[0]
        for piece in np.flatnonzero(np.bincount(pieces[pieces > 0]) >= LEAST_PART * mask.sum()):
            seeds[pieces == piece] = seeds.max() + 1
    return grown(seeds, mask)


class Naming:
    """See `Namer`. An object that was clicked has its click's name."""

    def __init__(self, seen: Seen, names: Names, clicks: list[Click]) -> None:
        self.seen, self.names, self.clicks = seen, names, clicks

    def _descriptions(self, labels: Array) -> tuple[Array, Array]:
        """The ids, and a row for each."""
        places = np.flatnonzero(labels)
        owners = labels.flat[places]
        areas, chosen = np.bincount(owners), np.zeros(labels.shape, bool)
        chosen.flat[places] = (places * GOLDEN % 1) * areas[owners] <= max(
            FEWEST, min(PIXELS, ALL_PIXELS // np.count_nonzero(areas))
        )
        rows, cols, spectra = self.seen.pixels(Region(0, 0, chosen))
        ids, dense = np.unique(labels[rows, cols], return_inverse=True)
        return ids, described(spectra.numpy(), dense, areas[ids])

    def _ways_to_part(self, piece: Region, likely: Array) -> Iterator[Array]:
        """At necks, along faint seams, and where the pixels' likeliest name changes."""
        seams = self.seen.maps.seams
        yield _at_necks(piece.mask)
        if seams is not None:
            yield parted(piece.mask, 5 * seams[piece.box], backed=False)
        width = piece.mask.sum() / max(piece.mask.shape)
        for sigma in 1, 0.15 * width:
            yield ndimage.gaussian_filter(likely, (sigma, sigma, 0), truncate=2).argmax(2) + 1

    def _best_parts(self, piece: Region, whole: float) -> Array | None:
        rows, cols, spectra = self.seen.pixels(piece)
        likely = np.zeros((*piece.mask.shape, len(self.names.names)), np.float32)
        likely[rows, cols] = self.names.of_pixels(spectra)
        best, least = None, whole
        for way in self._ways_to_part(piece, likely):
            parts = _without_crumbs((way + 1) * piece.mask)
            owners = parts[rows, cols] - 1
            if owners.max() > 0 and owners.min() == 0:
                areas = np.bincount(owners)
                descriptions = described(spectra.numpy(), owners, areas)
                distance = np.average(self.names.distances(descriptions), weights=areas)
                if distance < least and len({name for name, _ in self.names.named(descriptions)}) > 1:
                    best, least = parts, distance
        return best

    def parted(self, labels: Array) -> Array:
        """An object is cut where its parts are more like the examples than it is, and have different names."""
        if len(self.names.names) < 2 or not labels.any():
            return labels
        labels = parted_by_clicks(labels, self.clicks)
        clicked, boxes = [labels[click.row, click.col] for click in self.clicks], ndimage.find_objects(labels)
        ids, descriptions = self._descriptions(labels)
        distances, areas = self.names.distances(descriptions), np.exp(descriptions[:, -1])
        # In a crowd of one size, two that touch are larger than the others. Elsewhere they may be merely odd.
        crowd = len(ids) > CROWD
        large = areas > USUAL_AREA * (np.median(areas) if crowd else self.names.area)
        for index in np.flatnonzero((large | ((distances > USUAL) & (not crowd))) & ~np.isin(ids, clicked)):
            rows, cols = boxes[ids[index] - 1]
            if labels[rows, cols].size <= LARGEST:
                piece = Region(rows.start, cols.start, labels[rows, cols] == ids[index])
                if (parts := self._best_parts(piece, distances[index])) is not None:
                    labels[rows, cols][parts > 0] = labels.max() + parts[parts > 0]
        return labels

    def named(self, labels: Array) -> dict[int, tuple[str, float]]:
        """See `Namer`."""
        if not labels.any():
            return {}
        ids, descriptions = self._descriptions(labels)
        given = {int(labels[click.row, click.col]): (click.label, 1.0) for click in self.clicks}
        return dict(zip(ids.tolist(), self.names.named(descriptions))) | given
