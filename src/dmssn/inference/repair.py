"""Faults of the sensor, found before they can sway a statistic: bad lines, hot pixels and glints."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from dmssn.spectral.compiling import kernel

Array = np.ndarray
Window = tuple[slice, slice]
LINE_SAMPLES = 16
GLINT_PIXELS = 9  # anything larger is left for the network to judge
MOST_SUSPECTS = 200  # more are the scene's content, not accidents


@kernel
def _ridges(sample: Array, least: Array) -> tuple[Array, Array]:
    """How far each pixel stands out from both of its neighbours the same way, which an edge does not; and for each
    column and channel, the share of rows in which it does so by over `least`, the commoner way."""
    rows, cols, channels = sample.shape
    ridge, above, below = np.empty_like(sample), np.zeros_like(sample[0]), np.zeros_like(sample[0])
    for row in range(rows):
        for col in range(cols):
            before, after = sample[row, abs(col - 1)], sample[row, col + 1 if col + 1 < cols else col - 1]
            for k in range(channels):
                left, right = sample[row, col, k] - before[k], sample[row, col, k] - after[k]
                height = max(min(left, right), 0) + min(max(left, right), 0)
                ridge[row, col, k] = height
                above[col, k] += height > least[k]
                below[col, k] += height < -least[k]
    return ridge, np.maximum(above, below) / rows


def repair_lines(image: Array) -> None:
    """Replace a column or row of (rows, cols, channels) that is far off in a few channels by its neighbours."""
    for view in image, image.swapaxes(0, 1):
        if min(view.shape[:2]) < LINE_SAMPLES:
            continue
        sample = np.ascontiguousarray(view[:: len(view) // LINE_SAMPLES])
        some = np.s_[::2, 1 :: 1 + sample.shape[1] // 16]
        steps = sample[some] - sample[::2, : -1 : 1 + sample.shape[1] // 16]
        least = np.maximum(0.2 * np.median(np.abs(sample[some]), (0, 1)), 2 * np.median(np.abs(steps), (0, 1)))
        ridge, shares = _ridges(sample, least)
        for col, channel in np.argwhere(shares >= 0.7):
            heights = np.median(np.abs(ridge[:, col]), 0)
            beside = [abs(col - 1), col + 1 if col + 1 < view.shape[1] else col - 1]
            # A thin thing shows in most channels. At the frame, a line beside a bad one also seems to stand out.
            alone = heights[channel] > 5 * np.sort(heights)[(len(heights) - 1) // 2]
            if alone and _is_odd_one(sample[..., channel], col):
                view[:, col, channel] = view[:, beside, channel].mean(1)


def _is_odd_one(sample: Array, col: int) -> bool:
    levels = np.median(sample[:, max(0, col - 3) : col + 4], 0)
    return bool(np.abs(levels - np.median(levels)).argmax() == min(col, 3))


@kernel
def _solid_peaks(image: Array) -> tuple[Array, Array]:
    """For each row and for each column: the most that each channel reaches throughout some 2 x 2 pixels."""
    rows, cols, channels = image.shape
    down, across = np.zeros((rows, channels), np.float32), np.zeros((cols, channels), np.float32)
    for row in range(rows - 1):
        for col in range(cols - 1):
            for k in range(channels):
                upper = min(abs(image[row, col, k]), abs(image[row, col + 1, k]))
                solid = min(upper, min(abs(image[row + 1, col, k]), abs(image[row + 1, col + 1, k])))
                down[row, k], across[col, k] = max(down[row, k], solid), max(across[col, k], solid)
    return down, across


def _ceilings(image: Array) -> Array:
    """The level of each channel that more than a few specks reach: a glint is solid in at most three rows."""
    return np.maximum(*(np.sort(peaks, 0)[max(0, len(peaks) - 4)] for peaks in _solid_peaks(image)))


@kernel
def _beyond(image: Array, limits: Array) -> Array:
    """The pixels that are further from zero than its limit in any channel."""
    found = np.empty(image.shape[:2], np.bool_)
    for row in range(image.shape[0]):
        for col in range(image.shape[1]):
            count = 0
            for k in range(len(limits)):
                count += abs(image[row, col, k]) > limits[k]
            found[row, col] = count > 0
    return found


def _wild(pixels: Array, ceilings: Array) -> Array:
    """Among a window's own pixels: tiny pieces that are impossibly bright, saturated, or sharper than any lens."""
    size, wild = np.abs(pixels), np.zeros(pixels.shape[:2], bool)
    pieces, count = ndimage.label(_beyond(pixels, 1.5 * ceilings), np.ones((3, 3)))
    for piece in (pieces == number for number in range(1, count + 1)):
        values, ring = size[piece], ndimage.binary_dilation(piece, np.ones((3, 3))) & ~piece
        if len(values) > GLINT_PIXELS or not ring.any():
            continue
        blinding = values.max() > 8 * ceilings.max() or (values > 2 * ceilings).all()
        saturated = np.ptp(values) <= 1e-4 * values.max()
        sharp = len(values) == 1 and (values[0] > np.maximum(4 * size[ring].max(0), 1.5 * ceilings)).any()
        wild |= piece & (blinding or saturated or sharp)
    return wild


def find_glints(image: Array, own_pixels: Callable[[Window], Array]) -> list[tuple[Window, Array]]:
    """Hot pixels and glints, each as a window of the image and a mask of the cube's pixels under it.

    Args:
        image: The cube at one level, (rows, cols, channels).
        own_pixels: Reads the cube's pixels under a window of the image. Only they tell a glint from a small object.
    """
    ceilings = _ceilings(image)
    suspects = _beyond(image, 1.5 * ceilings)
    if not suspects.any():
        return []
    boxes = ndimage.find_objects(ndimage.label(suspects, np.ones((3, 3)))[0])
    found = []
    for box in boxes if len(boxes) <= MOST_SUSPECTS else ():
        if suspects[box].sum() <= GLINT_PIXELS:
            rows, cols = (
                slice(max(0, part.start - 2), min(size, part.stop + 2)) for part, size in zip(box, image.shape)
            )
            wild = _wild(own_pixels((rows, cols)), ceilings)
            if wild.any():
                found.append(((rows, cols), wild))
    return found


def fill_holes(image: Array, holes: Array, known: Array) -> None:
    """Give the few `holes` of (rows, cols, channels) the median of the `known` pixels around them."""
    for row, col in np.argwhere(holes):
        around = np.s_[max(0, row - 2) : row + 3, max(0, col - 2) : col + 3]
        if known[around].any():
            image[row, col] = np.median(image[around][known[around]], 0)
