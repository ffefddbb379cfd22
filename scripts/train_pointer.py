"""Train the pointer that `teach` uses. Run it again to continue after an interruption.

python scripts/train_pointer.py RUN_FOLDER CACHE
"""

import sys
from pathlib import Path

import torch

from dmssn.data.cache import build_cache
from dmssn.data.samples import SimulatedSample
from dmssn.models.weights import Weights
from dmssn.teaching.regions import save_pointer
from dmssn.training.loop import Hardware, fit
from dmssn.training.pointer import PointerTask, make_patches
from dmssn.training.recipe import Schedule

SEED, SCENES = 11, 6000  # the first scenes of configs/universal-2.toml, so its cache serves
SCHEDULE = Schedule(epochs=16, batch_size=16, learning_rate=4e-3)

if __name__ == "__main__":
    run, cache = map(Path, sys.argv[1:3])
    torch.manual_seed(SEED)
    weights, samples = Weights.load("universal"), [SimulatedSample(SEED, index) for index in range(SCENES)]
    files = build_cache(samples, weights.preparation, weights.network.architecture, cache, lambda: None)
    task = PointerTask(make_patches(weights.network, files), SCHEDULE, SEED)
    fit(task, Hardware("cpu"), run / "last.safetensors", lambda _, done, total: done % 500 or print(done, total))
    print(*task.history, sep="\n")
    save_pointer(task.network)
