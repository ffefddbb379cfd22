"""`read`: any supported file as a `Cube`."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import InputError, reading, require, require_exists
from dmssn.io import products
from dmssn.io.calibration import calibrate
from dmssn.io.folders import Scan, item_of
from dmssn.io.formats import READERS, envi, geotiff
from dmssn.io.formats.containers import write_npy
from dmssn.io.maps import split_array_name
from dmssn.io.objects import as_cube
from dmssn.io.products import mosaic as mosaics
from dmssn.io.products.numbered_bands import band_files, read_folder
from dmssn.io.spectra import read_wavelengths
from dmssn.progress import log

# Besides these: xarray's DataArray and Dataset, and Spectral Python's images.
CubeLike = Cube | np.ndarray | str | os.PathLike[str]
WINDOW = re.compile(r"(\d*):(\d*),(\d*):(\d*)")


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`, which every function that opens cubes takes too."""

    variable: str | None
    band_axis: int | None
    wavelengths: Sequence[float] | np.ndarray | str | os.PathLike[str] | None
    white: CubeLike | Sequence[int] | None
    dark: CubeLike | None
    bands: str | Sequence[int] | None
    roi: str | Sequence[int] | None
    mosaic: int | str | None


def takes_reading[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a function with `**reading` refuse, by name, any keyword that neither it nor `read` has."""
    known = [*list(inspect.signature(function).parameters)[:-1], *ReadOptions.__annotations__]

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            hint = "".join(f" Did you mean {near}=?" for near in get_close_matches(name, known, 1))
            raise InputError(f"{function.__name__} has no option {name}=.{hint}")
        return function(*arguments, **keywords)

    return checked


def _by_format(path: Path, variable: str | None, band_axis: int | None) -> Cube:
    require(path.stat().st_size, f"{path} is empty. Copy or download it again.")
    if reader := READERS.get(path.suffix.lower()):
        return reader(path, variable, band_axis)
    require(
        path.suffix.lower() in envi.DATA_SUFFIXES or envi.header_of(path),
        f"{path} is not a cube: give ENVI, MAT, HDF5, NetCDF, NPY, NPZ, TIFF, a colour image or a folder of bands.",
    )
    return envi.read_envi(path)


def _scene_in(folder: Path, raw_frames: bool = False) -> list[Path]:
    found = Scan(raw_frames)
    found.add_folder(folder)
    return [folder] if folder in found.scenes.values() else list(found.scenes.values())


def _require_several_bands(cube: Cube) -> None:
    """Refuse a grey picture, however it is stored; it may be a mosaic sensor's raw frame."""
    if cube.details.get("format") not in ("grey image", "RGB image"):
        return
    values = cube.window(slice(0, 512), slice(0, 512))
    if (values == values[..., :1]).all() and (cube.sample(32) == cube.sample(32)[..., :1]).all():
        mosaics.require_no_pattern(values[..., 0], cube.name)
        require(
            cube.shape[2] > 1,
            f"{cube.name} is one grey image, not a cube. Give its folder of bands, or --mosaic for a raw frame.",
        )
        log.warning("%s is one grey image in three equal channels, so it has no spectra.", cube.name)


def _open(
    source: CubeLike, variable: str | None, band_axis: int | None, mosaic: int | str | None
) -> tuple[Cube, products.Item | None]:
    """The stored cube, and what its product says of it."""
    if not isinstance(source, str | os.PathLike):
        frame = np.atleast_3d(source) if mosaic and isinstance(source, np.ndarray) else source
        cube = frame if isinstance(frame, Cube) else as_cube(frame, variable, band_axis)
        return mosaics.unpacked(cube, mosaic) if mosaic else cube, None
    path = Path(source)
    with reading(path, "a cube"):
        require_exists(path)
        if path.is_dir():
            scenes = _scene_in(path, bool(mosaic))
            require(scenes, f"{path} is a folder, and holds no cube and no series of numbered grey images.")
            require(len(scenes) == 1, f"{path} holds {len(scenes)} scenes. Give one of them, such as {scenes[0]}.")
            if scenes == [path]:
                return read_folder(path), None
            path = scenes[0]
        if mosaic:
            return mosaics.unpacked(_by_format(path, variable, band_axis), mosaic), None
        item = products.recognize(path)
        cube = item.open(variable) if item and item.open else _by_format(path, variable, band_axis)
        _require_several_bands(cube)
        if item:
            cube = replace(cube, exposure=item.exposure(), details={"product": item.product} | cube.details)
        if "georeference" in cube.details:
            log.warning("%s: its georeference is %s.", path, cube.details["georeference"])
        return cube, item


def _band_indices(bands: str | Sequence[int], cube: Cube) -> np.ndarray:
    count, chosen = cube.shape[2], list[int]()
    for part in bands.split(",") if isinstance(bands, str) else map(str, bands):
        found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:-\s*(\d+(?:\.\d+)?))?\s*(nm)?\s*", part)
        if not found or ("." in part and not found[3]):
            raise InputError(
                f"--bands cannot use {part!r}. Give numbers from 0, as in 0-99,120, or a range: 450-900nm."
            )
        low, high = float(found[1]), float(found[2] or found[1])
        if not found[3]:
            require(low <= high < count, f"--bands {part}: {cube.name} has bands 0-{count - 1}.")
            chosen += range(int(low), int(high) + 1)
        elif cube.wavelengths is None:
            raise InputError(f"--bands {part}: {cube.name} has no wavelengths. Give --wavelengths, or band numbers.")
        else:
            chosen += np.flatnonzero((cube.wavelengths >= low) & (cube.wavelengths <= high)).tolist()
    require(chosen, f"--bands leaves none of the bands of {cube.name}.")
    return np.unique(chosen)


