"""Adding one click to a lesson."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage

from dmssn.inference.refine import separate
from dmssn.spectral.objects import EIGHT
from dmssn.teaching.lesson import BACKGROUND, MOST_OF_IT, Body, Click, Example, Lesson, Region
from dmssn.teaching.naming import PIXELS, parted_by_clicks
from dmssn.teaching.regions import wrong_region
from dmssn.teaching.seen import Seen

Array = np.ndarray
GAP, RING = 1, 6  # a region's surroundings lie between these distances from it, in pixels


def is_wrong(logits: Array, click: Click) -> bool:
    """Whether a click contradicts these logits."""
    return bool(logits[click.row, click.col] >= 0) == (click.label == BACKGROUND)


def _objects_at(seen: Seen, mask: Array, clicks: list[Click]) -> Array:
    """The ids of the objects that touch the clicked ones, and of no others."""
    rows, cols, _ = zip(*clicks)
    mask[rows, cols] = True
    pieces = ndimage.label(mask, EIGHT)[0]
    return separate(np.isin(pieces, pieces[rows, cols], kind="table"), seen.maps.seams)


def _region(seen: Seen, logits: Array, click: Click) -> tuple[Region, bool]:
    """What a click is about, and whether that is a whole object."""
    row, col, adds = click.row, click.col, click.label != BACKGROUND
    mask = (logits >= 0) & seen.source.valid
    if not adds and not mask[row, col]:
        top, left = max(0, row - 2), max(0, col - 2)
        return Region.of((seen.source.valid & ~mask)[top : row + 3, left : col + 3], top, left), False
    region = wrong_region(seen, logits, row, col) if is_wrong(logits, click) else None
    if region and adds:
        mask[region.box] |= region.mask
    labels = _objects_at(seen, mask, [click])
    body = Region.of(labels == labels[row, col])
    if not region:
        return body, True
    whole = (region.mask & (labels[region.box] == labels[row, col])).sum() >= MOST_OF_IT * body.mask.sum()
    return body if whole and not adds else region, bool(whole)


def _share_of(region: Region, click: Click, others: list[Click]) -> Region:
    """The pixels of a region that are nearer to one click than to any of the others."""
    rows, cols = np.ogrid[region.box]
    own, *theirs = (np.hypot(rows - x.row, cols - x.col) for x in (click, *others))
    return Region.of(region.mask & (own < np.min(theirs, 0)), region.top, region.left)


def _surroundings(seen: Seen, logits: Array, region: Region) -> Region:
    """The background near a region."""
    rows, cols = region.surroundings(RING)
    inside = np.zeros(logits[rows, cols].shape, bool)
    replace(region, top=region.top - rows.start, left=region.left - cols.start).paint(inside, True)
    ring = ndimage.maximum_filter(inside, 2 * RING + 1) & ~ndimage.maximum_filter(inside, 2 * GAP + 1)
    return Region(rows.start, cols.start, ring & (logits[rows, cols] < 0) & seen.source.valid[rows, cols])


def _with_bodies(examples: list[Example], seen: Seen, mask: Array) -> list[Example]:
    """The same examples. Those that name an object of this scene have it as it is now."""
    own = [example for example in examples if example.scene == seen.key and example.adds]
    if not own:
        return examples
    clicks = [example.click for example in own]
    # Two objects of one name that the network has as one would be a poor example, so each click gets its share.
    apart = [x.click._replace(label=str(number)) if x.entire else x.click for number, x in enumerate(own)]
    labels, bodies = parted_by_clicks(_objects_at(seen, mask, clicks), apart), dict[Example, Body | None]()
    boxes, taken = ndimage.find_objects(labels), {0}
    for example in own:
        number = labels[example.click.row, example.click.col]
        bodies[example] = None
        if number not in taken:  # an object counts once, however often it was clicked
            taken.add(number)
            rows, cols = boxes[number - 1]
            body = Region(rows.start, cols.start, labels[rows, cols] == number)
            bodies[example] = Body(seen.sample(body, PIXELS), int(body.mask.sum()))
    return [replace(example, body=bodies[example]) if example in bodies else example for example in examples]


def with_click(lesson: Lesson, seen: Seen, logits: Array, click: Click) -> Lesson:
    """A lesson with one more example; `logits` are the scene's under the lesson so far."""
    adds = click.label != BACKGROUND
    # A new word on a pixel replaces the earlier one.
    kept = [x for x in lesson.examples if (x.scene, *x.click[:2]) != (seen.key, *click[:2])]
    region, whole = _region(seen, logits, click)
    if against := [x.click for x in kept if x.scene == seen.key and x.adds != adds and region.holds(*x.click[:2])]:
        region, whole = _share_of(region, click, against), False
    errors = torch.from_numpy(seen.logits[region.box][region.mask]) * (-1 if adds else 1)
    doubt = float(errors[:: 1 + len(errors) // 10_000].quantile(0.8))
    spectra, around = (seen.sample(part, PIXELS) for part in (region, _surroundings(seen, logits, region)))
    mask = (logits >= 0) & seen.source.valid
    region.paint(mask, adds)
    examples = [*kept, Example(seen.key, click, region, spectra, around, doubt, whole)]
    return replace(lesson, examples=tuple(_with_bodies(examples, seen, mask)))
