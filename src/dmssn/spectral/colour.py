"""A cube as a colour picture."""

import numpy as np

from dmssn.cube import Cube
from dmssn.spectral.stream import Binning, shrink

PRIMARIES = (620, 545, 465)  # nm


def colour_binning(cube: Cube, good: np.ndarray) -> tuple[Binning | list[int], bool]:
    """The bands for red, green and blue, and whether they are true colour."""
    usable = np.flatnonzero(good)
    if cube.wavelengths is None and cube.shape[2] == 3:
        return Binning(np.arange(3)), True
    if cube.wavelengths is not None:
        offsets = np.abs(cube.wavelengths[usable, None] - PRIMARIES)
        if offsets.min(0).max() < 55 and len(set(offsets.argmin(0))) == 3:
            channel, near = np.full(len(good), -1), offsets.min(1) < 10
            channel[usable[near]] = offsets.argmin(1)[near]
            channel[usable[offsets.argmin(0)]] = range(3)
            return Binning(channel), True
        usable = usable[np.argsort(cube.wavelengths[usable])]
    return [int(usable[int(share * len(usable))]) for share in (0.75, 0.4, 0.12)], False


def render_rgb(
    cube: Cube, good: np.ndarray, valid: np.ndarray, size: tuple[int, int] | None = None
) -> tuple[np.ndarray, bool]:
    """A uint8 picture (rows, cols, 3), and whether it is in true colour; no-data is black."""
    binning, true_colour = colour_binning(cube, good)
    order = [0, 1, 2]
    if isinstance(binning, list):
        bands = sorted(set(binning))
        channel = np.full(len(good), -1)
        channel[bands] = range(len(bands))
        order, binning = [bands.index(band) for band in binning], Binning(channel)
    image, covered = shrink(cube, valid.copy(), binning, size or (cube.shape[0], cube.shape[1]))
    image = image[..., order]
    if not covered.any() or (cube.shape[2] == 3 and cube.raw.dtype == np.uint8 and cube.gain is None):
        return image.round().astype(np.uint8), true_colour
    sample = image[covered][:: 1 + int(covered.sum()) // 20000]
    low, high = np.quantile(sample, [0.005, 0.995], axis=0).astype(np.float32)
    if true_colour:  # one white point, nudged towards the scene's own, keeps hues as the eye sees them
        low, high = np.minimum(low, 0), np.sqrt(np.abs(high) * np.abs(high).max())
    image = ((image - low) / np.maximum(high - low, 1e-30)).clip(0, 1) ** (0.55 if true_colour else 0.85)
    return (255 * image * covered[..., None]).round().astype(np.uint8), true_colour
