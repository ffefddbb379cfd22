"""Teaching by clicks.

python benchmarks/teaching.py [clicks] [forest] [materials] [trays] [inks] [speed] [--model M] [--cubes FOLDER]

A click goes to the deepest pixel of the largest wrong region of a set's first three scenes, and the model is taught
again from all clicks so far. The other scenes get no click.
"""

import argparse
import csv
from functools import partial

import numpy as np
from common import DATA, busy_cubes, labelled, print_table, seconds
from scipy import ndimage

import dmssn
from dmssn.inference.scene import Source
from dmssn.models.base import Selection, objects_of
from dmssn.simulator.series import page_scan, tray_scan
from dmssn.tasks.teach import teachable

COUNTS = (5, 10, 20)
SERIES = range(20, 28)  # those below 16 guided the constants of teaching


def f1(truth: np.ndarray, mask: np.ndarray) -> float:
    return 2 * (truth & mask).sum() / max(1, truth.sum() + mask.sum())


def deepest(mask: np.ndarray) -> tuple[int, int]:
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return divmod(int(depth.argmax()), mask.shape[1])


def largest_mistake(truth: np.ndarray, mask: np.ndarray) -> tuple[int, tuple[int, int, str]]:
    mistakes = [(0, (0, 0, "background"))]
    for label, wrong in ("object", truth & ~mask), ("background", mask & ~truth):
        if wrong.any():
            regions = ndimage.label(wrong)[0]
            largest = regions == np.bincount(regions[wrong]).argmax()
            mistakes.append((int(largest.sum()), (*deepest(largest), label)))
    return max(mistakes)


def by_clicks(scenes, start, teach, counts=COUNTS) -> list[str]:
    """F1 on the clicked scenes and on the others, with no click and after each count."""
    clicks, find, cells = [[], [], []], start, []
    for count in range(max(counts) + 1):
        masks = [find(cube) for cube, _ in scenes[:3]]
        if count in (0, *counts):
            scores = [f1(truth, masks[i] if i < 3 else find(cube)) for i, (cube, truth) in enumerate(scenes)]
            cells.append(f"{np.mean(scores[:3]):.3f} / {np.mean(scores[3:]):.3f}")
        mistakes = [largest_mistake(truth, mask) for (_, truth), mask in zip(scenes, masks)]
        worst = int(np.argmax([area for area, _ in mistakes]))
        if mistakes[worst][0] and count < max(counts):
            clicks[worst].append(mistakes[worst][1])
            find = teach([(cube, own) for (cube, _), own in zip(scenes, clicks) if own])
    return cells


def ours(scenes, model, counts=COUNTS) -> list[str]:
    def finder(model):
        return lambda cube: model.predict(cube).mask

    return by_clicks(scenes, finder(model), lambda clicks: finder(dmssn.teach(clicks, from_=model)), counts)


