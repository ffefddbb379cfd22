"""Random changes to prepared examples, and batches of them."""

import math
import random

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate, pad

from dmssn.data.examples import Example
from dmssn.data.patches import UNLABELLED
from dmssn.inference.cues import CUE_NAMES, SIGNED_CUES
from dmssn.nn.closer import FEATURES

FRAME_CUE, VALID_CUE = CUE_NAMES.index("distance from the frame"), CUE_NAMES.index("valid")
PATCH_IMAGES = ("planes 1", "target 1", "planes 2", "target 2")
BOXES = ("box 1", "box 2")


def _fills(example: Example) -> dict[str, float]:
    """The entries that are images, and the value that each has where there is no data."""
    images = {"labels": -1} if "labels" in example else {"spectra": 0, "valid": 0}
    images |= {"cues": 0, "probe": 0, "sight": 0, "target": UNLABELLED}
    return {name: fill for name, fill in images.items() if name in example}


def one_patch(example: Example, choice: int) -> Example:
    """An example with only one of its patches at each level."""
    return example | {name: x[choice % len(x)] for name, x in example.items() if name in PATCH_IMAGES + BOXES}


def _turned_box(box: Tensor, size: torch.Size, swap: bool, axes: list[int]) -> Tensor:
    corners = box.view(2, 2).flip(1) if swap else box.view(2, 2).clone()
    for axis in axes:
        corners[:, axis] = size[axis] - corners[:, axis].flip(0)
    return corners.flatten()


def flip(example: Example, dice: random.Random, wide: bool) -> Example:
    """A random symmetry, and random signs for principal components. An oblong ends up `wide`, or else tall."""
    axes, swap = [axis for axis in (-1, -2) if dice.random() < 0.5], dice.random() < 0.5
    rows, cols = example["target"].shape[-2:]
    swap = swap if rows == cols else wide == (rows > cols)
    images = [*_fills(example), *(name for name in PATCH_IMAGES if name in example)]
    example = example | {name: (example[name].mT if swap else example[name]).flip(axes) for name in images}
    example |= {x: _turned_box(example[x], example["target"].shape, swap, axes) for x in BOXES if x in example}
    if "cues" in example:
        signs = [-1 if dice.random() < 0.3 else 1 for _ in range(SIGNED_CUES)]
        example["cues"][:SIGNED_CUES] *= torch.tensor(signs)[:, None, None]
    if "probe" in example:
        colour_signs = torch.tensor([-1 if dice.random() < 0.3 else 1 for _ in range(1, FEATURES)])[:, None, None]
        for name in {"probe", "planes 1", "planes 2"} & example.keys():
            example[name][1:FEATURES] *= colour_signs
    return example


def jitter_cues(batch: Example) -> Example:
    """Scale, shift and now and then drop each cue, so that none is leaned on more than real scenes would bear."""

    def jittered(maps: Tensor, fixed: list[int], valid: int) -> Tensor:
        shape = (*maps.shape[:2], 1, 1)
        gain = torch.exp(0.15 * torch.randn(shape)) * (torch.rand(shape) > 0.04)
        offset = 0.15 * torch.randn(shape)
        gain[:, fixed], offset[:, fixed] = 1, 0
        return torch.addcmul(maps * gain.to(maps.dtype), maps[:, valid, None], offset.to(maps.dtype))

    # The features stay as they are, since the discriminant is fitted to them.
    planes = {x: jittered(batch[x], [*range(FEATURES), -1], -1) for x in ("planes 1", "planes 2") if x in batch}
    return batch | planes | {"cues": jittered(batch["cues"], [VALID_CUE], VALID_CUE)}


def misjudged(logits: Tensor) -> Tensor:
    """An overview's logits (batch, 2, rows, cols), with the doubts and blind spots that it has on unfamiliar scenes.

    On its training scenes the overview is nearly always right, and the close look would learn only to repeat it.
    """
    count, device = len(logits), logits.device
    fields = interpolate(torch.randn(count, 2, 5, 5, device=device), logits.shape[-2:], mode="bicubic")
    spoilt, softened = torch.rand(2, count, 1, 1, 1, device=device)
    changed = logits * (1 - 0.5 * softened) + 1.5 * fields
    blind = torch.sigmoid(4 * fields - 2) * (spoilt < 0.2)
    return torch.where(spoilt < 0.45, changed.lerp(changed.clamp(max=-4), blind), logits)


def warp(example: Example, dice: random.Random, scales: tuple[float, float]) -> Example:
    """Any rotation and a random scale about the centre, by nearest neighbour; what comes into view is no-data.

    The patches no longer match the overview, so they become unlabelled.
    """
    angle, zoom = dice.uniform(0, 2 * math.pi), dice.uniform(*scales)
    cos, sin = math.cos(angle) / zoom, math.sin(angle) / zoom

    def warped(image: Tensor, fill: float) -> Tensor:
        rows, cols = image.shape[-2:]
        planes = image.reshape(1, -1, rows, cols).float() - fill
        matrix = torch.tensor([[[cos, -sin * rows / cols, 0], [sin * cols / rows, cos, 0]]])
        grid = affine_grid(matrix, list(planes.shape), align_corners=False)
        return (grid_sample(planes, grid, "nearest", align_corners=False) + fill).view(image.shape).to(image.dtype)

    result = example | {name: warped(example[name], fill) for name, fill in _fills(example).items()}
    if "cues" in example:
        result["cues"][FRAME_CUE] = example["cues"][FRAME_CUE] * result["cues"][VALID_CUE]
    return result | {x: torch.full_like(result[x], UNLABELLED) for x in ("target 1", "target 2") if x in result}


def collate(examples: list[Example]) -> Example:
    """Stack examples, padding smaller scenes with no-data. Those that have a second level come first."""
    examples = sorted(examples, key=lambda example: "box 2" not in example)
    batch, fills = {}, _fills(examples[0])
    for name in examples[0]:
        tensors = [example[name] for example in examples if name in example]
        if name in fills and len({x.shape for x in tensors}) > 1:
            rows, cols = (max(x.shape[axis] for x in tensors) for axis in (-2, -1))
            tensors = [pad(x, (0, cols - x.shape[-1], 0, rows - x.shape[-2]), value=fills[name]) for x in tensors]
        batch[name] = torch.stack(tensors)
    return batch
