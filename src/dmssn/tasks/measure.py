"""`measure`: the tables and report of `predict`, from the user's own masks."""

import os
from pathlib import Path
from typing import Any, Unpack, overload

from dmssn.errors import require, require_output
from dmssn.io.cubes import CubeLike, ReadOptions, takes_reading
from dmssn.io.folders import find_cubes, find_maps, scene_name
from dmssn.models.given import GivenMasks, MaskLike
from dmssn.models.prediction import Prediction
from dmssn.outputs.scenes import SceneFolder
from dmssn.progress import Progress
from dmssn.tasks.batch import Batch, run_batch


def _paired(cubes: CubeLike, masks: MaskLike, raw_frames: bool) -> GivenMasks:
    is_folder = isinstance(masks, str | os.PathLike) and Path(masks).is_dir()
    paths = list(find_cubes([cubes], raw_frames).values()) if isinstance(cubes, str | os.PathLike) else []
    if not is_folder:
        require(len(paths) <= 1, f"{cubes} holds {len(paths)} scenes, so give a folder of masks, paired by stem.")
        return GivenMasks(lambda _: masks)
    found = find_maps(Path(masks))  # type: ignore[arg-type]
    require(paths, f"An array has no name to find its mask by in {masks}. Give the mask itself.")
    for path in paths:
        require(scene_name(path) in found, f"{path} has no mask of the same stem in {masks}.")
    return GivenMasks(lambda path: found[scene_name(path or Path())])


class MeasureOptions(ReadOptions, total=False):
    """The keywords of `measure` that mean the same with and without an output folder."""

    erode: int
    pixel_size: float | None


@overload
def measure(cubes: CubeLike, masks: MaskLike, output: None = None, **options: Unpack[MeasureOptions]) -> Prediction: ...


@overload
def measure(
    cubes: CubeLike,
    masks: MaskLike,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
    **options: Unpack[MeasureOptions],
) -> Batch: ...


@takes_reading
def measure(
    cubes: CubeLike,
    masks: MaskLike,
    output: str | os.PathLike[str] | None = None,
    *,
    erode: int = 0,
    pixel_size: float | None = None,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Prediction | Batch:
    """Measure the objects of masks: their shapes, places and spectra.

    Args:
        cubes: A cube, a path or an array. With `output`, also a folder.
        masks: A mask or object ids, as an array or a file; or a folder of them, paired by stem. Ids are kept, and the
            pieces of a plain mask are numbered in reading order.
        output: The folder for maps, tables and the report.
        erode: Leave this many pixels of each object's edge out of its spectrum.
        pixel_size: In millimetres, for sizes in the tables.
        format: Of the maps, as in `predict`.
        overwrite: Replace these scenes' earlier results.
        resume: Skip the scenes that an earlier run finished.
        progress: Called as scenes finish.
        reading: Options of `read`.

    Returns:
        The cube's `Prediction` or, with `output`, a `Batch` that lists what was done and what failed.

    Example:
        >>> [found.length for found in dmssn.measure("tray.hdr", "tray.png").objects]
    """
    require_output(output, format=format, overwrite=overwrite, resume=resume)
    model = _paired(cubes, masks, bool(reading.get("mosaic")))
    options: dict[str, Any] = {"erode": erode, "pixel_size": pixel_size, **reading}
    if output is None:
        return model.predict(cubes, **options)
    return run_batch([cubes], model, SceneFolder(output, format), options, overwrite, resume, progress)
