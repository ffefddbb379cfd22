"""Patches of a scene's first two levels, on which the close look trains, and the seams that it learns."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import pad

from dmssn.inference.close_cues import CLOSE_CUE_NAMES
from dmssn.inference.prepare import Prepared
from dmssn.nn.closer import FEATURES
from dmssn.spectral.resample import resize_area

UNLABELLED = -1
SIDE = 96
MOST_PATCHES = 3
SEAM_SHARE, LEAST_SEAM = 0.35, 1.45  # a seam's depth: of the object's inner radius, and in pixels


def seams(ids: np.ndarray) -> np.ndarray:
    """Where objects meet: the pixels that are close to an object other than the one they lie on or next to."""
    seam = np.zeros(ids.shape, bool)
    if ids.max() < 2:
        return seam
    nearest = ids[tuple(ndimage.distance_transform_edt(ids <= 0, return_distances=False, return_indices=True))]
    for number, box in enumerate(ndimage.find_objects(ids.clip(0)), 1):
        if box is None:
            continue
        radius = ndimage.distance_transform_edt(np.pad(ids[box] == number, 1)).max()
        depth = max(LEAST_SEAM, SEAM_SHARE * radius)
        reach = int(2 * depth) + 1
        around = tuple(slice(max(0, part.start - reach), part.stop + reach) for part in box)
        others = (ids[around] > 0) & (ids[around] != number)
        if others.any():
            seam[around] |= (nearest[around] == number) & (ndimage.distance_transform_edt(~others) <= depth)
    return seam


def target(labels: np.ndarray, valid: Tensor, factor: int = 0) -> Tensor:
    """Each cell's share of ones, for maps (maps, rows, cols) of 1, 0 and `UNLABELLED`, at the size of `valid`."""
    maps = []
    for plane in labels:
        known = torch.from_numpy(resize_area(plane != UNLABELLED, valid.shape, factor))
        share = torch.from_numpy(resize_area(plane == 1, valid.shape, factor)) / known.clamp(min=1e-6)
        maps.append(share.where(valid & (known > 0.05), UNLABELLED))
    return torch.stack(maps)


def _centres(planes: Tensor, targets: Tensor, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places (count, 2) on objects and their edges, on seams, on odd parts of the background, and anywhere."""
    truth, seam = targets
    pieces = ndimage.label(truth.numpy() > 0)[0]
    # Every object gets some of the patches, however small it is.
    on_objects = (pieces > 0) * (1 + 8 * (truth < 1).numpy()) / np.bincount(pieces.ravel())[pieces] ** 0.7
    oddness = planes[FEATURES:][[CLOSE_CUE_NAMES.index(name) for name in CLOSE_CUE_NAMES if "local" in name]].mean(0)
    on_oddities = (torch.exp(4 * oddness.clamp(max=3)) * (truth == 0)).numpy()
    anywhere = (truth >= 0).numpy() + 1e-9
    kinds = (on_objects, 0.55), ((seam > 0.5).numpy(), 0.35), (on_oddities, 0.33), (anywhere, 0.12)
    odds = np.sum([share * weights / max(weights.sum(), 1e-9) for weights, share in kinds], 0, float).ravel()
    return np.stack(np.unravel_index(rng.choice(len(odds), count, p=odds / odds.sum()), truth.shape), 1)


def _cut(image: Tensor, corner: np.ndarray, fill: float) -> Tensor:
    part = image[:, corner[0] : corner[0] + SIDE, corner[1] : corner[1] + SIDE]
    return pad(part, (0, SIDE - part.shape[2], 0, SIDE - part.shape[1]), value=fill).half()


def make_patches(prepared: Prepared, labels: np.ndarray, rng: np.random.Generator) -> dict[str, Tensor]:
    """For level n of 1 and 2, `planes n`, `target n` and `box n`, each with the patches on its first axis.

    A patch of the second level lies within its fellow of the first.
    """
    levels, patches = prepared.levels, {}
    for number, factor in enumerate(levels.factors[:2], 1):
        shape = np.array(levels.shape(factor))
        everything = slice(0, int(shape[0])), slice(0, int(shape[1]))
        planes = prepared.window(factor, everything)
        truth, last = target(labels, planes[-1] > 0, factor), np.maximum(shape - SIDE, 0)
        if number == 1:
            count = int(np.clip(shape.prod() // SIDE**2 + len(levels.factors) - 1, 1, MOST_PATCHES))
            centres = _centres(planes, truth, count, rng)
            corners = (centres - rng.integers(SIDE // 6, 5 * SIDE // 6, centres.shape)).clip(0, last)
        else:
            wanted = 2 * centres - rng.integers(SIDE // 4, 3 * SIDE // 4, centres.shape)
            corners = wanted.clip(2 * corners, 2 * corners + SIDE).clip(0, last)
        windows = [(slice(top, top + SIDE), slice(left, left + SIDE)) for top, left in corners.tolist()]
        patches[f"planes {number}"] = torch.stack([_cut(planes, corner, 0) for corner in corners])
        patches[f"target {number}"] = torch.stack([_cut(truth, corner, UNLABELLED) for corner in corners])
        patches[f"box {number}"] = torch.stack([levels.box(factor, window) for window in windows])
    return patches
