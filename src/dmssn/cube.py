"""A hyperspectral image and what is known about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import require

EVERYTHING = slice(None)
LOAD_LIMIT = 1 << 30  # bytes
MOST_PIXELS, MOST_BANDS = 500_000_000, 10_000
# Values that programs write for missing data without saying so: -9999, and anything at or past the limits below, which
# take in each type's own limits and NetCDF's default fills. The top of a 16-bit type is saturation, not a fill.
COMMON_FILL = -9999
FILL_LIMITS = {"i2": (-32767.0, np.inf), "i4": (-2147483647.0, 2147483647.0), "u4": (-np.inf, 4294967295.0)}
WIDEST_LIMITS = (-1e18, 1e18)


@dataclass(frozen=True)
class Georeference:
    """Where pixels lie: x = a col + b row + c and y = d col + e row + f, from the first pixel's outer corner."""

    transform: tuple[float, ...]
    crs: str | None

    def shifted(self, row: int, col: int) -> Georeference:
        """The georeference of a window that starts at this pixel."""
        a, b, c, d, e, f = self.transform
        return Georeference((a, b, c + a * col + b * row, d, e, f + d * col + e * row), self.crs)


@dataclass(frozen=True)
class LazyArray:
    """A (rows, cols, bands) array that cannot be mapped into memory, so is fetched a window at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[slice, slice], np.ndarray]

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        rows, cols = (slice(*part.indices(size)[:2]) for part, size in zip(window, self.shape))
        return self.fetch(rows, cols)


@dataclass(frozen=True)
class Reopened:
    """A `LazyArray`'s `fetch` that can be pickled, since it opens the cube again each time."""

    open: Callable[[], Cube]

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        return self.open().raw[rows, cols]


