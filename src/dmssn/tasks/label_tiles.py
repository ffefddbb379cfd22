"""Cubes paired with their class labels: one, a folder of tiles, or WHU-OHS's layout."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.io.cubes import CubeLike, read
from dmssn.io.folders import find_cubes, find_maps, scene_name
from dmssn.io.masks import Legend, class_ids, read_labels
from dmssn.spectral.pixels import Pixels

Labels = np.ndarray | str | os.PathLike[str]


@dataclass(frozen=True)
class Tile:
    """A cube, opened when needed, with class ids (rows, cols) to train on and to test on; 0 is unknown."""

    name: str
    cube: Callable[[], Cube]
    pixels: Callable[[], Pixels]
    train: np.ndarray
    test: np.ndarray
    sources: tuple[object, ...]

    def with_labels(self, train: np.ndarray, test: np.ndarray) -> Tile:
        """The same cube under other labels."""
        return replace(self, train=train, test=test)


def _class_ids(labels: Labels | None, cube: Cube, legend: Legend) -> np.ndarray:
    if labels is None:
        return np.broadcast_to(np.uint8(0), cube.shape[:2])
    if isinstance(labels, str | os.PathLike):
        name, values = os.fspath(labels), read_labels(Path(labels), cube, legend)
    else:
        name = "The label array"
        values = class_ids(np.asarray(labels), name)
    hint = " It may be transposed." if values.shape == cube.shape[1::-1] else ""
    require(
        values.shape == cube.shape[:2],
        f"{name} has shape {values.shape}, but {cube.name} has {cube.shape[:2]} pixels.{hint}",
    )
    return values


def _tile(
    name: str,
    source: CubeLike,
    train: Labels | None,
    test: Labels | None,
    reading: dict[str, Any],
    legend: Legend,
    keep: bool,
) -> Tile:
    cube = partial(read, source, **reading)

    def pixels() -> Pixels:
        return Pixels.of(cube())

    opened = cube()
    ids = _class_ids(train, opened, legend), _class_ids(test, opened, legend)
    if keep:
        return Tile(name, lambda: opened, cache(lambda: Pixels.of(opened)), *ids, (source, train, test))
    return Tile(name, cube, pixels, *ids, (source, train, test))


def gather_tiles(
    source: CubeLike, labels: Labels | None, test: Labels | None, reading: dict[str, Any], legend: Legend
) -> tuple[list[Tile], bool]:
    """The tiles, and whether the source was a single cube. The names of classes go into `legend`."""
    folder = Path(source) if isinstance(source, str | os.PathLike) else None
    if folder and (folder / "tr/image").is_dir():
        # WHU-OHS: learn from `tr` and test on `ts`. Tiles of different parts may share a stem.
        tiles = []
        for part in ("tr", "ts") if (folder / "ts/image").is_dir() else ("tr",):
            maps = find_maps(folder / part / "label")
            for name, path in find_cubes([folder / part / "image"]).items():
                own = maps.get(scene_name(path))
                taught, tested = (own, None) if part == "tr" else (None, own)
                tiles.append(_tile(f"{part}_{name}", path, taught, tested, reading, legend, keep=False))
        return tiles, False
    cubes = find_cubes([folder], bool(reading.get("mosaic"))) if folder and folder.is_dir() else {}
    paired = any(isinstance(x, str | os.PathLike) and Path(x).is_dir() for x in (labels, test))
    if not cubes or list(cubes.values()) == [folder] or (len(cubes) == 1 and labels is not None and not paired):
        return [
            _tile(scene_name(folder) if folder else "scene", source, labels, test, reading, legend, keep=True)
        ], True
    require(
        not any(isinstance(x, np.ndarray) for x in (labels, test)), f"{folder} holds tiles, so give a folder of labels."
    )
    train_maps, test_maps = ({} if given is None else find_maps(Path(given)) for given in (labels, test))  # type: ignore[arg-type]
    for name, path in (train_maps | test_maps).items():
        require(name in map(scene_name, cubes.values()), f"{path} has no cube of the same stem in {folder}.")
    return [
        _tile(n, p, train_maps.get(scene_name(p)), test_maps.get(scene_name(p)), reading, legend, keep=False)
        for n, p in cubes.items()
    ], False