def _window(roi: str | Sequence[int], cube: Cube, option: str) -> tuple[slice, slice]:
    text = roi if isinstance(roi, str) else "{}:{},{}:{}".format(*roi) if len(roi) == 4 else str(roi)
    found = WINDOW.fullmatch(text.replace(" ", ""))
    if not found:
        raise InputError(f"{option} cannot use {text!r}. Give TOP:BOTTOM,LEFT:RIGHT, as in 0:100,50:200.")
    rows, cols = cube.shape[:2]
    top, bottom, left, right = (int(part or whole) for part, whole in zip(found.groups(), (0, rows, 0, cols)))
    require(
        top < bottom <= rows and left < right <= cols, f"{option} {text} is not inside {cube.name} ({rows} x {cols})."
    )
    return slice(top, bottom), slice(left, right)


def read(
    source: CubeLike,
    *,
    variable: str | None = None,
    band_axis: int | None = None,
    wavelengths: Sequence[float] | np.ndarray | str | os.PathLike[str] | None = None,
    white: CubeLike | Sequence[int] | None = None,
    dark: CubeLike | None = None,
    bands: str | Sequence[int] | None = None,
    roi: str | Sequence[int] | None = None,
    mosaic: int | str | None = None,
) -> Cube:
    """Open a cube, lazily where the format allows.

    Args:
        source: A file, a folder that holds one scene, a (rows, cols, bands) array, an xarray object, or a Spectral
            Python image.
        variable: Which array of a file that holds several.
        band_axis: The axis of the stored array that holds the bands, where the format does not say.
        wavelengths: Band centres in nm, or a text file of them; they replace the file's own.
        white: A white reference, or the window of the scene that shows one, written as `roi` is. A Specim or Headwall
            capture finds its own.
        dark: A dark reference, likewise.
        bands: Bands to keep, counted from 0: a list, `"0-99,120"` or `"450-900nm"`.
        roi: The window to keep: `"TOP:BOTTOM,LEFT:RIGHT"`, or these four numbers.
        mosaic: The side of a snapshot sensor's pattern of filters, or `"ROWSxCOLS"`, to unpack its raw frame.

    Raises:
        InputError: The file or an option cannot be used.

    Example:
        >>> cube = dmssn.read("scan.hdr", white="white.hdr", bands="450-900nm")
        >>> cube.shape, cube.wavelengths, np.asarray(cube)
    """
    cube, item = _open(source, variable, band_axis, mosaic)
    if isinstance(wavelengths, str | os.PathLike):
        listed = read_wavelengths(Path(wavelengths))
        require(
            len(listed) == cube.shape[2],
            f"{wavelengths} lists {len(listed)} wavelengths, but {cube.name} has {cube.shape[2]} bands.",
        )
        wavelengths = listed
    if wavelengths is not None:
        cube = replace(cube, wavelengths=np.asarray(wavelengths))

    def reference(given: Any) -> Cube | None:
        return None if given is None else _open(given, None, band_axis, mosaic)[0]

    white_dark = item.white_dark if item and white is None else None
    white, dark = item.white if item and white is None else white, item.dark if item and dark is None else dark
    text = os.fspath(white).replace(" ", "") if isinstance(white, str | os.PathLike) else ""
    if WINDOW.fullmatch(text) or (isinstance(white, tuple | list) and np.shape(white) == (4,)):
        cube = calibrate(cube, _window(text or white, cube, "--white"), reference(dark))  # type: ignore[arg-type]
    elif white is not None or dark is not None:
        cube = calibrate(cube, reference(white), reference(dark), reference(white_dark))
    if roi is not None:
        rows, cols = _window(roi, cube, "--roi")
        top, left, *whole = cube.corner or (0, 0, *cube.shape[:2])
        cube = replace(cube.crop(rows, cols), corner=(top + rows.start, left + cols.start, whole[0], whole[1]))
    return cube if bands is None else cube.select(_band_indices(bands, cube))


