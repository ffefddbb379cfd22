"""The end of `make weights`: calibrate a run on new scenes, and store it as `universal-large`.

python scripts/finish_large.py RUN
"""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
from average_weights import SCENES, SEED

from dmssn.data.samples import SimulatedSample
from dmssn.io.tensors import write_tensors
from dmssn.models.weights import LARGE, Weights
from dmssn.training.calibration import calibrate

if __name__ == "__main__":
    # Half are the usual mix, whose crowds want many cuts; half are large things of many parts, which want few.
    views = [None, "ground", None, "portrait", None, "table"]
    samples = [SimulatedSample(SEED, index, view=view) for index, view in zip(range(2 * SCENES), cycle(views))]
    calibrate(Path(sys.argv[1], "model.safetensors"), samples, lambda: None)
    (arrays, settings), (base, _) = Weights.load(sys.argv[1]).stored(), Weights.load("universal").stored()
    own = {name: array for name, array in arrays.items() if name not in base or not np.array_equal(array, base[name])}
    write_tensors(LARGE, "model", own, settings)
    print(f"{LARGE.stat().st_size / 1e6:.1f} MB; the shifts are {settings['shift']} and {settings['seam_shift']}.")
