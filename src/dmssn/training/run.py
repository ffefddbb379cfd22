"""One training run, from labelled scenes to `model.safetensors`."""

import hashlib
import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import pad

from dmssn.data.cache import build_cache
from dmssn.data.samples import Sample
from dmssn.errors import reading, require, require_choice
from dmssn.io.atomic import write_json
from dmssn.models.weights import Weights
from dmssn.nn import DMSSN
from dmssn.progress import Progress, counter, log
from dmssn.spectral.stream import in_threads
from dmssn.training.calibration import calibrate
from dmssn.training.loop import Hardware, fit
from dmssn.training.recipe import Recipe, make_recipe
from dmssn.training.saliency import SCENES_TO_PICK_THRESHOLD, SaliencyTask, TeacherTask, standardize_from

RUN_VERSION = 1
MOST_VALIDATION = 600
MODEL, LAST, TEACHER, START = (f"{name}.safetensors" for name in ("model", "last", "teacher", "start"))
FILES = (MODEL, LAST, TEACHER, START, "run.json", "report.html", "scores.csv", "history.json")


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


def stored_recipe(folder: Path) -> dict[str, Any] | None:
    """The settings with which a run was started, if the folder holds one."""
    return _record(folder)["recipe"] if (folder / "run.json").exists() else None


def resumed_start(folder: Path, named: Callable[[], Weights | None]) -> Weights | None:
    """The model that a run started from. Release 0.1.0 did not keep it, so there it is the one that is `named` now."""
    record = _record(folder)
    if record["from_scratch"] is not None:
        return None if record["from_scratch"] else Weights.load(folder / START)
    start = named()
    # That release's bundled model is gone, and the run's own model is the nearest there is.
    if start and start.network.closer and (folder / MODEL).exists():
        return Weights.load(folder / MODEL)
    return start


def _record(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    with reading(path, "a run's record"):
        stored = json.loads(path.read_bytes())
        require(stored["version"] <= RUN_VERSION, f"{path} comes from a newer release. Upgrade dmssn.")
        return {"recipe": dict(stored["recipe"]), "data": stored["data"], "from_scratch": stored.get("from_scratch")}


def _open_run(
    folder: Path, recipe: Recipe, start: Weights | None, keys: Sequence[str], resume: bool, leader: bool
) -> None:
    """Record what the run is, or check that a resumed one is still the same."""
    data, settings = hashlib.sha256(" ".join(keys).encode()).hexdigest(), recipe.model_dump(mode="json")
    if resume and (folder / "run.json").exists():
        old = _record(folder)
        began = make_recipe(old["recipe"], folder / "run.json").model_dump(mode="json")
        changed = [name for name in settings if began[name] != settings[name]] + ["data"] * (old["data"] != data)
        require(
            not changed, f"{folder} was started with other {' and '.join(changed)} settings. Resume it as it began."
        )
    elif leader:
        for file in TEACHER, LAST, START:
            (folder / file).unlink(missing_ok=True)
        if start:
            start.save(folder / START)  # the model that it came from may have changed by the time it resumes
        record = {"version": RUN_VERSION, "recipe": settings, "data": data, "from_scratch": not start}
        write_json(folder / "run.json", record)


def _inherit(network: DMSSN, start: DMSSN, own_units: bool) -> dict[str, torch.Tensor]:
    """Take over the start's weights wherever their shapes fit, and return those."""
    state, source = network.state_dict(), start.state_dict()
    if own_units:
        source |= {name: state[name] for name in ("band_mean", "band_scale")}
    stem = "cue_stem.0.weight"
    if stem in state and stem in source:  # cues that the start lacks begin with no say
        source[stem] = pad(source[stem], (0, 0, 0, 0, 0, state[stem].shape[1] - source[stem].shape[1]))
    fitting = {name: value for name, value in source.items() if name in state and state[name].shape == value.shape}
    network.load_state_dict(fitting, strict=False)
    if len(fitting) < len(state):
        log.info("%d of %d tensors start afresh, because their shapes differ.", len(state) - len(fitting), len(state))
    return fitting


def run_training(
    samples: Sequence[Sample],
    recipe: Recipe,
    folder: Path,
    start: Weights | None = None,
    *,
    resume: bool = False,
    hardware: Hardware = Hardware(),
    cache: Path | None = None,
    progress: Progress | None = None,
    fingerprints: dict[str, str] | None = None,
) -> Run:
    """Prepare the scenes, train the teacher, then DMSSN; from `start`'s weights wherever their shapes fit."""
    hardware.options()
    rank, keys = hardware.rank, in_threads(lambda sample: sample.key(), samples)
    _open_run(folder, recipe, start, keys, resume, leader=rank == 0)
    advance = counter(progress if rank == 0 else None, "Preparing scenes", len(samples))
    files = build_cache(
        samples,
        recipe.preparation,
        recipe.network,
        cache or folder / "cache",
        advance,
        rank / hardware.size,
    )
    named = [(sample.name, file) for sample, file in zip(samples, files)]
    random.Random(recipe.seed).shuffle(named)
    held = min(int(recipe.validation * len(named)), MOST_VALIDATION)
    scenes = {"training": dict(named[held:]), "validation": dict(named[:held])}
    training = list(scenes["training"].values())

    torch.manual_seed(recipe.seed)
    network = DMSSN(recipe.network)
    standardize_from(network, training)
    first = _inherit(network, start.network, own_units=not recipe.preparation.relative) if start else None
    parts = dict(network.named_children())
    for name in recipe.frozen:
        require_choice("part of the network", name, parts)
        parts[name].requires_grad_(False)
    require(any(weight.requires_grad for weight in network.parameters()), "Every part of the network is frozen.")
    guidance = None
    if recipe.distills:
        teacher = TeacherTask(network, recipe, training)
        fit(teacher, hardware, folder / TEACHER, progress)
        guidance = teacher.guidance()
    trained_on = (start.trained_on if start else {}) | (fingerprints or {})
    weights = Weights(network, recipe.preparation, trained_on=trained_on)
    if start:
        weights = replace(weights, support=start.support, shift=start.shift, seam_shift=start.seam_shift)
    validation, model = list(scenes["validation"].values()), folder / MODEL
    task = SaliencyTask(
        weights,
        recipe,
        training,
        validation,
        guidance,
        model,
        fine_tuning=bool(start) and not recipe.train_norms,
        first=first,
    )
    fit(task, hardware, folder / LAST, progress)
    if task.trainer.is_global_zero and network.closer and len(validation) >= SCENES_TO_PICK_THRESHOLD:
        held_out = [sample for sample in samples if sample.name in scenes["validation"]]
        calibrate(model, held_out, counter(progress, "Calibrating", len(held_out)))
    return Run(model, task.history, scenes, task.trainer.is_global_zero)
