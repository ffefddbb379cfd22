"""A scene's logits, corrected by a lesson."""

import numpy as np
import torch
from scipy import ndimage
from torch.nn.functional import interpolate, max_pool2d

from dmssn.spectral.objects import EIGHT
from dmssn.teaching.kinds import Kinds
from dmssn.teaching.lesson import MOST_OF_IT, Lesson, Region
from dmssn.teaching.seen import Seen

LIKE_SIZE = 0.4  # of the smallest whole object that was clicked
RIM = 3  # pixels
CLICKED = 6.0  # the logit of a clicked region in its own scene


def _highest(image: torch.Tensor, side: int, stride: int = 1) -> torch.Tensor:
    return max_pool2d(image[None], side, stride, side // 2 if stride == 1 else 0, ceil_mode=True)[0]


def _whole_things(logits: torch.Tensor, shifts: torch.Tensor, least_cells: float) -> torch.Tensor:
    """1 in and around each piece that these shifts would turn, if it is so large or is most of an object; else 0."""
    turned = ((logits < 0) != (logits + shifts < 0)).numpy()
    if not turned.any():
        return torch.zeros_like(logits)
    pieces, objects = ndimage.label(turned)[0], ndimage.label(logits.numpy() >= 0)[0]
    mostly = np.bincount(objects.ravel(), turned.ravel()) >= MOST_OF_IT * np.bincount(objects.ravel())
    # Shifts that are too weak for an object's surest pixels would cut it along the network's doubts, not its materials.
    too_sure = np.bincount(objects[(logits > shifts.abs().max()).numpy()], minlength=len(mostly)) > 0
    large = (np.bincount(pieces.ravel()) >= least_cells)[pieces] & ~too_sure[objects]
    whole = large | (mostly[objects] & (objects > 0))
    return _highest(torch.from_numpy(whole & turned).float(), 3)


def _shifts(seen: Seen, lesson: Lesson) -> np.ndarray:
    """From the base level's cells; and from the cube's own pixels, where a cell cannot settle a pixel's side."""
    kinds = Kinds.fit(lesson, seen.shown(""))
    cells, factor, logits = seen.cells, seen.prepared.levels.base.factor, torch.from_numpy(seen.logits)
    shifts = kinds.shifts(cells.flatten(0, 1)).view(3, *cells.shape[:2])
    # A click on a whole object adds or drops others like it, but leaves the outlines of the rest as they are.
    allowed = torch.ones_like(shifts)
    for row, adds in (1, True), (2, False):
        least = min((x.region.mask.sum() for x in lesson.examples if x.entire and x.adds == adds), default=0)
        allowed[row] = _whole_things(seen.cell_logits, shifts[row], LIKE_SIZE * least / factor**2)
    coarse = (shifts * allowed).sum(0)
    if factor == 1:
        return coarse.numpy()

    def enlarged(image: torch.Tensor) -> torch.Tensor:
        return interpolate(image[None, None], scale_factor=factor)[0, 0, : len(logits), : logits.shape[1]]

    lowest, highest = -_highest(-coarse, 3), _highest(coarse, 3)
    unsettled = (logits + enlarged(lowest) < 0) & (logits + enlarged(highest) >= 0)
    if (
        kinds.dropping and not kinds.dropping.entire.all()
    ):  # an object thinner than a cell has no cell of its own spectrum
        filled = -_highest(-logits, factor, factor) >= 0
        unsettled |= (logits >= 0) & (enlarged(_highest(filled.float(), 5)) == 0)
    fine = enlarged(coarse).contiguous().numpy()
    rows, cols, spectra = seen.pixels(Region(0, 0, unsettled.numpy() & seen.source.valid))
    fine[rows, cols] = (kinds.shifts(spectra) * allowed[:, rows // factor, cols // factor]).sum(0).numpy()
    return fine


def _drop_rims(before: np.ndarray, logits: np.ndarray) -> None:
    """Drop what is left of a dropped object: its rim, whose pixels mix it with the background."""
    dropped = (before >= 0) & (logits < 0)
    if dropped.any():
        box = Region.of(dropped).surroundings(RIM + 1)
        pieces, count = ndimage.label(logits[box] >= 0, EIGHT)
        near = ndimage.maximum_filter(dropped[box], 2 * RIM + 1)
        is_rim = np.bincount(pieces[~near], minlength=count + 1) == 0
        logits[box][is_rim[pieces] & (pieces > 0)] = -CLICKED


def corrected(seen: Seen, lesson: Lesson) -> np.ndarray:
    """The network's logits, moved by the kinds and, in a scene that was clicked, set in the clicked regions."""
    logits = seen.logits + _shifts(seen, lesson)
    _drop_rims(seen.logits, logits)
    own = [example for example in lesson.examples if example.scene == seen.key]
    for example in own:
        part, mask = logits[example.region.box], example.region.mask
        part[mask] = np.maximum(part[mask], CLICKED) if example.adds else np.minimum(part[mask], -CLICKED)
    for example in own:  # a later click's region may cover an earlier click
        logits[example.click.row, example.click.col] = CLICKED if example.adds else -CLICKED
    return logits
