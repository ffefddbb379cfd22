"""`train`: from a data set and options to a run."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from dmssn.data.files import FileSample, settle_orientation
from dmssn.data.samples import ArraySample, Sample, SimulatedSample
from dmssn.errors import require, require_choice
from dmssn.guest import own_dice
from dmssn.io.atomic import refuse_inputs
from dmssn.io.cubes import CubeLike, ReadOptions, read, takes_reading
from dmssn.io.datasets import DataSet, is_data_set, read_data_set
from dmssn.io.folders import RECORDS
from dmssn.io.masks import mask_ids
from dmssn.io.splits import split_ids
from dmssn.models.weights import Weights, model_path
from dmssn.outputs.folder import Folder
from dmssn.outputs.plan import whereabouts
from dmssn.progress import Progress, log
from dmssn.spectral.survey import fingerprint
from dmssn.tasks.run_report import write_run_report
from dmssn.training.loop import Hardware
from dmssn.training.recipe import FINE_TUNING, PRESETS, make_recipe, merged, read_config
from dmssn.training.run import FILES, LAST, MODEL, Run, resumed_start, run_training, stored_recipe

PathLike = str | os.PathLike[str]
FEW_SCENES = 1000


def _corrected(folder: Path) -> DataSet:
    """The scenes of a results folder that were corrected in `view`; the others' masks are only the model's word."""
    pairs = {}
    for record in Folder(folder, "predict").scenes():
        if record.corrections and not record.error:
            cube = whereabouts(record, folder)
            require(cube, f"The cube of {record.name} in {folder} has moved. Open it with dmssn view again.")
            pairs[record.name] = cube or Path(), folder / "labels" / f"{record.name}.tif"
    require(pairs, f"{folder} holds no scene that was corrected in dmssn view. Correct some, or give a data set.")
    log.info("Learning from the %d corrected scenes of %s.", len(pairs), folder)
    return DataSet(pairs, [], [], [], None)


def _file_samples(
    folder: Path, split: str | None, reading: dict[str, Any]
) -> tuple[list[FileSample], list[FileSample]]:
    is_results = (folder / RECORDS).is_dir() and not is_data_set(folder)
    data = _corrected(folder) if is_results else read_data_set(folder, bool(reading.get("mosaic")))
    require(
        not data.lone_masks, f"{data.lone_masks and data.lone_masks[0]} has no cube of the same stem. Add or remove it."
    )
    if data.lone_cubes:
        log.warning("%d cubes have no mask and are left out, such as %s.", len(data.lone_cubes), data.lone_cubes[0])
    split = split or data.default_split
    names, test = (
        split_ids(split, list(data.pairs)) if split else ([n for n in data.pairs if n not in data.test], data.test)
    )
    require(names, f"{folder} has no training scenes.")
    if test:
        log.info("%d training scenes; %d test scenes are kept out.", len(names), len(test))
    samples, _ = settle_orientation([FileSample(name, *data.pairs[name], reading) for name in (*names, *test)])
    return samples[: len(names)], samples[len(names) :]


def _sensor(sample: Sample, side: int) -> dict[str, Any]:
    """The settings that tie a model to this scene's camera. Scenes are never enlarged."""
    cube = sample.load()[0]
    wavelengths = None if cube.wavelengths is None else tuple(cube.wavelengths.tolist())
    side = min(side, max(32, 16 * round(max(cube.shape[:2]) / 16)))
    return {"preparation": {"bands": cube.shape[2], "wavelengths": wavelengths, "side": side}}


def _claim(folder: Path, resume: bool, overwrite: bool, inputs: list[Path]) -> None:
    """Only a run's own files are ever replaced."""
    earlier = [folder / name for name in FILES if (folder / name).exists()]
    refuse_inputs(earlier, inputs)
    if not stored_recipe(folder):
        require(
            not earlier,
            f"{earlier and earlier[0]} is not part of a run, so it is never replaced. Choose another folder.",
        )
    begun = any((folder / name).exists() for name in (LAST, MODEL))
    require(resume or overwrite or not begun, f"{folder} holds a run. Add --resume or --overwrite.")


def _named_start(from_: PathLike) -> Weights | None:
    return None if from_ == "scratch" else Weights.load(os.fspath(from_))


