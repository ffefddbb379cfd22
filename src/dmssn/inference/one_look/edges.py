"""Enlarging a small saliency map, with its edges settled from the cube's own pixels.

Near each edge the object's and the background's spectra are estimated locally. A pixel's place on the line between
the two is evidence that is added to the network's: much where the two are well apart, none where they are not.
"""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import max_pool2d

from dmssn.inference.cues import relative_values, whitening
from dmssn.inference.scene import Scene, Source
from dmssn.spectral.compiling import kernel
from dmssn.spectral.objects import EIGHT
from dmssn.spectral.resample import blur, nearest_index, resize_area, resize_linear, resize_nearest
from dmssn.spectral.stream import Binning, gather, in_threads, visit

Array = np.ndarray
DIMENSIONS = 6
REACH = 1.0  # of the local estimates, in working pixels
MOST_EVIDENCE = 7.0  # in logits
ROUNDS = 2
PRIORS = 2e-3, 0.95  # a small object fills only part of the working pixels that the network is sure of
LEAST_STEP = 0.4  # in probability; a slower slope is doubt, not an edge
DOUBT = 3  # neighbouring pixels share their errors, so each counts for less than its variance suggests


@kernel
def _weigh(features: Array, cells: Array, prior: Array, rules: Array, posterior: Array, sums: Array) -> None:
    """One step of EM. A cell's rule is a direction, an offset and a precision; its sums are the object's features and
    weight, the background's, and the squared error along the direction."""
    dims = features.shape[1]
    for i in range(len(cells)):
        x, rule, total = features[i], rules[cells[i]], sums[cells[i]]
        place = rule[dims]
        for k in range(dims):
            place += rule[k] * x[k]
        evidence = min(max(rule[dims + 1] * (place - 0.5), -MOST_EVIDENCE), MOST_EVIDENCE)
        odds = prior[i] * np.exp(np.float32(evidence))
        p = posterior[i] = odds / (odds + 1 - prior[i])
        for k in range(dims):
            total[k] += p * x[k]
            total[dims + 1 + k] += (1 - p) * x[k]
        total[dims] += p
        total[2 * dims + 1] += 1 - p
        total[2 * dims + 2] += p * min(place - 1, 0) ** 2 + (1 - p) * max(place, 0) ** 2


def _class_sums(image: Tensor, weights: list[Tensor]) -> Tensor:
    """Per cell, as `_weigh` gathers them: (2 * dims + 3, rows, cols)."""
    planes = torch.cat([image.permute(2, 0, 1), torch.ones(1, *image.shape[:2])])
    return torch.cat([planes * weights[0], planes * weights[1], torch.zeros(1, *image.shape[:2])])


