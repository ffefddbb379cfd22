"""The compiled loops behind the overview's cues."""

import numpy as np

from dmssn.spectral.compiling import kernel

Array = np.ndarray
SCATTER_RUN = 128  # pixels, which stay in the fastest cache


@kernel
def scatter(pixels: Array, mean: Array, weight: Array) -> Array:
    """The weighted sum of (x - mean)(x - mean)' over (pixels, bands), in float64. Only the lower triangle holds it."""
    bands = pixels.shape[1]
    even = bands + bands % 2  # two bands are taken with two others, which halves the reading
    total, run = np.zeros((even, even)), np.zeros((even, SCATTER_RUN))
    for start in range(0, len(pixels), SCATTER_RUN):
        count = min(SCATTER_RUN, len(pixels) - start)
        for p in range(count):
            root = np.sqrt(weight[start + p])
            for k in range(bands):
                run[k, p] = (pixels[start + p, k] - mean[k]) * root
        for i in range(0, even, 2):
            for j in range(0, i + 1, 2):
                top_left = top_right = bottom_left = bottom_right = 0.0
                for p in range(count):
                    top_left += run[i, p] * run[j, p]
                    top_right += run[i, p] * run[j + 1, p]
                    bottom_left += run[i + 1, p] * run[j, p]
                    bottom_right += run[i + 1, p] * run[j + 1, p]
                total[i, j] += top_left
                total[i, j + 1] += top_right
                total[i + 1, j] += bottom_left
                total[i + 1, j + 1] += bottom_right
    return total[:bands, :bands]


@kernel
def barrier_distance(image: Array, seeds: Array) -> Array:
    """Least range of values along any path from a seed (minimum barrier distance), by raster scans."""
    rows, cols = image.shape
    distance = np.where(seeds, np.float32(0), np.float32(1e9))
    low, high = image.copy(), image.copy()
    for scan in range(4):
        step = 1 if scan % 2 == 0 else -1
        for i in range(rows):
            y = i if step > 0 else rows - 1 - i
            for j in range(cols):
                x = j if step > 0 else cols - 1 - j
                for v, u in ((y - step, x), (y, x - step)):
                    if 0 <= v < rows and 0 <= u < cols and distance[v, u] < distance[y, x]:
                        top, bottom = max(high[v, u], image[y, x]), min(low[v, u], image[y, x])
                        if top - bottom < distance[y, x]:
                            distance[y, x], high[y, x], low[y, x] = top - bottom, top, bottom
    return distance


@kernel
def ring_distance(planes: Array, valid: Array, offsets: Array) -> Array:
    """The least squared distance in (channels, rows, cols) from each pixel to the valid ones at these offsets."""
    rows, cols = valid.shape
    least, line = np.full((rows, cols), 1e12, np.float32), np.empty(cols, np.float32)
    for y in range(rows):
        for down, right in offsets:
            start, stop = max(0, -right), min(cols, cols - right)
            if 0 <= y + down < rows and start < stop:
                line[:] = 0
                for plane in planes:
                    here, there = plane[y, start:stop], plane[y + down, start + right : stop + right]
                    for x in range(stop - start):
                        line[x] += (here[x] - there[x]) ** 2
                for x in range(start, stop):
                    if valid[y + down, x + right]:
                        least[y, x] = min(least[y, x], line[x - start])
    return least
