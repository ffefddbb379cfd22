"""A step of `make weights`: average the last run with the first, and calibrate on the usual mix of scenes.

python scripts/average_weights.py FIRST LAST MODEL
"""

import sys
from pathlib import Path

from dmssn.data.samples import SimulatedSample
from dmssn.models.weights import Weights
from dmssn.training.calibration import calibrate

# On simulated scenes, shares from 0.3 to 0.5 score alike, and better than either run alone.
FIRST_SHARE = 0.4
SEED, SCENES = 55, 240

if __name__ == "__main__":
    first, last = map(Weights.load, sys.argv[1:3])
    earlier = first.network.state_dict()
    for name, value in last.network.state_dict().items():
        if value.is_floating_point():
            value.lerp_(earlier[name], FIRST_SHARE)
    last.save(model := Path(sys.argv[3]))
    calibrate(model, [SimulatedSample(SEED, index) for index in range(SCENES)], lambda: None)
