"""A drone's flight whose bands are offset by up to 20 pixels, beside the same captures with their bands in place.

python benchmarks/flight.py FOLDER [CAPTURES]
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from common import iou, peak_megabytes, print_table, seconds

import dmssn
from dmssn.io.masks import read_mask
from dmssn.simulator import simulate_scene

SIZE, REACH, CENTRES = (960, 1280), 20, (475, 560, 668, 842, 717)  # as a MicaSense RedEdge's
SCENES = 20  # the captures show these in turn, each time with other offsets


@cache
def wide_scene(number: int) -> np.ndarray:
    size, view = (SIZE[0] + 2 * REACH, SIZE[1] + 2 * REACH), ("campus", "table")[number % 2]
    scene = simulate_scene(78, number, view=view, size=size, bands=13, empty=False)
    return np.asarray(scene.cube)[..., (np.array(CENTRES) - 375) // 50]


@cache
def aligned_mask(number: int) -> np.ndarray:
    """Of a capture as it would be through one lens."""
    return dmssn.predict(wide_scene(number)[REACH:-REACH, REACH:-REACH], wavelengths=CENTRES).mask


def write_capture(folder: Path, number: int) -> None:
    rng, values = np.random.default_rng(number), wide_scene(number % SCENES)
    for band, (top, left) in enumerate([(REACH, REACH), *rng.integers(0, 2 * REACH + 1, (4, 2))]):
        xmp = f"<Camera:CentralWavelength>{CENTRES[band]}</Camera:CentralWavelength>".encode()
        plane = values[top : top + SIZE[0], left : left + SIZE[1], band]
        tifffile.imwrite(folder / f"IMG_{number:04}_{band + 1}.tif", plane, extratags=[(700, "B", len(xmp), xmp)])


if __name__ == "__main__":
    root, count = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200
    (flight := root / "flight").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        write_capture(flight, number)
    rows = []
    for pattern, captures in ("IMG_00[01]?_?.tif", min(20, count)), ("*.tif", count):
        times, out = [], root / f"flight of {captures}"

        def run(pattern: str = pattern, out: Path = out, times: list[float] = times) -> None:
            times.append(seconds(lambda: dmssn.predict(flight / pattern, out, overwrite=True)))

        memory = peak_megabytes(run)
        rows.append([len(list(out.glob("masks/*"))), times[0] / captures, f"{memory:.0f}"])
    print_table(["scenes", "s for each", "peak MB"], rows)
    overlaps = [iou(read_mask(out / f"masks/IMG_{n:04}.png") > 0, aligned_mask(n % SCENES)) for n in range(count)]
    row = np.mean(overlaps), np.median(overlaps), min(overlaps), sum(overlap >= 0.9 for overlap in overlaps)
    print_table(["IoU with the aligned capture's mask: mean", "median", "least", "captures from 0.9"], [row])
