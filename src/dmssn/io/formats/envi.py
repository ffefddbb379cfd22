"""ENVI files: a text header beside raw values."""

import gzip
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dmssn.cube import Cube, Georeference, LazyArray
from dmssn.errors import InputError, reading, require
from dmssn.guest import no_warnings
from dmssn.io.atomic import writing
from dmssn.io.formats.envi_header import Header
from dmssn.io.wavelengths import from_band_names, nanometres
from dmssn.progress import log

DATA_SUFFIXES = (
    ".img",
    ".raw",
    ".dat",
    ".cue",
    ".fla",
    ".bil",
    ".bsq",
    ".bip",
    ".bin",
    ".hyspex",
    ".sli",
    ".spec",
    ".gz",
    "",
)
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The stored order of (rows, cols, bands).
INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
MOST_PADDING = 4096  # bytes
GZIP_RATIO = 1100  # more than deflate can reach
MAP_FIELDS = ("map info", "projection info", "coordinate system string")


def _beside(path: Path, stem: str, suffixes: tuple[str, ...]) -> list[Path]:
    """Existing files, by suffix in either case."""
    found = ([path.parent / f"{stem}{case}" for case in (s, s.upper(), s.title())] for s in suffixes)
    return [file for cases in found for file in [case for case in cases if case.is_file()][:1]]


def header_of(path: Path) -> Path | None:
    """The header that belongs to a header or data file."""
    if path.suffix.lower() == ".hdr":
        return path
    return next(iter(_beside(path, path.name, (".hdr",)) + _beside(path, path.stem, (".hdr",))), None)


def data_files(header: Path) -> list[Path]:
    """The data files that a header may describe."""
    # On a disk that ignores case, SCENE.HDR is also found as SCENE.hdr.
    files = _beside(header, header.stem, DATA_SUFFIXES)
    return [file for file in files if (own := header_of(file)) and header.exists() and own.samefile(header)]


def header_georeference(header: Header) -> Georeference | None:
    """GDAL knows ENVI's projections and datums; it is shown only these fields, since it refuses untidy headers."""
    if "map info" not in header.fields or header.fields["map info"].lower().startswith("arbitrary"):
        return None
    import rasterio

    fields = "".join(f"{name} = {{{header.fields[name]}}}\n" for name in MAP_FIELDS if name in header.fields)
    with reading(header.path, "a header with map info"), tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.hdr").write_text(f"ENVI\nsamples = 2\nlines = 2\nbands = 1\ndata type = 1\n{fields}", "utf-8")
        Path(folder, "a.img").write_bytes(bytes(4))
        with no_warnings(), rasterio.open(Path(folder, "a.img"), driver="ENVI") as file:
            if file.transform.is_identity or file.transform.is_degenerate:
                raise header.wrong("map info", "a projection, a tie point and pixel sizes")
            return Georeference(tuple(file.transform)[:6], file.crs.to_wkt() if file.crs else None)


def _map_fields(georeference: Georeference, path: Path) -> dict[str, str]:
    import rasterio

    with tempfile.TemporaryDirectory() as folder, no_warnings():
        transform = rasterio.Affine(*georeference.transform)
        rasterio.open(Path(folder, "a.img"), "w", "ENVI", 2, 2, 1, georeference.crs, transform, "uint8").close()
        header = Header.read(Path(folder, "a.hdr"))
    written = header_georeference(header)
    require(
        not written or np.allclose(written.transform, georeference.transform, rtol=1e-6, atol=1e-12),
        f"{path}: an ENVI header cannot hold this skewed georeference. Write a GeoTIFF instead.",
    )
    return {name: f"{{{header.fields[name]}}}" for name in MAP_FIELDS if name in header.fields}


