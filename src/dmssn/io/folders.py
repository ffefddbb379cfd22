"""Finding cubes and maps in folders, and naming them."""

import glob
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dmssn.errors import InputError, reachable, require, require_exists
from dmssn.io import maps, products
from dmssn.io.formats import READERS, envi, images
from dmssn.io.vectors import is_drawing

# In a results folder: its record, and the files that a user had edited when they were replaced.
RECORDS, KEPT = ".dmssn", "kept"
_RESULTS = {RECORDS, KEPT, "saliency", "masks", "labels", "objects"}


def stem(path: Path) -> str:
    """A file's name without its suffixes: `x` for `x.hdr`, `x.img`, `x.img.hdr` and the folder `x`."""
    if path.is_dir():
        return path.resolve().name
    if path.suffix.lower() not in (".hdr", ".json", ".geojson", *READERS, *envi.DATA_SUFFIXES):
        return path.name
    inner = Path(path.stem)
    return inner.stem if path.suffix.lower() == ".hdr" and inner.suffix.lower() in envi.DATA_SUFFIXES else path.stem


def item_of(path: Path) -> products.Item | None:
    """As `products.recognize`, but a broken file is left for its reader to report."""
    try:
        return products.recognize(path)
    except InputError, OSError:
        return None


def scene_name(path: Path) -> str:
    """The name that a scene's product gives it, or else its stem."""
    item = item_of(path)
    return item.name if item and item.name else stem(path)


def _visible(folder: Path) -> list[Path]:
    paths = (reachable(path) for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(paths, key=images.natural_key)


def _is_cube_file(path: Path) -> bool:
    """Whether a file's name is that of a cube; of ENVI's two files, the header is."""
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        # GDAL and ENVI leave headers beside TIFFs; the TIFF is the scene.
        beside = [path.with_suffix(end) for end in (".tif", ".tiff", ".TIF", ".TIFF")]
        described = Path(path.stem).suffix.lower() in READERS or any(file.exists() for file in beside)
        return not described or bool(envi.data_files(path))
    return suffix in READERS or (suffix in envi.DATA_SUFFIXES[:8] and not envi.header_of(path))


@dataclass
class Scan:
    """What some files and folders hold.

    Attributes:
        raw_frames: Every image is a scene of its own, as a mosaic sensor's frames are.
        scenes: The path of each scene, by what identifies it.
        passed_over: Why each other image or folder is not a scene.
    """

    raw_frames: bool = False
    scenes: dict[Path, Path] = field(default_factory=dict)
    passed_over: dict[Path, str] = field(default_factory=dict)
    _seen: set[Path] = field(default_factory=set)

    def add_file(self, path: Path) -> None:
        """Add the scene that a file belongs to."""
        item = None if self.raw_frames else item_of(path)
        if item and item.aside:
            self.passed_over[path] = f"{item.product}: {item.aside}"
            return
        path = item.path if item else path
        header = None if path.is_dir() or path.suffix.lower() in READERS else envi.header_of(path)
        single = header and len(envi.data_files(header)) == 1
        self.scenes.setdefault((header if header and single else path).resolve(), path)

    def add_folder(self, folder: Path) -> None:
        """Add all that is under a folder."""
        if folder.resolve() in self._seen:  # a link back up the tree
            return
        self._seen.add(folder.resolve())
        entries = _visible(folder)
        is_data_set = any(path.name.lower() == "cubes" for path in entries)
        skipped = _RESULTS if (folder / RECORDS).is_dir() else {"masks"} if is_data_set else set()
        for path in entries:
            if path.is_dir() and path.name in skipped:
                self.passed_over[path] = "masks or earlier results"
            elif path.is_dir():
                self.add_folder(path)
            elif _is_cube_file(path):
                self.add_file(path)

    @property
    def named(self) -> dict[str, Path]:
        """Each scene under a name of its own."""
        paths = list(self.scenes.values())
        return unique_names(paths, [stem(path) if self.raw_frames else scene_name(path) for path in paths])


def expanded(inputs: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Paths with their wildcards filled in, which Windows' shells leave to the program."""
    paths = []
    for given in map(Path, inputs):
        matches = [] if os.path.lexists(given) else glob.glob(str(given))  # noqa: PTH207 - Path.glob takes no root
        paths += sorted(map(Path, matches), key=images.natural_key) or [given]
    return paths


def scan(inputs: Iterable[str | os.PathLike[str]], raw_frames: bool = False) -> Scan:
    """Look through files and folders, of which each folder must hold something."""
    found, paths = Scan(raw_frames), expanded(inputs)
    for given in paths:
        require_exists(given)
        if given.is_dir():
            inner = Scan(raw_frames)
            inner.add_folder(given)
            require(
                inner.scenes or inner.passed_over,
                f"{given} holds no cube. Give ENVI, MAT, HDF5, NetCDF, NPY, NPZ, TIFF or colour images.",
            )
            found.scenes |= {key: path for key, path in inner.scenes.items() if key not in found.scenes}
            found.passed_over |= inner.passed_over
        else:
            found.add_file(given)
    # A shell's wildcard also lists references and previews. With nothing else, they are what is meant.
    if not found.scenes:
        found.scenes = {path.resolve(): path for path in found.passed_over if path.is_file()}
        found.passed_over = {}
    return found


def find_cubes(inputs: Iterable[str | os.PathLike[str]], raw_frames: bool = False) -> dict[str, Path]:
    """Each scene of these files and folders once, under a name of its own."""
    return scan(inputs, raw_frames).named


def unique_names(paths: list[Path], names: list[str]) -> dict[str, Path]:
    """Where names clash: with the folder before them, then with the suffix, then with a number."""
    for part in (lambda path: f"{path.absolute().parent.name}_{{}}"), (lambda path: f"{{}}_{path.suffix[1:]}"):
        groups: dict[str, set[str]] = {}
        for name, path in zip(names, paths):
            groups.setdefault(name.casefold(), set()).add(part(path))
        names = [part(p).replace("{}", n, 1) if len(groups[n.casefold()]) > 1 else n for n, p in zip(names, paths)]
    taken, result = Counter(name.casefold() for name in names), {}
    for name, path in zip(names, paths):
        number, unique = 0, name
        while taken[unique.casefold()] > (unique == name):
            number += 1
            unique = f"{name}_{number}"
        taken[unique.casefold()] += unique != name
        result[unique] = path
    return result


def find_maps(source: Path) -> dict[str, Path]:
    """One-band images and drawn labels by stem, from one file or anywhere under a folder."""
    require_exists(maps.split_array_name(source)[0])
    if not source.is_dir():
        return {stem(maps.split_array_name(source)[0]): source}
    found: dict[str, Path] = {}
    for path in _visible(source):
        is_map = path.suffix.lower() in maps.SUFFIXES or (path.is_file() and is_drawing(path))
        inner = find_maps(path) if path.is_dir() else {stem(path): path} if is_map else {}
        for name, file in inner.items():
            require(name not in found, f"{found.get(name)} and {file} have the same stem. Keep one of them.")
            found[name] = file
    return found
