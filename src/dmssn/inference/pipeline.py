"""A cube's way through a network with a close look: prepare, look, then refine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dmssn.inference.look import CloseLooks, at_whole, specks
from dmssn.inference.outline import at_own_pixels, edges
from dmssn.inference.prepare import Prepared
from dmssn.inference.sight import sight
from dmssn.nn import DMSSN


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


def _below_the_network(looks: CloseLooks, last: Tensor, factor: int) -> Tensor:
    """From a level's logits to the cube's own: spectra settle the outlines, and specks get one more close look."""
    logits = at_own_pixels(last, looks.rules, factor, looks.prepared)
    if factor == 2 and (small := specks(last)).any():
        closer, around = looks.at_level(1, last, small), (small | edges(small)).repeat(2, 0).repeat(2, 1)
        rows, cols = np.divmod(np.flatnonzero(around[: logits.shape[1], : logits.shape[2]]), logits.shape[2])
        logits[:, rows, cols] = closer[:, rows, cols]
    return logits


@torch.inference_mode()
def look_at(network: DMSSN, prepared: Prepared, shift: float = 0, seam_shift: float = 0) -> Maps:
    """Take in the whole scene, then redraw its maps at each finer level. The shifts are added to the last logits."""
    overview = at_whole(network, prepared.overview.inputs, prepared.overview.valid)
    if network.sight:
        device = network.band_mean.device
        prepared.sight = sight(prepared.levels, device)
        inputs = overview, prepared.sight, prepared.probe
        overview = network.sight(*(x[None].to(device) for x in inputs))[0].cpu()
    looks = CloseLooks(network, prepared, overview)
    logits, finest = None, max(1, prepared.levels.base.factor // 2)  # the close look learned no level below that
    for factor in (factor for factor in prepared.levels.factors if factor >= finest):
        logits = looks.at_level(factor, logits)
    assert logits is not None, "there is always the base level"
    if finest > 1:
        logits = _below_the_network(looks, logits, finest)
    return Maps(logits[0].add_(shift).sigmoid_().numpy(), logits[1].add_(seam_shift).sigmoid_().numpy())
