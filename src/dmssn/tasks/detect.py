"""`detect`: where a known material is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack, overload

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import InputError, require, require_choice, require_output
from dmssn.guest import own_dice
from dmssn.io.cubes import CubeLike, ReadOptions, input_files, read, takes_reading
from dmssn.io.masks import read_mask
from dmssn.io.spectra import Spectrum
from dmssn.methods.detectors import DETECTORS
from dmssn.methods.local_filter import local_matched_filter
from dmssn.metrics.targets import detection
from dmssn.outputs.folder import Folder
from dmssn.outputs.plan import summary
from dmssn.outputs.records import SUMMARY, Record
from dmssn.outputs.remote_sensing import detection_files, write_detection
from dmssn.progress import Progress
from dmssn.results import Detection, Search
from dmssn.spectral.pixels import Pixels
from dmssn.tasks.detect_many import search
from dmssn.tasks.inputs import named_scenes
from dmssn.tasks.targets import in_cube_units, load_target, mean_under, on_bands, pixel_mask

PathLike = str | os.PathLike[str]
NETWORKS = ("dmssn", "dmssn-p", "dmssn-s")
COMPARABLE = ("local-mf", "sam", "ace", "mf", "cem", "ridge-cem")  # these give the target 1 in any scene
Target = PathLike | Sequence[float] | np.ndarray
TargetPixels = str | Sequence[int] | Sequence[str | Sequence[int]] | np.ndarray


def methods() -> list[str]:
    """Their names, with any that were added to `DETECTORS`."""
    return ["local-mf", *DETECTORS, *NETWORKS]


def _peaks(scores: np.ndarray, valid: np.ndarray, count: int) -> list[dict[str, Any]]:
    """The strongest pixels, none within two pixels of a stronger one."""
    flat = scores.ravel()
    strong = np.argpartition(-flat, min(100 * count, flat.size) - 1)[: 100 * count]
    taken, hits = ~valid, list[dict[str, Any]]()
    for index in strong[np.lexsort((strong, -flat[strong]))].tolist():
        row, col = divmod(index, scores.shape[1])
        around = np.s_[max(0, row - 2) : row + 3, max(0, col - 2) : col + 3]
        if not taken[row, col] and flat[index] >= scores[around].max():
            hits.append({"rank": len(hits) + 1, "row": row, "col": col, "score": float(flat[index])})
            taken[around] = True
            if len(hits) == count:
                break
    return hits


@dataclass(frozen=True)
class _Detector:
    """The options that are the same for every scene."""

    method: str
    top: int
    trust_units: bool
    seed: int
    comparable: bool

    def _scores(self, pixels: Pixels, wanted: np.ndarray) -> np.ndarray:
        if self.method in NETWORKS:
            from dmssn.training.detector import fit_detector

            with own_dice(self.seed):
                return fit_detector(pixels, wanted, self.method, self.seed)
        if self.method == "local-mf":
            return local_matched_filter(pixels, wanted, self.comparable)
        return DETECTORS[self.method](pixels, wanted)

    def __call__(self, source: Cube, given: Spectrum | np.ndarray, ids: np.ndarray | None) -> tuple[Detection, Pixels]:
        source.require_spectra()
        pixels, name = Pixels.of(source), given.name if isinstance(given, Spectrum) else "The target"
        spectrum = on_bands(given, source) if isinstance(given, Spectrum) else mean_under(given, pixels)
        pixels = replace(pixels, good=pixels.good & np.isfinite(spectrum))
        require(pixels.good.sum() > 1 and spectrum[pixels.good].any(), f"{name} is zero or missing in every band.")
        wanted = spectrum[pixels.good]
        if isinstance(given, Spectrum):
            wanted = in_cube_units(wanted, name, pixels, always=self.method == "local-mf", trust=self.trust_units)
        scores = self._scores(pixels, wanted)
        metrics = {} if ids is None else detection(scores[ids >= 0], ids[ids >= 0] > 0)
        scores = np.where(pixels.valid, scores, np.nanmin(scores))
        spectrum = np.full(source.shape[2], np.nan)
        spectrum[pixels.good] = wanted
        return Detection(scores, spectrum, _peaks(scores, pixels.valid, self.top), metrics), pixels


def _truth_ids(truth: PathLike | np.ndarray | None, source: Cube) -> np.ndarray | None:
    if truth is None:
        return None
    ids = truth if isinstance(truth, np.ndarray) else read_mask(Path(truth), source)
    require(ids.shape == source.shape[:2], f"The truth is {ids.shape}, but {source.name} is {source.shape[:2]}.")
    require((ids > 0).any() and not (ids > 0).all(), "The truth must mark some pixels, and not all.")
    return ids


class DetectOptions(ReadOptions, total=False):
    """The keywords of `detect`."""

    target_pixel: TargetPixels | None
    target_name: str | None
    method: str
    truth: PathLike | np.ndarray | None
    top: int
    trust_units: bool
    format: str | None
    seed: int
    overwrite: bool
    progress: Progress | None


@overload
def detect(
    cube: Cube | np.ndarray,
    target: Target | None = None,
    output: PathLike | None = None,
    **options: Unpack[DetectOptions],
) -> Detection: ...


@overload
def detect(
    cube: PathLike | Sequence[PathLike],
    target: Target | None = None,
    output: PathLike | None = None,
    **options: Unpack[DetectOptions],
) -> Detection | Search: ...


@takes_reading
def detect(
    cube: CubeLike | Sequence[PathLike],
    target: Target | None = None,
    output: PathLike | None = None,
    *,
    target_pixel: TargetPixels | None = None,
    target_name: str | None = None,
    method: str = "local-mf",
    truth: PathLike | np.ndarray | None = None,
    top: int = 50,
    trust_units: bool = False,
    format: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Detection | Search:
    """Score every pixel against a known material.

    Args:
        cube: A cube, a path or an array; or several files and folders, for one ranked list.
        target: One value a band, a spectrum file, or a mask (an array or a file) of pixels that show the material.
        output: A folder for the score map, the ranked list and a report.
        target_pixel: In place of `target`: `(row, col)`, or a list of them.
        target_name: Which spectrum of a file that holds several.
        method: `local-mf` (the default), `sam`, `ace` or another of those in docs/detect.md.
        truth: A mask to score the result against. No method sees it.
        top: How many detections to list; 50 by default.
        trust_units: Skip the check that the target is the same quantity as the cube.
        format: Of the score map, as in `predict`.
        seed: For the `dmssn` methods.
        overwrite: Replace earlier results.
        progress: Called as scenes finish.
        reading: Options of `read`.

    Returns:
        A `Detection` for one scene, and a `Search` for several.

    Example:
        >>> dmssn.detect("scene.hdr", target_pixel=(40, 52)).scores
        >>> dmssn.detect("flight", "results/spectra.csv", target_name="plot_3:1").detections[0]["scene"]
    """
    require_choice("method", method, methods())
    require((target is None) != (target_pixel is None), "Give either --target or --target-pixel.")
    require(top >= 1, f"--top must be at least 1, not {top}.")
    require_output(output, format=format, overwrite=overwrite)
    listed = isinstance(cube, list | tuple) and all(isinstance(item, str | os.PathLike) for item in cube)
    sources: Any = cube if listed else [cube]
    scenes: Any = named_scenes(sources, dict(reading)) if listed or isinstance(cube, str | os.PathLike) else {"": cube}
    detector, folder = (
        _Detector(method, top, trust_units, seed, len(scenes) > 1),
        Folder(output, "detect") if output else None,
    )
    inputs = input_files(*scenes.values(), target, truth, *reading.values())
    settings = {"target": target, "target_pixel": target_pixel, "truth": truth, "seed": seed, **reading}
    if len(scenes) > 1:
        require(truth is None, "--truth takes one scene. Leave it out, or give one.")
        require(
            method in COMPARABLE, f"The scores of {method} do not compare between scenes. Use {', '.join(COMPARABLE)}."
        )

        def detect_in(path: Path) -> tuple[Detection, Pixels]:
            source = read(path, **reading)
            given = None if target is None else load_target(target, source, target_name)
            if not isinstance(given, Spectrum):
                raise InputError("A pixel or a mask belongs to one scene. For several, give a spectrum as --target.")
            return detector(source, given, None)

        record = Record(SUMMARY, model=method)
        return search(scenes, detect_in, top, folder, record, inputs, format, overwrite, progress)

    source = read(*scenes.values(), **reading)
    if folder:
        folder.check(SUMMARY, detection_files(source.georeference, format, truth is not None), inputs)
        folder.require_free(overwrite)
    ids = _truth_ids(truth, source)
    given = pixel_mask(target_pixel, source) if target is None else load_target(target, source, target_name)
    result, pixels = detector(source, given, ids)
    if folder:
        with folder.staging() as stage:
            write_detection(stage, result, pixels, method, ids, format)
            folder.commit_run(summary(folder, source, method, settings), stage, overwrite, inputs)
    return result
