"""Loops over a cube's stored bytes.

A cube arrives as a flat array with the steps between its rows, columns and bands, so that one compiled loop serves
every crop and interleave, and its inner loop runs over contiguous memory. In a planar cube (BSQ, BIL) the column step
is 1; in a packed one (BIP) the band step is. Band b adds `weight[b]` times its value to channel `channel[b]`, or is
skipped where that is negative. A value that `missing` describes counts as NaN.
"""

import numpy as np

from dmssn.cube import COMMON_FILL
from dmssn.spectral.compiling import kernel

Array = np.ndarray
Steps = tuple[int, int, int]
# For each output pixel along an axis: the first input pixel, their count, and their shares.
Taps = tuple[Array, Array, Array]


# The declared no-data value, or NaN for none; then `Cube.fill_limits`.
Missing = tuple[float, float, float]
LONG_RUN = 64  # pixels; shorter runs are read more quickly a pixel at a time
ROWS_AT_ONCE = 12  # of an output: a band is then read in long runs, while the sums stay in the cache


@kernel
def _measured(stored: float, missing: Missing) -> float:
    value, (nodata, low, high) = np.float32(stored), missing
    fill = (value == nodata) | (value == np.float32(COMMON_FILL)) | (value <= low) | (value >= high)
    return np.float32(np.nan) if fill else value  # type: ignore[return-value]


@kernel
def _add_plain(total: Array, values: Array, weight: float) -> None:
    for i in range(len(total)):
        total[i] += weight * np.float32(values[i])


@kernel
def _is_plain(missing: Missing) -> bool:
    return np.isnan(missing[0]) and np.isinf(missing[1]) and np.isinf(missing[2])


@kernel
def _add(total: Array, values: Array, weight: float, missing: Missing) -> None:
    if _is_plain(missing):
        _add_plain(total, values, weight)
    else:
        for i in range(len(total)):
            total[i] += weight * _measured(values[i], missing)


@kernel
def _add_kept(total: Array, values: Array, keep: Array, weight: float, missing: Missing) -> None:
    for i in range(len(total)):
        total[i] += weight * _measured(values[i], missing) if keep[i] else np.float32(0)


@kernel
def _add_bands(total: Array, flat: Array, starts: Array, weights: Array, missing: Missing) -> None:
    """`_add` for one to three bands at once. Memory delivers three streams nearly as fast as one."""
    size = len(total)
    if len(starts) < 3:
        for i in range(len(starts)):
            _add(total, flat[starts[i] : starts[i] + size], weights[i], missing)
        return
    a, b, c = flat[starts[0] : starts[0] + size], flat[starts[1] : starts[1] + size], flat[starts[2] : starts[2] + size]
    u, v, w = weights[0], weights[1], weights[2]
    if _is_plain(missing):
        for i in range(size):
            total[i] += u * np.float32(a[i]) + v * np.float32(b[i]) + w * np.float32(c[i])
    else:
        for i in range(size):
            total[i] += u * _measured(a[i], missing) + v * _measured(b[i], missing) + w * _measured(c[i], missing)


@kernel
def _narrow(line: Array, spare: Array, across: Taps, halvings: int, out: Array) -> None:
    """Area sums along a line, which is zero beyond its end. In cells of 2^halvings pixels, that is much quicker."""
    first, count, shares = across
    if halvings < 0:
        for x in range(len(out)):
            total = np.float32(0)
            for tap in range(count[x]):
                total += shares[x, tap] * line[np.uint64(first[x] + tap)]
            out[x] = total
        return
    for left in range(halvings - 1, -1, -1):
        for i in range(len(out) << left):
            spare[i] = line[2 * i] + line[2 * i + 1]
        line, spare = spare, line
    for x in range(len(out)):
        out[x] = shares[x, 0] * line[x]


@kernel
def shrink_planar(
    flat: Array,
    steps: Steps,
    channel: Array,
    weight: Array,
    missing: Missing,
    keep: Array,
    down: Taps,
    across: Taps,
    out: Array,
) -> None:
    """Area sums of the kept pixels into `out` (rows, cols, channels)."""
    cols, cell = keep.shape[1], across[2].shape[1]
    is_halving = cell & (cell - 1) == 0 and (across[0] == cell * np.arange(out.shape[1])).all()
    halvings = round(np.log2(cell)) if is_halving else -1
    lines, spare = np.empty((ROWS_AT_ONCE, cols + cell), np.float32), np.empty(cols + cell, np.float32)
    whole = np.array([keep[row].all() for row in range(len(keep))])
    starts, shares = np.empty(3, np.int64), np.empty(3, np.float32)
    for top in range(0, len(out), ROWS_AT_ONCE):
        bottom = min(top + ROWS_AT_ONCE, len(out))
        for k in range(out.shape[2]):
            lines[:] = 0
            own = np.flatnonzero(channel == k)
            for first in range(0, len(own), 3):
                bands = min(3, len(own) - first)
                for y in range(top, bottom):
                    line = lines[y - top, :cols]
                    for tap in range(down[1][y]):
                        row = down[0][y] + tap
                        for i in range(bands):
                            starts[i] = row * steps[0] + own[first + i] * steps[2]
                            shares[i] = down[2][y, tap] * weight[own[first + i]]
                            if not whole[row]:
                                _add_kept(line, flat[starts[i] : starts[i] + cols], keep[row], shares[i], missing)
                        if whole[row]:
                            _add_bands(line, flat, starts[:bands], shares[:bands], missing)
            for y in range(top, bottom):
                _narrow(lines[y - top], spare, across, halvings, out[y, :, k])


