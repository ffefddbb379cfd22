"""The two saliency measures that depend on where pixels lie. Maps count as `(value - low) * scale`."""

import numpy as np

from dmssn.spectral.compiling import kernel

Array = np.ndarray
FAR = 1 << 20
NEAR = 128  # pixels; a false alarm's weight is within 2e-8 of its limit from here on


@kernel
def _sums(values: Array, truth: Array, low: float, scale: float) -> Array:
    """The count, sum and sum of squares of the background, then of the object."""
    count = total = squares = all_total = all_squares = 0.0
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            value, inside = (values[y, x] - low) * scale, np.float64(truth[y, x])
            all_total, all_squares = all_total + value, all_squares + value * value
            count, total, squares = count + inside, total + inside * value, squares + inside * value * value
    return np.array([[values.size - count, all_total - total, all_squares - squares], [count, total, squares]])


def _spread(count: float, total: float, squares: float) -> float:
    excess = squares - total**2 / max(count, 1)
    return excess / (count - 1) if count > 1 and excess > 1e-11 * squares else 0.0


def _likeness(sums: Array) -> float:
    count, total, squares = sums.sum(0)
    x, y = total / count, sums[1, 0] / count
    variances = _spread(count, total, squares), _spread(count, sums[1, 0], sums[1, 0])
    covariance = (sums[1, 1] - count * x * y) / (count - 1) if all(variances) else 0
    above, below = 4 * x * y * covariance, (x * x + y * y) * sum(variances)
    return above / below if below else 1.0


def s_measure(values: Array, truth: Array, low: float, scale: float) -> float:
    """The structure measure of Fan et al. (2017)."""
    area = np.count_nonzero(truth)
    if area in (0, truth.size):
        mean = (values.mean(dtype=float) - low) * scale
        return float(mean if area else 1 - mean)
    y, x = (round(int(n @ np.arange(len(n))) / area) + 1 for n in (truth.sum(1, np.int32), truth.sum(0, np.int32)))
    windows = [np.s_[:y, :x], np.s_[:y, x:], np.s_[y:, :x], np.s_[y:, x:]]
    parts = [_sums(values[w].copy(), truth[w].copy(), low, scale) for w in windows if values[w].size]
    score = sum(part[:, 0].sum() * _likeness(part) for part in parts)
    for inside, (count, total, squares) in enumerate(np.sum(parts, 0)):
        mean = total / count if inside else 1 - total / count
        score += count * 2 * mean / (mean**2 + 1 + _spread(count, total, squares) ** 0.5)
    return float(max(0, score / truth.size / 2))


@kernel
def _nearest_rows(truth: Array) -> Array:
    """In each column, the row of the nearest object pixel; the upper one of two."""
    rows, cols = truth.shape
    nearest, last = np.empty((rows, cols), np.int32), np.full(cols, -FAR, np.int32)
    for y in range(rows):
        for x in range(cols):
            nearest[y, x] = last[x] = y if truth[y, x] else last[x]
    last[:] = 2 * FAR
    for y in range(rows - 1, -1, -1):
        for x in range(cols):
            last[x] = y if truth[y, x] else last[x]
            nearest[y, x] = last[x] if last[x] - y < y - nearest[y, x] else nearest[y, x]
    return nearest


@kernel
def _spread_errors(values: Array, truth: Array, low: float, scale: float, weights: Array, errors: Array) -> float:
    """Fill `errors` with that of the nearest object pixel, and sum the false alarms, weighted by squared distance.

    The distance transform takes the lower envelope of one parabola a column (Felzenszwalb and Huttenlocher).
    """
    rows, cols = truth.shape
    nearest, alarms = _nearest_rows(truth), 0.0
    sites, heights, starts = np.empty(cols, np.int64), np.empty(cols, np.int64), np.empty(cols, np.int64)
    for y in range(rows):
        count = 0
        for x in range(cols):
            gap = np.int64(nearest[y, x] - y)
            if abs(gap) < NEAR:
                height, start = gap * gap + x * x, 0
                while count:
                    start = int(np.floor((height - heights[count - 1]) / (2.0 * (x - sites[count - 1])))) + 1
                    if start > starts[count - 1]:
                        break
                    count, start = count - 1, 0
                sites[count], heights[count], starts[count] = x, height, start
                count += 1
        at = 0
        for x in range(cols):
            while at + 1 < count and starts[at + 1] <= x:
                at += 1
            squared = heights[at] - 2 * x * sites[at] + x * x if count else len(weights)
            if squared <= 18:  # within reach of the 7 x 7 window
                errors[y + 3, x + 3] = 1 - (values[nearest[y, sites[at]], sites[at]] - low) * scale
            if squared:
                alarms += (values[y, x] - low) * scale * weights[min(squared, len(weights) - 1)]
    return alarms


@kernel
def _misses(errors: Array, truth: Array, taps: Array) -> float:
    """Over object pixels, the lesser of the error and its 7 x 7 blur."""
    line, total = np.empty(errors.shape[1], np.float32), 0.0
    for y in range(truth.shape[0]):
        if truth[y].any():
            line[:] = 0
            for tap in range(7):
                for x in range(len(line)):
                    line[x] += taps[tap] * errors[y + tap, x]
            for x in range(truth.shape[1]):
                if truth[y, x]:
                    blurred = 0.0
                    for tap in range(7):
                        blurred += taps[tap] * line[x + tap]
                    total += min(blurred, errors[y + 3, x + 3])
    return total


_TAPS = np.exp(-(np.arange(-3, 4) ** 2) / 50)
_WEIGHTS = 2 - 0.5 ** (np.sqrt(np.arange(NEAR**2)) / 5)


def weighted_f(values: Array, truth: Array, low: float, scale: float) -> float:
    """The weighted F-measure of Margolin et al. (2014)."""
    area = np.count_nonzero(truth)
    if not area:
        return 0.0
    errors = np.zeros((truth.shape[0] + 6, truth.shape[1] + 6), np.float32)
    alarms = _spread_errors(values, truth, low, scale, _WEIGHTS, errors)
    hits = area - _misses(errors, truth, (_TAPS / _TAPS.sum()).astype(np.float32))
    return float(2 * hits / (hits + alarms + area))
