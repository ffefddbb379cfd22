"""`predict`: salient objects in one cube, or in many with files for results."""

# Annotations stay text here, so that `inspect.signature` works without the imports that load torch.
from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

from dmssn.errors import require, require_output
from dmssn.io.cubes import CubeLike, ReadOptions, takes_reading
from dmssn.io.formats.envi import map_values
from dmssn.progress import Progress

if TYPE_CHECKING:
    from dmssn.models.loading import ModelLike
    from dmssn.models.prediction import Prediction
    from dmssn.tasks.batch import Batch

PathLike = str | os.PathLike[str]


class PredictOptions(ReadOptions, total=False):
    """The keywords of `predict` that mean the same with and without an output folder."""

    model: ModelLike
    threshold: float
    min_area: int
    max_area: int | None
    top: int | None
    split_touching: bool
    erode: int
    tile: int | None
    pixel_size: float | None
    device: str


@overload
def predict(source: CubeLike, output: None = None, **options: Unpack[PredictOptions]) -> Prediction: ...


@overload
def predict(
    source: CubeLike | Sequence[PathLike],
    output: PathLike,
    *,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
    **options: Unpack[PredictOptions],
) -> Batch: ...


@takes_reading
def predict(
    source: CubeLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    model: ModelLike = "universal",
    threshold: float = 0.5,
    min_area: int = 1,
    max_area: int | None = None,
    top: int | None = None,
    split_touching: bool = False,
    erode: int = 0,
    tile: int | None = None,
    pixel_size: float | None = None,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    device: str = "auto",
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Prediction | Batch:
    """Find the objects that stand out.

    Args:
        source: A cube, a path or a (rows, cols, bands) array. With `output`: any files and folders.
        output: The folder for maps, tables and the report.
        model: A name from `list_models()`, `universal` by default; a model file; or a loaded model.
        threshold: The probability from which a pixel is in the mask; 0.5 by default.
        min_area: Objects of fewer pixels are dropped.
        max_area: So are objects of more.
        top: Keep only this many objects of each scene, those with the highest scores.
        split_touching: Also cut objects at every neck.
        erode: Leave this many pixels of each object's edge out of its spectrum.
        tile: For a model with one look: tiles of this side, or 0 for the whole. By default the shape decides.
        pixel_size: In millimetres, for sizes in the tables.
        format: Of the maps: `png`, `tif`, `envi` or `npy`. By default PNG, or GeoTIFF for georeferenced input.
        overwrite: Replace earlier results.
        resume: Skip the scenes that an earlier run finished.
        device: `auto` (the default), `cpu`, `cuda` or `mps`.
        progress: Called as scenes finish.
        reading: Options of `read`.

    Returns:
        The cube's `Prediction` or, with `output`, a `Batch` that lists what was done and what failed.

    Example:
        >>> [found.area for found in dmssn.predict("tray.hdr", min_area=20).objects]
        >>> dmssn.predict("trays", "results", resume=True).failed
    """
    require_output(output, format=format, overwrite=overwrite, resume=resume)
    several = isinstance(source, list | tuple) and all(isinstance(item, str | os.PathLike) for item in source)
    sources: Any = source if several else [source]
    if len(sources) == 1 and isinstance(sources[0], str | os.PathLike):
        path = Path(sources[0])
        if path.suffix.lower() == ".hdr" and path.is_file():
            map_values(path)  # refuses a false header before the second that torch takes to load
    from dmssn.models.base import Selection
    from dmssn.models.loading import shared_model
    from dmssn.nn.devices import own_device

    selection = Selection(threshold, min_area, max_area, top, split_touching, erode, tile, pixel_size)
    options: dict[str, Any] = {**vars(selection), **reading}
    if output is None:
        require(not several, "Several inputs need an output folder.")
        return shared_model(model, device).predict(sources[0], **options)
    from dmssn.outputs.scenes import SceneFolder
    from dmssn.tasks.batch import run_batch

    loaded = shared_model(model, own_device(device))
    return run_batch(sources, loaded, SceneFolder(output, format), options, overwrite, resume, progress)
