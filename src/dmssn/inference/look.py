"""The second step: the network's looks, from the whole scene down to the cube's own pixels.

Every map here is logits (2, rows, cols): of objects, and of the seams where two of them meet.
"""

import numpy as np
import torch
from scipy.ndimage import find_objects, label
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d, pad

from dmssn.inference.outline import CELL, edges, local_rules, sharpened
from dmssn.inference.prepare import Prepared
from dmssn.inference.repair import Window
from dmssn.nn import DMSSN
from dmssn.nn.closer import FEATURES, Discriminant, window
from dmssn.nn.msst import upsample
from dmssn.nn.unet import STRIDE
from dmssn.spectral.stream import in_torch_threads

BLOCK, MARGIN = 160, 16  # a level that is too large to hold is looked at in blocks, each with a margin for context
POSSIBLE = -1.0  # in logits
# A speck has at most an even share of these pixels, among at least `FEW` pieces. So the few targets of a wide scene all
# get one more look, and the many kernels of a tray, which need none, do not.
ALL_SPECKS, FEW = 20_000, 20
SURE = 3.5  # in logits; where the last look is this sure, a closer one is not needed


def batch_of_views(inputs: dict[str, Tensor], transposed: bool, turns: int) -> dict[str, Tensor]:
    """A batch of a scene and, with two turns, the scene upside down."""

    def stack(name: str, x: Tensor) -> Tensor:
        if name == "spectra" and "labels" in inputs:
            return x.expand(turns, -1, -1)
        x = x.mT if transposed else x
        return torch.stack([x, x.flip(-1, -2)]) if turns == 2 else x[None]

    return {name: stack(name, x) for name, x in inputs.items()}


def at_whole(network: DMSSN, inputs: dict[str, Tensor], like: Tensor, views: int = 4) -> Tensor:
    """The MSST's logits (maps, rows, cols) at the size of `like`, as the mean over 1, 2 or 4 views of the scene."""
    device, looks = network.band_mean.device, []
    for transposed in (False, True)[:views]:
        batch = batch_of_views(inputs, transposed, 2 if views == 4 else 1)
        logits = network.maps(**{name: x.to(device) for name, x in batch.items()}).cpu()
        logits = logits.mT if transposed else logits
        logits = logits if logits.shape[-2:] == like.shape else upsample(logits, like)
        looks += [logits[0], *logits[1:].flip(-1, -2)]
    return torch.stack(looks).mean(0)


def enlarged(logits: Tensor) -> Tensor:
    """A level's logits at the next finer level."""
    return interpolate(logits[None], scale_factor=2, mode="bilinear")[0]


def _unsettled(coarser: Tensor) -> np.ndarray:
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


def _blocks(unsettled: np.ndarray, shape: tuple[int, int]) -> list[Window]:
    """Windows of a level that cover these pixels of the level above; at most one in each block."""
    # Whole cells of the network's stride keep its output the same wherever a window starts.
    cells = max_pool2d(
        pad(torch.from_numpy(unsettled)[None].float(), (2,) * 4), STRIDE // 2 + 4, STRIDE // 2, ceil_mode=True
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


def _in_cells(place: Window) -> list[slice]:
    return [slice(part.start // CELL, -(-part.stop // CELL)) for part in place]


class CloseLooks:
    """Looks at one scene's levels in the light of its overview's logits.

    Attributes:
        rules: The `local_rules` of the last level that lay between the base and the cube's own pixels.
    """

    rules: Tensor

    def __init__(self, network: DMSSN, prepared: Prepared, overview: Tensor) -> None:
        assert network.closer, "this network has no close look"
        self.closer, self.device = network.closer, network.band_mean.device
        self.prepared, self.overview = prepared, overview
        discriminant = Discriminant.fit(prepared.probe[None], overview[:1], prepared.overview.valid[None])
        self.discriminant = Discriminant(*(x.to(self.device) for x in discriminant))

    def _look(self, factor: int, place: Window, planes: Tensor, coarser: Tensor | None) -> Tensor:
        rows, cols = planes.shape[1:]
        overview = window(self.overview[None], self.prepared.levels.box(factor, place)[None], (rows, cols))
        padding = (0, -cols % STRIDE, 0, -rows % STRIDE)
        beliefs = overview if coarser is None else coarser[None], overview[:, :1]
        inputs = pad(planes[None], padding), *(pad(x, padding, "replicate") for x in beliefs)
        return self.closer(*(x.to(self.device) for x in inputs), self.discriminant)[0, :, :rows, :cols].cpu()

    def at_level(self, factor: int, last: Tensor | None, wanted: np.ndarray | None = None) -> Tensor:
        """A level's logits, from those of the level above it; `last` is None at the first level.

        Below the base it looks only around the `wanted` pixels of the level above, by default its unsettled ones.
        """
        levels = self.prepared.levels
        shape = levels.shape(factor)
        coarser = None if last is None else enlarged(last)[:, : shape[0], : shape[1]]
        if factor >= levels.base.factor:
            return self._look(factor, (slice(0, shape[0]), slice(0, shape[1])), self.prepared.whole(factor), coarser)
        assert last is not None and coarser is not None, "the first level is never finer than the base"

        @torch.inference_mode()
        def at_block(block: Window) -> Tensor:
            rows, cols = (slice(max(0, x.start - MARGIN), min(size, x.stop + MARGIN)) for x, size in zip(block, shape))
            planes = self.prepared.window(factor, (rows, cols))
            logits = self._look(factor, (rows, cols), planes, coarser[:, rows, cols])
            down, across = (slice(x.start - wide.start, x.stop - wide.start) for x, wide in zip(block, (rows, cols)))
            if levels.base.factor > 2:  # this far below the base, noise blurs the network's outlines
                rules = local_rules(logits[0], planes[:FEATURES], planes[-1])
                logits[0] = sharpened(logits[0], rules, planes[:FEATURES], planes[-1])
                if factor > 1:
                    self.rules[:, *_in_cells(block)] = rules[:, *_in_cells((down, across))]
            return logits[:, down, across]

        blocks = _blocks(_unsettled(last) if wanted is None else wanted, shape)
        if factor > 1:
            self.rules = torch.zeros(FEATURES + 1, *levels.shape(factor * CELL))
        for (rows, cols), logits in zip(blocks, in_torch_threads(at_block, blocks)):
            coarser[:, rows, cols] = logits
        return coarser
