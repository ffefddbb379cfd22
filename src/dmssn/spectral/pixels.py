"""Statistics and scores over every valid pixel of a cube, streamed in float64."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.spectral.mend import mend
from dmssn.spectral.stream import in_threads, stored_by_column
from dmssn.spectral.survey import survey

Array = np.ndarray
Window = tuple[slice, slice]
_libraries = cache(ThreadpoolController)


@dataclass(frozen=True)
class Moments:
    """The pixels' count, mean (bands,) and covariance (bands, bands)."""

    count: int
    mean: Array
    covariance: Array

    @property
    def correlation(self) -> Array:
        """The mean of x x'."""
        return self.covariance * (self.count - 1) / self.count + np.outer(self.mean, self.mean)


@dataclass(frozen=True)
class Pixels:
    """A cube's valid pixels in its good bands. Passes clear `valid` where a pixel lacks too many values."""

    cube: Cube
    good: Array
    valid: Array

    @classmethod
    def of(cls, cube: Cube) -> Pixels:
        """Survey a cube."""
        cube = cube.loaded()
        found = survey(cube)
        return cls(cube, found.good, found.valid if found.ground is None else found.valid & ~found.ground)

    def _fetch(self, window: Window) -> tuple[Array, Array]:
        cube = self.cube
        block = np.asarray(cube.raw[window])
        block = cube.measured(*window) if cube.may_hold_fills(block) else cube.scale(block)
        planar = abs(block.strides[2]) > min(map(abs, block.strides[:2]))
        block = block.transpose(2, 0, 1) if planar else block
        if not self.good.all():
            block = block.compress(self.good, 0 if planar else 2)
        values = np.array(block, np.float64, order="C")
        values = values.reshape(len(values), -1).T if planar else values.reshape(-1, values.shape[2])
        valid = self.valid[window]
        if block.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                broken = ~np.isfinite(values @ np.ones(values.shape[1])) & valid.ravel()
            if broken.any():
                spectra = values[broken]
                mend(spectra, cube.usual_spectrum[self.good])
                values[broken] = spectra
                valid &= np.isfinite(values[:, 0]).reshape(valid.shape)
        return valid, values if valid.all() else values[valid.ravel()]

    def each[R](self, use: Callable[[Window, Array, Array], R]) -> list[R]:
        """Call `use(window, valid, values)` on strips; it may alter `values`, the valid (pixels, bands)."""
        by_column = stored_by_column(self.cube)
        strips = (self.cube.transposed() if by_column else self.cube).strips(1 << 20)
        windows = [(slice(None), strip) if by_column else (strip, slice(None)) for strip in strips]
        with _libraries().limit(limits=1, user_api="blas"):
            return in_threads(lambda window: use(window, *self._fetch(window)), windows)

    def map(self, function: Callable[[Array], Array], channels: int = 0, fill: float = np.nan) -> Array:
        """An image of `function(values)`: float64 (rows, cols), or float32 with `channels` on a third axis."""
        shape = (*self.valid.shape, channels) if channels else self.valid.shape
        image = np.full(shape, fill, np.float32 if channels else np.float64)

        def put(window: Window, valid: Array, values: Array) -> None:
            if len(values):
                image[window][valid] = function(values)

        self.each(put)
        return image

    def sample(self, count: int, seed: int = 0) -> Array:
        """At most about `count` random pixels, (pixels, bands)."""
        chosen = np.random.default_rng(seed).random(self.valid.shape, np.float32) * self.valid.sum() < count
        return np.concatenate(self.each(lambda window, valid, values: values[chosen[window][valid]]))

    def moments(self, weights: Array | None = None) -> Moments:
        """Of the pixels, each multiplied by its entry of `weights` (rows, cols) if given."""

        bands, lock = int(self.good.sum()), threading.Lock()
        total, products = np.zeros(bands), np.zeros((bands, bands))

        def add(window: Window, valid: Array, values: Array) -> int:
            if weights is not None:
                values *= weights[window][valid][:, None]
            first, second = np.ones(len(values)) @ values, values.T @ values
            with lock:
                total[:] += first
                products[:] += second
            return len(values)

        count = sum(self.each(add))
        require(count > 1, f"{self.cube.name} has no valid pixels: all are zero, NaN or the no-data value.")
        return Moments(count, total / count, (products - np.outer(total, total / count)) / (count - 1))


def whitener(matrix: Array, ridge: float = 0) -> Array:
    """W with W W' the inverse of a covariance, strongest direction first. `ridge` is a share of the mean variance.

    Directions with no variance are left out, so that copied bands and small scenes do no harm.
    """
    variances, axes = np.linalg.eigh(matrix)
    kept = variances > 1e-13 * variances.max()
    return (axes[:, kept] / np.sqrt(variances[kept] + ridge * variances.mean()))[:, ::-1].copy()


def stretched(scores: np.ndarray) -> np.ndarray:
    """Min-max scaled to [0, 1]; NaN and a constant map become 0."""
    low, high = np.nanmin(scores), np.nanmax(scores)
    return np.nan_to_num((scores - low) / (high - low)) if high - low > 1e-9 * abs(high) else np.zeros_like(scores)
