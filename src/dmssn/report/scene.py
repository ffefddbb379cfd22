"""What the page shows of one scene, as JSON."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import contour_generator
from PIL import Image
from scipy.ndimage import find_objects

from dmssn.io.maps import as_bytes
from dmssn.report.encoding import data_url
from dmssn.report.pictures import colour_picture, heat, palette, peaks
from dmssn.results import Saliency
from dmssn.spectral.objects import renumbered
from dmssn.spectral.resample import resize_nearest

PICTURE_SIDE = 800  # a report holds each scene's picture at about this many pixels squared
MOST_BANDS = 250  # of a plotted spectrum; a longer one is thinned
DOUBTFUL = (0.2, 0.8)  # probabilities


def short(values: np.ndarray) -> list[Any]:
    """An array as lists of numbers with about five digits, and None where it has no value."""
    finite = np.isfinite(values)
    digits = 4 - int(np.floor(np.log10(np.abs(values[finite]).max(initial=0) or 1)))
    return np.where(finite, values.astype(float).round(digits), None).tolist()  # type: ignore[call-overload]


def _ring(points: np.ndarray) -> list[int]:
    """A closed line's corners in half pixels: the first (x, y), then the steps to the others."""
    points = np.rint(2 * points).astype(int)
    steps = points[1:] - points[:-1]
    turns = np.flatnonzero((steps[1:] != steps[:-1]).any(1)) + 1
    corners = points[np.append(0, turns)]
    corners[1:] -= corners[:-1].copy()
    return corners.ravel().tolist()


@lru_cache(maxsize=8192)  # a click changes few objects
def _rings(bits: bytes, rows: int, cols: int) -> list[list[int]]:
    """Of a packed mask, from the pixel above and left of its first."""
    padded = np.zeros((rows + 2, cols + 2))
    padded[1:-1, 1:-1] = np.unpackbits(np.frombuffer(bits, np.uint8), count=rows * cols).reshape(rows, cols)
    lines: Any = contour_generator(z=padded).lines(0.5)
    return [_ring(line) for line in lines]


def outlines(labels: np.ndarray) -> dict[str, list[list[int]]]:
    """By id, the `_ring`s around each object's pixels and its holes. They run between pixels, so they lose nothing."""
    (ids, numbers), found = renumbered(labels), {}
    for number, (rows, cols) in enumerate(find_objects(numbers), 1):
        inside = numbers[rows, cols] == number
        rings = _rings(np.packbits(inside).tobytes(), *inside.shape)
        found[str(ids[number - 1])] = [
            [x + 2 * cols.start - 2, y + 2 * rows.start - 2, *steps] for x, y, *steps in rings
        ]
    return found


def band_axis(result: Saliency) -> tuple[np.ndarray, np.ndarray]:
    """Each band's wavelength or number, and the good bands in that order."""
    cube, good = result.cube, result.good_bands
    axis = np.arange(cube.shape[2]) if cube.wavelengths is None else cube.wavelengths
    return axis, np.flatnonzero(good)[np.argsort(axis[good], kind="stable")]


def backdrop(result: Saliency) -> dict[str, Any]:
    """What does not change with the mask: the picture, the bands, and the paper's materials and heads."""
    picture, title = colour_picture(result.cube, result.good_bands, result.valid, PICTURE_SIDE)
    (axis, order), insight = band_axis(result), result.insight
    shown, materials = order[:: 1 + len(order) // MOST_BANDS], insight.materials
    # The materials' bands are equal groups of the good ones.
    groups = np.arange(len(order)) * materials.spectra.shape[1] // len(order)
    colours = np.vstack([palette(len(materials.spectra)), np.zeros((1, 3), np.uint8)])
    return {
        "shape": result.cube.shape,
        "title": title,
        "picture": data_url(picture, "JPEG" if picture.width * picture.height > 200**2 else "PNG"),
        "material_map": data_url(Image.fromarray(colours[materials.labels])),
        "heads": [data_url(heat(head / (head.max() or 1)), "JPEG") for head in insight.heads],
        "unit": "Band" if result.cube.wavelengths is None else "Wavelength (nm)",
        "bands": shown.tolist(),
        "axis": short(axis[shown]),
        "coarse_axis": short(np.bincount(groups, axis[order]) / np.bincount(groups)),
    }


def findings(result: Saliency) -> dict[str, Any]:
    """What does: the map, the outlines, the background's spectrum, and how much of what was found is in doubt."""
    saliency, materials = result.saliency, result.insight.materials
    zoom = min(1, PICTURE_SIDE / 2 / np.sqrt(saliency.size))
    small = peaks(saliency, (max(1, round(zoom * saliency.shape[0])), max(1, round(zoom * saliency.shape[1]))))
    outside = ~resize_nearest(result.mask[result.insight.box], materials.labels.shape) & (materials.labels >= 0)
    shares = np.bincount(materials.labels[outside], minlength=len(materials.spectra))
    possible, sure = (np.count_nonzero(saliency >= level) for level in DOUBTFUL)
    return {
        "saliency": data_url(Image.fromarray(as_bytes(small))),
        "threshold": result.threshold,
        "peak": float(small.max()),
        "doubt": 1 - sure / possible if possible else 0,
        "background": short(shares @ materials.spectra / shares.sum()) if shares.any() else None,
        "count": len(result.shapes),
        "outlines": outlines(result.labels),
    }


def plotted(view: Mapping[str, Any], means: np.ndarray) -> list[Any]:
    """The objects' mean spectra (objects, bands) on the axis of a `backdrop`."""
    return short(means[:, view["bands"]]) if len(means) else []
