"""One look at a scene or at each of its tiles, enlarged to the cube's size."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, max_pool2d

from dmssn.inference.look import at_whole
from dmssn.inference.one_look.edges import enlarge, settle_edges
from dmssn.inference.one_look.support import crowded, supported
from dmssn.inference.one_look.tiles import blend, tile_side, tiled_size
from dmssn.inference.scene import Preparation, Scene, Source
from dmssn.nn import DMSSN
from dmssn.nn.devices import has_bfloat16
from dmssn.nn.msst import upsample


@dataclass(frozen=True)
class OneLook:
    """A map at the cube's size, the working scene behind it, and the side of a tile in that scene."""

    saliency: np.ndarray
    scene: Scene
    span: int


def _spread(probability: Tensor, valid: Tensor) -> Tensor:
    """Give no-data pixels their valid neighbours' mean: the network's output there means nothing."""
    if valid.all():
        return probability
    sums = avg_pool2d(torch.stack([probability * valid, valid.float()]), 3, 1, 1)
    return probability.where(valid, sums[0] / sums[1].clamp(min=1e-6))


def as_paper(network: DMSSN, preparation: Preparation, source: Source, tile: int | None) -> OneLook:
    """One view, in bfloat16 where the device has it."""
    device = network.band_mean.device

    @torch.inference_mode()
    def look(part: Scene) -> Tensor:
        inputs = part.inputs
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            return at_whole(network, inputs, part.valid, 1).sigmoid()

    scene, span, _ = _working_scene(source, preparation, tile)
    probability = _spread(blend(scene, span, look)[0], scene.valid)
    return OneLook(enlarge(probability.numpy(), source.valid.shape).clip(0, 1), scene, span)


def with_edges(
    network: DMSSN, preparation: Preparation, support: tuple[float, ...], source: Source, tile: int | None
) -> OneLook:
    """Several views, calibrated by `support` if that is given, with edges settled from the cube's own pixels."""
    scene, span, tiled = _working_scene(source, preparation, tile)

    @torch.inference_mode()
    def look(part: Scene) -> Tensor:
        logits = at_whole(network, part.inputs, part.valid, 2 if tiled else 4)[0]
        return (supported(logits, part.valid, *support) if support else logits).sigmoid()[None]

    probability, settled = _spread(blend(scene, span, look)[0], scene.valid), scene
    if not tiled and source.valid.size >= 2 * probability.numel() and crowded(probability >= 0.5):
        # The gaps between many small objects are narrower than a working pixel, so they get a look at twice the size.
        settled = source.reduce(preparation, (2 * scene.valid.shape[0], 2 * scene.valid.shape[1]))
        with torch.inference_mode():
            finer = _spread(at_whole(network, settled.inputs, settled.valid, 2)[0].sigmoid(), settled.valid)
        probability = finer.minimum(upsample(max_pool2d(probability[None, None], 3, 1, 1), finer)[0, 0])
    binning = preparation.camera.binning(source.cube, source.found.good)
    return OneLook(settle_edges(source, binning, settled, probability).clip(0, 1), scene, span)


def _working_scene(source: Source, preparation: Preparation, tile: int | None) -> tuple[Scene, int, bool]:
    """The scene at working size, the side of one look in it, and whether that is a tile."""
    side = tile_side(source.cube, tile)
    if not side:
        scene = source.reduce(preparation)
        return scene, max(scene.valid.shape), False
    channels = preparation.camera.binning(source.cube, source.found.good).channels
    return source.reduce(preparation, tiled_size(source.cube, preparation, side, channels)), preparation.side, True