@dataclass(frozen=True, eq=False)
class Cube:
    """A lazy (rows, cols, bands) image. `np.asarray(cube)` reads it, with scale factors applied.

    Attributes:
        raw: The stored values.
        wavelengths: Band centres in nm, in the file's order, or None.
        good_bands: False where the file marks a band as bad.
        gain: Each band's value is raw * gain + offset.
        offset: See `gain`.
        nodata: The stored value that marks a missing pixel.
        exposure: In milliseconds, where the file tells it.
        corner: The row and column in the whole file at which a window starts, and that file's rows and columns.
        details: What `dmssn info` says of the file: format, layout, how the band axis was found.
    """

    raw: np.ndarray | LazyArray = field(repr=False)
    wavelengths: np.ndarray | None = field(default=None, repr=False)
    good_bands: np.ndarray | None = field(default=None, repr=False)
    gain: np.ndarray | None = field(default=None, repr=False)
    offset: np.ndarray | None = field(default=None, repr=False)
    nodata: float | None = None
    georeference: Georeference | None = None
    path: Path | None = None
    details: dict[str, str] = field(default_factory=dict)
    exposure: float | None = None
    corner: tuple[int, int, int, int] | None = None

    def __post_init__(self) -> None:
        shape = self.raw.shape
        require(len(shape) == 3 and min(shape) > 0, f"{self.name} has shape {shape}, not (rows, cols, bands).")
        require(self.raw.dtype.kind in "uif", f"{self.name} holds {self.raw.dtype} values, not real numbers.")
        require(
            shape[0] * shape[1] <= MOST_PIXELS and shape[2] <= MOST_BANDS,
            f"{self.name} has shape {shape}; the limits are {MOST_PIXELS:,} pixels and {MOST_BANDS:,} bands.",
        )
        for name in "wavelengths", "good_bands", "gain", "offset":
            if (values := getattr(self, name)) is not None:
                values = np.asarray(values, bool if name == "good_bands" else float)
                require(
                    values.shape == shape[2:],
                    f"{self.name} has {shape[2]} bands, but {values.size} values for its {name.replace('_', ' ')}.",
                )
                object.__setattr__(self, name, values)

    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, cols, bands)."""
        return tuple(self.raw.shape)

    @property
    def name(self) -> str:
        """How messages name this cube."""
        return str(self.path) if self.path else "The array"

    def require_spectra(self) -> None:
        """Refuse an image of one band."""
        require(self.shape[2] > 1, f"{self.name} has one band, so it is not a cube. Give at least two.")

    def scale(self, raw: np.ndarray) -> np.ndarray:
        """Stored values (..., bands) in the file's units; the no-data value becomes NaN if anything is scaled."""
        if self.gain is None and self.offset is None:
            return raw
        values = raw.astype(np.result_type(raw.dtype, np.float32))
        if self.may_hold_fills(raw):
            values[self.is_nodata(raw)] = np.nan
        if self.gain is not None:
            values *= self.gain.astype(values.dtype)
        if self.offset is not None:
            values += self.offset.astype(values.dtype)
        return values

    @property
    def fill_limits(self) -> tuple[float, float]:
        """Stored values at or past these are fills."""
        dtype = self.raw.dtype
        narrow = dtype.kind != "f" and dtype.itemsize < 8
        return FILL_LIMITS.get(dtype.str[1:], (-np.inf, np.inf)) if narrow else WIDEST_LIMITS

    def may_hold_fills(self, raw: np.ndarray) -> bool:
        """A quick test, after which `is_nodata` is seldom needed."""
        low, high = self.fill_limits
        if self.nodata is not None or not np.isfinite([low, high]).any():
            return self.nodata is not None
        return not (max(low, COMMON_FILL) < float(raw.min()) and float(raw.max()) < high)

    def is_nodata(self, raw: np.ndarray) -> np.ndarray:
        """Which of these stored values (..., bands) are the declared no-data value, or a fill that nobody declared."""
        low, high = self.fill_limits
        with np.errstate(over="ignore"):
            found = np.zeros(raw.shape, bool)
            if np.isfinite([low, high]).any():
                found = (raw <= low) | (raw >= high) | (raw == COMMON_FILL)
            if self.nodata is not None:
                declared = raw == (raw.dtype.type(self.nodata) if raw.dtype.kind == "f" else self.nodata)
                found |= declared if self.nodata_in_any_band else declared & declared.all(-1, keepdims=True)
        return found

    @property
    def nodata_in_any_band(self) -> bool:
        """Whether one band's no-data value means that value is missing. 0 and 255 also occur in real pixels."""
        return self.nodata is not None and not 0 <= self.nodata <= 255

    def sample(self, side: int) -> np.ndarray:
        """Stored values on a regular grid of at most side x side pixels, (rows, cols, bands)."""
        rows, cols = ((2 * np.arange(min(size, side)) + 1) * size // (2 * min(size, side)) for size in self.shape[:2])
        if isinstance(self.raw, np.ndarray):
            return self.raw[np.ix_(rows, cols)]
        return np.concatenate([self.raw[row : row + 1, :][:, cols] for row in rows])

    @cached_property
    def usual_spectrum(self) -> np.ndarray:
        """The median size of each band's values in the file's units, from a few pixels; always positive."""
        sizes = np.ma.masked_invalid(np.abs(replace(self, raw=self.sample(16)).measured())).reshape(-1, self.shape[2])
        usual = np.ma.median(np.ma.masked_equal(sizes, 0), axis=0).filled(0)
        return usual + 0.02 * (usual.mean() or 1)

    def window(self, rows: slice = EVERYTHING, cols: slice = EVERYTHING) -> np.ndarray:
        """Read a window in the file's units."""
        return self.scale(np.asarray(self.raw[rows, cols]))

    def measured(self, rows: slice = EVERYTHING, cols: slice = EVERYTHING) -> np.ndarray:
        """A float32 copy of a window in the file's units, with NaN for the no-data value."""
        raw = np.asarray(self.raw[rows, cols])
        with np.errstate(over="ignore"):
            values = self.scale(raw).astype(np.float32)
        if self.may_hold_fills(raw):
            values[self.is_nodata(raw)] = np.nan
        return values

    def strips(self, values: int = 1 << 22) -> Iterator[slice]:
        """Row ranges that cover the cube, of about this many values each."""
        step = max(1, values // (self.shape[1] * self.shape[2]))
        return (slice(row, min(row + step, self.shape[0])) for row in range(0, self.shape[0], step))

    def crop(self, rows: slice, cols: slice) -> Cube:
        """A lazy window that keeps the georeference."""
        (top, bottom, _), (left, right, _) = rows.indices(self.shape[0]), cols.indices(self.shape[1])
        raw = self.raw

        def fetch(r: slice, c: slice) -> np.ndarray:
            return raw[top + r.start : top + r.stop, left + c.start : left + c.stop]

        shape = (bottom - top, right - left, self.shape[2])
        return replace(
            self,
            raw=raw[rows, cols] if isinstance(raw, np.ndarray) else LazyArray(shape, raw.dtype, fetch),
            georeference=self.georeference and self.georeference.shifted(top, left),
        )

    def select(self, bands: np.ndarray) -> Cube:
        """A lazy cube of the bands with these indices."""
        names = "wavelengths", "good_bands", "gain", "offset"
        lists = {name: getattr(self, name)[bands] for name in names if getattr(self, name) is not None}
        raw = LazyArray((*self.shape[:2], len(bands)), self.raw.dtype, lambda r, c: self.raw[r, c][..., bands])
        return replace(self, raw=raw, **lists)

    def transposed(self) -> Cube:
        """Rows and columns swapped, without the georeference."""
        raw, shape = self.raw, (self.shape[1], self.shape[0], self.shape[2])
        if isinstance(raw, np.ndarray):
            return replace(self, raw=raw.swapaxes(0, 1), georeference=None)
        return replace(self, raw=LazyArray(shape, raw.dtype, lambda r, c: raw[c, r].swapaxes(0, 1)), georeference=None)

    def loaded(self) -> Cube:
        """Decode a compressed cube once, if it is small enough, ahead of several passes over it."""
        if isinstance(self.raw, LazyArray) and np.prod(self.shape) * self.raw.dtype.itemsize <= LOAD_LIMIT:
            return replace(self, raw=self.raw[:, :])
        return self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = self.window()
        # A mapped file is read-only, and may change under the caller.
        return np.array(values, dtype or values.dtype.newbyteorder("="), copy=copy if values.flags.writeable else True)

    def __getstate__(self) -> dict[str, Any]:
        # A lazy array holds open files, unless it knows how to open them again.
        portable = isinstance(self.raw, np.ndarray) or isinstance(self.raw.fetch, Reopened)
        return self.__dict__ if portable else self.__dict__ | {"raw": self.raw[:, :]}

    def __repr__(self) -> str:
        return f"Cube({self.path or 'array'}, shape={self.shape})"
