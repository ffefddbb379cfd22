"""The two steps of section III-A: the teacher, then DMSSN under the frozen teacher."""

import copy
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from dmssn.data.augment import VALID_CUE, collate, flip, jitter_cues, misjudged, one_patch, warp
from dmssn.data.examples import INPUTS, Example, patch_centres
from dmssn.metrics.ranking import average_precision
from dmssn.models.weights import Weights
from dmssn.nn import DMSSN, Student, Teacher, distillation_loss, saliency_loss, seam_loss, spectral_loss
from dmssn.nn.closer import Discriminant, window
from dmssn.nn.msst import upsample
from dmssn.training.loop import Task
from dmssn.training.recipe import Recipe

SEAM_WEIGHT = 0.3  # seams are few, and matter only once the mask is right
THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7, 0.25, 0.2)
# With fewer validation scenes than these, their noise would do the choosing.
SCENES_TO_PICK_EPOCH, SCENES_TO_PICK_THRESHOLD = 10, 50


def load_batch(files: Sequence[Path]) -> Example:
    """Cached examples, unaugmented."""
    return collate([one_patch(load_file(file), 0) for file in files])


def _load_mosaics(files: Sequence[Path]) -> Example:
    examples = [load_file(file) for file in files]
    names = ("mosaic", "mosaic_labels", "spectra") if "labels" in examples[0] else ("mosaic",)
    return {name: torch.stack([example[name] for example in examples]) for name in names}


def _oblong(file: Path) -> int:
    """0 for a square scene, and one more for each doubling of its length against its width."""
    with safe_open(file, "pt") as example:
        rows, cols = example.get_slice("target").get_shape()[-2:]
    return round(abs(math.log2(rows / cols)))


def mosaics(network: DMSSN, batch: Example) -> tuple[Tensor, Tensor]:
    """What the autoencoders see and what they must give back (equations 19-20), as (batch, pixels, bands)."""
    seen = recorded = network.standardize(batch["mosaic"].float())
    if "mosaic_labels" in batch:
        index = batch["mosaic_labels"].long()[..., None].expand_as(recorded)
        seen = network.standardize(batch["spectra"].float()).gather(1, index)
    return seen, recorded


def as_image(mosaic: Tensor) -> Tensor:
    """(batch, pixels, bands) to the teacher's (batch, bands, side, side)."""
    return mosaic.unflatten(1, (math.isqrt(mosaic.shape[1]), -1)).permute(0, 3, 1, 2)


def standardize_from(network: DMSSN, files: Sequence[Path]) -> None:
    """Set the network's band statistics, and a PCA encoder's axes, from the training scenes."""
    pixels = torch.cat([load_file(file)["mosaic"][::7].double() for file in files[:500]])
    spread = pixels.std(0)
    network.band_mean.copy_(pixels.mean(0))
    network.band_scale.copy_(spread + 1e-3 * spread.mean() + (spread.sum() == 0))
    if network.architecture.encoder == "pca":
        axes = torch.linalg.eigh(network.standardize(pixels).T.cov())[1].flip(1)[:, : network.architecture.code]
        weight = torch.zeros(network.architecture.code, len(axes))
        weight[: axes.shape[1]] = axes.T / math.sqrt(len(axes) / 8)
        network.encoder.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})


class TeacherTask(Task):
    """Pre-training (equation 19), on mosaics of small patches."""

    stage = "Training the teacher"

    def __init__(self, student: DMSSN, recipe: Recipe, files: Sequence[Path]) -> None:
        a = student.architecture
        super().__init__(Teacher(a.bands, a.hidden, a.code), recipe.teacher, len(files), recipe.seed)
        self._load = lambda items: mosaics(student, _load_mosaics([files[item] for item in items]))

    def batch(self, items: list[int], dice: random.Random) -> tuple[Tensor, Tensor]:
        """See `Task`."""
        return self._load(items)

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        """See `Task`."""
        return spectral_loss(self.network(as_image(batch[0])).output, batch[1])

    @torch.no_grad()
    def guidance(self) -> list[Tensor]:
        """The three guiding layers at the patches' centres, each (scenes, pixels, channels): computed once a run."""
        teacher, parts = self.network.cpu().eval(), []
        for items in torch.arange(self.count).split(8):
            image = as_image(self._load(items.tolist())[0])
            parts.append([stage[:, patch_centres(image.shape[-1])].half() for stage in teacher(image)[:3]])
        return [torch.cat(layer) for layer in zip(*parts)]


