"""Cubes from other libraries' objects, which are known by their attributes so that none has to be installed."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube, LazyArray
from dmssn.errors import reading
from dmssn.io.formats import envi
from dmssn.io.formats.arrays import cube_from_variables
from dmssn.io.formats.containers import Variable


def _from_xarray(source: Any, variable: str | None, band_axis: int | None) -> Cube:
    arrays = dict(source.data_vars) if hasattr(source, "data_vars") else {source.name or "array": source}
    # A lone time step, say, is no axis of the cube.
    arrays = {name: array.squeeze() if array.ndim > 3 else array for name, array in arrays.items()}
    found = {}
    for name, array in (dict(source.coords) | arrays).items():
        if array.dtype.kind in "buif":
            mapping = {key: value for key, value in array.encoding.items() if key == "grid_mapping"}
            axes = tuple(map(str, array.dims))
            found[str(name)] = Variable(array.shape, array.to_numpy, mapping | array.attrs, axes)
    return replace(cube_from_variables(found, Path("The array"), "xarray", variable, band_axis), path=None)


def _from_spectral(image: Any) -> Cube:
    """Spectral Python has divided by the scale factor already; it applies no gains."""
    raw: np.ndarray | LazyArray = np.asarray(image) if isinstance(image, np.ndarray) else _lazily(image)
    listed = {key: ", ".join(map(str, x)) if isinstance(x, list) else str(x) for key, x in image.metadata.items()}
    scale = float(listed.pop("reflectance scale factor", 1)) or 1
    if "data ignore value" in listed and scale != 1:
        raw = np.asarray(raw[:, :])
        raw = np.where(np.isclose(raw * scale, float(listed.pop("data ignore value"))), np.nan, raw)
    if getattr(image.bands, "centers", None):
        listed["wavelength"] = ", ".join(map(str, image.bands.centers))
    cube = envi.described(raw, envi.Header(Path("The image"), listed))
    corner = getattr(image, "row_offset", 0), getattr(image, "col_offset", 0)
    return replace(cube, georeference=cube.georeference and cube.georeference.shifted(*corner))


def _lazily(image: Any) -> LazyArray:
    def fetch(rows: slice, cols: slice) -> np.ndarray:
        return np.asarray(image.read_subregion((rows.start, rows.stop), (cols.start, cols.stop)))

    return LazyArray(tuple(image.shape), fetch(slice(0, 1), slice(0, 1)).dtype, fetch)


def as_cube(source: Any, variable: str | None, band_axis: int | None) -> Cube:
    """An xarray object by its named axes, a Spectral Python image, or any (rows, cols, bands) array."""
    with reading("The input", "an array"):
        if hasattr(source, "coords"):
            return _from_xarray(source, variable, band_axis)
        if hasattr(source, "metadata") and hasattr(source, "bands"):
            return _from_spectral(source)
        array = np.asarray(np.ma.filled(source.astype(np.float32), np.nan) if np.ma.isMaskedArray(source) else source)
        return Cube(array if band_axis is None else np.moveaxis(array, band_axis, -1))
