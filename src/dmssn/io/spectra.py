"""Files that hold one spectrum, or a list of wavelengths."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import InputError, reachable, reading, require
from dmssn.io import spectrometers
from dmssn.io.formats import containers, envi
from dmssn.io.object_spectra import is_object_table, object_spectrum
from dmssn.io.tables import LARGEST, Table, read_table
from dmssn.io.wavelengths import nanometres
from dmssn.progress import log

_NAME = re.compile(r"wave|wvl|lambda|cent(er|re)|^\W*[nuμ]m\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Spectrum:
    """Values, with their wavelengths in nm if known."""

    values: np.ndarray
    wavelengths: np.ndarray | None = None
    name: str = "The target"


def without_marks(values: np.ndarray, nodata: float | None = None) -> np.ndarray:
    """Floats with NaN for the marks of deleted bands: fills as in a cube, such as the USGS library's -1.23e34."""
    cube = Cube(values.reshape(1, 1, -1)[..., :1], nodata=nodata)
    return np.where(cube.is_nodata(values) | (values == nodata), np.nan, values.astype(float))


def _counts(column: np.ndarray) -> bool:
    return bool(column[0] in range(100) and (np.diff(column) == 1).all())


def _ordered(column: np.ndarray) -> bool:
    """Runs one way, but for the overlaps between detectors."""
    steps = np.diff(column)
    return bool(len(steps) and max((steps > 0).mean(), (steps < 0).mean()) > 0.9)


def _wavelength_column(table: Table, columns: list[int]) -> int | None:
    named = [i for i in columns if _NAME.search(table.names[i])]
    plausible = [i for i in columns if _ordered(table.values[:, i]) and table.values[:, i].min() > 0.15]
    ranked = sorted(
        plausible, key=lambda i: not 150 < table.values[:, i].min() < 3000 or np.ptp(table.values[:, i]) < 20
    )
    return next(iter(named + (plausible[:1] if plausible and plausible[0] == columns[0] else ranked)), None)


def _unit(table: Table) -> str:
    return "wavenumber" if re.search(r"wavenumber|cm-1", table.heading, re.I) else ""


def _data_columns(table: Table) -> list[int]:
    columns = list(range(table.values.shape[1]))
    return [index for index in columns if not _counts(table.values[:, index])] or columns


def read_wavelengths(path: Path) -> np.ndarray:
    """Wavelengths in nm from a text file or another cube's ENVI header."""
    require(reachable(path).is_file(), f"{path} does not exist. Give a text file with one wavelength a band.")
    if path.suffix.lower() == ".hdr":
        header = envi.Header.read(path)
        values = envi.header_wavelengths(header, header.integer("bands"))
    else:
        table = read_table(path)
        columns = _data_columns(table)
        column = columns[0] if len(columns) == 1 else _wavelength_column(table, columns)
        values = None if column is None else nanometres(table.values[:, column], _unit(table))
    if values is None or values.max() > 100 * values.min():
        raise InputError(f"{path} holds no list of wavelengths in one unit. Give one a band, in nm or micrometres.")
    return values


