"""From a click on a wrong pixel to the region that it is about."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from dmssn.guest import own_dice
from dmssn.inference.repair import Window
from dmssn.inference.sight import PATCHES
from dmssn.io.tensors import read_tensors, write_tensors
from dmssn.nn.closer import window as resampled
from dmssn.nn.pointer import SIDE, Pointer, pointer_input
from dmssn.nn.unet import STRIDE
from dmssn.spectral.resample import resize_area
from dmssn.teaching.lesson import Region
from dmssn.teaching.seen import Seen, as_logits

POINTER = Path(__file__).with_name("pointer.safetensors")
Array = np.ndarray
# With a visual backbone, a click on something that was missed outright spreads: each unit of cosine over `ONE_THING`
# adds `SPREAD` logits. Chosen on simulated scenes.
OUTRIGHT, ONE_THING, SPREAD = -5, 0.45, 16
CUT_OFF = 6  # pixels of a region on its window's edge, from which a wider window is tried


def save_pointer(network: nn.Module) -> None:
    """Replace the package's pointer."""
    write_tensors(POINTER, "pointer", {name: x.numpy() for name, x in network.state_dict().items()}, {})


@cache
def _pointer() -> Pointer:
    with own_dice():
        network = Pointer().eval()
    network.load_state_dict({name: torch.from_numpy(x) for name, x in read_tensors(POINTER, "pointer")[0].items()})
    return network.folded()


@torch.inference_mode()
def _pointed(planes: Tensor, maps: Tensor, row: int, col: int, adding: bool) -> Tensor:
    """The pointer's logits, as the mean of two views."""
    rows, cols = planes.shape[1:]
    x = pad(pointer_input(planes, maps, row, col, adding), (0, -cols % STRIDE, 0, -rows % STRIDE), "replicate")
    upright, turned = _pointer()(torch.stack([x, x.flip(1, 2)]))[:, 0]
    return ((upright + turned.flip(0, 1)) / 2)[:rows, :cols]


def _likeness(seen: Seen, factor: int, place: Window, row: int, col: int) -> Tensor | None:
    """The visual backbone's cosine between a click's patch and each cell of a window, if the network has one."""
    levels, sight = seen.prepared.levels, seen.prepared.sight
    if sight is None:
        return None
    down, across = (at * patches // size for at, patches, size in zip((row, col), sight.shape[1:], levels.valid.shape))
    cosines = torch.einsum("c,cyx->yx", sight[:-2, down, across], sight[:-2])
    box = levels.box(factor, place) * PATCHES / 16
    return resampled(cosines[None, None], box[None], tuple(part.stop - part.start for part in place))[0, 0]


def _at_level(seen: Seen, logits: Array, factor: int, row: int, col: int) -> tuple[Region, bool]:
    """The region as a window of one level shows it, and whether that window cuts it off."""
    shape, adding = seen.prepared.levels.shape(factor), bool(logits[row, col] < 0)
    top, left = (max(0, min(at // factor - SIDE // 2, size - SIDE)) for at, size in zip((row, col), shape))
    window = slice(top, min(top + SIDE, shape[0])), slice(left, min(left + SIDE, shape[1]))
    box = tuple(slice(part.start * factor, part.stop * factor) for part in window)
    planes = seen.prepared.window(factor, window)
    seams = np.zeros_like(logits[box]) if seen.maps.seams is None else seen.maps.seams[box]
    objects, seams = (resize_area(x, planes.shape[1:], factor) for x in (logits[box], seams))
    maps = torch.from_numpy(np.stack([objects, as_logits(seams)]))
    pointed = _pointed(planes, maps, row // factor - top, col // factor - left, adding)
    if logits[row, col] < OUTRIGHT and (likeness := _likeness(seen, factor, window, row, col)) is not None:
        pointed = pointed + SPREAD * (likeness - ONE_THING).clamp(min=0)
    finest = interpolate(pointed[None, None], scale_factor=factor, mode="bilinear")[0, 0].numpy()
    wrong = ((logits[box] < 0) == adding) & seen.source.valid[box]
    wrong &= finest[: len(wrong), : wrong.shape[1]] > 0
    at = row - box[0].start, col - box[1].start
    wrong[at] = True
    pieces = ndimage.label(wrong, np.ones((3, 3)))[0]
    mask = pieces == pieces[at]
    edges = mask[0], mask[:, 0], mask[-1], mask[:, -1]
    inner = top > 0, left > 0, window[0].stop < shape[0], window[1].stop < shape[1]
    cut = sum(edge.sum() for edge, is_inner in zip(edges, inner) if is_inner) >= CUT_OFF * factor
    return Region.of(mask, box[0].start, box[1].start), bool(cut)


def wrong_region(seen: Seen, logits: Array, row: int, col: int) -> Region:
    """What goes with a pixel that these logits have wrong, seen at the finest level whose window holds it all."""
    levels = seen.prepared.levels
    # In a very large scene, a window of its own pixels would show nothing but noise.
    factor = max(1, levels.base.factor // 2)
    region, cut = _at_level(seen, logits, factor, row, col)
    while cut:
        factor *= 2
        wider, cut = _at_level(seen, logits, factor, row, col)
        if wider.mask.sum() < region.mask.sum() / 2:  # a thin thing, which the coarser level loses
            break
        region = wider
    return region