def network_inputs(example: Example, cues: torch.dtype = torch.float32) -> Example:
    """The arguments of `DMSSN.forward`, from the compact types of the cache."""
    kinds = {"labels": torch.long, "valid": torch.bool, "cues": cues}
    return {name: example[name].to(kinds.get(name, torch.float32)) for name in INPUTS if name in example}


def looks(network: DMSSN, batch: Example) -> list[tuple[Tensor, Tensor]]:
    """The logits and the target of each look: the overview, then the close look at each level's patches."""
    device = batch["target"].device.type
    half = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
    overview = network.maps(**network_inputs(batch, half))
    if overview.shape != batch["target"].shape:
        overview = upsample(overview, batch["target"])
    pairs = [(overview, batch["target"])]
    if network.closer is None:
        return pairs
    # Each look learns to use the last one's map, but does not shape it: so that map stays a map of the objects.
    if network.sight:
        overview = misjudged(overview.detach()) if network.training else overview
        overview = network.sight(overview, batch["sight"], batch["probe"])
        pairs.append((overview, batch["target"]))
    overview = misjudged(overview.detach()) if network.training else overview
    discriminant = Discriminant.fit(batch["probe"], overview[:, 0], batch["cues"][:, VALID_CUE] > 0)
    for level in (level for level in (1, 2) if f"box {level}" in batch):
        planes, boxes = batch[f"planes {level}"].to(half), batch[f"box {level}"]
        count, size = len(planes), planes.shape[-2:]
        coarser = context = window(overview[:count], boxes, size)
        if level == 2:
            start, stop = (corner.repeat(1, 2) for corner in batch["box 1"][:count].chunk(2, 1))
            coarser = window(pairs[-1][0][:count].detach(), (boxes - start) / (stop - start) * size[0], size)
        logits = network.closer(planes, coarser, context[:, :1], Discriminant(*(x[:count] for x in discriminant)))
        pairs.append((logits, batch[f"target {level}"]))
    return pairs


@torch.no_grad()
def predictions(network: DMSSN, files: Sequence[Path]) -> Iterator[tuple[Tensor, Tensor]]:
    """The object probabilities and the target (rows, cols) of each look at each cached example."""
    for file in files:
        batch = {name: tensor.to(network.band_mean.device) for name, tensor in load_batch([file]).items()}
        yield from ((logits[0, 0].sigmoid().cpu(), target[0, 0].cpu()) for logits, target in looks(network, batch))


