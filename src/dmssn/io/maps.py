"""One-band images: masks, label images and saliency maps."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dmssn.cube import Cube, Georeference
from dmssn.errors import reachable, reading, require, require_choice
from dmssn.io.formats import containers, envi, geotiff, images

SUFFIXES = (*images.SUFFIXES, *geotiff.SUFFIXES, *containers.KINDS, ".hdr")
FORMATS = {"png": ".png", "tif": ".tif", "envi": ".hdr", "npy": ".npy"}


@dataclass(frozen=True)
class Plane:
    """A one-band image, or a picture in colour, as it is stored.

    Attributes:
        name: How messages call it.
        values: (rows, cols) or (rows, cols, 3).
        clear: Transparent pixels, (rows, cols).
        palette: The colour (256, 3) that each value stands for.
    """

    name: str
    values: np.ndarray
    clear: np.ndarray
    palette: np.ndarray | None = None
    nodata: float | None = None
    georeference: Georeference | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, cols)."""
        return self.values.shape[:2]


def _plane(path: Path, values: np.ndarray) -> Plane:
    """A fourth channel is transparency."""
    clear = values[..., 3] == 0 if values.shape[2:] == (4,) else np.zeros(values.shape[:2], bool)
    colours = values if values.ndim == 2 else values[..., 0] if values.shape[2] == 1 else values[..., :3]
    return Plane(str(path), colours, clear)


def split_array_name(path: Path) -> tuple[Path, str | None]:
    """A file, and the name of one of its arrays or properties where that follows a colon, as in `gt.mat:train`."""
    file, colon, name = str(path).rpartition(":")
    named = colon and Path(file).is_file() and not path.exists()
    return (Path(file), name.replace(os.sep, "/")) if named else (path, None)


def read_plane(path: Path) -> Plane:
    """From a picture, a TIFF, an ENVI file, or the 2-D array of a MAT, HDF5 or NumPy file."""
    path, array = split_array_name(path)
    require(reachable(path).is_file(), f"{path} does not exist.")
    suffix = path.suffix.lower()
    if suffix in images.SUFFIXES:
        image = images.open_image(path)
        if image.mode != "P":
            return _plane(path, np.asarray(image.convert("RGBA") if image.mode in ("LA", "PA", "CMYK") else image))
        palette = np.resize(np.array(image.getpalette(), np.uint8), (256, 3))
        return Plane(str(path), np.asarray(image), np.asarray(image.convert("RGBA"))[..., 3] == 0, palette)
    if suffix in containers.KINDS:
        found = containers.variables(path)
        flat = [name for name, item in found.items() if sum(size > 1 for size in item.shape) == 2]
        with reading(path, "a map"):
            item = found[containers.choose(path, found, flat, array, "2-D array")]
            return replace(_plane(path, item.read().squeeze()), nodata=next(iter(item.fill_values), None))
    require(
        suffix in geotiff.SUFFIXES or envi.header_of(path),
        f"{path} is not a map. Give a picture, TIFF, ENVI, MAT or NumPy; or as labels, GeoJSON, LabelMe or ENVI ROIs.",
    )
    cube = geotiff.read_tiff(path) if suffix in geotiff.SUFFIXES else envi.read_envi(path)
    require(cube.shape[2] in (1, 3, 4), f"{path} has {cube.shape[2]} bands; a mask or map has one.")
    return replace(_plane(path, np.asarray(cube)), nodata=cube.nodata, georeference=cube.georeference)


def read_saliency(path: Path) -> np.ndarray:
    """See `saliency_values`."""
    return saliency_values(read_plane(path))


def saliency_values(plane: Plane) -> np.ndarray:
    """A map as stored: uint8 for 0-255, or else floats in 0-1."""
    path, values = Path(plane.name), plane.values if plane.palette is None else plane.palette[plane.values]
    if plane.nodata is not None and plane.nodata < 0:  # 0 or 255 is sometimes declared no-data, but only for display
        values = np.where(values == np.array(plane.nodata).astype(values.dtype), 0, values)
    values = values[..., :3].max(2) if values.ndim == 3 else values
    if values.dtype == np.uint8 and values.max() > 1:
        return values
    if values.dtype == np.uint16 or (values.dtype == np.uint8 and path.suffix.lower() in images.SUFFIXES):
        return values / np.float32(np.iinfo(values.dtype).max)
    values = np.nan_to_num(values.astype(np.result_type(values.dtype, np.float32)), nan=0, posinf=2, neginf=-1)
    require(
        values.min() >= -1e-4 and values.max() <= 1.0001,
        f"{path} holds values from {values.min():g} to {values.max():g}. Save saliency as 0-1, or as an image.",
    )
    return values.clip(0, 1)


def as_bytes(probability: np.ndarray) -> np.ndarray:
    """0-1 as 0-255."""
    return (probability * 255 + 0.5).astype(np.uint8)


def map_suffix(format: str | None, georeference: Georeference | None = None) -> str:
    """The suffix for a `--format`; by default PNG, or GeoTIFF where there is a georeference to keep."""
    require_choice("format", format or "png", FORMATS)
    return FORMATS[format or ("tif" if georeference else "png")]


def map_files(path: Path) -> list[Path]:
    """The files that `write_map` makes."""
    return envi.envi_files(path) if path.suffix == ".hdr" else [path]


def write_map(path: Path, values: np.ndarray, georeference: Georeference | None = None) -> None:
    """Write (rows, cols) in the format of the suffix. Masks are 0 or 255, and in PNG probabilities are 0-255."""
    values = values * np.uint8(255) if values.dtype == bool else values
    if path.suffix == ".png":
        images.write_png(path, as_bytes(values) if values.dtype.kind == "f" else values)
    elif path.suffix == ".npy":
        containers.write_npy(path, values.shape, [values])
    else:
        write = geotiff.write_tiff if path.suffix == ".tif" else envi.write_envi
        write(path, Cube(values[..., None], georeference=georeference))
