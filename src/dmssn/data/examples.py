"""A labelled scene in the compact form that training reads."""

import zlib

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.data.patches import UNLABELLED, make_patches, seams, target
from dmssn.inference.levels import BASE_AREA
from dmssn.inference.prepare import Prepared
from dmssn.inference.scene import Preparation, Scene, Source
from dmssn.inference.sight import sight
from dmssn.nn import Architecture
from dmssn.spectral.resample import nearest_index

Example = dict[str, Tensor]
INPUTS = ("spectra", "labels", "valid", "cues")
PATCH = 8  # wide enough for the teacher's three 3 x 3 layers to see only real neighbours from the central 2 x 2


def _patch_lines(size: int, patches: int) -> Tensor:
    starts = nearest_index(max(1, size - PATCH + 1), patches)
    return torch.from_numpy((starts[:, None] + np.arange(PATCH)).ravel() % size)


def patch_centres(side: int) -> Tensor:
    """Flat indices of the patches' central pixels in a mosaic of this side."""
    lines = torch.arange(side).view(-1, PATCH)[:, PATCH // 2 - 1 : PATCH // 2 + 1].flatten()
    return (lines[:, None] * side + lines).flatten()


def _mosaic(scene: Scene, image: Tensor, inputs: Example, patches: int) -> Example:
    """Patches of the scene, which stand for it in the autoencoders' losses: as recorded, and as homogenized."""
    rows, cols = (_patch_lines(size, patches) for size in image.shape[:2])
    valid = inputs["labels"] >= 0 if "labels" in inputs else inputs["valid"]
    index = (rows[:, None] * image.shape[1] + cols).flatten()
    spare = valid.flatten().nonzero()[:, 0]
    index = index.where(valid.flatten()[index], spare[index % len(spare)])
    mosaic = {"mosaic": scene.resampled(image.flatten(0, 1)[index])}
    if "labels" in inputs:
        mosaic["mosaic_labels"] = inputs["labels"].flatten()[index].short()
    return mosaic


def make_example(
    cube: Cube,
    ids: np.ndarray,
    preparation: Preparation,
    network: Architecture = Architecture(),
    separate: bool = False,
) -> Example:
    """The network's inputs, the target at their size, the mosaic and, for a close look, patches of finer levels.

    `ids` is 0 on the background, `UNLABELLED`, or an object's id. Seams are learned only where ids are `separate`
    for objects that touch.
    """
    source = Source.of(cube)
    ids = ids[source.box]
    labels = np.minimum(ids, 1)[None]
    if network.closer:
        rng = np.random.default_rng(zlib.crc32(np.ascontiguousarray(ids).data))
        # A large cube's finest levels go by the statistics of a coarser one. Some examples are made to do so too.
        prepared = Prepared(source, preparation, BASE_AREA / (4 if rng.random() < 0.2 else 1) * 1.001)
        labels = np.stack(
            [labels[0], seams(ids) if separate or (ids[ids > 0] != ids.max()).any() else np.full(ids.shape, UNLABELLED)]
        )
        scene, close = prepared.overview, {"probe": prepared.probe.half(), **make_patches(prepared, labels, rng)}
        if network.sight:
            close["sight"] = sight(prepared.levels, torch.device("cpu")).half()
    else:
        scene, close = source.reduce(preparation), {}
        source.require_data(scene.valid)
    example, image = dict(scene.inputs), scene.prepared[1]
    example |= _mosaic(scene, image, example, 4 if preparation.relative else 8) | close
    example["target"] = target(labels, scene.valid).half()
    if "labels" in example:
        example["labels"] = example["labels"].short()
    if preparation.relative:  # these have no units, so they fit in half precision
        example |= {name: example[name].half() for name in ("cues", "spectra", "mosaic")}
    return {name: tensor.contiguous() for name, tensor in example.items()}
