"""A step of `make weights`: mend the overview for two kinds of scene, and store the result as `universal`.

python scripts/mend_weights.py RUN_FOLDER MODEL RELEASE_0.1.0 CACHE

Plain training on more scenes would undo what averaging two runs has won. So each scene has one of three teachers:
its labels; the model as it was; or, beside its labels, that model together with the one of release 0.1.0, which saw
more small scenes. The thresholds stay as they were.
"""

import random
import sys
from dataclasses import replace
from enum import IntEnum
from itertools import cycle
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from dmssn.data.augment import collate, flip, jitter_cues, one_patch
from dmssn.data.cache import build_cache
from dmssn.data.examples import Example
from dmssn.data.patches import UNLABELLED
from dmssn.data.samples import SimulatedSample
from dmssn.models.weights import BUNDLED, Weights
from dmssn.nn import DMSSN, saliency_loss, seam_loss
from dmssn.simulator.dice import Dice
from dmssn.simulator.scenes import usual_view
from dmssn.training.loop import Hardware, Task, fit
from dmssn.training.recipe import Schedule
from dmssn.training.saliency import SEAM_WEIGHT, network_inputs


class Teacher(IntEnum):
    LABELS = 0
    ITSELF = 1
    BOTH_MODELS = 2


TEACHERS = {"scan": Teacher.LABELS, "aerial": Teacher.BOTH_MODELS, "drone": Teacher.BOTH_MODELS}
VIEWS = ["flight", "scan", None, "table", "ground", None, "aerial", None]
VIEWS += ["aerial", "scan", None, "table", "ground", None, "portrait", None]
SAMPLES = [SimulatedSample(15, index, view=view) for index, view in zip(range(3200), cycle(VIEWS))]
SMALL_VIEWS = ["aerial", "aerial", "drone"]
SAMPLES += [SimulatedSample(16, index, view=view) for index, view in zip(range(1500), cycle(SMALL_VIEWS))]
SAMPLES += [SimulatedSample(17, index, view="field") for index in range(200)]
# Scans are new, and fields are the most like them. Both come twice in an epoch.
SAMPLES += [sample for sample in SAMPLES if sample.view in ("scan", "field")]
SCHEDULE = Schedule(epochs=2, batch_size=12, learning_rate=2.5e-4, weight_decay=0)
EARLIER_SHARE = 0.25  # of the logits that both models give; with more, it loses parts of simulated craft
LABEL_WEIGHT = 4  # labelled scenes are few, and their loss has gentler slopes
SMALL_LABEL_WEIGHT = 0.6  # both models together miss more small objects than ours alone, which labels make up for
SUREST = 8.0  # logits beyond this need not agree


def disagreement(logits: Tensor, taught: Tensor) -> Tensor:
    """For each scene, the mean squared difference of logits, mostly where either sees something."""
    weight = 0.003 + (logits.detach().maximum(taught) + 2).sigmoid()
    errors = (logits - taught).square() * ~((logits.minimum(taught) > SUREST) | (logits.maximum(taught) < -SUREST))
    return ((weight * errors).sum((2, 3)) / weight.sum((2, 3))).sum(1)


def by_labels(logits: Tensor, target: Tensor, chosen: Tensor) -> Tensor:
    """The usual loss of a batch's chosen scenes."""
    target = target.where(chosen[:, None, None, None], UNLABELLED)
    objects = saliency_loss(logits[:, :1], target[:, :1], miss_weight=0.3)
    return objects + SEAM_WEIGHT * seam_loss(logits[:, 1:], target[:, 1:])


class Mending(Task):
    def __init__(self, network: DMSSN, as_it_was: DMSSN, earlier: DMSSN, files: list[Path]) -> None:
        super().__init__(network, SCHEDULE, len(files), seed=0)
        self.teachers, self.files = (as_it_was, earlier), files

    def batch(self, items: list[int], dice: random.Random) -> Example:
        examples = []
        for item in items:
            sample = SAMPLES[item]
            teacher = TEACHERS.get(sample.view or usual_view(Dice(sample.seed, sample.index)), Teacher.ITSELF)
            example = flip(one_patch(load_file(self.files[item]), dice.getrandbits(16)), dice, wide=True)
            examples.append(example | {"teacher": torch.tensor(teacher)})
        return jitter_cues(collate(examples))

    def loss(self, batch: Example) -> Tensor:
        as_it_was, earlier = self.teachers
        inputs, teacher = network_inputs(batch), batch["teacher"]
        labelled, both = teacher == Teacher.LABELS, teacher == Teacher.BOTH_MODELS
        with torch.no_grad():
            lesson = as_it_was.maps(**inputs)
            if both.any():
                own = {name: x[both] for name, x in inputs.items()}
                own["cues"] = own["cues"][:, : earlier.architecture.cues]
                lesson[both, :1] = lesson[both, :1].lerp(earlier(**own), EARLIER_SHARE)
        logits = self.network.maps(**inputs)
        new, small = (by_labels(logits, batch["target"], chosen) for chosen in (labelled, both))
        return (disagreement(logits, lesson) * ~labelled).mean() + LABEL_WEIGHT * new + SMALL_LABEL_WEIGHT * small


if __name__ == "__main__":
    run, model, release, cache = map(Path, sys.argv[1:5])
    weights = Weights.load(model)
    files = build_cache(SAMPLES, weights.preparation, weights.network.architecture, cache, lambda: None)
    task = Mending(weights.network, Weights.load(model).network, Weights.load(release).network, files)
    fit(task, Hardware("cpu"), run / "last.safetensors", lambda _, done, total: done % 100 or print(done, total))
    print(*task.history, sep="\n")
    replace(weights, network=task.network).save(BUNDLED)
