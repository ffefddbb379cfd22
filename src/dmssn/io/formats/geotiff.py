"""TIFF and GeoTIFF."""

import io
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube, Georeference, LazyArray
from dmssn.errors import reading
from dmssn.guest import no_warnings
from dmssn.io.atomic import writing
from dmssn.io.formats import envi
from dmssn.io.formats.arrays import as_cube_array, settle_band_axis
from dmssn.io.formats.envi_header import Header
from dmssn.io.wavelengths import from_band_names, nanometres
from dmssn.progress import log

SUFFIXES = (".tif", ".tiff")
DRIVERS = {".png": "PNG", ".jp2": "JP2OpenJPEG"}


def _band_metadata(file: Any, path: Path, bands: list[int]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Wavelengths and the bad-band list, from any of the places where GDAL's users put them."""

    def tidy(*domains: dict[str, str]) -> dict[str, str]:
        return {name.lower().replace("_", " "): value.strip("{} ") for tags in domains for name, value in tags.items()}

    each = [tidy(*(file.tags(band, ns=domain) for domain in ("IMAGERY", "ENVI", None))) for band in bands]
    shared = {name: ",".join(tags[name] for tags in each) for name in each[0] if all(name in tags for tags in each)}
    fields = tidy(file.tags(), file.tags(ns="ENVI")) | shared
    # A program that takes some of the bands often carries along the lists of them all.
    for name in (name for name in ("wavelength", "wavelengths", "bbl") if name in fields):
        if len(fields[name].replace(",", " ").split()) != len(bands):
            log.warning("%s lists its %s for other bands than it holds, so they are not used.", path, name)
            del fields[name]
    header = Header(path, fields)
    unit = header.fields.get("wavelength units", "").partition(",")[0]
    lists = (header.numbers(name, len(bands)) for name in ("wavelength", "wavelengths", "central wavelength um"))
    values = next((values for values in lists if values is not None), None)
    names = [file.descriptions[band - 1] for band in bands]
    return from_band_names(names) if values is None else nanometres(values, unit), header.numbers("bbl", len(bands))


def _read_pages(path: Path, count: int, band_axis: int | None) -> Cube:
    """A stack of pages, as ImageJ and tifffile write any 3-D array. GDAL decodes them, since it knows every codec."""
    import rasterio
    import tifffile

    def page(number: int) -> np.ndarray:
        with no_warnings(), rasterio.open(f"GTIFF_DIR:{number + 1}:{path.resolve()}") as file:
            return file.read(1)

    with tifffile.TiffFile(path) as file:
        plain = len(file.series) == 1 and file.pages.first.compression == 1
        shape = file.series[0].shape if len(file.series) == 1 else None
        stack = file.asarray() if plain else np.stack([page(number) for number in range(count)])
        stack = stack.reshape(shape or stack.shape)
    axis, reason = settle_band_axis(stack, stack.shape, path, band_axis, set()) if stack.ndim == 3 else (0, "")
    details = {"format": "TIFF pages", "band axis": f"{axis} of {stack.shape}, {reason}"}
    return Cube(as_cube_array(stack, stack.shape, axis, path), path=path, details=details)


def _with_header(cube: Cube, path: Path) -> Cube:
    """Fill in what the TIFF does not say from an ENVI header that describes it."""
    beside = envi.header_of(path)
    if beside is None or any(file.stat().st_size != path.stat().st_size for file in envi.data_files(beside)):
        return cube
    header = Header.read(beside)
    if header.integer("bands", 0) != cube.shape[2]:
        return cube
    listed = envi.described(cube.raw, header)
    names = "wavelengths", "good_bands", "gain", "offset", "nodata", "georeference"
    return replace(cube, **{name: getattr(listed, name) for name in names if getattr(cube, name) is None})


def read_tiff(path: Path, band_axis: int | None = None) -> Cube:
    """Open a TIFF; also a 16-bit colour PNG, which Pillow would cut to 8 bits."""
    import rasterio

    with reading(path, "TIFF"):
        with no_warnings():  # of a missing georeference
            file = rasterio.open(path.resolve(), driver=DRIVERS.get(path.suffix.lower(), "GTiff"))
        if file.subdatasets and file.count == 1:
            return _read_pages(path, len(file.subdatasets), band_axis)
        alpha = [band for band, use in zip(file.indexes, file.colorinterp) if use == rasterio.enums.ColorInterp.alpha]
        # GDAL calls the fourth of four byte bands alpha unless told otherwise, though it is often near infrared.
        if alpha and file.count == 4 and np.isin(file.read(alpha[0], out_shape=(64, 64)), (0, 255, 65535)).mean() < 0.7:
            alpha = []
        bands, lock = [band for band in file.indexes if band not in alpha], threading.Lock()
        masked = bool(alpha) or file.mask_flag_enums[0] == [rasterio.enums.MaskFlags.per_dataset]
        dtype = np.result_type(file.dtypes[0], np.float32) if masked else np.dtype(file.dtypes[0])

        def fetch(rows: slice, cols: slice) -> np.ndarray:
            window = (rows.start, rows.stop), (cols.start, cols.stop)
            with lock, reading(path, "TIFF"), rasterio.Env(GDAL_CACHEMAX=256 << 20):
                values = file.read(bands, window=window, out_dtype=dtype)
                if masked:
                    values[
                        :, (file.read(alpha[0], window=window) if alpha else file.read_masks(1, window=window)) == 0
                    ] = np.nan
            return values.transpose(1, 2, 0)

        gain, offset = (np.array(values)[np.array(bands) - 1] for values in (file.scales, file.offsets))
        placed = not file.transform.is_identity and not file.transform.is_degenerate
        cube = Cube(
            LazyArray((*file.shape, len(bands)), dtype, fetch),
            *_band_metadata(file, path, bands),
            gain if gain.all() and (gain != 1).any() else None,
            offset if offset.any() else None,
            file.nodata,
            Georeference(tuple(file.transform)[:6], file.crs.to_wkt() if file.crs else None) if placed else None,
            path,
            {"format": "GeoTIFF" if placed else "TIFF", "band axis": "from the metadata"},
        )
        fetch(slice(file.height - 1, file.height), slice(file.width - 1, file.width))  # a cut-off file fails here
        cube = _with_header(cube, path)
        if band_axis is None or band_axis % 3 == 2:
            return cube
        return replace(Cube(as_cube_array(cube.raw[:, :], cube.shape, band_axis % 3, path)), path=path)


class _WatchedFile(io.FileIO):
    """A file for GDAL to write through. On a full disk GDAL only prints a line and goes on, so errors are kept here."""

    def __init__(self, path: str, mode: str, errors: list[OSError]) -> None:
        super().__init__(path, mode.replace("b", ""))
        self.errors = errors

    def write(self, content: Any) -> int:
        rest = memoryview(content).cast("B")
        size = len(rest)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.errors.append(error)
        return size


def write_tiff(path: Path, cube: Cube, colours: dict[int, tuple[int, ...]] | None = None) -> None:
    """Write a cube in its own units; `colours` is a palette for a one-band map."""
    import rasterio

    (rows, cols, bands), place = cube.shape, cube.georeference
    dtype = cube.window(slice(0, 1)).dtype.name
    options = {"crs": place.crs, "transform": rasterio.Affine(*place.transform)} if place else {}
    if not dtype.startswith("float"):
        options |= {"compress": "deflate"}
    errors: list[OSError] = []
    options |= {"dtype": dtype, "nodata": cube.nodata, "bigtiff": "if_safer"}
    options["opener"] = lambda name, mode="r": _WatchedFile(name, mode, errors)
    with writing(path) as temporary:
        try:
            with no_warnings():
                file = rasterio.open(temporary.resolve(), "w", "GTiff", cols, rows, bands, **options)
            with file:
                if colours:
                    file.write_colormap(1, colours)
                for band, wavelength in enumerate([] if cube.wavelengths is None else cube.wavelengths, 1):
                    file.update_tags(band, wavelength=f"{wavelength:.10g}", wavelength_units="Nanometers")
                for strip in (strip for strip in cube.strips() if not errors):
                    file.write(cube.window(strip).transpose(2, 0, 1), window=((strip.start, strip.stop), (0, cols)))
        finally:
            if errors:
                raise errors[0]
