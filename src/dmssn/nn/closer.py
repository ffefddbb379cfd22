"""The close look: a small U-Net that redraws a coarser look's maps at a finer level."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from dmssn.nn.unet import UNet

FEATURES = 8  # a level's planes start with this many spectral features
PLANES = FEATURES + 8  # and go on with its cues
MOST_LOGIT = 9.0  # of a coarser look, so that doubt can still be raised after many levels


def window(maps: Tensor, boxes: Tensor, size: tuple[int, ...]) -> Tensor:
    """Resample (batch, channels, rows, cols) to `size` inside boxes (batch, 4): top, left, bottom, right, in pixels."""
    top, left, bottom, right = (2 * boxes.float() / boxes.new_tensor(maps.shape[-2:]).repeat(2) - 1).T
    zero = torch.zeros_like(top)
    affine = torch.stack([right - left, zero, right + left, zero, bottom - top, bottom + top], 1).view(-1, 2, 3) / 2
    with torch.autocast(maps.device.type, enabled=False):
        grid = affine_grid(affine, [len(maps), 1, *size], align_corners=False)
        return grid_sample(maps.float(), grid, padding_mode="border", align_corners=False)


class Discriminant(NamedTuple):
    """How a scene's objects differ from its background in the spectral features, by the overview's map.

    Attributes:
        background: The background's mean, (batch, features).
        whitening: The matrix that whitens the background, (batch, features, features).
        objects: The objects' mean in that whitened space, (batch, features).
        share: The objects' share of the scene, (batch,).
    """

    background: Tensor
    whitening: Tensor
    objects: Tensor
    share: Tensor

    @classmethod
    def fit(cls, features: Tensor, logits: Tensor, valid: Tensor) -> Discriminant:
        """From features (batch, features, rows, cols), with logits and valid pixels (batch, rows, cols)."""
        with torch.autocast(features.device.type, enabled=False):
            x, probability, valid = features.float().flatten(2), logits.float().sigmoid().flatten(1), valid.flatten(1)
            # Powers favour the pixels that the overview is sure of.
            inside, outside = ((p**power + 1e-9) * valid for p, power in ((probability, 2), (1 - probability, 4)))
            inside, outside = (w[:, None] / w.sum(1).clamp(min=1e-12)[:, None, None] for w in (inside, outside))
            background = (x * outside).sum(2)
            x = x - background[..., None]
            covariance = (x * outside) @ x.mT + 0.01 * torch.eye(x.shape[1], device=x.device)
            whitening = torch.linalg.inv(torch.linalg.cholesky(covariance))
            objects = (whitening @ (x * inside).sum(2, keepdim=True))[..., 0]
            return cls(background, whitening, objects, (probability * valid).sum(1) / valid.sum(1).clamp(min=1))

    def cues(self, features: Tensor) -> Tensor:
        """(batch, 4, rows, cols): the place between background (0) and objects (1), the same in deviations, the
        distance from the background, and the objects' share."""
        with torch.autocast(features.device.type, enabled=False):
            x = self.whitening @ (features.float().flatten(2) - self.background[..., None])
            gap = self.objects.norm(dim=1, keepdim=True) + 0.1
            along = (self.objects[:, None] @ x)[:, 0] / gap
            maps = [
                (2 * along / gap).clamp(-3, 5),
                squashed(along / 2),
                0.6 * torch.log(0.3 + x.square().sum(1) / 4),
                (0.3 * torch.log(self.share + 1e-4) + 1)[:, None].expand_as(along),
            ]
            return torch.stack(maps, 1).unflatten(2, features.shape[2:])


def squashed(x: Tensor) -> Tensor:
    """Linear near 0 and logarithmic far from it, as asinh is, but several times faster."""
    return torch.log1p(x.abs()).copysign(x)


class CloseLook(UNet):
    """Takes one level's planes and the coarser looks' maps, and gives the object and seam logits at this level.

    A learned gate says at each pixel how far to believe the coarser look. The same weights serve every level.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__(PLANES + 8, 4, width)

    def forward(self, planes: Tensor, coarser: Tensor, overview: Tensor, discriminant: Discriminant) -> Tensor:
        """Logits (batch, 2, rows, cols).

        Args:
            planes: (batch, `PLANES`, rows, cols); the sides are multiples of `unet.STRIDE`.
            coarser: The last look's logits, enlarged to (batch, 2, rows, cols).
            overview: The overview's object logits, enlarged to (batch, 1, rows, cols).
            discriminant: Of each scene.
        """
        features, coarser = planes[:, :FEATURES], coarser.clamp(-MOST_LOGIT, MOST_LOGIT)
        beliefs = coarser / 4, 2 * coarser[:, :1].sigmoid(), overview.clamp(-12, 12) / 4
        parts = squashed(features), planes[:, FEATURES:], discriminant.cues(features), *beliefs
        x = torch.cat([part.to(planes.dtype) for part in parts], 1)
        change, gate = self.maps(x).chunk(2, 1)
        return 2 * change + coarser * (gate + 1).sigmoid()
