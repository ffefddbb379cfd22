"""Data sets on disk: `cubes/` and `masks/`, and the layouts of HSOD-BIT and HS-SOD."""

from dataclasses import dataclass
from pathlib import Path

from dmssn.errors import InputError, require, require_exists
from dmssn.io.folders import find_cubes, find_maps, scene_name, stem
from dmssn.io.splits import published_set

CUBE_FOLDERS = ("cubes", "hyperspectral")
MASK_FOLDERS = ("masks", "ground_truth", "ground-truth", "gt")


@dataclass(frozen=True)
class DataSet:
    """Cubes and masks, paired by stem.

    Attributes:
        pairs: Each scene's cube and mask.
        test: The scenes under a folder named `test`.
        default_split: `dmssn` for a download of a public set that has no such folder.
    """

    pairs: dict[str, tuple[Path, Path]]
    test: list[str]
    lone_cubes: list[Path]
    lone_masks: list[Path]
    default_split: str | None


def _inner(folder: Path, names: tuple[str, ...]) -> Path | None:
    found = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()} if folder.is_dir() else {}
    return next((found[name] for name in names if name in found), None)


def is_data_set(folder: Path) -> bool:
    """Whether a path is a folder with one of cubes inside."""
    return _inner(folder, CUBE_FOLDERS) is not None


def read_data_set(folder: Path, raw_frames: bool = False) -> DataSet:
    """List a data set without opening its files."""
    require_exists(folder)
    cube_folder, mask_folder = _inner(folder, CUBE_FOLDERS), _inner(folder, MASK_FOLDERS)
    if not (cube_folder and mask_folder):
        raise InputError(f"{folder} is not a data set: it needs the folders cubes and masks, paired by file stem.")
    cubes, masks = dict[str, Path](), find_maps(mask_folder)
    for path in find_cubes([cube_folder], raw_frames).values():
        name = stem(path) if raw_frames else scene_name(path)
        require(name not in cubes, f"{cubes.get(name)} and {path} have the same stem. Keep one of them.")
        cubes[name] = path
    pairs = {name: (path, masks[name]) for name, path in cubes.items() if name in masks}
    require(pairs, f"No cube in {cube_folder} has the stem of a mask in {mask_folder}.")
    test = [
        name for name in pairs if "test" in (part.lower() for part in cubes[name].relative_to(cube_folder).parts[:-1])
    ]
    public = cube_folder.name.lower() == "hyperspectral" and not test and published_set(list(pairs))
    lone = ([path for name, path in found.items() if name not in pairs] for found in (cubes, masks))
    return DataSet(pairs, test, next(lone), next(lone), "dmssn" if public else None)
