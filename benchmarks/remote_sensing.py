"""Accuracy of detect, classify and encode, and of fine-tuning, on real data.

python benchmarks/remote_sensing.py [detectors] [classifiers] [networks] [reduction] [fine_tuning]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, labelled, print_table, seconds
from scipy.spatial.distance import cdist

import dmssn
from dmssn.tasks.detect import NETWORKS, methods

LAND = DATA / "classification"
SCENES = {
    "Indian Pines": (LAND / "Indian_pines_corrected.mat", LAND / "Indian_pines_gt.mat"),
    "Pavia": (LAND / "PaviaU.mat", LAND / "PaviaU_gt.mat"),
}


def detectors() -> None:
    scenes = {}
    for path, mask in labelled(DATA / "saliency/airborne"):
        cube = np.asarray(dmssn.read(path), float).clip(0)
        cube = (cube - cube.min()) / np.ptp(cube)
        scenes[path.stem] = cube, cube[mask][cdist(cube[mask], cube[mask]).mean(1).argmin()], mask

    def row(method: str) -> list[object]:
        names, start = ["Sandiego"] if method in NETWORKS else list(scenes), time.perf_counter()
        found = {n: dmssn.detect(*scenes[n][:2], method=method, truth=scenes[n][2]).metrics for n in names}
        means = [f"{np.mean([x[key] for x in found.values()]):.3f}" if len(found) > 1 else "" for key in ("auc", "ap")]
        own = [f"{found['Sandiego'][key]:.4f}" for key in ("auc", "ap", "auc_tau_pd", "auc_oa")]
        return [method, *own, *means, f"{(time.perf_counter() - start) / len(names):.2f}"]

    dmssn.detect(*scenes["Sandiego"][:2])
    print_table(
        ["method", "San Diego: AUC", "AP", "AUC(tau, Pd)", "AUC_OA", "8 scenes: AUC", "AP", "s"], map(row, methods())
    )


def _classified(
    model: str, name: str, protocol: str, seeds: int, labels: Path | None = None, **options: object
) -> list[object]:
    cube, start = SCENES[name][0], time.perf_counter()
    runs = [
        dmssn.classify(cube, labels or SCENES[name][1], model=model, seed=seed, **options).metrics
        for seed in range(seeds)
    ]
    scores = [f"{np.mean([run[key] for run in runs]):.4f}" for key in ("oa", "aa", "kappa")]
    return [model, name, protocol, seeds, *scores, f"{(time.perf_counter() - start) / seeds:.0f}"]


HEADER = ["method", "scene", "split", "seeds", "OA", "AA", "kappa", "s"]
STANDARD = {"labels": LAND / "TRpavia_fixed.mat", "test_labels": LAND / "TSpavia_fixed.mat"}


def classifiers() -> None:
    def rows():
        for model, seeds in ("ensemble", 3), ("svm", 1):
            for name in SCENES:
                yield _classified(model, name, "15% random", seeds, split="random")
            yield _classified(model, "Pavia", "standard", seeds, **STANDARD)
            for name in SCENES:
                yield _classified(model, name, "blocks", 3)

    print_table(HEADER, rows())


def networks() -> None:
    def rows():
        for model, seeds in ("pyresnet-msst", 3), ("pyresnet", 1):
            for name in SCENES:
                yield _classified(model, name, "15% random", seeds, split="random")

    print_table(HEADER, rows())


def reduction() -> None:
    def row(name: str, channels: int) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            start, result = time.perf_counter(), dmssn.encode(SCENES[name][0], Path(folder, "a.hdr"), channels=channels)
            return [name, channels, result.mse / result.pca_mse, f"{time.perf_counter() - start:.0f}"]

    print_table(["scene", "channels", "error over PCA's", "s"], (row(name, n) for name in SCENES for n in (4, 8, 32)))


def fine_tuning() -> None:
    data = DATA / "saliency/camouflage"
    held = [path.stem for path, _ in labelled(data) if path.stem.startswith(("grass_", "person_"))]
    with tempfile.TemporaryDirectory() as name:
        (split := Path(name, "test.txt")).write_text("\n".join(held))
        took, rows = seconds(lambda: dmssn.train(data, Path(name, "run"), split=str(split))), []
        for title, model in ("bundled", "universal"), (f"fine-tuned in {took:.0f} s", Path(name, "run")):
            dmssn.predict(data, Path(name, "out"), model=model, format="npy", overwrite=True)
            scores = dmssn.evaluate(Path(name, "out"), data, split=str(split))
            rows.append([title, scores["ap"], scores["f1"]])
    print_table([f"{len(held)} held-out crops", "AP", "F1"], rows)


if __name__ == "__main__":
    for part in detectors, classifiers, networks, reduction, fine_tuning:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