@takes_reading
def train(
    data: PathLike | Sequence[tuple[CubeLike, np.ndarray]],
    output: PathLike,
    *,
    preset: str | None = None,
    from_: PathLike | None = None,
    config: PathLike | dict[str, Any] | None = None,
    epochs: int | None = None,
    split: str | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    cache: PathLike | None = None,
    device: str = "auto",
    devices: int = 1,
    nodes: int = 1,
    precision: str = "auto",
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Run:
    """Train a model, and write `model.safetensors` and `report.html` in the run's folder.

    Args:
        data: A folder with `cubes/` and `masks/`, a download of HSOD-BIT or HS-SOD, `simulated`, or a list of
            (cube, mask) pairs of arrays.
        output: The run's folder.
        preset: `universal` (the default) takes any camera; `paper` is the paper's network, tied to the data's bands.
        from_: A model to fine-tune, or `scratch`. Under the universal preset, with fewer than 1,000 scenes and no
            change to the network, the default is the bundled model.
        config: A TOML file, or its content, that changes the preset.
        epochs: In place of the recipe's.
        split: `dmssn` or `smn`: a published split, whose test scenes are only scored.
        seed: In place of the recipe's.
        resume: Continue from the last finished epoch.
        overwrite: Replace an earlier run.
        cache: A folder for prepared scenes that runs can share; by default `cache` in the run's.
        device: `auto`, `cpu`, `cuda` or `mps`.
        devices: Processes on each node.
        nodes: Machines.
        precision: `auto`, `32`, `bf16-mixed` or `16-mixed`.
        progress: Called as the work advances.
        reading: Options of `read`.

    Example:
        >>> run = dmssn.train("data", "run", epochs=5)
        >>> dmssn.predict("scene.hdr", model=run.model)
    """
    folder, simulated = (
        Path(output),
        isinstance(data, str | os.PathLike) and os.fspath(data) == "simulated" and not Path(data).exists(),
    )
    changes = dict(config) if isinstance(config, dict) else read_config(Path(config)) if config else {}
    named = changes.pop("preset", None)
    preset = preset or named
    require_choice("preset", preset or "universal", PRESETS)
    changes = merged(
        changes, {} if epochs is None else {"training": {"epochs": epochs}}, {} if seed is None else {"seed": seed}
    )
    hardware = Hardware(device, devices, nodes, precision)
    if hardware.rank == 0:
        _claim(folder, resume, overwrite, [model_path(from_)] if from_ else [])
    files: Sequence[FileSample | ArraySample]
    if isinstance(data, str | os.PathLike):
        files, test = ([], []) if simulated else _file_samples(Path(data), split, dict(reading))
    else:
        require(len(data) and not split, "Give at least one (cube, mask) pair, and no split.")
        pairs = [(read(cube, **reading), mask_ids(np.asarray(mask))) for cube, mask in data]
        files, test = [ArraySample(f"scene {number}", *pair) for number, pair in enumerate(pairs, 1)], []

    standard = preset != "paper" and not {"network", "preparation"} & changes.keys()
    from_ = from_ or ("universal" if standard and 0 < len(files) < FEW_SCENES else "scratch")
    began = stored_recipe(folder) if resume else None
    start = resumed_start(folder, partial(_named_start, from_)) if began else _named_start(from_)
    settings = PRESETS[preset or "universal"]
    if start:
        kind = "universal" if start.preparation.relative else "paper"
        require(preset in (None, kind), f"{from_} is a {kind} model, and cannot start the {preset} preset.")
        log.info("Fine-tuning from %s.", from_)
        shape = {"network": asdict(start.network.architecture), "preparation": asdict(start.preparation)}
        settings = merged(PRESETS[kind], shape, FINE_TUNING[kind])
    if began:  # the presets may have changed since
        settings = make_recipe(began, folder).model_dump(mode="json")
    blame = config if isinstance(config, str | os.PathLike) else "The options"
    recipe = make_recipe(merged(settings, changes), blame)
    simulation = recipe.simulation
    samples: list[Sample] = [*files] or [
        SimulatedSample(recipe.seed, i, simulation.bands, simulation.size, view)
        for i, view in zip(range(simulation.scenes), cycle(simulation.views))
    ]
    if not recipe.preparation.relative:
        settings = merged(settings, _sensor(samples[0], recipe.preparation.side))
    settings = merged(settings, changes)
    recipe = make_recipe(merged(settings, {"network": {"bands": settings["preparation"]["bands"]}}), blame)
    with own_dice():
        run = run_training(
            samples,
            recipe,
            folder,
            start,
            resume=resume,
            hardware=hardware,
            cache=Path(cache) if cache else None,
            progress=progress,
            fingerprints={sample.name: fingerprint(sample.read()) for sample in files},
        )
    if run.leader:
        write_run_report(run, {sample.name: sample for sample in samples}, test, device, progress)
    return run
