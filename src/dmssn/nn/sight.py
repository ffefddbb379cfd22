"""The part of `universal-large` that weighs the overview's map against what a visual backbone takes for one thing.

It never sees the backbone's features, only how alike two patches are: features would teach it the simulator's look.
"""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate, max_pool2d, normalize, pad

from dmssn.nn.closer import FEATURES, MOST_LOGIT, squashed
from dmssn.nn.unet import UNet

TEMPERATURES = (0.06, 0.15)  # of the softmax that turns cosines into weights
SEEDS = 3  # maps that are spread over like patches: the overview's, the frame's edge and the attention
CUES = SEEDS * (1 + 2 * len(TEMPERATURES)) + 7


def _two_way_cut(cosines: Tensor, start: Tensor, valid: Tensor) -> Tensor:
    """About the normalized cut of the patches' graph, by power iteration; on the side that `start` favours."""
    weights = ((cosines - 0.2).clamp(min=0) + 0.01) * valid.mT
    degrees = weights.sum(2, keepdim=True).clamp(min=1e-6)
    shares = degrees * valid / (degrees * valid).sum(1, keepdim=True).clamp(min=1e-6)
    for _ in range(10):
        start = weights @ start / degrees
        start = start - shares.mT @ start
        start = start / (shares.mT @ start.square()).clamp(min=1e-12).sqrt()
    return start


@torch.no_grad()
def likeness_cues(sight: Tensor, marked: Tensor) -> Tensor:
    """(batch, `CUES`, rows, cols) over the patches, from `sight` and the share of each that the overview marks."""
    size, inside = sight.shape[2:], sight[:, -1:]
    edge = inside * max_pool2d(pad(1 - inside, (1, 1, 1, 1), value=1), 3, 1)
    features, attention, valid, edge, marked = (
        x.flatten(2).mT for x in (sight[:, :-2], sight[:, -2:-1], inside, edge, marked * inside)
    )
    cosines = features @ features.mT
    seeds = torch.cat([2 * marked, 3 * edge, torch.log1p(attention)], 2)
    cues = [seeds]
    for temperature in TEMPERATURES:
        weights = normalize(torch.exp((cosines - 1).clamp(min=-1) / temperature) * valid.mT, p=1, dim=2)
        cues += [weights @ seeds, weights @ (weights @ seeds)]
    groups = normalize(torch.cat([marked**2, (1 - marked) ** 2 * valid, edge, valid], 2), p=1, dim=1)
    means = cosines @ groups
    cues += [3 * means - 1, 4 * (means[..., :1] - means[..., 1:2]), _two_way_cut(cosines, 1 - edge, valid)]
    grid = sight[:, :-2]
    down, across = (1 - (grid[:, :, 1:] * grid[:, :, :-1]).sum(1), 1 - (grid[..., 1:] * grid[..., :-1]).sum(1))
    steps = pad(down, (0, 0, 1, 0)) + pad(down, (0, 0, 0, 1)) + pad(across, (1, 0)) + pad(across, (0, 1))
    return torch.cat([torch.cat(cues, 2).mT.unflatten(2, size), steps[:, None]], 1) * inside


class Sight(UNet):
    """Redraws the overview's logits of objects and seams."""

    def __init__(self, width: int = 16) -> None:
        super().__init__(CUES + FEATURES + 3, 4, width)

    def forward(self, logits: Tensor, sight: Tensor, probe: Tensor) -> Tensor:
        """Logits (batch, 2, rows, cols).

        Args:
            logits: The overview's, (batch, 2, rows, cols).
            sight: Over the backbone's patches: its features at unit length, the class token's attention over its mean,
                and 1 where there is data. All are 0 where there is none.
            probe: The spectral features at the overview's size, which show where edges lie.
        """
        logits = logits.float().clamp(-MOST_LOGIT, MOST_LOGIT)
        probability = logits[:, :1].sigmoid()
        with torch.autocast(logits.device.type, enabled=False):
            cues = likeness_cues(sight.float(), adaptive_avg_pool2d(probability, (sight.shape[2], sight.shape[3])))
        cues = interpolate(cues, logits.shape[2:], mode="bilinear")
        x = torch.cat([cues, squashed(probe.float()), logits / 4, 2 * probability], 1)
        change, gate = self.maps(x).chunk(2, 1)
        return 2 * change + logits * (gate + 2).sigmoid()
