"""The second step: the network's looks, from the whole scene down to the cube's own pixels.

Every map here is logits (2, rows, cols): of objects, and of the seams where two of them meet.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import find_objects, label
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d, pad

from dmssn.inference.outline import CELL, edges, local_rules, sharpened
from dmssn.inference.prepare import Prepared
from dmssn.inference.repair import Window
from dmssn.nn import DMSSN
from dmssn.nn.closer import FEATURES, CloseLook, Discriminant, window
from dmssn.nn.msst import upsample
from dmssn.nn.unet import STRIDE
from dmssn.spectral.stream import in_torch_threads

BLOCK, MARGIN = 160, 16  # a level that is too large to hold is looked at in blocks, each with a margin for context
POSSIBLE = -1.0  # in logits
# A speck has at most an even share of these pixels, among at least `FEW` pieces. So the few targets of a wide scene all
# get one more look, and the many kernels of a tray, which need none, do not.
ALL_SPECKS, FEW = 20_000, 20
SMALL_LOOK = 200 * 200  # pixels
SURE = 3.5  # in logits; where the last look is this sure, a closer one is not needed


def batch_of_views(inputs: dict[str, Tensor], transposed: bool, turns: int) -> dict[str, Tensor]:
    """A batch of a scene and, with two turns, the scene upside down."""

    def stack(name: str, x: Tensor) -> Tensor:
        if name == "spectra" and "labels" in inputs:
            return x.expand(turns, -1, -1)
        # Pixel by pixel, which is how the network wants its images, and much quicker than plane by plane.
        pixels = x.movedim((-2, -1), (0, 1)).contiguous().numpy()
        pixels = pixels.swapaxes(0, 1) if transposed else pixels
        views = np.array([pixels, pixels[::-1, ::-1]][:turns], order="C")
        return torch.from_numpy(views).movedim((1, 2), (-2, -1))

    return {name: stack(name, x) for name, x in inputs.items()}


def at_whole(network: DMSSN, inputs: dict[str, Tensor], like: Tensor, views: int = 4) -> Tensor:
    """The MSST's logits (maps, rows, cols) at the size of `like`, as the mean over 1, 2 or 4 views of the scene."""
    device = network.band_mean.device

    @torch.inference_mode()
    def look(transposed: bool) -> Tensor:
        batch = batch_of_views(inputs, transposed, 2 if views == 4 else 1)
        logits = network.maps(**{name: x.to(device) for name, x in batch.items()}).cpu()
        logits = logits.mT if transposed else logits
        logits = logits if logits.shape[-2:] == like.shape else upsample(logits, like)
        return torch.cat([logits[:1], logits[1:].flip(-1, -2)])

    sides = (False, True)[:views]
    # A small scene's steps are too short to share out, so each side gets a thread.
    looks = in_torch_threads(look, sides) if like.numel() <= SMALL_LOOK else [look(side) for side in sides]
    return torch.cat(looks).mean(0)


def enlarged(logits: Tensor, shape: tuple[int, ...], factor: int = 2) -> Tensor:
    """A level's logits at a finer level of this shape."""
    return interpolate(logits[None], scale_factor=factor, mode="bilinear")[0, :, : shape[0], : shape[1]]


def unsettled(coarser: Tensor) -> np.ndarray:
    """A level's edges, seams and doubts."""
    objects, seams = coarser.numpy()
    return ((objects > -SURE) & ((objects < SURE) | (seams > -SURE))) | edges(objects > 0)


def specks(logits: Tensor) -> np.ndarray:
    """A level's pieces that may be objects, and are too small for it to tell."""
    possible = logits[0].numpy() > POSSIBLE
    pieces, count = label(possible)
    pieces = pieces[possible]
    possible[possible] = np.bincount(pieces)[pieces] <= ALL_SPECKS // max(count, FEW)
    return possible


