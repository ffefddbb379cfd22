"""What a product says of a file, and the means by which products look around."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from dmssn.cube import Cube
from dmssn.io.formats.images import natural_key

Group = dict[str, Path]


@dataclass(frozen=True)
class Item:
    """A scene, or a file that is passed over.

    Attributes:
        product: The product's name.
        path: The one path that stands for the scene, whichever of its files was asked about.
        name: The scene's name, if not that path's stem.
        files: Any other files that its values or metadata come from.
        open: Reads it, given the name of an array or None. Without this, the file's format does.
        white: Its own white reference.
        dark: Its own dark reference.
        white_dark: The dark reference that was taken at the white one's exposure, if there is a second.
        exposure: In milliseconds, where references may need scaling by it.
        aside: What the file is, if it is not a scene. It is still read if it is asked for alone.
    """

    product: str
    path: Path
    name: str | None = None
    files: tuple[Path, ...] = ()
    open: Callable[[str | None], Cube] | None = None
    white: Path | None = None
    dark: Path | None = None
    white_dark: Path | None = None
    exposure: Callable[[], float | None] = lambda: None
    aside: str | None = None


@lru_cache(maxsize=256)
def _groups(folder: Path, pattern: re.Pattern[str], version: int) -> dict[str, Group]:
    found: dict[str, Group] = {}
    matches = (pattern.fullmatch(path.name) for path in folder.iterdir() if path.name[0] != ".")
    for match in sorted((match for match in matches if match), key=lambda match: natural_key(Path(match[0]))):
        found.setdefault(match["scene"].lower(), {}).setdefault(match["part"].lower(), folder / match[0])
    return found


def groups(folder: Path, pattern: re.Pattern[str]) -> dict[str, Group]:
    """A folder's files by the `scene` and then the `part` in their names, both in lower case."""
    if not folder.is_dir():
        return {}
    changed = folder.stat().st_mtime_ns
    # A flight's folder is listed once for all its files, unless it changed too lately for its time to be trusted.
    return _groups(folder, pattern, changed if time.time_ns() - changed > 2e9 else time.time_ns())


def group_of(path: Path, pattern: re.Pattern[str]) -> Group:
    """The files beside this one that have its `scene`; none if its name does not fit."""
    match = pattern.fullmatch(path.name)
    return groups(path.parent, pattern).get(match["scene"].lower(), {}) if match else {}


def hdf5_member(path: Path, *patterns: str) -> str | None:
    """The first of these arrays that an HDF5 or NetCDF-4 file has. A leading `*/` stands for any top group."""
    if path.suffix.lower() not in (".h5", ".hdf5", ".he5", ".nc", ".nc4"):
        return None
    import h5py

    try:
        with h5py.File(path, "r") as file:
            names = (x.replace("*", top) for x in patterns for top in (list(file) if x[0] == "*" else [""]))
            return next((name for name in names if isinstance(file.get(name), h5py.Dataset)), None)
    except OSError, ValueError:  # the format's own reader will say what is wrong
        return None
