"""A scene as the visual backbone sees it."""

import math

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate, normalize

from dmssn.inference.backbone import backbone
from dmssn.inference.levels import Levels
from dmssn.nn.dinov2 import PATCH
from dmssn.spectral.resample import position_matrix

PATCHES = 3  # along 16 pixels of the overview
MIDDLE_GREY = 0.42  # where a picture's median is brought to, if it is darker


def picture(levels: Levels, size: tuple[int, int]) -> Tensor:
    """RGB (3, rows, cols) from 0 to 1: the last, middle and first third of the spectrum, whatever it covers.

    So an object that differs only in the infrared has a colour of its own. Three bands without wavelengths are taken
    as red, green and blue already.
    """
    base, cube, channel = levels.base, levels.cube, levels.binning.channel
    thirds = torch.from_numpy(position_matrix(base.image.shape[2], 3))
    axis = torch.arange(len(channel)).numpy() if cube.wavelengths is None else cube.wavelengths
    centres = levels.binning.mean(axis)
    is_rgb = cube.wavelengths is None and len(channel) == 3
    image = base.image @ (thirds.flip(1) if (centres[0] < centres[-1]) != is_rgb else thirds)
    sample = image[base.valid][:: 1 + int(base.valid.sum()) // 5000]
    low, middle, high = sample.quantile(torch.tensor([0.002, 0.5, 0.998]), 0)
    low = low.minimum(0.5 * low)  # half of the floor stays, or the noise of a plain scene would fill the range
    span = (high - low).clamp(min=1e-30)
    image = ((image.where(base.valid[..., None], middle) - low) / span).clamp(0, 1)
    image = interpolate(image.permute(2, 0, 1)[None], size, mode="bilinear", antialias=True)[0]
    grey = float(((middle - low) / span).mean().clamp(0.1, MIDDLE_GREY))
    return image ** (math.log(MIDDLE_GREY) / math.log(grey))


def sight(levels: Levels, device: torch.device) -> Tensor:
    """What `nn.sight.Sight` takes: (channels, rows, cols) over the backbone's patches."""
    rows, cols = (size * PATCHES // 16 for size in levels.overview)
    features, attention = backbone(device)(picture(levels, (rows * PATCH, cols * PATCH)))
    valid = adaptive_avg_pool2d(levels.base.valid[None].float(), (rows, cols)).flatten() > 0.3
    maps = [normalize(features[1:], dim=1).T, rows * cols * attention.mean(0)[None], torch.ones(1, rows * cols)]
    return (torch.cat(maps) * valid).view(-1, rows, cols)
