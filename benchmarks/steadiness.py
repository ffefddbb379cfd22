"""How steady a model is on real scenes, and how it does on made-up ones whose answer is known.

python benchmarks/steadiness.py [changes] [empty] [specks] [trays] [lines] [hidden] [--model FILE]
"""

import argparse
from collections.abc import Callable

import numpy as np
from common import DATA, SETS, iou, labelled, print_table
from saliency import score, with_model
from scipy.ndimage import gaussian_filter, zoom

import dmssn
from dmssn.cube import Georeference
from dmssn.metrics import count_objects
from dmssn.models import Model
from dmssn.simulator import simulate_scene

SEED = 77  # which training never saw
MOST_SCENES = 13  # of each real set
PLAIN, CLUTTERED = ("flat", "bench"), ("ground", "drone", "aerial")


def spoilt(cube: np.ndarray, where: Callable[[int, int], object], factor: float) -> np.ndarray:
    """A copy with a multiple of its maximum at some place."""
    row, col = np.random.default_rng(int(cube.sum()) % 2**32).integers(0, np.array(cube.shape[:2]) - 3)
    cube = cube.copy()
    cube[where(row, col)] = factor * cube.max()
    return cube


def changes(model: Model) -> None:
    def mask(cube: object) -> np.ndarray:
        return model.predict(cube).mask

    place = Georeference((1, 0, 500000, 0, -1, 4000000), "EPSG:32633")
    variants = {
        "a hot pixel at 200 times the maximum": lambda x: mask(spoilt(x, lambda r, c: (r, c), 200)),
        "a hot column in one band, at 10 times": lambda x: mask(spoilt(x, lambda r, c: np.s_[:, c, 1], 10)),
        "a 3 x 3 glint at 10 times": lambda x: mask(spoilt(x, lambda r, c: np.s_[r : r + 3, c : c + 3], 10)),
        "a 3 x 3 glint at the maximum": lambda x: mask(spoilt(x, lambda r, c: np.s_[r : r + 3, c : c + 3], 1)),
        "one more line": lambda x: mask(np.concatenate([x, x[-1:]]))[:-1],
        "a georeference": lambda x: mask(dmssn.Cube(x, georeference=place)),
        "times 1,000": lambda x: mask(x * 1000),
        "bands reversed": lambda x: mask(x[..., ::-1]),
        "transposed": lambda x: mask(x.swapaxes(0, 1)).T,
    }
    columns = []
    for scenes in (labelled(DATA / "saliency" / kind) for kind in SETS):
        cubes = [np.asarray(dmssn.read(path), np.float32) for path, _ in scenes[:: -(-len(scenes) // MOST_SCENES)]]
        clean = [mask(cube) for cube in cubes]
        columns.append([np.mean([iou(change(x), m) for x, m in zip(cubes, clean)]) for change in variants.values()])
    print_table(["IoU with the unchanged scene's mask", *SETS], zip(variants, *columns))


def empty(model: Model) -> None:
    rng = np.random.default_rng(0)
    noise = [model.predict(rng.random((n, n, bands))).mask.mean() for n in (32, 64, 300) for bands in (3, 50)]
    rows = [
        ("a constant cube", f"{model.predict(np.ones((64, 64, 30))).mask.mean():.2%}"),
        ("pure noise, worst of 6 shapes", f"{max(noise):.2%}"),
    ]
    for name, views in ("plain", PLAIN), ("cluttered", CLUTTERED):
        scenes = (simulate_scene(SEED, i, view=views[i % len(views)], empty=True, most_bands=200) for i in range(100))
        shares = np.array([model.predict(scene.cube).mask.mean() for scene in scenes])
        rows.append((f"100 {name} empty scenes", f"mean {shares.mean():.2%}; {sum(shares < 0.005)} under 0.5%"))
    print_table(["scene", "foreground"], rows)


def speck(model: Model, view: str, index: int) -> tuple[int, float]:
    """Whether a square of a foreign material in an enlarged empty scene is hit, and the IoU around it."""
    rng = np.random.default_rng(index)
    scene = simulate_scene(SEED, index, view=view, size=(310, 420), bands=16, empty=True)
    cube = np.stack([zoom(band, 4, order=1) for band in np.asarray(scene.cube, np.float32).transpose(2, 0, 1)], 2)
    mask, (row, col) = np.zeros(cube.shape[:2], bool), rng.integers(20, 1200, 2)
    mask[row : row + 12, col : col + 12] = True
    cube[mask] = cube.mean((0, 1)) * (1 + 0.6 * np.sin(np.linspace(0, 9, 16) + index))
    result = model.predict(cube + 0.3 * np.sqrt(cube) * rng.standard_normal(cube.shape, np.float32))
    around = np.s_[row - 20 : row + 32, col - 20 : col + 32]
    return count_objects(result.labels, mask).hit, iou(result.mask[around], mask[around])


def specks(model: Model) -> None:
    def row(name: str, views: tuple[str, ...]) -> list[object]:
        hits, overlaps = np.transpose([speck(model, views[i % len(views)], i) for i in range(9)])
        return [name, int(hits.sum()), float(np.median(overlaps))]

    header = ["a 12 x 12 object in 9 cubes of 1240 x 1680", "hit", "median IoU"]
    print_table(header, [row("plain", PLAIN), row("cluttered", CLUTTERED)])


def painted(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A cube of two random materials, made without the simulator."""
    stage, kernel = 0.05 + 0.6 * np.abs(gaussian_filter(rng.standard_normal((2, 12)), (0, 2))) + [[0], [0.1]]
    shade = 1 + 0.3 * gaussian_filter(rng.standard_normal(mask.shape, np.float32), 3)
    cube = np.where(mask[..., None], kernel.astype("f4"), stage.astype("f4")) * shade[..., None]
    return cube + 0.005 * rng.standard_normal(cube.shape, np.float32)


def tray(shape: tuple[int, int], rows: int, cols: int, margin: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of ellipses in a grid, each turned its own way."""
    mask, inner = np.zeros(shape, bool), np.array(shape) * (1 - 2 * margin)
    pitch = inner / (rows, cols)
    reach = int(pitch.min() / 2)
    offsets = np.arange(-reach, reach) + 0.5 + 1j * (np.arange(-reach, reach)[:, None] + 0.5)
    for cell in np.ndindex(rows, cols):
        y, x = (np.array(shape) * margin + (np.array(cell) + 0.5) * pitch).astype(int)
        turned = offsets * np.exp(1j * rng.uniform(0, np.pi)) / (reach * rng.uniform(0.75, 0.9))
        mask[y - reach : y + reach, x - reach : x + reach] = np.hypot(turned.real, turned.imag / 0.65) < 1
    return mask


def trays(model: Model) -> None:
    def row(rows: int, cols: int) -> list[int]:
        rng = np.random.default_rng(rows)
        masks = (tray(shape, rows, cols, margin, rng) for shape in ((400, 600), (1240, 1680)) for margin in (0, 0.1))
        return [rows * cols, *(len(model.predict(painted(mask, rng)).objects) for mask in masks)]

    header = ["kernels", "400 x 600", "with a margin", "1240 x 1680", "with a margin"]
    print_table(header, (row(*grid) for grid in ((5, 10), (10, 15), (16, 25), (25, 40))))
    scenes = [simulate_scene(SEED, i, view="tray", size=(256, 512)[i % 2], most_bands=100) for i in range(20)]
    errors = np.array([abs(len(model.predict(scene.cube).objects) - 100) for scene in scenes])
    print(f"\n20 simulated trays of 100: within 1 on {(errors <= 1).sum()}; worst error {errors.max()}.")


def lines(model: Model) -> None:
    def row(length: int, scan: int, width: int) -> list[object]:
        mask = np.zeros((scan, width), bool)
        mask[(scan - length) // 3 :][:length, width // 4 : width // 4 + 60] = True
        result = model.predict(painted(mask, np.random.default_rng(length)))
        return [f"{length} x 60 in {scan} x {width}", iou(result.mask, mask), len(result.objects)]

    shapes = (260, 384, 128), (260, 385, 128), (1000, 1200, 128), (1000, 3000, 200), (1000, 12000, 320)
    print_table(["a long object in a line scan", "IoU", "objects"], (row(*shape) for shape in shapes))


def hidden(*_: object) -> None:
    """Objects that show only in the infrared, under both bundled models."""

    def row(bands: int | None) -> list[object]:
        scenes = [simulate_scene(77, index, view="hidden", empty=False, bands=bands) for index in range(20)]
        pairs = [(scene.cube, scene.ids) for scene in scenes]
        scores = [score(with_model(name), pairs)["f1"] for name in ("universal", "universal-large")]
        return [f"{bands} bands" if bands else "a random camera each", *scores]

    print_table(["F1 on 20 hidden objects", "universal", "universal-large"], map(row, (60, None)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--model", default="universal")
    options = parser.parse_args()
    for part in changes, empty, specks, trays, lines, hidden:
        if part.__name__ in options.parts or not options.parts:
            part(dmssn.load_model(options.model))
