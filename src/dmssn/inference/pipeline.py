"""A cube's way through a network with a close look: prepare, look, then refine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from dmssn.inference.look import CloseLooks, at_whole
from dmssn.inference.outline import at_own_pixels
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
        logits = at_own_pixels(logits, looks.rules, finest, prepared)
    return Maps(logits[0].add_(shift).sigmoid_().numpy(), logits[1].add_(seam_shift).sigmoid_().numpy())
