"""Models by name or path."""

import os
from functools import cache
from pathlib import Path

from dmssn.errors import reading, require
from dmssn.io.tensors import kind_of, part_of, read_tensors
from dmssn.models import taught
from dmssn.models.base import Model
from dmssn.models.classical import METHODS, ClassicalModel
from dmssn.models.network import network_model
from dmssn.models.weights import Weights, model_path
from dmssn.nn.devices import pick_device
from dmssn.teaching.lesson import Lesson

ModelLike = Model | str | os.PathLike[str]


def load_model(model: ModelLike = "universal", device: str = "auto") -> Model:
    """The bundled model, a model file, a run's folder, or a classical method by name."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model in METHODS:
        return ClassicalModel(model)
    require(
        model == "universal" or Path(model).exists(),
        f"{model} is neither a model file nor one of: universal, {', '.join(METHODS)}.",
    )
    name = os.fspath(model if model == "universal" else model_path(model))
    path, place = model_path(name), pick_device(device)
    if kind_of(path) != taught.KIND:
        return network_model(Weights.load(path), place, name)
    arrays, settings = read_tensors(path, taught.KIND)
    base = network_model(Weights.restored(part_of(arrays, "network"), settings["network"], path), place, name)
    with reading(path, "a taught model"):
        return taught.TaughtModel(base, Lesson.restored(part_of(arrays, "lesson"), settings["lesson"]), name)


@cache
def _bundled(device: str) -> Model:
    return load_model("universal", device)


def shared_model(model: ModelLike, device: str) -> Model:
    """As `load_model`, but the bundled model is read once a process; the caller must not alter it."""
    return _bundled(device) if model == "universal" else load_model(model, device)
