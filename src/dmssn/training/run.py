"""One training run, from labelled scenes to `model.safetensors`."""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from dmssn.data.cache import build_cache
from dmssn.data.samples import Sample
from dmssn.errors import reading, require
from dmssn.io.atomic import write_json
from dmssn.models.weights import Weights
from dmssn.nn import DMSSN
from dmssn.nn.devices import launch_rank
from dmssn.progress import Progress, counter, log
from dmssn.spectral.stream import in_threads
from dmssn.training.calibration import SCENES_TO_CALIBRATE, calibrate
from dmssn.training.loop import Hardware, fit
from dmssn.training.recipe import Recipe
from dmssn.training.saliency import SaliencyTask, TeacherTask, standardize_from

RUN_VERSION = 1
MOST_VALIDATION = 600


@dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        model: The model file.
        history: Each epoch's loss, seconds and validation scores.
        scenes: The cached file of each scene by name, under `training` and `validation`.
        leader: False in every process of a distributed run but the one that writes.
        scores: The saved model's mean scores at full size, on the validation scenes and any test scenes.
    """

    model: Path
    history: list[dict[str, float]]
    scenes: dict[str, dict[str, Path]]
    leader: bool
    scores: dict[str, dict[str, float]] = field(default_factory=dict)


def _open_run(folder: Path, recipe: Recipe, files: Sequence[Path], keys: Sequence[str], resume: bool) -> None:
    """Record what the run is, or check that a resumed one is still the same."""
    path = folder / "run.json"
    data = hashlib.sha256(" ".join(keys).encode()).hexdigest()
    record: dict[str, Any] = {"version": RUN_VERSION, "recipe": recipe.model_dump(mode="json"), "data": data}
    if resume and path.exists():
        with reading(path, "a run's record"):
            old = json.loads(path.read_bytes())
            require(old["version"] <= RUN_VERSION, f"{path} comes from a newer release. Upgrade dmssn.")
            changed = [name for name, value in old["recipe"].items() if record["recipe"].get(name) != value]
            changed += ["data"] * (old["data"] != data)
        require(
            not changed, f"{folder} was started with other {' and '.join(changed)} settings. Resume it as it began."
        )
    elif launch_rank()[0] == 0:
        for file in files:
            file.unlink(missing_ok=True)
        write_json(path, record)


def run_training(
    samples: Sequence[Sample], recipe: Recipe, folder: Path, start: Weights | None = None, *, resume: bool = False,
    hardware: Hardware = Hardware(), cache: Path | None = None, progress: Progress | None = None,
    fingerprints: dict[str, str] | None = None,
) -> Run:  # fmt: skip
    """Prepare the scenes, train the teacher, then DMSSN; from `start`'s weights wherever their shapes fit."""
    hardware.options()
    teacher_file, last_file = folder / "teacher.safetensors", folder / "last.safetensors"
    _open_run(folder, recipe, [teacher_file, last_file], in_threads(lambda sample: sample.key(), samples), resume)
    rank, world = launch_rank()
    advance = counter(progress if rank == 0 else None, "Preparing scenes", len(samples))
    files = build_cache(samples, recipe.preparation, cache or folder / "cache", advance, rank / world)
    named = [(sample.name, file) for sample, file in zip(samples, files)]
    random.Random(recipe.seed).shuffle(named)
    held = min(int(recipe.validation * len(named)), MOST_VALIDATION)
    scenes = {"training": dict(named[held:]), "validation": dict(named[:held])}
    training = list(scenes["training"].values())

    torch.manual_seed(recipe.seed)
    network = DMSSN(recipe.network)
    standardize_from(network, training)
    if start:
        state, source = network.state_dict(), start.network.state_dict()
        if not recipe.preparation.relative:  # the new data may have other units
            source |= {name: state[name] for name in ("band_mean", "band_scale")}
        fitting = {name: value for name, value in source.items() if name in state and state[name].shape == value.shape}
        network.load_state_dict(fitting, strict=False)
        if len(fitting) < len(state):
            log.info(
                "%d of %d tensors start afresh, because their shapes differ.", len(state) - len(fitting), len(state)
            )
    guidance = None
    if recipe.distills:
        teacher = TeacherTask(network, recipe, training)
        fit(teacher, hardware, teacher_file, progress)
        guidance = teacher.guidance()
    trained_on = (start.trained_on if start else {}) | (fingerprints or {})
    weights = Weights(network, recipe.preparation, trained_on=trained_on)
    validation, model = list(scenes["validation"].values()), folder / "model.safetensors"
    task = SaliencyTask(weights, recipe, training, validation, guidance, model, fine_tuning=bool(start))
    fit(task, hardware, last_file, progress)
    if task.trainer.is_global_zero and recipe.preparation.relative and len(validation) >= SCENES_TO_CALIBRATE:
        calibrate(model, validation)
    return Run(model, task.history, scenes, task.trainer.is_global_zero)
