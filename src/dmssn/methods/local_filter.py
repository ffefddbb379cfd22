"""The default detector: a matched filter against each pixel's own surroundings."""

import numpy as np

from dmssn.spectral.compiling import kernel
from dmssn.spectral.pixels import Pixels, whitener
from dmssn.spectral.stream import in_threads

Array = np.ndarray
COMPONENTS = 30
RIDGE, RESIDUAL_RIDGE = 0.03, 0.1  # shares of the mean variance
RADII = (2, 3, 5)  # of the rings that stand for a pixel's surroundings
ANOMALY = 0.3  # the weight of being unlike the surroundings in any way
BLUR = 0.6  # pixels
MATCHES = 12  # the best ones refine the target


def _ring(radii: tuple[int, ...]) -> Array:
    steps = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
    return np.array([(radius * y, radius * x) for radius in radii for y, x in steps])


@kernel
def ring_median(padded: Array, offsets: Array, reach: int) -> Array:
    """The median of the values at these offsets, for a plane padded by `reach`. Whole rows are sorted at once."""
    rows, cols, count = padded.shape[0] - 2 * reach, padded.shape[1] - 2 * reach, len(offsets)
    out, lines = np.empty((rows, cols), np.float32), np.empty((count, cols), np.float32)
    for y in range(rows):
        for i in range(count):
            line, source = lines[i], padded[y + reach + offsets[i, 0], reach + offsets[i, 1] :]
            for x in range(cols):
                line[x] = source[x]
        for sweep in range(count):
            for i in range(sweep % 2, count - 1, 2):
                a, b = lines[i], lines[i + 1]
                for x in range(cols):
                    a[x], b[x] = np.minimum(a[x], b[x]), np.maximum(a[x], b[x])
        for x in range(cols):
            out[y, x] = 0.5 * (lines[(count - 1) // 2, x] + lines[count // 2, x])
    return out


def local_matched_filter(pixels: Pixels, target: Array, comparable: bool = False) -> Array:
    """Near 1 where a pixel differs from its surroundings as the target does, and near 0 where it does not differ.

    `comparable` scores mean the same in every scene: the target does not move to a scene's best matches, which may be
    poor ones, and being merely odd counts for nothing.
    """
    from scipy.ndimage import gaussian_filter

    moments, valid = pixels.moments(), pixels.valid
    matrix = whitener(moments.covariance, RIDGE)
    white = (target - moments.mean) @ matrix
    # What sets a rare target apart may lie in the weak components, so its part there is kept as one more.
    rest = matrix[:, COMPONENTS:] @ white[COMPONENTS:] / (np.linalg.norm(white[COMPONENTS:]) or 1)
    matrix = np.column_stack([matrix[:, :COMPONENTS], rest])
    image = pixels.map(lambda values: values @ matrix - moments.mean @ matrix, matrix.shape[1], fill=0)
    image, reach = np.ascontiguousarray(image.transpose(2, 0, 1)), max(RADII)
    ground = np.stack(
        in_threads(lambda plane: ring_median(np.pad(plane, reach, "reflect"), _ring(RADII), reach), image)
    )
    wanted = ((target - moments.mean) @ matrix).astype(np.float32)[:, None]
    spectra, grounds = image.reshape(len(image), -1), ground.reshape(len(image), -1)
    parts = [slice(start, start + 8192) for start in range(0, valid.size, 8192)]
    for part in parts:
        # Inside a large patch of the target the surroundings are the target, so the scene's mean stands in for them.
        apart = np.linalg.norm(grounds[:, part] - wanted, axis=0) / (np.linalg.norm(wanted) + 1e-9)
        grounds[:, part] *= ((apart - 0.3) / 0.2).clip(0, 1)
    few = np.flatnonzero(valid)[:: 1 + valid.size // 100_000]
    sample = (spectra[:, few] - grounds[:, few]).astype(float)
    second = whitener(sample @ sample.T / len(few) + 1e-9 * np.eye(len(sample)), RESIDUAL_RIDGE).T.astype(np.float32)
    for part in parts:
        spectra[:, part], grounds[:, part] = second @ (spectra[:, part] - grounds[:, part]), second @ grounds[:, part]

    def respond(white_target: Array) -> tuple[Array, Array]:
        """Each residual's length along the way to the target, and its whole length, both as shares of that way."""
        along, whole = np.empty((2, valid.size), np.float32)
        for part in parts:
            here, way = spectra[:, part], white_target - grounds[:, part]
            length = np.einsum("ij,ij->j", way, way) + 1e-6
            along[part] = np.einsum("ij,ij->j", here, way) / length
            whole[part] = np.sqrt(np.einsum("ij,ij->j", here, here) / length)
        return along.clip(0).reshape(valid.shape) * valid, whole.reshape(valid.shape) * valid

    # One spectrum rarely stands for a whole object, so the target moves halfway to its best matches in the scene.
    along, whole = respond(wanted := second @ wanted)
    likeness = gaussian_filter(_capped(along) * along / (whole + 1e-9), 0.5).ravel()
    if comparable:
        return np.where(valid, gaussian_filter(_capped(along) * (along / (whole + 1e-9)) ** 2, 0.5), np.nan)
    best = np.argpartition(-likeness, min(MATCHES, likeness.size) - 1)[:MATCHES]
    found = np.average(spectra[:, best] + grounds[:, best], 1, likeness[best] + 1e-9)
    along, whole = respond((wanted + found[:, None].astype(np.float32)) / 2)
    scores = gaussian_filter(_capped(along) + ANOMALY * _capped(whole), BLUR) / (1 + ANOMALY)
    return np.where(valid, scores, np.nan)


def _capped(shares: Array) -> Array:
    """More than the whole target is hardly better evidence than the target."""
    return np.minimum(shares, 1) + 0.1 * np.tanh((shares - 1).clip(0))