def _local_means(sums: Tensor, edge: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """At each edge cell: the object's mean, the background's, and the variance along the line between them."""
    local = blur(sums, REACH)[:, edge].T
    inside, outside = local[:, :-1].chunk(2, 1)
    means = [part[:, :-1] / part[:, -1:].clamp(min=1e-9) for part in (inside, outside)]
    return means[0], means[1], local[:, -1] / blur(edge.float(), REACH)[edge]


def _projection(source: Source, binning: Binning, scene: Scene, pixels: Array, contrasts: Tensor) -> Tensor:
    """The few directions that best show these contrasts against the variation from pixel to pixel."""
    step = max(1, round(float(np.sqrt(np.count_nonzero(pixels) / 1500))))
    sparse = np.zeros_like(pixels)
    sparse[::step, ::step] = pixels[::step, ::step]
    rows, cols, values = gather(source.cube, sparse if sparse.any() else pixels, binning)
    cell_rows, cell_cols = (nearest_index(*sizes) for sizes in zip(scene.valid.shape, pixels.shape))
    scale = relative_values(scene.image, scene.valid)[1]
    residuals = (torch.from_numpy(values) - scene.image[cell_rows[rows], cell_cols[cols]]) / scale
    size = residuals.norm(dim=1)
    matrix = whitening(residuals, 1 / (1 + (size / (2 * size.median() + 1e-9)) ** 2), 0.02)[1] / scale[:, None]
    directions = torch.nn.functional.normalize(contrasts @ matrix).double()
    return matrix @ torch.linalg.eigh(directions.T @ directions)[1][:, -DIMENSIONS:].float()


def enlarge(probability: Array, size: tuple[int, ...]) -> Array:
    """A working-size map at the cube's size, with no further evidence."""
    return (resize_area if size[0] * size[1] <= probability.size else resize_linear)(probability, size)


def settle_edges(source: Source, binning: Binning, scene: Scene, probability: Tensor) -> Array:
    """The map at the size of `source.cube`, reading only the pixels near edges."""
    size = source.cube.shape[:2]
    full = enlarge(probability.numpy(), size)
    high, low = max_pool2d(torch.stack([probability, 1 - probability]) * scene.valid, 3, 1, 1)
    edge = (high > 0.35) & (low > 0.35) & (high + low > 1 + LEAST_STEP) & scene.valid
    if full.size < 1.7 * probability.numel() or not edge.any():
        return full
    pixels = resize_nearest(edge.numpy(), size) & source.valid
    if not pixels.any():
        return full
    sure = [probability**2 * scene.valid, (1 - probability) ** 2 * scene.valid]
    inside, outside, _ = _local_means(_class_sums(scene.image, sure), edge)
    projection = _projection(source, binning, scene, pixels, inside - outside)
    sums = _class_sums(scene.image @ projection, sure)

    cell_ids = (edge.flatten().cumsum(0) - 1).view(edge.shape).int().numpy()
    cell_rows, cell_cols = (nearest_index(*sizes) for sizes in zip(edge.shape, size))

    def describe(rows: Array, cols: Array, values: Array) -> tuple[Array, ...]:
        features, cells = _project(values, projection.numpy()), cell_ids[cell_rows[rows], cell_cols[cols]]
        return features, cells, full[rows, cols].clip(*PRIORS), np.empty(len(rows), np.float32), rows, cols

    parts = visit(source.cube, pixels, binning, describe)
    for round_ in range(ROUNDS):
        inside, outside, variance = _local_means(sums, edge)
        gap = (inside - outside).square().sum(1, keepdim=True) + 1e-6
        direction = (inside - outside) / gap
        precision = 1 / (0.02 + DOUBT * variance[:, None] + (1 if round_ == 0 else 0.3) / gap)
        rules = torch.cat([direction, -(direction * outside).sum(1, keepdim=True), precision], 1).numpy()

        def weigh(some: list[tuple[Array, ...]], rules: Array = rules) -> Array:
            totals = np.zeros((len(rules), len(sums)))
            for features, cells, prior, posterior, *_ in some:
                _weigh(features, cells, prior, rules, posterior, totals)
            return totals

        totals = np.sum(in_threads(weigh, [parts[: len(parts) // 2], parts[len(parts) // 2 :]]), 0)
        sums[:, edge] = torch.from_numpy(totals.T * (probability.numel() / full.size)).float()
    for *_, posterior, rows, cols in parts:
        full[rows, cols] = posterior
    rows, cols = (np.concatenate([part[axis] for part in parts]) for axis in (-2, -1))
    _despeckle(full, rows, cols, probability.numpy() >= 0.35, (cell_rows, cell_cols))
    return full


def _despeckle(full: Array, rows: Array, cols: Array, coarse: Array, cells: tuple[Array, ...]) -> None:
    """Undo the specks and pinholes that noise has made among these pixels.

    They are the pieces of under two working pixels, but for the largest piece of each object that the network saw.
    """
    # Rows and columns with no such pixel are skipped, which in a mosaic is most of them.
    near = [ndimage.binary_dilation(np.bincount(x, minlength=n) > 0) for x, n in zip((rows, cols), full.shape)]
    mask, least = (full[near[0]] >= 0.5).compress(near[1], 1), 2 * full.size / coarse.size
    places = tuple((kept.cumsum() - 1)[x] for kept, x in zip(near, (rows, cols)))
    owners = ndimage.maximum_filter(ndimage.label(coarse, EIGHT)[0], 3)[cells[0][rows], cells[1][cols]]
    for inside in True, False:
        pieces, count = ndimage.label(mask == inside, EIGHT if inside else None)
        here, sizes = pieces[places], _sizes(pieces, count)
        small = sizes < (least if inside else least / 4)
        if inside:
            owner, largest = np.zeros(count + 1, int), np.zeros(owners.max() + 1, int)
            owner[here] = owners
            np.maximum.at(largest, owner[1:], sizes[1:])
            small &= sizes < largest[owner]
        undone = small[here] & (here > 0)
        full[rows[undone], cols[undone]] = 0.45 if inside else 0.55
        mask[places[0][undone], places[1][undone]] = not inside


@kernel
def _sizes(pieces: Array, count: int) -> Array:
    sizes = np.zeros(count + 1, np.int64)
    for line in pieces:
        start = 0
        for x in range(1, len(line) + 1):
            if x == len(line) or line[x] != line[start]:
                sizes[line[start]] += x - start
                start = x
    return sizes


@kernel
def _project(values: Array, matrix: Array) -> Array:
    """(channels, pixels) to (pixels, dims), without BLAS, whose threads would fight the strips' own."""
    out = np.empty((values.shape[1], matrix.shape[1]), np.float32)
    line = np.empty(1024, np.float32)
    for start in range(0, values.shape[1], 1024):
        count = min(1024, values.shape[1] - start)
        for dim in range(matrix.shape[1]):
            line[:] = 0
            for channel in range(len(values)):
                part, weight = values[channel, start : start + count], matrix[channel, dim]
                for i in range(count):
                    line[i] += weight * part[i]
            for i in range(count):
                out[start + i, dim] = line[i]
    return out