def f1_scores(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of each mask in (masks, pixels) against (pixels,); 1 if rightly empty."""
    return (2 * (found & truth).sum(1) + 1e-9) / (found.sum(1) + truth.sum() + 1e-9)


def scene_scores(probability: Tensor, target: Tensor) -> tuple[float, list[float]]:
    """Average precision (NaN for an empty scene), and F1 at each of `THRESHOLDS` (1 if rightly empty)."""
    known = target >= 0
    scores, truth = probability[known].numpy(), (target[known] >= 0.5).numpy()
    return average_precision(scores, truth), f1_scores(scores >= np.array(THRESHOLDS)[:, None], truth).tolist()


class SaliencyTask(Task):
    """DMSSN under equation 18. The best epoch on the validation scenes is written to `output` as it comes.

    `first` holds the weights that came from another model, of which the saved one keeps the share `recipe.keep`.
    """

    def __init__(
        self,
        weights: Weights,
        recipe: Recipe,
        files: Sequence[Path],
        validation: Sequence[Path],
        guidance: list[Tensor] | None,
        output: Path,
        fine_tuning: bool = False,
        first: Mapping[str, Tensor] | None = None,
    ) -> None:
        super().__init__(weights.network.train(), recipe.training, len(files), recipe.seed)
        self.weights, self.recipe, self.files, self.validation = weights, recipe, files, validation
        self.guidance, self.output = guidance, output
        self.oblong = [_oblong(file) for file in files]
        self.first = first or {}
        for module in self.network.modules():
            # A handful of scenes would overwrite statistics that came from thousands.
            module.training = not (fine_tuning and isinstance(module, torch.nn.BatchNorm2d))

    def arranged(self, order: list[int], size: int, dice: random.Random) -> list[int]:
        """Scenes of like shape share a step, since the others would be padded to the longest."""
        if len(set(self.oblong)) == 1:
            return order
        order = sorted(order, key=self.oblong.__getitem__)
        steps = [order[start : start + size] for start in range(0, len(order), size)]
        return [item for step in dice.sample(steps, len(steps)) for item in step]

    def batch(self, items: list[int], dice: random.Random) -> Example:
        """See `Task`."""
        examples, wide = [], dice.random() < 0.5
        for item in items:
            example = flip(one_patch(load_file(self.files[item]), dice.getrandbits(16)), dice, wide)
            example = warp(example, dice, self.recipe.scales) if dice.random() < self.recipe.warp else example
            examples.append(example | {f"guide {i}": layer[item] for i, layer in enumerate(self.guidance or ())})
        return jitter_cues(collate(examples)) if self.recipe.network.closer else collate(examples)

    def loss(self, batch: Example) -> Tensor:
        """The saliency and seam losses of each look, and the reconstruction and distillation losses."""
        network, terms = self.weights.network, []
        for logits, target in looks(network, batch):
            terms.append(saliency_loss(logits[:, :1], target[:, :1], self.recipe.miss_weight))
            if network.closer:
                terms.append(SEAM_WEIGHT * seam_loss(logits[:, 1:], target[:, 1:]))
        loss = torch.stack(terms).sum()
        if isinstance(network.encoder, Student):
            seen, recorded = mosaics(network, batch)
            centres = patch_centres(math.isqrt(seen.shape[1]))
            stages = [stage[:, centres] for stage in network.encoder(seen)]
            extra = spectral_loss(stages[3], recorded[:, centres])
            if self.guidance:
                extra = extra + distillation_loss(stages, [batch[f"guide {i}"] for i in range(3)])
            loss = loss + self.recipe.autoencoder_weight * extra
        return loss

    def review(self) -> dict[str, float]:
        """Score the validation scenes, and keep the model if it is the best so far."""
        row: dict[str, float] = {}
        threshold, network = 0.5, copy.deepcopy(self.weights.network).eval()
        for name, weight in network.named_parameters():
            if name in self.first:
                weight.data.lerp_(self.first[name].to(weight.device), self.recipe.keep)
        if self.validation:
            ap, f1 = zip(*(scene_scores(*pair) for pair in predictions(network, self.validation)))
            scored, means = [value for value in ap if not math.isnan(value)], np.mean(f1, 0)
            row = {"ap": float(np.mean(scored or [0])), "f1": float(means[0])}
            if len(self.validation) >= SCENES_TO_PICK_THRESHOLD and not network.closer:  # that has `calibrate`
                threshold = THRESHOLDS[means.argmax()]
        if len(self.validation) < SCENES_TO_PICK_EPOCH or all(row["ap"] >= old["ap"] for old in self.history):
            # The best threshold goes into the last bias, so that every model's mask is its map at one half.
            network.head.bias.data -= math.log(threshold / (1 - threshold))  # type: ignore[union-attr]
            replace(self.weights, network=network).save(self.output)
        return row
