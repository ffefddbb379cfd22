"""Models by name or path."""

import os
from functools import cache
from pathlib import Path

from dmssn.errors import reachable, reading, require
from dmssn.io.tensors import kind_of, part_of, read_tensors
from dmssn.models import taught
from dmssn.models.base import Model
from dmssn.models.classical import METHODS, ClassicalModel
from dmssn.models.network import network_model
from dmssn.models.weights import NAMED, Weights, model_path
from dmssn.nn.devices import pick_device
from dmssn.teaching.lesson import Lesson

ModelLike = Model | str | os.PathLike[str]


def list_models() -> list[str]:
    """The names that `load_model` and `--model` know: the bundled networks, then the classical methods.

    Example:
        >>> dmssn.list_models()[:2]
        ['universal', 'universal-large']
    """
    return [*NAMED, *METHODS]


def load_model(model: ModelLike = "universal", device: str = "auto") -> Model:
    """A model to `predict` with.

    Args:
        model: A name from `list_models()`, `universal` by default; a trained or taught model's file; or a run's folder.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Example:
        >>> mask = dmssn.load_model("rx").predict("scene.hdr").mask
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model in METHODS:
        return ClassicalModel(model)
    named = isinstance(model, str) and model in NAMED
    require(
        named or reachable(Path(model)).exists(),
        f"{model} is neither a model file nor one of: {', '.join(list_models())}.",
    )
    name = os.fspath(model if named else model_path(model))
    path, place = model_path(name), pick_device(device)
    if kind_of(path) != taught.KIND:
        return network_model(Weights.load(path), place, name)
    arrays, settings = read_tensors(path, taught.KIND)
    base = network_model(Weights.restored(part_of(arrays, "network"), settings["network"], path), place, name)
    with reading(path, "a taught model"):
        return taught.TaughtModel(base, Lesson.restored(part_of(arrays, "lesson"), settings["lesson"]), name)


@cache
def _bundled(name: str, device: str) -> Model:
    return load_model(name, device)


def shared_model(model: ModelLike, device: str) -> Model:
    """As `load_model`, but a bundled model is read once a process; the caller must not alter it."""
    return _bundled(model, device) if isinstance(model, str) and model in NAMED else load_model(model, device)
