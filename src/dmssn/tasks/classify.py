"""`classify`: a land-cover map from sparse labels."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from dmssn.data.holdout import BUFFER, block_split, random_split
from dmssn.errors import reachable, require, require_choice, require_output
from dmssn.guest import own_dice
from dmssn.io.cubes import CubeLike, ReadOptions, input_files, takes_reading
from dmssn.io.maps import map_files
from dmssn.io.masks import Legend
from dmssn.methods.classifiers import fit_ensemble, fit_svm
from dmssn.metrics import classification
from dmssn.models.classifier import METHODS, Classifier
from dmssn.outputs.folder import Folder
from dmssn.outputs.plan import summary
from dmssn.outputs.records import SUMMARY
from dmssn.outputs.remote_sensing import CLASS_TABLES, CLASSIFIER, class_map_paths, write_class_maps, write_class_tables
from dmssn.progress import Progress, counter
from dmssn.report.remote_sensing import class_colours, class_panels
from dmssn.results import Classification
from dmssn.tasks.label_tiles import Labels, Tile, gather_tiles

PathLike = str | os.PathLike[str]
SPLITS = ("blocks", "random", "none")
MOST_SAMPLES = {"ensemble": 100_000, "svm": 20_000, "pyresnet": 40_000, "pyresnet-msst": 40_000}
MOST_CLASSES, PICTURES = 255, 6


@dataclass(frozen=True)
class _Fitting:
    method: str
    seed: int
    epochs: int | None
    device: str
    progress: Progress | None

    def __call__(self, tiles: Sequence[Tile]) -> Classifier:
        """Fit to the tiles' `train` labels; the commonest classes are thinned if there are very many."""
        tiles = [tile for tile in tiles if tile.train.any()]
        classes, counts = np.unique(np.concatenate([tile.train[tile.train != 0] for tile in tiles]), return_counts=True)
        most, rng = MOST_SAMPLES[self.method], np.random.default_rng(self.seed)
        shares = most / len(classes) / counts if counts.sum() > most else np.ones(len(classes))
        model = Classifier.unfitted(self.method, classes, [tile.pixels() for tile in tiles[:: 1 + len(tiles) // 32]])
        samples, answers, advance = [], [], counter(self.progress, "Reading labelled pixels", len(tiles))
        for tile in tiles:
            pixels = tile.pixels()
            chosen = (tile.train != 0) & pixels.valid
            chosen[chosen] = rng.random(chosen.sum()) < shares[np.searchsorted(classes, tile.train[chosen])]
            if chosen.any():
                samples.append(model.samples(pixels, chosen))
                answers.append(np.searchsorted(classes, tile.train[chosen]))
            advance()
        require(
            answers and len(np.unique(np.concatenate(answers))) > 1, "Fewer than two classes lie on pixels with data."
        )
        x, y = np.concatenate(samples), np.concatenate(answers)
        if self.method == "ensemble":
            return replace(model, arrays=fit_ensemble(x, y, model.matrix.shape[1], self.seed))
        if self.method == "svm":
            return replace(model, arrays=fit_svm(x, y))
        from dmssn.training.patches import fit_patches

        msst = self.method == "pyresnet-msst"
        with own_dice(self.seed):
            arrays = fit_patches(x, y, len(classes), msst, self.seed, self.epochs, self.device, self.progress)
        return replace(model, arrays=arrays)


def _scores(pairs: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """From (predicted, true) ids. A pixel with no data has no prediction, and is not scored."""
    predicted, truth = (np.concatenate(side) for side in zip(*pairs)) if pairs else (np.zeros(0), np.zeros(0))
    return classification(predicted[predicted != 0], truth[predicted != 0]) if predicted.any() else {}


def _block_scores(tiles: list[Tile], fit: _Fitting) -> tuple[dict[str, Any], str]:
    parts = [
        tile.with_labels(*block_split(tile.train, fit.seed + i)) for i, tile in enumerate(tiles) if tile.train.any()
    ]
    taught = np.unique(np.concatenate([part.train[part.train != 0] for part in parts]))
    tests = [(part, np.isin(part.test, taught)) for part in parts]
    if len(taught) < 2 or not any(mask.any() for _, mask in tests):
        return {}, "The labels lie too close together to hold any out in blocks, so accuracy was not measured."
    trial = fit(parts)
    scores = _scores(
        [(trial.apply(part.pixels(), mask, fit.device)[0][mask], part.test[mask]) for part, mask in tests if mask.any()]
    )
    scored = {number for number, count in zip(scores.get("classes", ()), scores.get("pixels", ())) if count}
    left = sorted({number for tile in tiles for number in np.unique(tile.train).tolist()} - scored - {0})
    note = f" Classes not on both sides of the split are not scored: {', '.join(map(str, left))}." if left else ""
    return (
        scores,
        f"A trial model was scored on spatial blocks with a buffer of {BUFFER} pixels; the map then learns from all "
        f"labels.{note}",
    )


def _plan(tiles: list[Tile], fit: _Fitting, split: str, fraction: float) -> tuple[list[Tile], dict[str, Any], str]:
    """The tiles with the labels to fit and test the final model on, any scores from a trial one, and the protocol."""
    classes = {number for tile in tiles for number in np.unique(tile.train).tolist()} - {0}
    require(
        2 <= len(classes) <= MOST_CLASSES, f"The labels hold {len(classes)} classes; give from 2 to {MOST_CLASSES}."
    )
    if any(tile.test.any() for tile in tiles):
        shared = sum(np.count_nonzero((tile.train != 0) & (tile.test != 0)) for tile in tiles)
        tiles = [tile.with_labels(tile.train, tile.test * (tile.train == 0)) for tile in tiles]
        require(any(tile.test.any() for tile in tiles), "Every test label is also a training label. Give other pixels.")
        return (
            tiles,
            {},
            "Scored on the test labels" + (f", less {shared} pixels that are also training labels." if shared else "."),
        )
    if split == "random":
        tiles = [tile.with_labels(*random_split(tile.train, fraction, fit.seed)) for tile in tiles]
        return tiles, {}, f"Trained on a random {fraction:.0%} of each class and scored on the rest, which flatters."
    return (tiles, *_block_scores(tiles, fit)) if split == "blocks" else (tiles, {}, "No labels were held out.")


@takes_reading
def classify(
    cube: CubeLike,
    labels: Labels | None = None,
    output: PathLike | None = None,
    *,
    test_labels: Labels | None = None,
    model: PathLike = "ensemble",
    split: str = "blocks",
    train_fraction: float = 0.15,
    epochs: int | None = None,
    format: str | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Classification:
    """Give every pixel a class.

    Args:
        cube: A cube, a path or an array; or a folder of tiles.
        labels: Class ids (rows, cols), 0 where unknown, as an array, an image or drawn shapes; `file.mat:name` picks
            an array. For tiles, a folder paired by stem.
            With a saved model they are optional, and only scored.
        output: A folder for the maps, the scores, the model and a report.
        test_labels: Labels to score on, in place of a split.
        model: `ensemble`, `svm`, `pyresnet` or `pyresnet-msst` to fit; or a saved classifier to apply.
        split: Where the accuracy comes from: `blocks`, `random` or `none`.
        train_fraction: The share of each class that a random split trains on.
        epochs: For the two networks.
        format: Of the confidence map, as in `predict`.
        seed: For the split and the fit.
        device: For the two networks.
        overwrite: Replace earlier results.
        progress: Called as the work advances.
        reading: Options of `read`.

    Example:
        >>> dmssn.classify("field.hdr", "labels.tif", "results").metrics["oa"]
    """
    require_output(output, format=format, overwrite=overwrite)
    require_choice("split", split, SPLITS)
    require(0 < train_fraction < 1, f"--train-fraction must lie between 0 and 1, not {train_fraction}.")
    saved = None if model in METHODS else Path(model)
    require(
        not saved or reachable(saved).exists(),
        f"{model} is neither a classifier file nor one of: {', '.join(METHODS)}.",
    )
    saved = saved / CLASSIFIER if saved and saved.is_dir() else saved
    require(saved or labels is not None, "Give the labels to learn from, or a saved classifier with --model.")
    loaded = Classifier.load(saved) if saved else None
    legend = Legend(loaded.names if loaded else None)
    tiles, single = gather_tiles(cube, labels, test_labels, dict(reading), legend)
    require(single or output, "A folder of tiles needs an output folder.")
    folder = Folder(output, "classify") if output else None
    paths = [class_map_paths(None if single else tile.name, tile.cube().georeference, format) for tile in tiles]
    inputs = input_files(saved, *reading.values(), *(source for tile in tiles for source in tile.sources))
    if folder:
        maps = [file.as_posix() for three in paths for path in three for file in map_files(path)]
        folder.check(SUMMARY, [*CLASS_TABLES, *maps, *([] if saved else [CLASSIFIER])], inputs)
        folder.require_free(overwrite)

    metrics: dict[str, Any]
    if loaded:
        classifier, metrics, protocol = (
            loaded,
            {},
            "A saved classifier was applied; any labels were only scored.",
        )
        tiles = [tile if tile.test.any() else tile.with_labels(tile.test, tile.train) for tile in tiles]
    else:
        fit = _Fitting(os.fspath(model), seed, epochs, device, progress)
        tiles, metrics, protocol = _plan(tiles, fit, split, train_fraction)
        classifier = replace(fit(tiles), names=legend.names)
    colours, pairs, pictures = class_colours(classifier.classes), [], dict[str, Any]()
    advance = counter(progress, "Mapping", len(tiles))
    with folder.staging() if folder else nullcontext(Path()) as stage:
        for tile, own in zip(tiles, paths):
            pixels = tile.pixels()
            found, confidence = (classifier.matched_to(pixels) if saved else classifier).apply(pixels, None, device)
            pairs.append((found[tile.test != 0], tile.test[tile.test != 0]))
            if folder:
                write_class_maps([stage / path for path in own], found, confidence, pixels.cube.georeference, colours)
                if len(pictures) < PICTURES:
                    pictures[tile.name] = class_panels(found, confidence, pixels, colours)
            advance()
        result = Classification(found, confidence, metrics or _scores(pairs), protocol, legend.names)
        if folder:
            if not saved:
                classifier.save(stage / CLASSIFIER)
            write_class_tables(stage, result, pictures, colours, classifier.method, len(tiles))
            settings = {"labels": labels, "test_labels": test_labels, "split": split, "seed": seed, **reading}
            record = summary(folder, cube, os.fspath(model), settings)
            folder.commit_run(record, stage, overwrite, [*inputs, folder.path / CLASSIFIER])
    return result
