"""`evaluate`: saliency maps against masks."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

import numpy as np
from PIL import Image

from dmssn.errors import require, require_choice
from dmssn.io.atomic import claim
from dmssn.io.folders import RECORDS, expanded, find_maps
from dmssn.io.formats.images import write_png
from dmssn.io.maps import read_plane, saliency_values
from dmssn.io.masks import read_mask
from dmssn.io.splits import split_ids
from dmssn.io.tables import write_csv
from dmssn.metrics.maps import PROTOCOLS, MapScores, score_known
from dmssn.metrics.objects import ObjectCounts, count_objects
from dmssn.outputs.records import Record
from dmssn.progress import Progress, counter

PathLike = str | os.PathLike[str]
NOTES = {
    "missing_predictions": "masks have no prediction and are not scored",
    "missing_masks": "predictions have no mask and are not scored",
    "empty_masks": "masks are empty and count only in MAE and the F, E and S measures",
    "constant_maps": "maps are constant",
    "resized_maps": "maps were resized to their mask",
    "training_scenes": "scenes were in the model's training set, which flatters it",
}


@dataclass
class Evaluation:
    """One folder's scores.

    Attributes:
        scores: Means over images; `max_f` and `max_e` are the peaks of the mean curves. `hits` and `object_f1`
            are over the objects of all images together.
        images: Each image's scores by stem.
        notes: The stems under each key of `NOTES`.
        curves: Mean precision, recall and false alarms over the thresholds 0-255.
    """

    name: str
    scores: dict[str, float]
    images: dict[str, dict[str, float]] = field(repr=False)
    notes: dict[str, list[str]]
    curves: dict[str, np.ndarray] = field(repr=False)

    def __getitem__(self, score: str) -> float:
        return self.scores[score]

    def summary(self) -> dict[str, Any]:
        """The scores and notes as JSON; an undefined score is None."""
        scores = {name: None if np.isnan(value) else value for name, value in self.scores.items()}
        return {**scores, "images": len(self.images), **self.notes}


@dataclass(frozen=True)
class _Scored:
    pixels: MapScores
    objects: ObjectCounts
    notes: set[str]


def _score(prediction: Path, mask: Path, protocol: str) -> _Scored:
    plane = read_plane(prediction)
    values, ids = saliency_values(plane), read_mask(mask, plane)
    truth, known = ids > 0, ids >= 0
    require(known.any(), f"{mask} leaves every pixel unlabelled.")
    notes = {"empty_masks": not truth.any(), "constant_maps": values.min() == values.max()}
    if values.shape != truth.shape:
        ratio = values.shape[0] * truth.shape[1] / (values.shape[1] * truth.shape[0])
        require(
            values.shape[0] == values.shape[1] or abs(ratio - 1) < 0.03,
            f"{prediction} is {values.shape}, but {mask} is {truth.shape}. Is one transposed, or of another scene?",
        )
        image = Image.fromarray(values if values.dtype == np.uint8 else values.astype(np.float32))
        values, notes["resized_maps"] = np.asarray(image.resize(truth.shape[::-1], Image.Resampling.BILINEAR)), True
    folder, found = prediction.parent.parent, values >= (128 if values.dtype == np.uint8 else 0.5)
    record, labels = Record.read(folder / RECORDS / f"{prediction.stem}.json"), f"labels/{prediction.stem}.tif"
    if record and record.command == "predict":
        notes["training_scenes"] = record.trained_on
        # The folder's own objects are scored, unless this map is one that the user put there.
        if f"{prediction.parent.name}/{prediction.name}" in record.files and (folder / labels).is_file():
            own = Image.fromarray(read_plane(folder / labels).values.astype(np.int32))
            found = np.asarray(own.resize(truth.shape[::-1], Image.Resampling.NEAREST))
    objects = count_objects(found * known, ids.clip(0) if (ids[truth] != ids.max()).any() else truth)
    return _Scored(score_known(values, truth, known, protocol), objects, {x for x, holds in notes.items() if holds})


def _maps_in(source: Path, inner: str) -> dict[str, Path]:
    return find_maps(source / inner if (source / inner).is_dir() else source)


def _evaluate(source: Path, masks: Path, protocol: str, split: str | None, progress: Progress | None) -> Evaluation:
    maps, truths = _maps_in(source, "saliency"), _maps_in(masks, "masks")
    if source.is_file() and masks.is_file():
        truths = dict.fromkeys(maps, masks)
    if split:
        wanted = split_ids(split, list(truths))[1]
        maps, truths = ({name: found[name] for name in wanted if name in found} for found in (maps, truths))
    names = [name for name in truths if name in maps]
    require(names, f"No map in {source} has the stem of a mask in {masks}. They are paired by file name.")
    advance = counter(progress, "Scoring", len(names))
    notes: dict[str, list[str]] = {name: [] for name in NOTES}
    notes["missing_predictions"] = [name for name in truths if name not in maps]
    notes["missing_masks"] = [name for name in maps if name not in truths]
    results = {}
    with ThreadPoolExecutor(min(8, os.process_cpu_count() or 1)) as pool:
        for name, result in zip(names, pool.map(lambda n: _score(maps[n], truths[n], protocol), names)):
            results[name] = result
            for note in result.notes:
                notes[note].append(name)
            advance()
    images, first = {name: result.pixels.scores for name, result in results.items()}, results[names[0]].pixels
    defined = {key: [row[key] for row in images.values() if not np.isnan(row[key])] for key in first.scores}
    scores = {key: float(np.mean(values or np.nan)) for key, values in defined.items()}
    curves = {key: np.mean([result.pixels.curves[key] for result in results.values()], 0) for key in first.curves}
    scores |= {f"max_{key}": float(curves[key].max()) for key in "fe" if f"max_{key}" in scores}
    if protocol != "paper":
        images = {name: row | results[name].objects.scores for name, row in images.items()}
        scores |= sum((result.objects for result in results.values()), ObjectCounts()).scores
    return Evaluation(str(source), scores, images, notes, curves)


class EvaluateOptions(TypedDict, total=False):
    """The keywords of `evaluate`."""

    protocol: str
    split: str | None
    csv: PathLike | None
    plot: PathLike | None
    overwrite: bool
    progress: Progress | None


@overload
def evaluate(predictions: PathLike, masks: PathLike, **options: Unpack[EvaluateOptions]) -> Evaluation: ...


@overload
def evaluate(
    predictions: list[str] | list[Path] | tuple[PathLike, ...], masks: PathLike, **options: Unpack[EvaluateOptions]
) -> list[Evaluation]: ...


def evaluate(
    predictions: PathLike | Sequence[PathLike],
    masks: PathLike,
    *,
    protocol: str = "standard",
    split: str | None = None,
    csv: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Evaluation | list[Evaluation]:
    """Score a folder of maps, or each of a list of folders, against the masks with the same stems.

    Args:
        predictions: Maps as images, GeoTIFF, ENVI or NPY; or the output folder of `predict`.
        masks: The true masks.
        protocol: `paper` gives the figures of the authors' scripts, for comparison with their Table II.
        split: Score only the test scenes of a published split: `dmssn` or `smn`.
        csv: A file for each image's scores.
        plot: A PNG file for the precision-recall and ROC curves.
        overwrite: Replace these two files.
        progress: Called as images finish.

    Example:
        >>> dmssn.evaluate("results", "masks")["f1"]
    """
    require_choice("protocol", protocol, PROTOCOLS)
    require(not plot or Path(plot).suffix.lower() == ".png", f"{plot}: the plot's name must end in .png.")
    sources = [Path(predictions)] if isinstance(predictions, str | os.PathLike) else expanded(predictions)
    inputs = (path for source in (*sources, Path(masks)) for path in (source, *source.rglob("*")))
    claim([Path(path) for path in (csv, plot) if path], overwrite, inputs)
    results = [_evaluate(source, Path(masks), protocol, split, progress) for source in sources]
    if csv:
        rows = ([x.name, name, *scores.values()] for x in results for name, scores in x.images.items())
        write_csv(Path(csv), ["predictions", "image", *results[0].scores], rows)
    if plot:
        from dmssn.report.plots import Plot, line_plots

        precision = {x.name: (x.curves["recall"], x.curves["precision"]) for x in results}
        roc = {x.name: (np.append(x.curves["alarms"], 0), np.append(x.curves["recall"], 0)) for x in results}
        plots = [
            Plot("Precision and recall", "Recall", "Precision", precision),
            Plot("ROC", "False alarms", "Recall", roc),
        ]
        write_png(Path(plot), line_plots(plots))
    return results[0] if isinstance(predictions, str | os.PathLike) else results
