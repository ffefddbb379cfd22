"""`homogenize`: a cube as a few materials."""

from typing import Unpack

import numpy as np
import torch

from dmssn.errors import require
from dmssn.io.cubes import CubeLike, ReadOptions, read, takes_reading
from dmssn.results import Materials
from dmssn.spectral.mixture import fit_labeller, sample_indices
from dmssn.spectral.objects import label_spectra
from dmssn.spectral.stream import Binning, gather, visit
from dmssn.spectral.survey import survey


@takes_reading
def homogenize(cube: CubeLike, materials: int = 50, seed: int = 0, **reading: Unpack[ReadOptions]) -> Materials:
    """Give each pixel its most likely material under a Gaussian mixture, and average each one (equations 1-2).

    Works at the cube's own size, in every band and in its units.

    Args:
        cube: A cube, a path or an array.
        materials: At most this many; 50 by default, as in the paper.
        seed: For the sample and the mixture's start.
        reading: Options of `read`.

    Example:
        >>> materials = dmssn.homogenize("scene.hdr", materials=20)
        >>> materials.spectra[materials.labels]
    """
    require(1 <= materials <= 1000, f"materials must be from 1 to 1,000, not {materials}.")
    cube = read(cube, **reading).loaded()
    found = survey(cube)
    require(found.valid.any(), f"{cube.name} has no valid pixel: all are NaN or the no-data value.")
    binning, generator = Binning.of(cube, found.good), torch.Generator().manual_seed(seed)
    chosen = np.zeros(cube.shape[:2], bool)
    chosen.flat[sample_indices(torch.from_numpy(found.valid), generator).numpy()] = True
    rows, cols, values = gather(cube, chosen, binning)
    order = np.random.default_rng(0).permutation(np.lexsort((cols, rows)))
    sample = torch.from_numpy(values.T.take(order[np.isfinite(values.sum(1))[order]], 1)).T
    require(len(sample), f"{cube.name} has no pixel with values in most bands.")
    label, labels = fit_labeller(sample, materials, generator), np.zeros(cube.shape[:2], np.int32)

    def assign(rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> None:
        labels[rows, cols] = (label(torch.from_numpy(values).T).numpy() + 1) * np.isfinite(values.sum(0))

    visit(cube, found.valid, binning, assign)
    spectra = label_spectra(cube, labels, materials)[0]
    spectra[np.bincount(labels.ravel(), minlength=materials + 1)[1:] == 0] = 0
    return Materials(labels - 1, spectra, cube.wavelengths)