def forest(scenes) -> list[str]:
    """As ilastik does: a random forest on blurs, edges and textures of each band, from a small dab at each click."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    describe = partial(multiscale_basic_features, sigma_min=1, sigma_max=8, channel_axis=-1)
    kept = {id(cube): describe(cube.astype(np.float32)) for cube, _ in scenes[:3]}

    def teach(clicks):
        dabs = [
            (pixel, label == "object")
            for cube, own in clicks
            for row, col, label in own
            for line in kept[id(cube)][max(0, row - 1) : row + 2, max(0, col - 1) : col + 2]
            for pixel in line
        ]
        trees = RandomForestClassifier(30, random_state=0).fit(*zip(*dabs))

        def find(cube):
            features = kept[id(cube)] if id(cube) in kept else describe(cube.astype(np.float32))
            return trees.predict(features.reshape(-1, features.shape[2])).reshape(cube.shape[:2])

        return find

    return by_clicks(scenes, lambda cube: np.zeros(cube.shape[:2], bool), teach)


def real_sets(method) -> None:
    def row(name: str) -> list[str]:
        scenes = labelled(DATA / "saliency" / name)
        return [name, *method([(np.asarray(dmssn.read(path)), truth > 0) for path, truth in scenes])]

    header = ["F1: clicked / other scenes", "no clicks", *map(str, COUNTS)]
    print_table(header, map(row, ("plants", "frames", "bottles", "camouflage")))


def names_found(result, ids: np.ndarray) -> dict[int, str | None]:
    """The label of the object that matches each true id with an IoU over one half."""
    pairs, shared = np.unique([ids.ravel(), result.labels.ravel()], axis=1, return_counts=True)
    areas, found = np.bincount(ids.ravel()), {x.id: x for x in result.objects}
    return {
        t: found[f].label for (t, f), n in zip(pairs.T.tolist(), shared) if t and f and 3 * n > areas[t] + found[f].area
    }


def materials(model) -> None:
    folder = DATA / "saliency/bottles"
    with (folder / "materials.csv").open() as file:
        names = {(row["scene"], int(row["id"])): row["label"] for row in csv.DictReader(file)}
    scenes = [
        (path, ids, {i: names[path.stem, i] for i in np.unique(ids)[1:].tolist()}) for path, ids in labelled(folder)
    ]

    def row(title: str, taught: list, others: list) -> list[object]:
        clicks = [(path, [(*deepest(ids == i), name) for i, name in true.items()]) for path, ids, true in taught]
        namer, verdicts = dmssn.teach(clicks, from_=model), []
        for path, ids, true in others:
            found = names_found(namer.predict(path), ids)
            verdicts += [(i in found, found.get(i) == name) for i, name in true.items()]
        return [title, len(verdicts), *np.mean(verdicts, 0)]

    halves = (
        ("even", scenes[::2], scenes[1::2]),
        ("odd", scenes[1::2], scenes[::2]),
        ("first", scenes[:25], scenes[25:]),
    )
    print_table(["half that is clicked", "containers", "found", "with the right material"], (row(*x) for x in halves))


def trays(model) -> None:
    def row(seed: int) -> list[object]:
        first, *others = (tray_scan(seed, index) for index in range(21))
        labels = {"tile": "background", "wheat": "wheat", "barley": "barley"}
        namer = dmssn.teach([(first.cube, [(*deepest(first.mask(x)), labels[x]) for x in labels])], from_=model)
        right, tiles = [], 0
        for scan in others:
            found = names_found(result := namer.predict(scan.cube), scan.ids)
            right += [found.get(i) == kind for i, kind in scan.kinds.items() if kind != "tile"]
            tiles += result.mask[ndimage.binary_dilation(scan.mask("tile"), iterations=2)].any()
        return [seed, len(right), np.mean(right), tiles]

    print_table(["series", "kernels in 20 other scans", "named rightly", "scans with any tile left"], map(row, SERIES))


def inks(model) -> None:
    def row(seed: int) -> list[object]:
        pages = [page_scan(seed, index) for index in range(8)]
        return [seed, *ours([(page.cube, page.mask("first")) for page in pages], model, (2, 5, 10))]

    print_table(["series; F1: clicked / other pages", "no clicks", "2", "5", "10"], map(row, SERIES))


def speed(model, folder) -> None:
    def row(name: str, path) -> list[object]:
        taught, result = teachable(model, "auto"), model.predict(path)
        looked, times = taught.look(Source.of(dmssn.read(path))), []
        places = [deepest(result.labels == x.id) for x in result.objects[:3]] + [(300, 300), (900, 1200), (600, 100)]
        for place, label in zip(places, ["background", "one", "other"] * 2):

            def click(place=place, label=label):
                nonlocal taught
                taught = taught.clicked(looked, *place, label)
                return objects_of(
                    taught.maps_of(looked, keep=True), looked.explain, looked.seen.source, Selection()
                ).mask

            times.append(seconds(click))
        plain, with_clicks = (seconds(lambda x=x: x.predict(path), 5) for x in (model, taught))
        return [name, float(np.median(times)), max(times[1:]), plain, with_clicks, f"{with_clicks / plain:.2f}"]

    header = ["cube", "a click, s", "the slowest", "predict, s", "taught", "ratio"]
    print_table(header, (row(*item) for item in busy_cubes(folder).items()))
    ids = np.kron(np.arange(1, 10_001).reshape(100, 100), np.pad(np.ones((8, 12), int), 2))
    cube = np.random.default_rng(0).integers(1, 4000, (*ids.shape, 200), np.uint16)
    print(f"\n10,000 objects are measured in {seconds(lambda: dmssn.measure(cube, ids).objects, 3):.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--model", default="universal")
    parser.add_argument("--cubes", help="The folder of headline.py's cubes, for speed.")
    given = parser.parse_args()
    base = dmssn.load_model(given.model)
    parts = {
        "clicks": lambda: real_sets(partial(ours, model=base)),
        "forest": lambda: real_sets(forest),
        "materials": lambda: materials(base),
        "trays": lambda: trays(base),
        "inks": lambda: inks(base),
        "speed": lambda: speed(base, given.cubes),
    }
    for part in given.parts or parts:
        parts[part]()
