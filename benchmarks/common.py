"""What the benchmarks share."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy.ndimage import zoom

import dmssn
from dmssn.io.folders import find_cubes, find_maps
from dmssn.io.masks import read_mask
from dmssn.simulator import simulate_scene
from dmssn.simulator.series import tray_scan
from dmssn.spectral.resample import position_matrix

SIZE = (1240, 1680)
DATA = Path(os.environ.get("DMSSN_DATA", Path(__file__).parents[2] / "shared/data"))
SETS = ("frames", "plants", "bottles", "airborne", "camouflage", "photos")


def labelled(folder: Path) -> list[tuple[Path, np.ndarray]]:
    """Each cube of a data set with its objects' ids, or with its mask where it has no ids."""
    separate = (folder / "objects").is_dir()
    masks = find_maps(folder / ("objects" if separate else "masks"))
    truths = {name: read_mask(path) if separate else read_mask(path) > 0 for name, path in masks.items()}
    return [(path, truths[name]) for name, path in find_cubes([folder / "cubes"]).items()]


def _yardstick(path: Path) -> None:
    """Indian Pines enlarged, with shot noise. Next to nothing stands out in it."""
    scene = np.asarray(dmssn.read(DATA / "classification/Indian_pines_corrected.mat"), np.float32)
    _store(path, lambda band: zoom(scene[..., band], (SIZE[0] / 145, SIZE[1] / 145), order=1))


def _store(path: Path, plane_of: Callable[[int], np.ndarray]) -> None:
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        stored = file.create_dataset("dataset", (200, *SIZE), np.uint16)
        for band in range(200):
            plane = plane_of(band).clip(0)
            stored[band] = (plane + 0.4 * np.sqrt(plane) * rng.standard_normal(SIZE, np.float32)).clip(0)


def _store_simulated(path: Path, cube: dmssn.Cube) -> None:
    values, matrix = np.asarray(cube, np.float32), position_matrix(cube.shape[2], 200)
    _store(path, lambda band: values @ matrix[:, band])


def busy_cubes(folder: str | Path) -> dict[str, Path]:
    """Three cubes of 1240 x 1680 x 200, stored as HSOD-BIT's are. They are made if they are not in the folder."""
    makers = {
        "cube": _yardstick,
        "tray": lambda path: _store_simulated(path, tray_scan(3, 0, SIZE, 24, rows=31, tile=False).cube),
        "clutter": lambda path: _store_simulated(path, simulate_scene(3, size=SIZE, bands=24, view="flight").cube),
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, make in makers.items():
        if not Path(folder, f"{name}.h5").exists():
            make(Path(folder, f"{name}.h5"))
    return {name: Path(folder, f"{name}.h5") for name in makers}


def mean_scores(model: object, folder: Path, keys: Sequence[str]) -> np.ndarray:
    """Scores of the float maps, averaged over a data set."""
    scores = [
        dmssn.metrics.saliency(dmssn.predict(path, model=model).saliency, mask > 0) for path, mask in labelled(folder)
    ]
    return np.nanmean([[row[key] for key in keys] for row in scores], 0)


def iou(a: np.ndarray, b: np.ndarray) -> float:
    """1 if both masks are empty."""
    return float((a & b).sum() / (a | b).sum()) if (a | b).any() else 1.0


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_megabytes(work: Callable[[], object], process: int | str = "self") -> float:
    """The most memory that a process holds during a call, not counting mapped files. Needs Linux."""
    done, seen = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.004):
            try:
                seen.append(int(Path(f"/proc/{process}/status").read_text().split("RssAnon:")[1].split()[0]))
            except OSError, IndexError:
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(seen) / 1000


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
