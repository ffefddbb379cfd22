"""From a mask to numbered objects and their spectra."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from dmssn.cube import Cube
from dmssn.results import Shape
from dmssn.spectral.compiling import kernel
from dmssn.spectral.shapes import convex_area, moments, perimeter
from dmssn.spectral.stream import Binning, visit

Array = np.ndarray
Names = dict[int, tuple[str, float]]  # by id: a label, and the confidence in it
Spectra = Callable[[Cube, Array, int], tuple[Array, Array]]
EIGHT = np.ones((3, 3), bool)


def split_at_necks(pieces: Array) -> Array:
    """Cut each object at its necks: a watershed from the thick parts of its distance map."""
    from skimage.morphology import h_maxima
    from skimage.segmentation import watershed

    labels, total = np.zeros_like(pieces), 0
    for number, box in enumerate(ndimage.find_objects(pieces), 1):
        piece = np.pad(pieces[box] == number, 1)
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(piece), 0.7)
        cores, count = ndimage.label(h_maxima(depth, max(0.7, 0.12 * depth.max())) & piece, EIGHT)
        parts = watershed(-depth, cores, mask=piece, connectivity=2) if count > 1 else piece
        labels[box] += ((parts + total) * piece)[1:-1, 1:-1].astype(labels.dtype)
        total += max(count, 1)
    return labels


@kernel
def _moments(values: Array, ids: Array, sums: Array) -> None:
    """Add (channels, pixels) into (objects, 3, channels): the count of finite values, their sum and their squares."""
    bounds = np.flatnonzero(np.append(True, np.append(ids[1:] != ids[:-1], True))).astype(np.uint64)
    for channel in range(len(values)):
        line = values[channel]
        for run in range(len(bounds) - 1):
            count, total, squares = 0.0, 0.0, 0.0
            for i in range(bounds[run], bounds[run + 1]):
                finite = np.isfinite(line[i])
                value = np.float64(line[i]) if finite else 0.0
                count += finite
                total += value
                squares += value * value
            number = ids[bounds[run]]
            sums[number, 0, channel] += count
            sums[number, 1, channel] += total
            sums[number, 2, channel] += squares


def label_spectra(cube: Cube, labels: Array, count: int) -> tuple[Array, Array]:
    """The mean and deviation (count, bands) of the values that the cube has under each label from 1; NaN if none."""
    sums = np.zeros((count + 1, 3, cube.shape[2]))

    def add(rows: Array, cols: Array, values: Array) -> tuple[Array, Array]:
        ids = labels[rows, cols]
        present = np.bincount(ids) > 0
        part = np.zeros((np.count_nonzero(present), *sums.shape[1:]))
        _moments(values, (np.cumsum(present) - 1)[ids], part)
        return np.flatnonzero(present), part

    for ids, part in visit(cube, labels > 0, Binning(np.arange(cube.shape[2])), add, mending=False):
        sums[ids] += part
    with np.errstate(invalid="ignore"):
        mean, squares = (sums[1:, 1:] / sums[1:, :1]).swapaxes(0, 1)
        return mean, np.sqrt(np.maximum(squares - mean**2, 0))


def renumbered(labels: Array) -> tuple[Array, Array]:
    """The ids that occur, and the same objects with ids from 1 that have no gaps."""
    present = labels[labels > 0]
    if present.max(initial=0) <= len(present) and np.bincount(present)[1:].all():
        return np.arange(1, present.max(initial=0) + 1), labels
    (ids, dense), numbers = np.unique(present, return_inverse=True), np.zeros(labels.shape, np.int32)
    numbers[labels > 0] = dense + 1
    return ids, numbers


class KnownSpectra:
    """`label_spectra` for one cube whose labels change a little at a time: only changed objects are read again."""

    def __init__(self) -> None:
        self._last: tuple[Array, Array] | None = None

    def __call__(self, cube: Cube, labels: Array, count: int) -> tuple[Array, Array]:
        spectra, same = np.empty((2, count, cube.shape[2])), np.zeros(count + 1, bool)
        if self._last:
            (earlier, known), inside = self._last, labels > 0
            ids, before = labels[inside], earlier[inside]
            was = np.zeros(count + 1, int)
            was[ids] = before
            shared, areas = np.bincount(ids, was[ids] == before, count + 1), np.bincount(ids, minlength=count + 1)
            same = (was > 0) & (shared == areas) & (areas == np.bincount(earlier[earlier > 0], minlength=1)[was])
            spectra[:, same[1:]] = known[:, was[same] - 1]
        spectra[:, ~same[1:]] = np.array(label_spectra(cube, labels * ~same[labels], count))[:, ~same[1:]]
        self._last = labels, spectra
        return spectra[0], spectra[1]


def object_spectra(
    cube: Cube, labels: Array, valid: Array, erode: int, spectra: Spectra = label_spectra
) -> tuple[Array, Array]:
    """As `label_spectra` for ids with gaps. Up to `erode` pixels of an object's edge are skipped, never all."""
    ids, numbers = renumbered(labels)
    return spectra(cube, (_eroded(numbers, erode) if erode else numbers) * valid, len(ids))


def measure_shapes(saliency: Array, labels: Array, valid: Array, names: Names) -> list[Shape]:
    """Describe each label, whose ids may have gaps."""
    ids, numbers = renumbered(labels)
    beyond, objects = np.pad(~valid, 1, constant_values=True), []
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        (rows, cols), inside = box, np.ascontiguousarray(numbers[box] == number)
        area, row, col, length, width = moments(inside)
        around = beyond[rows.start : rows.stop + 2, cols.start : cols.stop + 2]
        label, confidence = names.get(int(ids[number - 1]), (None, None))
        objects.append(
            Shape(
                id=int(ids[number - 1]),
                box=(rows.start, cols.start, rows.stop, cols.stop),
                area=area,
                centroid=(rows.start + row, cols.start + col),
                score=float(saliency[box][inside].sum(dtype=float) / area),
                length=length,
                width=width,
                perimeter=perimeter(inside),
                solidity=area / convex_area(inside),
                touches_border=bool(around.any() and (ndimage.binary_dilation(around)[1:-1, 1:-1] & inside).any()),
                label=label,
                confidence=confidence,
            )
        )
    return objects


def _eroded(labels: Array, pixels: int) -> Array:
    cores = labels.copy()
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[box] == number
        depth = ndimage.distance_transform_cdt(np.pad(inside, 1), "taxicab")[1:-1, 1:-1]
        cores[box][inside & (depth <= min(pixels, depth.max() - 1))] = 0
    return cores