def _from_text(path: Path, name: str | None) -> Spectrum:
    with reading(path, "a spectrum"):
        text = path.read_text("utf-8-sig", errors="replace") if path.stat().st_size <= LARGEST else ""
        for reader in spectrometers.READERS:
            if found := reader(path, text):
                return Spectrum(without_marks(found.values), found.wavelengths, str(path))
    table = read_table(path)
    columns = _data_columns(table)
    if len(columns) == 1:
        require(not _NAME.search(table.names[columns[0]]), f"{path} holds wavelengths, but no values.")
        return Spectrum(without_marks(table.values[:, columns[0]]), None, str(path))
    axis = _wavelength_column(table, columns)
    if axis is None:
        raise InputError(f"{path} has several columns, but none of wavelengths. Put them first, then the values.")
    require(
        np.isfinite(table.values[:, axis]).all(), f"{path} has a wavelength that is NaN. Correct or remove its row."
    )
    others = [i for i in columns if not np.array_equal(table.values[:, i], table.values[:, axis])]
    require(others, f"{path} holds wavelengths, but no values.")
    choices = ", ".join(table.names[i] for i in others[:8] if table.names[i])
    if name:
        titles, wanted = {i: table.names[i].casefold() for i in others}, name.strip().casefold()
        others = [i for i in others if titles[i] == wanted] or [i for i in others if titles[i].startswith(f"{wanted} ")]
        require(len(others) < 2, f"{path} has {len(others)} columns named {name!r}. Choose from: {choices}.")
        require(others, f"{path} has no column named {name!r}. Choose from: {choices}.")
    # Repeated readings each come with their own copy of the wavelengths; other columns may be anything.
    repeats = len(columns) == 2 * len(others)
    require(
        repeats or all(re.search("std|dev|err|sigma|fwhm", table.names[i], re.I) for i in others[1:]),
        f"{path} has {len(others)} columns of values. "
        + (f"Choose one with --target-name: {choices}." if choices else "Name them, and choose with --target-name."),
    )
    if repeats and len(others) > 1:
        log.info("%s holds %d readings; their mean is the target.", path, len(others))
    values = without_marks(table.values[:, others if repeats else others[:1]]).mean(1)
    percent = re.search(r"percent|%", table.names[others[0]] if name else table.heading, re.I)
    return Spectrum(values / 100 if percent else values, nanometres(table.values[:, axis], _unit(table)), str(path))


def _from_envi(path: Path, name: str | None) -> Spectrum:
    values, header = envi.map_values(path)
    library = envi.is_library(header)
    spectra = values[..., 0] if library else values.reshape(-1, values.shape[2])
    names = header.words("spectra names")
    require(library or len(spectra) == 1, f"{path} is an image, not a spectrum. Point at a pixel of it instead.")
    require(
        name in names[: len(spectra)] if name else len(spectra) == 1,
        f"{path} holds {len(spectra)} spectra ({', '.join(names[:8])}). Choose one with --target-name.",
    )
    scale, nodata = (header.numbers(field, 1) for field in ("reflectance scale factor", "data ignore value"))
    chosen = without_marks(spectra[names.index(name) if name else 0], None if nodata is None else float(nodata[0]))
    chosen /= 1.0 if scale is None or not scale[0] else scale[0]
    return Spectrum(chosen, envi.header_wavelengths(header, spectra.shape[1]), str(path))


def _from_container(path: Path, name: str | None) -> Spectrum:
    found = containers.variables(path)
    vectors = [key for key, item in found.items() if item.shape and max(item.shape) == np.prod(item.shape) > 1]
    axes = [key for key in vectors if re.search("wave|wvl|lambda", key, re.I)]
    chosen = containers.choose(path, found, [key for key in vectors if key not in axes], name, "spectrum")
    with reading(path, "a spectrum"):
        values = without_marks(found[chosen].read().ravel(), next(iter(found[chosen].fill_values), None))
        lists = [nanometres(found[key].read()) for key in axes if max(found[key].shape) == len(values)]
    return Spectrum(values, lists[0] if lists else None, str(path))


def read_spectrum(path: Path, name: str | None = None) -> Spectrum:
    """From text, an ENVI library or one-pixel file, or a MAT or NumPy vector; `name` picks one of several."""
    require(reachable(path).is_file(), f"{path} does not exist. Give a spectrum file.")
    if path.suffix.lower() in containers.KINDS:
        return _from_container(path, name)
    if path.suffix.lower() in (".hdr", *envi.DATA_SUFFIXES) and envi.header_of(path):
        return _from_envi(path, name)
    if is_object_table(path):
        return Spectrum(*object_spectrum(path, name), str(path))
    return _from_text(path, name)
