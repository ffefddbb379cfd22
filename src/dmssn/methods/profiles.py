"""What the pixel classifiers see around each pixel. Images are planes, (channels, rows, cols), in float32.

The filters are SciPy's with its default edges, several times faster for working on whole rows at once.
"""

import numpy as np

from dmssn.spectral.compiling import kernel
from dmssn.spectral.stream import in_threads

Array = np.ndarray
PROFILED, SHAPED = 16, 3  # the trees see the blurs of this many components, and the shapes of this many
SIDES = (3, 7, 15, 25)  # of the openings and closings
NEAR, FAR, BESIDE = 1.5, 4, 2  # Gaussian sigmas: of the trees' two blurs, and of the SVM's
BLURS, SHAPES = 4, 6 * len(SIDES)  # planes for each component


@kernel
def _add_scaled(total: Array, values: Array, weight: float) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]


@kernel
def _correlate(padded: Array, weights: Array, out: Array) -> None:
    line = np.empty(padded.shape[1], np.float32)
    for row in range(len(out)):
        line[:], out[row] = 0, 0
        for tap in range(len(weights)):
            _add_scaled(line, padded[row + tap], weights[tap])
        for tap in range(len(weights)):
            _add_scaled(out[row], line[tap:], weights[tap])


@kernel
def _keep_higher(highest: Array, values: Array) -> None:
    for i in range(len(highest)):
        highest[i] = np.maximum(highest[i], values[i])


@kernel
def _maxima(padded: Array, side: int) -> Array:
    out = np.empty((len(padded) - side + 1, padded.shape[1] - side + 1), np.float32)
    for row in range(len(out)):
        line = padded[row].copy()
        for tap in range(1, side):
            _keep_higher(line, padded[row + tap])
        out[row] = -np.inf
        for tap in range(side):
            _keep_higher(out[row], line[tap:])
    return out


def blur_into(out: Array, plane: Array, sigma: float) -> None:
    """`scipy.ndimage.gaussian_filter`."""
    reach = int(4 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    _correlate(np.pad(plane, reach, "symmetric"), (weights / weights.sum()).astype(np.float32), out)


def closing(plane: Array, side: int) -> Array:
    """`scipy.ndimage.grey_closing`, for an odd side."""
    dilated = _maxima(np.pad(plane, side // 2, "symmetric"), side)
    return -_maxima(np.pad(-dilated, side // 2, "symmetric"), side)


def _profile(out: Array, plane: Array) -> None:
    """A component, its blurs, its local spread and, if there is room, the sizes of its shapes."""
    out[0] = plane
    blur_into(out[1], plane, NEAR)
    blur_into(out[2], plane, FAR)
    blur_into(out[3], plane * plane, NEAR)
    np.sqrt(np.maximum(out[3] - out[1] ** 2, 0), out=out[3])
    smoothed = (sign * closing(sign * plane, side) for side in SIDES for sign in (-1, 1))
    for (level, rest, blurred), values in zip(out[BLURS:].reshape(-1, 3, *plane.shape), smoothed):
        level[:], rest[:] = values, plane - values
        blur_into(blurred, rest, NEAR)


def features(image: Array, for_trees: bool) -> Array:
    """The profiles of the leading components if they are `for_trees`; then the channels, and their blurs."""
    sizes = [BLURS + SHAPES * (rank < SHAPED) for rank in range(min(PROFILED, len(image)) * for_trees)]
    out = np.empty((sum(sizes) + 2 * len(image), *image.shape[1:]), np.float32)
    *profiles, channels, blurred = np.split(out, np.cumsum([*sizes, len(image)]))
    channels[:] = image
    in_threads(lambda rank: _profile(profiles[rank], channels[rank]), range(len(profiles)))
    in_threads(lambda rank: blur_into(blurred[rank], channels[rank], BESIDE), range(len(image)))
    return out
