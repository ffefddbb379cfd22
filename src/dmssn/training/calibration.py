"""Choosing a finished model's `support` on its validation scenes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file

from dmssn.data.examples import INPUTS
from dmssn.models.network import NetworkModel
from dmssn.models.support import supported
from dmssn.models.weights import Weights
from dmssn.training.saliency import KINDS

SCENES_TO_CALIBRATE = 200


def calibrate(path: Path, validation: Sequence[Path]) -> None:
    """Store in a model file the shift and gain with the best mean F1; a rightly empty mask counts as 1."""
    weights = Weights.load(path)
    model = NetworkModel(weights, torch.device("cpu"), str(path))
    choices = torch.cartesian_prod(torch.arange(-4, 1.1, 0.5), torch.arange(9.0))
    totals = torch.zeros(len(choices))
    for file in validation:
        example = load_file(file)
        inputs = {name: example[name].to(KINDS.get(name, torch.float32)) for name in INPUTS if name in example}
        known, truth = example["target"][0] >= 0, example["target"][0] >= 0.5
        found = (supported(model.logits(inputs, known), known, *choices.T[..., None, None]) >= 0) & known
        totals += (2 * (found & truth).sum((1, 2)) + 1e-6) / (found.sum((1, 2)) + truth.sum() + 1e-6)
    replace(weights, support=tuple(choices[totals.argmax()].tolist())).save(path)