@dataclass(frozen=True)
class _Layout:
    """Where values lie in a data file, in bytes after the header offset. Axes are in the stored order."""

    order: tuple[int, ...]
    sides: tuple[int, ...]
    strides: tuple[int, ...]
    start: int
    length: int

    @classmethod
    def of(cls, header: Header, shape: tuple[int, ...], order: tuple[int, ...], itemsize: int) -> _Layout:
        """A major frame is a step of the first stored axis, and a minor one of the second; each may be padded."""
        listed = (header.numbers(f"{kind} frame offsets", 2) for kind in ("major", "minor"))
        major, minor = ([0, 0] if pair is None else [int(size) for size in pair] for pair in listed)
        require(min(*major, *minor) >= 0, f"{header.path}: frame offsets cannot be negative.")
        sides = tuple(shape[axis] for axis in order)
        inner = sides[2] * itemsize + sum(minor)
        outer = sides[1] * inner + sum(major)
        return cls(order, sides, (outer, inner, itemsize), major[0] + minor[0], sides[0] * outer)


def _unzipped(path: Path, most: int) -> bytes:
    with gzip.open(path) as stream:
        return stream.read(min(most, GZIP_RATIO * path.stat().st_size))


def map_values(path: Path) -> tuple[np.ndarray, Header]:
    """The stored values as (rows, cols, bands), once the file's size agrees with its header."""
    header_path = header_of(path)
    if header_path is None:
        raise InputError(f"{path} has no ENVI header ({path.stem}.hdr) beside it. Copy the header there.")
    header = Header.read(header_path)
    shape = tuple(header.integer(name, least=1) for name in ("lines", "samples", "bands"))
    if header.integer("data type") not in TYPES:
        raise header.wrong("data type", f"one of the real types {', '.join(map(str, TYPES))}")
    if header.integer("byte order", 0) > 1:
        raise header.wrong("byte order", "0 or 1")
    dtype = np.dtype("<>"[header.integer("byte order", 0)] + TYPES[header.integer("data type")])
    offset = header.integer("header offset", 0)
    interleave = header.fields.get("interleave", "").lower()
    compressed = header.integer("file compression", 0) == 1

    def layout(data: Path) -> _Layout:
        named = interleave or ("bsq" if shape[2] == 1 else data.suffix[1:].lower())
        if named not in INTERLEAVES:
            raise header.wrong("interleave", "bsq, bil or bip")
        return _Layout.of(header, shape, INTERLEAVES[named], dtype.itemsize)

    found = data_files(header_path) if path == header_path else [path]
    require(found, f"{header_path} has no data file beside it ({header_path.stem}.img, .raw, .dat...). Copy it there.")
    expected = offset + layout(found[0]).length
    data, *others = [file for file in found if file.stat().st_size == expected] or found[:1]
    require(not others, f"{header_path} fits both {data.name} and {others and others[0].name}. Name the data file.")
    with reading(data, "ENVI data"):
        content = _unzipped(data, expected + MOST_PADDING) if compressed else None
        size = data.stat().st_size if content is None else len(content)
        # Some cameras pad a little; a whole further line or band means that the header is wrong.
        cause = "The file is cut short, or the header is wrong" if size < expected else "Correct the header"
        require(
            0 <= size - expected < min((expected - offset) // max(shape), MOST_PADDING),
            f"{data} holds {size:,} bytes, but {header_path.name} describes {expected:,} "
            f"({' x '.join(map(str, shape))} {dtype.name}). {cause}.",
        )
        buffer = np.memmap(data, np.uint8, "r") if content is None else content
        laid = layout(data)
        stored: np.ndarray = np.ndarray(laid.sides, dtype, buffer, offset + laid.start, laid.strides)
    return stored.transpose(np.argsort(laid.order)), header


def header_wavelengths(header: Header, count: int) -> np.ndarray | None:
    """From `wavelength`, or else from `band names`."""
    values = header.numbers("wavelength", count)
    if values is not None:
        return nanometres(values, header.fields.get("wavelength units", ""))
    names = header.words("band names")
    return from_band_names(names) if len(names) == count else None


def _gains(header: Header, bands: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The gain and offset to radiance or, where there are none, those to reflectance."""
    for kind in "data", "data reflectance":
        gain, offset = header.numbers(f"{kind} gain values", bands), header.numbers(f"{kind} offset values", bands)
        gain = None if gain is None or not gain.any() or (gain == 1).all() else gain
        offset = None if offset is None or not offset.any() else offset
        if gain is not None or offset is not None:
            break
    scale = header.numbers("reflectance scale factor", 1)
    if scale is not None and scale[0] not in (0, 1):
        gain, offset = (np.ones(bands) if gain is None else gain) / scale, None if offset is None else offset / scale
    for values in gain, offset:
        require(values is None or np.isfinite(values).all(), f"{header.path}: a gain or scale factor is not finite.")
    return gain, offset


def described(raw: np.ndarray | LazyArray, header: Header) -> Cube:
    """Stored values with all that a header says of their bands, units and place."""
    bands, nodata = raw.shape[2], header.numbers("data ignore value", 1)
    wavelengths, details = header_wavelengths(header, bands), {}
    unit = header.fields.get("wavelength units", "unknown").lower()
    if wavelengths is not None and unit == "unknown" and "wavelength" in header.fields:
        details["wavelength source"] = "the header names no unit, so nm or micrometres are assumed"
        if 2600 < float(header.words("wavelength")[0].split()[0]) < 15000 or 2600 < wavelengths.max() < 5000:
            log.warning(
                "%s names no unit, so nm are assumed. For 1/cm, add 'wavelength units = Wavenumber'.", header.path
            )
    nodata_value = None if nodata is None else float(nodata[0])
    good, place = header.numbers("bbl", bands), header_georeference(header)
    return Cube(raw, wavelengths, good, *_gains(header, bands), nodata_value, place, details=details)


def is_library(header: Header) -> bool:
    """Whether the lines are spectra, and the samples their bands."""
    return "library" in header.fields.get("file type", "").lower()


def read_envi(path: Path) -> Cube:
    """Open a cube by its header or its data file."""
    raw, header = map_values(path)
    require(not is_library(header), f"{path} is a spectral library, not a cube. Give it to detect as --target.")
    cube, interleave = described(raw, header), header.fields.get("interleave", "").upper()
    details = {"format": f"ENVI {interleave}".strip(), "band axis": "from the header"}
    return replace(cube, path=path, details=details | cube.details)


def envi_files(path: Path) -> list[Path]:
    """The header and the data file that `write_envi` makes for either name."""
    return [path.with_suffix(".hdr"), path.with_suffix(".img") if path.suffix.lower() == ".hdr" else path]


def write_envi(path: Path, cube: Cube, interleave: str = "bip", extra: Mapping[str, str] | None = None) -> None:
    """Write a cube in its own units, a strip at a time. The header comes last: without it there is no cube."""
    header_path, data_path = envi_files(path)
    dtype = cube.window(slice(0, 1)).dtype.newbyteorder("<")
    dtype = dtype if dtype.str[1:] in TYPES.values() else np.dtype("<f4")
    rows, cols, bands = cube.shape
    code = next(code for code, name in TYPES.items() if name == dtype.str[1:])
    fields: dict[str, object] = {"samples": cols, "lines": rows, "bands": bands, "header offset": 0}
    fields |= {"file type": "ENVI Standard", "data type": code, "interleave": interleave, "byte order": 0}
    if cube.wavelengths is not None:
        fields["wavelength units"] = "Nanometers"
        fields["wavelength"] = "{" + ", ".join(f"{value:.10g}" for value in cube.wavelengths) + "}"
    if cube.good_bands is not None:
        fields["bbl"] = "{" + ", ".join(str(int(good)) for good in cube.good_bands) + "}"
    if cube.nodata is not None and cube.gain is None and cube.offset is None:
        fields["data ignore value"] = cube.nodata
    fields |= {**(_map_fields(cube.georeference, path) if cube.georeference else {}), **(extra or {})}
    text = "ENVI\n" + "".join(f"{name} = {value}\n" for name, value in fields.items())
    with writing(header_path) as new_header, writing(data_path) as temporary, temporary.open("wb") as stream:
        new_header.write_text(text, "utf-8", newline="")
        for strip in cube.strips():
            block = np.ascontiguousarray(cube.window(strip).transpose(INTERLEAVES[interleave]), dtype)
            for band, plane in enumerate(block if interleave == "bsq" else [block]):
                if interleave == "bsq":
                    stream.seek((band * rows + strip.start) * cols * dtype.itemsize)
                stream.write(plane.data)
        stream.flush()
        header_path.unlink(missing_ok=True)