@kernel
def _bin(spectrum: Array, channel: Array, weight: Array, out: Array) -> None:
    out[:] = 0
    for band in range(len(channel)):
        if channel[band] >= 0:
            out[np.uint64(channel[band])] += weight[band] * spectrum[band]


@kernel
def shrink_packed(
    flat: Array,
    steps: Steps,
    channel: Array,
    weight: Array,
    missing: Missing,
    keep: Array,
    down: Taps,
    across: Taps,
    out: Array,
) -> None:
    """As `shrink_planar`."""
    bands = len(channel)
    is_binned = (channel != np.arange(bands)).any()
    patch = np.empty(across[2].shape[1] * bands, np.float32)
    spectrum = np.empty(bands, np.float32)
    for y in range(out.shape[0]):
        whole = steps[1] == bands and keep[down[0][y] : down[0][y] + down[1][y]].all()
        for x in range(out.shape[1]):
            left, width = across[0][x], across[1][x]
            patch[:] = 0
            for tap in range(down[1][y]):
                row, share = down[0][y] + tap, down[2][y, tap]
                start = row * steps[0] + left * steps[1]
                if whole:
                    _add(patch[: width * bands], flat[start : start + width * bands], share, missing)
                    continue
                for col in range(width):
                    if keep[row, left + col]:
                        at = start + col * steps[1]
                        _add(patch[col * bands : (col + 1) * bands], flat[at : at + bands], share, missing)
            spectrum[:] = 0
            for col in range(width):
                _add_plain(spectrum, patch[col * bands : (col + 1) * bands], across[2][x, col])
            if is_binned:
                _bin(spectrum, channel, weight, out[y, x])
            else:
                for k in range(bands):
                    out[y, x, k] = weight[k] * spectrum[k]


@kernel
def runs_of(mask: Array, pixels: int) -> tuple[Array, Array, Array]:
    """The rows and columns of a mask's pixels, and the row, first column and length of each horizontal run."""
    rows, cols, runs = np.empty(pixels, np.int32), np.empty(pixels, np.int32), np.empty((pixels, 3), np.int32)
    at = count = 0
    for row in range(mask.shape[0]):
        inside = False
        for col in range(mask.shape[1]):
            if mask[row, col]:
                if not inside:
                    runs[count, 0], runs[count, 1], runs[count, 2] = row, col, 0
                    count += 1
                runs[count - 1, 2] += 1
                rows[at], cols[at] = row, col
                at += 1
            inside = mask[row, col]
    return rows, cols, runs[:count]


@kernel
def _add_scattered(total: Array, band: Array, places: Array, weight: float, missing: Missing) -> None:
    if _is_plain(missing):
        for i in range(len(total)):
            total[i] += weight * np.float32(band[places[i]])
    else:
        for i in range(len(total)):
            total[i] += weight * _measured(band[places[i]], missing)


@kernel
def _gather_planar(
    flat: Array, steps: Steps, channel: Array, weight: Array, missing: Missing, runs: Array, out: Array
) -> None:
    starts, lengths = runs[:, 0] * steps[0] + runs[:, 1], runs[:, 2]
    is_scattered = out.shape[1] < LONG_RUN * len(runs)
    places, at = np.empty(out.shape[1] * is_scattered, np.uint64), 0
    for run in range(len(runs) * is_scattered):
        for col in range(lengths[run]):
            places[at], at = starts[run] + col, at + 1
    for band in np.flatnonzero(channel >= 0):
        line, plane, at = out[channel[band]], flat[band * steps[2] :], 0
        if is_scattered:
            _add_scattered(line, plane, places, weight[band], missing)
            continue
        for start, length in zip(starts, lengths):
            _add(line[at : at + length], plane[start : start + length], weight[band], missing)
            at += length


@kernel
def gather(flat: Array, steps: Steps, channel: Array, weight: Array, missing: Missing, runs: Array, out: Array) -> None:
    """The runs' pixels into `out` (channels, pixels), which starts at zero."""
    bands = len(channel)
    if steps[1] == 1:
        _gather_planar(flat, steps, channel, weight, missing, runs, out)
        return
    spectrum, pixel, at = np.empty(bands, np.float32), np.empty(len(out), np.float32), 0
    for run in range(len(runs)):
        for col in range(runs[run, 1], runs[run, 1] + runs[run, 2]):
            start = runs[run, 0] * steps[0] + col * steps[1]
            spectrum[:] = 0
            _add(spectrum, flat[start : start + bands], np.float32(1), missing)
            _bin(spectrum, channel, weight, pixel)
            for k in range(len(pixel)):
                out[k, at] = pixel[k]
            at += 1
