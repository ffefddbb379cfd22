"""Changing one scene's objects by hand. Each edit gives the regions that are to be objects or background."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from dmssn.errors import require
from dmssn.inference.parting import grown
from dmssn.teaching.lesson import Region

Array = np.ndarray
Point = tuple[int, int]  # row and column
Change = tuple[Region, bool]  # and whether it is an object


def object_at(labels: Array, point: Point) -> Region:
    """The object that holds a pixel."""
    require(labels[point], "There is no object there. Click inside an outline.")
    return Region.of(labels == labels[point])


def _stroke(shape: tuple[int, ...], points: Sequence[Point], radius: float) -> Region:
    """The pixels within a radius of a line."""
    reach, places = int(radius) + 1, np.array(points)
    (top, left), (bottom, right) = (places.min(0) - reach).clip(0), np.minimum(places.max(0) + reach + 1, shape)
    image = Image.new("1", (right - left, bottom - top))
    ImageDraw.Draw(image).line([(col - left, row - top) for row, col in (points[0], *points)], 1)
    return Region(int(top), int(left), ndimage.distance_transform_edt(~np.asarray(image)) <= radius)


def merged(labels: Array, points: Sequence[Point]) -> list[Change]:
    """The objects under a line, as one."""
    line = _stroke(labels.shape, points, 0)
    ids = np.setdiff1d(labels[line.box][line.mask], [0])
    require(len(ids) > 1, "Drag from one object into another to merge them.")
    return [(Region.of(np.isin(labels, ids, kind="table")), True)]


def split(labels: Array, points: Sequence[Point]) -> list[Change]:
    """The parts into which a line cuts the objects that it crosses."""
    line, knife, changes = _stroke(labels.shape, points, 0), np.zeros(labels.shape, bool), []
    line.paint(knife, True)
    for number in np.setdiff1d(labels[knife], [0]):
        piece = Region.of(labels == number)
        parts, count = ndimage.label(piece.mask & ~knife[piece.box])
        # A ragged edge leaves crumbs beside the line, and they join the nearest part.
        areas = np.bincount(parts.ravel(), minlength=count + 1) * (np.arange(count + 1) > 0)
        large = np.flatnonzero(areas > min(4, 0.02 * areas.sum()))
        if len(large) > 1:
            parts = grown(parts * np.isin(parts, large), piece.mask)
            changes += [(Region.of(parts == part, piece.top, piece.left), True) for part in large]
    require(changes, "Draw the line right across an object to split it.")
    return changes


def brushed(labels: Array, points: Sequence[Point], radius: float, erasing: bool) -> list[Change]:
    """A stroke joins the object on which it starts, or else is a new one."""
    stroke = _stroke(labels.shape, points, radius)
    if erasing or not labels[points[0]]:
        return [(stroke, not erasing)]
    mask = labels == labels[points[0]]
    stroke.paint(mask, True)
    return [(Region.of(mask), True)]
