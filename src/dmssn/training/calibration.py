"""Moving a finished model's best threshold to one half, by predicting its validation scenes as users would."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit, logit

from dmssn.data.samples import Sample
from dmssn.inference.refine import separate, without_specks
from dmssn.inference.scene import Source
from dmssn.metrics import count_objects
from dmssn.models.network import network_model
from dmssn.models.weights import Weights
from dmssn.spectral.stream import in_torch_threads
from dmssn.training.saliency import f1_scores

SHIFTS, SEAM_SHIFTS = np.arange(-2, 2.1, 0.25), np.arange(-4, 1.1, 0.5)
ALIKE = 0.003  # in F1


def _best(choices: np.ndarray, scores: Sequence[np.ndarray]) -> float:
    """The curve is flat at its top, so neighbours get a say, and of those that score alike the least shift wins."""
    smooth = np.convolve(np.pad(np.mean(scores, 0), 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
    return float(min(choices[smooth >= smooth.max() - ALIKE], key=abs))


def calibrate(path: Path, validation: Sequence[Sample], advance: Callable[[], None]) -> None:
    """Store in a model file the shifts of its logits with the best mean F1 of pixels, and of objects.

    A rightly empty mask counts as 1. Seams are left as they are unless some scene says where objects meet.
    """
    weights = Weights.load(path)
    model = network_model(replace(weights, shift=0, seam_shift=0), torch.device("cpu"), str(path))

    def scores(sample: Sample) -> tuple[np.ndarray, np.ndarray | None]:
        cube, ids = sample.load()
        source = Source.of(cube)
        (maps, _), ids = model.maps(source, None), ids[source.box]
        pixels, objects = f1_scores(maps.saliency[ids >= 0] >= expit(-SHIFTS)[:, None], ids[ids >= 0] > 0), None
        if maps.seams is not None and ids.max() > 0 and (sample.separate or ids[ids > 0].min() < ids.max()):
            mask, seams = without_specks(maps.saliency >= 0.5, maps.saliency, 0.5), logit(maps.seams)
            counts = (count_objects(separate(mask, expit(seams + shift)), ids) for shift in SEAM_SHIFTS.tolist())
            objects = np.array([count.scores["object_f1"] for count in counts])
        advance()
        return pixels, objects

    pixels, objects = zip(*in_torch_threads(scores, validation))
    parted = [row for row in objects if row is not None]
    seam_shift = _best(SEAM_SHIFTS, parted) if parted else weights.seam_shift
    replace(weights, shift=_best(SHIFTS, pixels), seam_shift=seam_shift).save(path)
