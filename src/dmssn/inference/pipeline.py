"""A cube's way through a network with a close look: prepare, look, then refine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dmssn.inference.look import CloseLooks, Redrawn, at_whole, enlarged, in_cells, specks, unsettled
from dmssn.inference.outline import CELL, edges, settle_outlines
from dmssn.inference.prepare import Prepared
from dmssn.inference.sight import sight
from dmssn.nn import DMSSN
from dmssn.nn.closer import FEATURES, CloseLook


class Namer(Protocol):
    """What knows the names of a scene's objects."""

    def parted(self, labels: np.ndarray) -> np.ndarray:
        """Ids in which things of different names are different objects."""

    def named(self, labels: np.ndarray) -> dict[int, tuple[str, float]]:
        """The name of each id, and a confidence from 0 to 1."""


@dataclass(frozen=True)
class Maps:
    """What a method says of each of a cube's pixels. `refine.py` makes objects of it.

    Attributes:
        saliency: The probability of an object, float32 (rows, cols).
        seams: The probability that two objects meet there, if the method can tell.
        namer: If the method was taught names.
    """

    saliency: np.ndarray
    seams: np.ndarray | None = None
    namer: Namer | None = None


def _own_pixels(looks: CloseLooks, last: Tensor, blocks: list[Redrawn], factor: int) -> Tensor:
    """From a level's logits to the cube's own: spectra settle the outlines, and specks get one more close look."""
    levels = looks.prepared.levels
    logits, rules = enlarged(last, levels.shape(1), factor), torch.zeros(FEATURES + 1, *levels.shape(factor * CELL))
    for block in blocks:
        rules[:, *in_cells(block.place)] = block.rules  # type: ignore[assignment]
    small = specks(last) if factor == 2 else np.zeros(last.shape[1:], bool)
    closer = looks.at_blocks(1, logits, small) if small.any() else []
    settle_outlines(logits[0], last[0], rules, factor, looks.prepared)
    around = small | edges(small)
    for (rows, cols), redrawn, _ in closer:
        chosen = torch.from_numpy(around[np.ix_(np.r_[rows] // 2, np.r_[cols] // 2)])
        logits[:, rows, cols] = redrawn.where(chosen, logits[:, rows, cols])
    return logits


@torch.inference_mode()
def look_at(network: DMSSN, closer: CloseLook, prepared: Prepared, shift: float = 0, seam_shift: float = 0) -> Maps:
    """Take in the whole scene, then redraw its maps at each finer level.

    `closer` is the network's own, best `folded`. The shifts are added to the last logits.
    """
    levels, overview = prepared.levels, at_whole(network, prepared.overview.inputs, prepared.overview.valid)
    if network.sight:
        device = network.band_mean.device
        prepared.sight = sight(levels, device)
        inputs = overview, prepared.sight, prepared.probe
        overview = network.sight(*(x[None].to(device) for x in inputs))[0].cpu()
    looks = CloseLooks(closer, prepared, overview)
    logits, blocks = looks.at_whole_level(levels.first, None), []
    finest = max(1, levels.base.factor // 2)  # the close look learned no level below that
    for factor in (factor for factor in levels.factors if finest <= factor < levels.first):
        last, logits = logits, enlarged(logits, levels.shape(factor))
        if factor >= levels.base.factor:
            logits = looks.at_whole_level(factor, logits)
        else:
            blocks = looks.at_blocks(factor, logits, unsettled(last))
            for block in blocks:
                logits[:, *block.place] = block.logits
    if finest > 1:
        logits = _own_pixels(looks, logits, blocks, finest)
    return Maps(logits[0].add_(shift).sigmoid_().numpy(), logits[1].add_(seam_shift).sigmoid_().numpy())
