"""Settling outlines at a cube's own pixels, where those lie too far below the base level for the network.

Near an outline, the object's and the background's features are estimated locally. A pixel's place between the two is
added to its logit: strongly where each side is even and they are far apart, and hardly at all where they are not.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from dmssn.inference.prepare import Prepared

CELL, REACH = 4, 5  # local means are over REACH x REACH cells of CELL pixels
MOST_EVIDENCE = 10.0  # in logits
LEAST_SHARE = 0.02  # of the neighbourhood that each side needs, or there is no outline
LEAST_VARIANCE = 0.003  # of a feature, so that one which is flat on both sides does not rule
LEAST_CONTRAST = 20.0  # the squared gap between the sides in deviations, under which the network knows better


def _local_means(maps: Tensor) -> Tensor:
    """(channels, rows, cols) to the means around each cell."""
    return avg_pool2d(avg_pool2d(maps, CELL, ceil_mode=True), REACH, 1, REACH // 2, count_include_pad=False)


def local_rules(logits: Tensor, features: Tensor, valid: Tensor) -> Tensor:
    """For each cell, the weights and the offset that turn features into evidence: (features + 1, rows, cols).

    From object logits (rows, cols), features (features, rows, cols), and 1 or 0 for whether a pixel holds data.
    """
    moments = torch.cat([torch.ones_like(features[:1]), features, features.square()]) * valid
    for_sure = (side.sigmoid().square_().square_().square_() for side in (logits, -logits))
    inside, outside = (_local_means(moments * weight) for weight in for_sure)
    is_outline = inside[0].minimum(outside[0]) > LEAST_SHARE
    inside, outside = (sums[1:] / sums[0].clamp(min=1e-9) for sums in (inside, outside))
    (inside, inner_squares), (outside, outer_squares) = inside.chunk(2), outside.chunk(2)
    variances = (inner_squares - inside**2 + outer_squares - outside**2).clamp(min=0) / 2 + LEAST_VARIANCE
    direction, middle = (inside - outside) / variances, (inside + outside) / 2
    gap = (direction * (inside - outside)).sum(0) + 1e-6
    trust = (gap / LEAST_CONTRAST - 1).clamp(0, 1) * is_outline
    direction = direction * (2 * MOST_EVIDENCE * trust / gap)
    return torch.cat([direction, -(direction * middle).sum(0, keepdim=True)])


def _settled(logits: Tensor, rules: Tensor, features: Tensor) -> Tensor:
    """Logits with the evidence of each pixel's rule and features, which lie on the first axis.

    The network's logit holds the same evidence, blurred, so it gives way as the pixel's own grows.
    """
    evidence = ((rules[:-1] * features).sum(0) + rules[-1]).nan_to_num_().clamp_(-MOST_EVIDENCE, MOST_EVIDENCE)
    return logits * (1 - evidence.abs() / MOST_EVIDENCE) + evidence


def sharpened(logits: Tensor, rules: Tensor, features: Tensor, valid: Tensor) -> Tensor:
    """The logits of `local_rules`, with those rules applied."""
    rules = interpolate(rules[None], scale_factor=CELL, mode="bilinear")[0, :, : logits.shape[0], : logits.shape[1]]
    return _settled(logits, rules * valid, features)


def edges(inside: np.ndarray) -> np.ndarray:
    """The pixels on either side of a mask's outline."""
    found = np.zeros_like(inside)
    for here, there in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        differs = inside[here] != inside[there]
        found[here] |= differs
        found[there] |= differs
    return found


def settle_outlines(fine: Tensor, logits: Tensor, rules: Tensor, factor: int, prepared: Prepared) -> None:
    """Correct in place the `fine` enlargement of a level's object logits. Only the pixels along outlines are read."""
    valid = prepared.levels.valid
    height, width = valid.shape
    unsettled = edges(logits.numpy() > 0) | (logits.abs() < MOST_EVIDENCE / 4).numpy()
    ruled = rules[-1].numpy().repeat(CELL, 0).repeat(CELL, 1)[: len(unsettled), : unsettled.shape[1]] != 0
    chosen = (unsettled & ruled).repeat(factor, 0).repeat(factor, 1)[:height, :width] & valid
    by_cell = rules.permute(1, 2, 0).contiguous()

    def settle(rows: np.ndarray, cols: np.ndarray, features: Tensor) -> None:
        rule = by_cell.flatten(0, 1)[rows // (CELL * factor) * by_cell.shape[1] + cols // (CELL * factor)]
        objects = fine.numpy()
        objects[rows, cols] = _settled(torch.from_numpy(objects[rows, cols]), rule.T, features.T).numpy()

    prepared.visit(chosen, settle)
