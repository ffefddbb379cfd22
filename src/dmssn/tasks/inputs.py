"""The scenes that a command is given. Finding them does not wait for torch."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.io.cubes import CubeLike, input_files
from dmssn.io.folders import find_cubes, stem
from dmssn.io.objects import as_cube


def named_scenes(sources: Sequence[CubeLike], options: dict[str, Any]) -> dict[str, CubeLike]:
    """The scenes of files and folders, or one cube, by the names that they would have in an empty folder."""
    require(sources, "There is no input. Give a cube or a folder.")
    first = sources[0]
    if not isinstance(first, str | os.PathLike):
        first = (
            first
            if isinstance(first, Cube | np.ndarray)
            else as_cube(first, options.get("variable"), options.get("band_axis"))
        )
        return {stem(first.path) if isinstance(first, Cube) and first.path else "scene": first}
    references = {file.resolve() for file in input_files(options.get("white"), options.get("dark"))}
    found = find_cubes(sources, bool(options.get("mosaic")))  # type: ignore[arg-type]
    return {name: path for name, path in found.items() if path.resolve() not in references} or dict(found)