def _blocks(wanted: np.ndarray, shape: tuple[int, int]) -> list[Window]:
    """Windows of a level that cover these pixels of the level above; at most one in each block."""
    # Whole cells of the network's stride keep its output the same wherever a window starts.
    cells = max_pool2d(
        pad(torch.from_numpy(wanted)[None].float(), (2,) * 4), STRIDE // 2 + 4, STRIDE // 2, ceil_mode=True
    )
    chosen = cells[0, : -(-shape[0] // STRIDE), : -(-shape[1] // STRIDE)].numpy() > 0
    down, across = (np.arange(size) // (BLOCK // STRIDE) for size in chosen.shape)
    boxes = find_objects(chosen * (1 + down[:, None] * (across[-1] + 1) + across))
    return [
        (
            slice(STRIDE * rows.start, min(STRIDE * rows.stop, shape[0])),
            slice(STRIDE * cols.start, min(STRIDE * cols.stop, shape[1])),
        )
        for rows, cols in filter(None, boxes)
    ]


class Redrawn(NamedTuple):
    """A block of a level: where it lies, its logits, and its `local_rules` if outlines were settled by them."""

    place: Window
    logits: Tensor
    rules: Tensor | None


def in_cells(place: Window) -> list[slice]:
    """The cells of `local_rules` that cover a window."""
    return [slice(part.start // CELL, -(-part.stop // CELL)) for part in place]


class CloseLooks:
    """Looks at one scene's levels in the light of its overview's logits.

    `coarser` is always the last level's logits, `enlarged` to the level that is looked at.
    """

    def __init__(self, closer: CloseLook, prepared: Prepared, overview: Tensor) -> None:
        self.closer, self.prepared, self.overview = closer, prepared, overview
        self.device = closer.head.weight.device
        discriminant = Discriminant.fit(prepared.probe[None], overview[:1], prepared.overview.valid[None])
        self.discriminant = Discriminant(*(x.to(self.device) for x in discriminant))

    def _look(self, factor: int, place: Window, planes: Tensor, coarser: Tensor | None) -> Tensor:
        rows, cols = planes.shape[1:]
        overview = window(self.overview[None], self.prepared.levels.box(factor, place)[None], (rows, cols))
        padding = (0, -cols % STRIDE, 0, -rows % STRIDE)
        beliefs = overview if coarser is None else coarser[None], overview[:, :1]
        inputs = [planes[None], *beliefs]
        if any(padding):
            inputs = [pad(planes[None], padding), *(pad(x, padding, "replicate") for x in beliefs)]
        return self.closer(*(x.to(self.device) for x in inputs), self.discriminant)[0, :, :rows, :cols].cpu()

    def at_whole_level(self, factor: int, coarser: Tensor | None) -> Tensor:
        """The logits of the base or of a coarser level. The first level has no `coarser`."""
        rows, cols = self.prepared.levels.shape(factor)
        return self._look(factor, (slice(0, rows), slice(0, cols)), self.prepared.whole(factor), coarser)

    def at_blocks(self, factor: int, coarser: Tensor, wanted: np.ndarray) -> list[Redrawn]:
        """A level that is finer than the base, only around the `wanted` pixels of the level above."""
        levels = self.prepared.levels
        shape = levels.shape(factor)

        @torch.inference_mode()
        def at_block(block: Window) -> Redrawn:
            rows, cols = (slice(max(0, x.start - MARGIN), min(size, x.stop + MARGIN)) for x, size in zip(block, shape))
            planes = self.prepared.window(factor, (rows, cols))
            logits = self._look(factor, (rows, cols), planes, coarser[:, rows, cols])
            down, across = (slice(x.start - wide.start, x.stop - wide.start) for x, wide in zip(block, (rows, cols)))
            if levels.base.factor <= 2:
                return Redrawn(block, logits[:, down, across], None)
            # This far below the base, noise blurs the network's outlines.
            rules = local_rules(logits[0], planes[:FEATURES], planes[-1])
            logits[0] = sharpened(logits[0], rules, planes[:FEATURES], planes[-1])
            return Redrawn(block, logits[:, down, across], rules[:, *in_cells((down, across))])

        return in_torch_threads(at_block, _blocks(wanted, shape))