def _files(path: Path) -> list[Path]:
    """The last is the same whichever of a scene's files was given."""
    if path.is_dir():
        return [file for scene in _scene_in(path) for file in (band_files(scene) if scene.is_dir() else _files(scene))]
    item = item_of(path)
    header = None if path.suffix.lower() in READERS else envi.header_of(path)
    own = [path, header, *envi.data_files(header)] if header else [path]
    return [*item.files, item.path] if item and item.files and not header and item.path.is_file() else own


def input_files(*sources: object) -> list[Path]:
    """The files behind any of these that are cubes or paths, which nothing may overwrite."""
    files = []
    for source in (source.path if isinstance(source, Cube) else source for source in sources):
        path = split_array_name(Path(source))[0] if isinstance(source, str | os.PathLike) and source else None
        files += _files(path) if path and os.path.exists(path) else []  # noqa: PTH110 - options need not be paths
    return files


def reference_files(source: CubeLike) -> list[Path]:
    """The files of the references that `read` finds by itself for a path."""
    item = item_of(Path(source)) if isinstance(source, str | os.PathLike) else None
    return input_files(item.white, item.dark, item.white_dark) if item else []


def cube_files(path: Path) -> list[Path]:
    """The files that `write_cube` makes."""
    suffix = path.suffix.lower()
    if suffix in (".npy", *geotiff.SUFFIXES):
        return [path]
    require(suffix not in READERS, f"{path}: cubes are written as ENVI (.hdr), GeoTIFF (.tif) or .npy.")
    return envi.envi_files(path)


def write_cube(path: Path, cube: Cube) -> None:
    """Write GeoTIFF or NPY if the suffix says so, and otherwise ENVI."""
    if path.suffix.lower() in geotiff.SUFFIXES:
        geotiff.write_tiff(path, cube)
    elif path.suffix.lower() == ".npy":
        write_npy(path, cube.shape, (cube.window(rows) for rows in cube.strips()))
    else:
        envi.write_envi(path, cube)
