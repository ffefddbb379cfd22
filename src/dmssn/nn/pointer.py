"""The pointer: a small U-Net that says what a click on a wrong pixel of a mask is about."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from dmssn.nn.closer import FEATURES, MOST_LOGIT, PLANES, squashed
from dmssn.nn.unet import UNet

SIDE = 96  # of the windows that it learned on
REACHES = (2, 8, 32)  # in pixels; the click is shown as a peak of each of these widths


def pointer_input(planes: Tensor, logits: Tensor, row: int, col: int, adding: bool) -> Tensor:
    """What the pointer sees of a window, (channels, rows, cols).

    Args:
        planes: The close look's input, (`PLANES`, rows, cols).
        logits: Of objects and of seams as they stand before the click, (2, rows, cols).
        row: Of the click.
        col: Of the click.
        adding: Whether the click says that an object is missing, and not that one is false.
    """
    features, sign = planes[:FEATURES].float(), -1 if adding else 1
    around = features[:, max(0, row - 1) : row + 2, max(0, col - 1) : col + 2].mean((1, 2))
    offsets = features - ((around + features[:, row, col]) / 2)[:, None, None]
    squares = offsets.square()
    usual = squares[:, max(0, row - 8) : row + 9, max(0, col - 8) : col + 9].mean((1, 2), keepdim=True)
    distances = torch.stack([squares.sum(0), (squares / (usual + 0.01)).sum(0)])
    # Positive on the side of the mask that the click calls wrong.
    doubted = sign * logits[0].float().clamp(-MOST_LOGIT, MOST_LOGIT)
    pieces = ndimage.label(doubted.numpy() > 0)[0]
    piece = torch.from_numpy((pieces == pieces[row, col]) & (pieces > 0))
    beliefs = doubted / 4, doubted > 0, piece, torch.full_like(doubted, sign), 3 * logits[1].float().sigmoid()
    down, across = np.ogrid[: doubted.shape[0], : doubted.shape[1]]
    radius = torch.from_numpy(np.hypot(down - row, across - col, dtype=np.float32))
    peaks = [2 * torch.exp(-radius / reach) for reach in REACHES]
    return torch.cat(
        [squashed(offsets), 0.6 * (0.3 + distances).log(), planes[FEATURES:], torch.stack([*beliefs, *peaks])]
    )


class Pointer(UNet):
    """From `pointer_input`, as a batch, to the logits (batch, 1, rows, cols) of the wrong region that was clicked."""

    def __init__(self) -> None:
        super().__init__(PLANES + 2 + 5 + len(REACHES), 1)

    def forward(self, x: Tensor) -> Tensor:
        """See the class."""
        return self.maps(x) - 3  # most of a window is right as it is
