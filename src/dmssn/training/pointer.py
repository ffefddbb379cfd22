"""Training the pointer, on the mistakes that the bundled model makes in simulated scenes and on made-up ones."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from dmssn.data.augment import collate, one_patch
from dmssn.nn import DMSSN
from dmssn.nn.closer import FEATURES
from dmssn.nn.pointer import Pointer, pointer_input
from dmssn.training.loop import Task
from dmssn.training.recipe import Schedule
from dmssn.training.saliency import looks

Array = np.ndarray
MISSED, UNWANTED = 0.25, 0.17  # the shares of clicks on a whole object; the others are on the model's own mistakes
DEEPEST = 0.6  # the share of clicks at the middle of their region; the others are anywhere but at its edge


class Patch(NamedTuple):
    """A window's planes, the model's logits of objects and seams, and the true shares of both."""

    planes: Tensor
    logits: Tensor
    truth: Tensor


@torch.no_grad()
def make_patches(network: DMSSN, files: Sequence[Path]) -> list[Patch]:
    """A patch of each level of each cached example that has an object in it."""
    patches = []
    network.eval().training = True  # which gives the overview the blind spots of `misjudged`, and changes no layer
    for number, file in enumerate(files):
        batch = collate([one_patch(load_file(file), number)])
        for level, (logits, truth) in enumerate(looks(network, batch)[1:], 1):
            if (truth[0, 0] >= 0.5).any():
                patches.append(Patch(batch[f"planes {level}"][0], logits[0].half(), truth[0]))
    network.eval()
    return patches


def _field(shape: tuple[int, ...], cells: int) -> Array:
    return interpolate(torch.randn(1, 1, cells, cells), shape, mode="bicubic")[0, 0].numpy()


def _an_object(truth: Array, seams: Array, dice: random.Random) -> Array:
    cores, count = ndimage.label(truth & ~seams, np.ones((3, 3)))
    if not count:
        return truth
    nearest = cores[tuple(ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True))]
    return truth & (nearest == dice.choices(range(1, count + 1), (np.bincount(cores.ravel())[1:] ** 0.5).tolist())[0])


def _mistake(patch: Patch, dice: random.Random) -> tuple[Array, Array]:
    """Object logits, and one region in which they are wrong; it is empty if there is none."""
    logits, (truth, seams) = patch.logits[0].float().numpy(), (patch.truth >= 0.5).numpy()
    kind = dice.random()
    if kind < MISSED:
        missed = _an_object(truth, seams, dice)
        hidden = ndimage.maximum_filter(missed, 7) & (missed | ~truth) if dice.random() < 0.7 else np.ones_like(truth)
        faint = (
            dice.uniform(-10, -3) + dice.choice([0, 0.3]) * ndimage.gaussian_filter(logits, 2) + _field(truth.shape, 8)
        )
        return np.where(hidden, np.minimum(logits, faint.clip(None, -0.3)), logits), missed
    if kind < MISSED + UNWANTED:
        unwanted = _an_object(truth, seams, dice)
        return logits, (logits > 0) & (unwanted | (ndimage.maximum_filter(unwanted, 5) & ~truth))
    if dice.random() < 0.5:  # people draw an outline a pixel or two from where the simulator has it
        shift = dice.gauss(0, 0.08) + 0.12 * _field(truth.shape, 9)
        truth = ndimage.gaussian_filter(truth.astype(np.float32), dice.uniform(0.8, 2.5)) > (0.5 + shift).clip(0.1, 0.9)
    logits = logits * dice.uniform(0.6, 1.1) + dice.gauss(0, 0.7)
    found = logits > 0
    (missed, count), (false, _) = ndimage.label(truth & ~found), ndimage.label(found & ~truth)
    regions = np.where(false > 0, false + count, missed) * (patch.truth[0] >= 0).numpy()
    areas = np.bincount(regions.ravel())[1:]
    return logits, regions == (dice.choices(range(1, len(areas) + 1), (areas**2.0).tolist())[0] if len(areas) else -1)


def _clicked(patch: Patch, dice: random.Random) -> tuple[Tensor, Tensor] | None:
    """The pointer's input and its target, for a click on one mistake."""
    logits, region = _mistake(patch, dice)
    if region.sum() < 3:
        return None
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    row, col = dice.choice(np.argwhere(depth >= depth.max() * (1 if dice.random() < DEEPEST else 0.4)).tolist())
    maps = torch.stack([torch.from_numpy(logits), patch.logits[1].float()])
    x = pointer_input(patch.planes, maps, row, col, adding=logits[row, col] <= 0)
    x[1:FEATURES] *= torch.randn(FEATURES - 1, 1, 1).sign()
    pair = torch.cat([x, torch.from_numpy(region)[None]]).flip([axis for axis in (1, 2) if dice.random() < 0.5])
    pair = pair.mT if dice.random() < 0.5 else pair
    return pair[:-1], pair[-1:]


class PointerTask(Task):
    """Each step makes new clicks on a batch of patches."""

    stage = "Training the pointer"

    def __init__(self, patches: list[Patch], schedule: Schedule, seed: int) -> None:
        super().__init__(Pointer(), schedule, len(patches), seed)
        self.patches = patches

    def batch(self, items: list[int], dice: random.Random) -> list[Tensor]:
        """See `Task`."""
        pairs = []
        for item in items:
            while not (pair := _clicked(self.patches[item], dice)):
                item = dice.randrange(self.count)
            pairs.append(pair)
        return [torch.stack(part) for part in zip(*pairs)]

    def loss(self, batch: list[Tensor]) -> Tensor:
        """BCE and IoU. Both are shares of the region's area, so that small regions count."""
        logits, target = self.network(batch[0]), batch[1]
        probability, axes = logits.sigmoid(), (1, 2, 3)
        overlap = (probability * target).sum(axes)
        iou = overlap / ((probability + target).sum(axes) - overlap)
        pixelwise = binary_cross_entropy_with_logits(logits, target, reduction="none").sum(axes)
        return (0.5 * pixelwise / (target.sum(axes) + 100) + 1 - iou).mean()
