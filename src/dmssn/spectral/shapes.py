"""Objects' shapes, as scikit-image's `regionprops` defines them, and the order in which they lie."""

import numpy as np
from scipy import ndimage

from dmssn.spectral.compiling import kernel

Array = np.ndarray
MOST_TILT = 10  # degrees
NO_PIXEL = -(1 << 40)


@kernel
def moments(inside: Array) -> tuple[int, float, float, float, float]:
    """A mask's area and centroid, and the length and width of the ellipse with its second moments."""
    area, y, x, yy, xx, xy = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(inside.shape[0]):
        for col in range(inside.shape[1]):
            if inside[row, col]:
                area, y, x = area + 1, y + row, x + col
                yy, xx, xy = yy + row * row, xx + col * col, xy + row * col
    y, x = y / area, x / area
    yy, xx, xy = yy / area - y * y, xx / area - x * x, xy / area - y * x
    middle, spread = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
    return area, y, x, 4 * np.sqrt(middle + spread), 4 * np.sqrt(max(middle - spread, 0.0))


@kernel
def perimeter(inside: Array) -> float:
    """The length of a line through the centres of the edge pixels (Benkrid and Crookes, 2000)."""
    rows, cols = inside.shape
    padded, edge = np.zeros((rows + 2, cols + 2), np.int8), np.zeros((rows + 2, cols + 2), np.int8)
    padded[1:-1, 1:-1] = inside
    for y in range(1, rows + 1):
        for x in range(1, cols + 1):
            edge[y, x] = padded[y, x] and padded[y - 1, x] + padded[y + 1, x] + padded[y, x - 1] + padded[y, x + 1] < 4
    total = 0.0
    for y in range(1, rows + 1):
        for x in range(1, cols + 1):
            if edge[y, x]:
                straight = edge[y - 1, x] + edge[y + 1, x] + edge[y, x - 1] + edge[y, x + 1]
                slanted = edge[y - 1, x - 1] + edge[y - 1, x + 1] + edge[y + 1, x - 1] + edge[y + 1, x + 1]
                if 2 <= straight <= 3 and slanted <= 2:
                    total += 1
                elif (straight == 0 and slanted == 2) or (straight == 1 and slanted == 3):
                    total += np.sqrt(2)
                elif straight == 1 and 1 <= slanted <= 2:
                    total += (1 + np.sqrt(2)) / 2
    return total


@kernel
def _hull_reach(ends: Array) -> Array:
    """In each row, the last column within the convex hull of pixels that end at these columns; `NO_PIXEL` in none.

    A pixel is the diamond between the middles of its sides. Coordinates are doubled, so that all are whole.
    """
    reach = np.full(2 * len(ends) + 1, NO_PIXEL)
    for row, end in enumerate(ends):
        if end != NO_PIXEL:
            for step in range(3):
                reach[2 * row + step] = max(reach[2 * row + step], 2 * end + step % 2)
    hull, count = np.empty(len(reach), np.int64), 0
    for y in np.flatnonzero(reach != NO_PIXEL):
        while count > 1:
            a, b = hull[count - 2], hull[count - 1]
            if (reach[b] - reach[a]) * (y - a) > (reach[y] - reach[a]) * (b - a):
                break
            count -= 1
        hull[count], count = y, count + 1
    last, at = np.empty(len(ends), np.int64), 0
    for row in range(len(ends)):
        while hull[at + 1] < 2 * row + 1:
            at += 1
        a, b = hull[at], hull[at + 1]
        last[row] = (reach[a] * (b - a) + (reach[b] - reach[a]) * (2 * row + 1 - a)) // (2 * (b - a))
    return last


@kernel
def convex_area(inside: Array) -> int:
    """The pixels within the convex hull of a mask whose first and last rows hold some."""
    right, left = np.full(len(inside), NO_PIXEL), np.full(len(inside), NO_PIXEL)
    for row in range(inside.shape[0]):
        for col in range(inside.shape[1]):
            if inside[row, col]:
                right[row], left[row] = col, max(left[row], -col)
    return np.maximum(_hull_reach(right) + _hull_reach(left) + 1, 0).sum()


def reading_order(centres: Array) -> Array:
    """The indices of (row, col) centres by rows and then from left to right, along rows that may be slightly tilted."""
    if len(centres) < 2:
        return np.arange(len(centres))
    from scipy.spatial import KDTree

    spacing = max(1.0, float(np.median(KDTree(centres).query(centres, 2)[0][:, 1])))

    def heights(degrees: float) -> Array:
        return centres @ [np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))]

    def alignment(degrees: float) -> float:
        steps = (heights(degrees) - heights(degrees).min()) * 16 / spacing
        counts = ndimage.gaussian_filter1d(np.bincount(steps.astype(int) + 8, minlength=int(steps.max()) + 17) * 1.0, 2)
        return float(counts @ counts) * (1 - 0.002 * abs(degrees))  # where no tilt is clear, there is none

    height = heights(max(np.arange(-MOST_TILT, MOST_TILT + 0.1, 0.5).tolist(), key=alignment))
    order, lines, start = np.argsort(height, kind="stable"), np.zeros(len(centres), int), 0
    for place in range(1, len(order)):
        gap, span = height[order[place]] - height[order[[place - 1, start]]]
        if gap > 0.4 * spacing or span > 0.9 * spacing:
            start = place
        lines[order[place]] = start
    return np.lexsort((centres[:, 1], lines))
