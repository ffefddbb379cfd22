"""Passes over a cube of any size and layout: shrink it, or fetch chosen pixels."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided

from dmssn.cube import Cube
from dmssn.spectral import kernels
from dmssn.spectral.mend import mend
from dmssn.spectral.resample import area_taps, resize_area

Array = np.ndarray
STRIP_VALUES = 1 << 24
UNCHECKED = np.float32(np.nan), np.float32(-np.inf), np.float32(np.inf)  # as `kernels.Missing`

# OpenMP's threads do not survive a fork, and torch would wait for them for ever in the child.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))

# glibc keeps freed memory for reuse up to twice the largest block that was ever freed, if that was under 32 MiB. One
# such block, never touched, spares each scene thousands of page faults.
np.empty((1 << 25) - (1 << 16), np.uint8)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over items with as many threads as torch may use."""
    items = list(items)
    threads = min(torch.get_num_threads(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def in_torch_threads[T, R](
    function: Callable[[T], R], items: Sequence[T], on_leaving: Callable[[], None] = lambda: None
) -> list[R]:
    """As `in_threads` for work made of small torch operations, which split badly: each item gets one thread.

    `on_leaving` is called before the threads are waited for, so that it can end long items after an interruption.
    """
    threads = torch.get_num_threads()
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(min(threads, 8), initializer=torch.set_num_threads, initargs=(1,))
    try:
        return list(pool.map(function, items))
    finally:
        on_leaving()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class Binning:
    """The channel that each band is averaged into; -1 leaves a band out."""

    channel: np.ndarray

    @classmethod
    def of(cls, cube: Cube, good: np.ndarray, most: int | None = None, descending: bool = False) -> Binning:
        """Good bands in order of wavelength, in at most `most` groups; without `most`, one a channel as stored."""
        order = np.flatnonzero(good)
        if most and cube.wavelengths is not None:
            order = order[np.argsort(cube.wavelengths[order], kind="stable")]
        channel = np.full(len(good), -1)
        channel[order[::-1] if descending else order] = (
            np.arange(len(order)) * min(most or len(order), len(order)) // len(order)
        )
        return cls(channel)

    @property
    def channels(self) -> int:
        """The number of channels."""
        return int(self.channel.max()) + 1

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average one value a band into one a channel."""
        used = self.channel >= 0
        return np.bincount(self.channel[used], values[used]) / np.bincount(self.channel[used])


def _arguments(cube: Cube, rows: slice, binning: Binning) -> tuple[Any, ...]:
    """What every kernel starts with, for these rows; a copy is made only of layouts that they cannot read."""
    block = np.asarray(cube.raw[rows, :])
    dtype = np.dtype(np.float32) if block.dtype.char in "eg" else block.dtype.newbyteorder("=")
    if block.dtype != dtype or min(block.strides) <= 0 or block.itemsize not in block.strides[1:]:
        block = block.astype(dtype, order="K")
    if block.itemsize not in block.strides[1:] or any(stride % block.itemsize for stride in block.strides):
        block = np.array(block, order="C")
    steps = tuple(stride // block.itemsize for stride in block.strides)
    span = 1 + sum((size - 1) * step for size, step in zip(block.shape, steps))
    flat = as_strided(block, (span,), (block.itemsize,), writeable=False)
    sizes = np.bincount(binning.channel[binning.channel >= 0])
    weight = ((1 if cube.gain is None else cube.gain) / sizes[binning.channel]).astype(np.float32)
    with np.errstate(over="ignore"):
        nodata = np.float32(cube.nodata if cube.nodata_in_any_band else np.nan)
    return flat, steps, binning.channel, weight, (nodata, *map(np.float32, cube.fill_limits))


def _mended(pixels: Array, cube: Cube, binning: Binning) -> Array:
    """`mend` the binning's bands of (pixels, bands) in the cube's units, and return them in their stored order."""
    used = binning.channel >= 0
    pixels = pixels.compress(used, 1)
    mend(pixels, cube.usual_spectrum[used])
    return pixels


def stored_by_column(cube: Cube) -> bool:
    """Whether columns are the contiguous lines, as in MATLAB's files."""
    raw = cube.raw
    return isinstance(raw, np.ndarray) and min(raw.shape[:2]) > 1 and abs(raw.strides[0]) < abs(raw.strides[1])


def _pixels(cube: Cube, strip: slice, mask: Array, binning: Binning) -> tuple[Array, Array, Array]:
    """The rows and columns within a strip of its mask's pixels, and their values (channels, pixels)."""
    rows, cols, runs = kernels.runs_of(mask, np.count_nonzero(mask))
    values = np.zeros((binning.channels, len(rows)), np.float32)
    kernels.gather(*_arguments(cube, strip, binning), runs, values)
    if cube.offset is not None:
        values += binning.mean(cube.offset).astype(np.float32)[:, None]
    return rows, cols, values


def visit[R](
    cube: Cube, mask: np.ndarray, binning: Binning, use: Callable[[Array, Array, Array], R], mending: bool = True
) -> list[R]:
    """Call `use(rows, cols, values)` on a mask's pixels, a strip at a time; values are (channels, pixels) float32.

    A missing value is NaN. With `mending`, that is so only in pixels that lack too many.
    """
    if stored_by_column(cube):
        return visit(cube.transposed(), mask.T, binning, lambda cols, rows, values: use(rows, cols, values), mending)

    def fetch(strip: slice) -> R:
        part = np.array(mask[strip], order="C")
        rows, cols, values = _pixels(cube, strip, part, binning)
        if mending and (broken := ~np.isfinite(values).all(0)).any():
            part[rows, cols] = broken
            spectra = _mended(_pixels(cube, strip, part, Binning(np.arange(cube.shape[2])))[2].T, cube, binning)
            shares = np.eye(binning.channels, dtype=np.float32)[:, binning.channel[binning.channel >= 0]]
            values[:, broken] = shares / shares.sum(1, keepdims=True) @ spectra.T
        return use(rows + strip.start, cols, values)

    return in_threads(fetch, [strip for strip in cube.strips(STRIP_VALUES) if mask[strip].any()])


def gather(cube: Cube, mask: np.ndarray, binning: Binning) -> tuple[Array, Array, Array]:
    """The rows, columns and values (pixels, channels) of a mask's pixels, of which there must be some."""
    rows, cols, values = (np.concatenate(parts, -1) for parts in zip(*visit(cube, mask, binning, lambda *found: found)))
    return rows, cols, values.T


def _shrink(arguments: tuple[Any, ...], keep: Array, down: kernels.Taps, across: kernels.Taps, out: Array) -> None:
    planar = arguments[1][1] == 1
    (kernels.shrink_planar if planar else kernels.shrink_packed)(*arguments, keep, down, across, out)


def shrink(
    cube: Cube, valid: np.ndarray, binning: Binning, size: tuple[int, int], factor: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Resize by area, in one pass over the bytes.

    Args:
        cube: The source.
        valid: Pixels to average, (rows, cols). Those found to lack too many values are cleared in place.
        binning: The output's channels.
        size: The output's rows and columns.
        factor: If given, each output pixel is a cell of this many whole pixels a side.

    Returns:
        The float32 image (rows, cols, channels), and where at least half of a pixel's area was valid.
    """
    if stored_by_column(cube):
        image, covered = shrink(cube.transposed(), valid.T, binning, size[::-1], factor)
        return np.ascontiguousarray(image.swapaxes(0, 1)), np.ascontiguousarray(covered.T)
    (first, count, shares), across = (area_taps(*sizes, factor) for sizes in zip(cube.shape, size))
    image = np.empty((*size, binning.channels), np.float32)
    step = max(1, STRIP_VALUES * size[0] // int(np.prod(cube.shape)))

    def fill(start: int) -> None:
        part = slice(start, start + step)
        rows = slice(first[start], (first[part] + count[part])[-1])
        down, keep = (first[part] - rows.start, count[part], shares[part]), np.array(valid[rows], order="C")
        _shrink(_arguments(cube, rows, binning), keep, down, across, image[part])
        # Missing values are rare, so they are looked for only once they have spoilt a sum.
        if not np.isfinite([image[part].min(), image[part].max()]).all():
            spectra = _mended(cube.measured(rows).reshape(-1, cube.shape[2]), cube, binning)
            spectra = spectra.reshape(*keep.shape, -1)
            valid[rows] &= np.isfinite(spectra[..., 0])
            keep &= np.isfinite(spectra[..., 0])
            used = binning.channel >= 0
            if cube.offset is not None:  # which is added to the whole image below
                spectra -= cube.offset[used].astype(np.float32)
            arguments = _arguments(Cube(spectra), slice(None), Binning(binning.channel[used]))
            _shrink((*arguments[:-1], UNCHECKED), keep, down, across, image[part])

    in_threads(fill, range(0, size[0], step))
    covered = np.ones(size, bool)
    if not valid.all():
        share = resize_area(valid, size, factor)
        covered = share > 0.499
        image /= np.where(covered, share, np.inf)[..., None]
    if cube.offset is not None:
        image[covered] += binning.mean(cube.offset).astype(np.float32)
    return image, covered
