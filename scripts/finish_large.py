"""The end of `make weights`: store the tensors of a run that differ from the bundled model's, as `universal-large`.

python scripts/finish_large.py RUN
"""

import sys

import numpy as np

from dmssn.io.tensors import write_tensors
from dmssn.models.weights import LARGE, Weights

if __name__ == "__main__":
    (arrays, settings), (base, _) = Weights.load(sys.argv[1]).stored(), Weights.load("universal").stored()
    own = {name: array for name, array in arrays.items() if name not in base or not np.array_equal(array, base[name])}
    write_tensors(LARGE, "model", own, settings)
    print(f"{len(own)} of {len(arrays)} tensors, {LARGE.stat().st_size / 1e6:.1f} MB.")
