"""A full-size cube to a mask, beside the published pipeline; and how that time grows.

python benchmarks/headline.py FOLDER [ratios] [busy] [remover] [layouts] [command] [small] [huge] [scoring] [training]

FOLDER keeps the test cubes (up to 15 GB), which `common.busy_cubes` makes. `remover` needs a script that runs
a background remover, named in DMSSN_REMOVER: given a folder of cubes and one for maps, it prints its seconds a scene.
"""

import os
import random
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import peers
import torch
from common import DATA, busy_cubes, labelled, peak_megabytes, print_table, seconds
from PIL import Image

import dmssn
from dmssn.cube import LazyArray
from dmssn.inference.scene import Preparation, Source
from dmssn.io.formats.envi import write_envi
from dmssn.models.weights import Weights

PAPER = Preparation(512, 200, relative=False, materials=50)


def warm(source: object, model: object = "universal", repeats: int = 7) -> tuple[float, str]:
    dmssn.predict(source, model=model)
    memory = peak_megabytes(lambda: dmssn.predict(source, model=model))
    return seconds(lambda: dmssn.predict(source, model=model), repeats), f"{memory:.0f}"


def unexplained(pixels: np.ndarray, labels: np.ndarray) -> float:
    within = sum(pixels[labels == k].var(0, float).sum() * (labels == k).mean() for k in np.unique(labels))
    return float(within / pixels.var(0, float).sum())


def ratios(cube: Path) -> None:
    # Weights do not change the time, so the paper's network is timed untrained.
    Weights(dmssn.nn.DMSSN(), PAPER).save(paper := cube.with_name("paper.safetensors"))
    models = {"universal": "universal", "universal-large": "universal-large", "paper": dmssn.load_model(paper)}
    memory = {name: warm(cube, model, repeats=1)[1] for name, model in models.items()}
    works = [partial(dmssn.predict, cube, model=model) for model in models.values()]
    kept = []
    with h5py.File(cube) as file:
        # They take turns, so that a change in the machine's load meets them all.
        works.append(lambda: peers.tuned(file["dataset"][()]))
        *ours, careful = np.median([[seconds(work) for work in works] for _ in range(7)], 0)
        slow = seconds(lambda: kept.extend(peers.published(file["dataset"][()])))
    rows = [
        [name, time, f"{slow / time:.0f}", f"{careful / time:.1f}", memory[name]] for name, time in zip(models, ours)
    ]
    rows += [["published", f"{slow:.1f}", 1, "", ""], ["tuned", f"{careful:.2f}", f"{slow / careful:.0f}", 1, ""]]
    print_table(["pipeline", "s", "times faster than published", "than tuned", "peak MB"], rows)
    pixels, theirs = kept[0], unexplained(*kept)
    same = unexplained(pixels, dmssn.homogenize(pixels.reshape(512, 512, -1)).labels.ravel())
    own = unexplained(pixels, Source.of(dmssn.read(cube)).reduce(PAPER).inputs["labels"].flatten().numpy())
    print(f"\nUnexplained variance over published's: {same / theirs:.3f}; after our own resize, {own / theirs:.3f}.")


def busy(cube: Path) -> None:
    def row(name: str, path: Path) -> list[object]:
        count = len(dmssn.predict(path).objects)
        return [name, count, seconds(lambda: dmssn.predict(path), 7), seconds(lambda: dmssn.predict(path).objects, 7)]

    print_table(
        ["cube", "objects", "to the mask, s", "to the table, s"], (row(*x) for x in busy_cubes(cube.parent).items())
    )


def remover(cube: Path) -> None:
    script = os.environ.get("DMSSN_REMOVER", DATA.parent / "bench/rgb_peer.py")

    def row(name: str) -> list[object]:
        folder = DATA / "saliency" / name / "cubes"
        printed = subprocess.check_output([sys.executable, script, folder, cube.parent / "remover" / name])
        theirs, paths, cells = (
            float(printed.splitlines()[-1].split()[0]),
            [path for path, _ in labelled(folder.parent)],
            [],
        )
        for model in "universal", "universal-large":
            dmssn.predict(paths[0], model=model)
            ours = seconds(lambda model=model: [dmssn.predict(path, model=model) for path in paths]) / len(paths)
            cells += [ours, f"{theirs / ours:.1f}"]
        return [name, theirs, *cells]

    header = ["scenes", "remover, s", "universal, s", "times faster", "universal-large, s", "times faster"]
    print_table(header, map(row, ("bottles", "frames")))


def small(cube: Path) -> None:
    """200 scenes of 112 x 112 x 5; and the command on them, alone and twice at once."""
    (folder := cube.with_name("small")).mkdir(exist_ok=True)
    crops = [np.asarray(dmssn.read(path)) for path, _ in labelled(DATA / "saliency/camouflage")]
    paths = [folder / f"{index}.npy" for index in range(200)]
    for index, path in enumerate(paths):
        np.save(path, crops[index % len(crops)])

    def commands(count: int) -> None:
        lines = (
            [sys.executable, "-m", "dmssn", "predict", folder, "-o", cube.with_name(f"small {n}"), "--overwrite"]
            for n in range(count)
        )
        running = [subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for line in lines]
        assert {process.wait() for process in running} == {0}

    dmssn.predict(paths[0], cube.with_name("small 0"), overwrite=True)
    one = seconds(lambda: [dmssn.predict(path) for path in paths[: len(crops)]]) / len(crops)
    each = seconds(lambda: dmssn.predict(folder, cube.with_name("small 0"), overwrite=True)) / len(paths)
    rows = [("a warm call on one", one), ("each of a folder, files and report included", each)]
    rows += [
        (f"{count} at once of the command on the folder", seconds(lambda n=count: commands(n))) for count in (1, 2)
    ]
    print_table(["200 small scenes", "s"], rows)


def layouts(cube: Path) -> None:
    source, path = dmssn.read(cube), cube.with_name("layout.hdr")

    def rows():
        yield "HDF5, bands first", *warm(cube)
        for interleave, kind in ("bil", "uint16"), ("bip", "uint16"), ("bsq", "float32"):
            raw = LazyArray(source.shape, np.dtype(kind), lambda r, c, kind=kind: source.raw[r, c].astype(kind))
            write_envi(path, replace(source, raw=raw), interleave)
            yield f"ENVI {interleave.upper()} {kind}", *warm(path)
        write_envi(path, source.crop(slice(100), slice(100)))
        yield "100 x 100 x 200", *warm(path)

    print_table(["file", "s", "peak MB"], rows())


def command(cube: Path) -> None:
    def process(*arguments: object, repeats: int = 3) -> float:
        return seconds(
            lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True), repeats
        )

    (many := cube.with_name("twenty")).mkdir(exist_ok=True)
    for link in (many / f"{index}.h5" for index in range(20)):
        link.unlink(missing_ok=True)
        link.hardlink_to(cube)
    out, single = cube.with_name("out"), warm(cube)[0]
    rows = [
        ("`import torch`", process("-c", "import torch"), ""),
        ("`dmssn --help`", process("-m", "dmssn", "--help"), ""),
        ("`dmssn info`", process("-m", "dmssn", "info", cube), ""),
        ("`dmssn predict`, report included", process("-m", "dmssn", "predict", cube, "-o", out, "--overwrite"), ""),
        (
            "the same with `universal-large`",
            process("-m", "dmssn", "predict", cube, "-o", out, "--overwrite", "--model", "universal-large"),
            "",
        ),
        ("warm: cube to mask", single, ""),
    ]
    for name, source, count in ("cube to files", cube, 1), ("a folder of 20, for each cube", many, 20):
        memory = peak_megabytes(lambda source=source: dmssn.predict(source, out, overwrite=True))
        time = seconds(lambda source=source: dmssn.predict(source, out, overwrite=True), 1 if count > 1 else 3) / count
        rows.append((f"warm: {name}", time, f"{memory:.0f}"))
    print_table(["", "s", "peak MB"], rows)


def huge(cube: Path) -> None:
    """The cube, and a mosaic of it that is ten times as large."""
    source, path = dmssn.read(cube), cube.with_name("layout.hdr")

    def mosaic(rows: slice, cols: slice) -> np.ndarray:
        lines = source.raw.transpose(2, 0, 1)[:, np.abs(np.arange(rows.start, rows.stop) % 2478 - 1239)]
        return np.concatenate([lines, lines[..., ::-1], lines], 2).transpose(1, 2, 0)[:, cols]

    def row(interleave: str) -> list[object]:
        write_envi(path, source, interleave)
        small = warm(path)[0]
        path.with_suffix(".img").unlink()
        write_envi(path, dmssn.Cube(LazyArray((4133, 5040, 200), source.raw.dtype, mosaic)), interleave)
        large, memory = warm(path, repeats=1)
        path.with_suffix(".img").unlink()
        return [interleave.upper(), small, large, f"{large / small:.1f}", memory]

    print_table(["interleave", "0.83 GB, s", "8.3 GB, s", "ratio", "peak MB"], map(row, ("bsq", "bil", "bip")))


def scoring(cube: Path) -> None:
    from dmssn.simulator import simulate_scene

    maps, masks = cube.with_name("maps"), cube.with_name("masks")
    for index in range(0 if masks.exists() else 64):
        scene = simulate_scene(3, index, view="ground", bands=6, empty=False)
        images = (255 * dmssn.predict(scene.cube).saliency).astype(np.uint8), 255 * scene.mask.astype(np.uint8)
        for folder, image, kind in zip((maps, masks), images, (Image.BILINEAR, Image.NEAREST)):
            folder.mkdir(exist_ok=True)
            Image.fromarray(image).resize((1680, 1240), kind).save(folder / f"{index}.png", compress_level=1)
    ours, theirs = seconds(lambda: dmssn.evaluate(maps, masks), 3), seconds(lambda: peers.pysodmetrics(maps, masks))
    print_table(
        ["64 full-size maps", "s", "times faster"],
        [("evaluate", ours, f"{theirs / ours:.1f}"), ("pysodmetrics", theirs, 1)],
    )


def training(cube: Path) -> None:
    """A step of the paper preset, beside one that runs the teacher and the student on every pixel in float32."""
    from safetensors.torch import save_file

    from dmssn.data.examples import make_example
    from dmssn.nn import distillation_loss, saliency_loss, spectral_loss
    from dmssn.nn.devices import has_bfloat16
    from dmssn.training.optimizers import make_optimizer
    from dmssn.training.recipe import PRESETS, make_recipe, merged, read_config
    from dmssn.training.saliency import SaliencyTask, TeacherTask, standardize_from

    settings = read_config(Path(__file__).parents[1] / "configs/paper-schedule.toml")
    recipe = make_recipe(merged(PRESETS[settings.pop("preset")], settings), "")
    mask, file = np.pad(np.ones((400, 400), np.int8), ((420, 420), (640, 640))), cube.with_name("example.safetensors")
    preparing = seconds(lambda: save_file(make_example(dmssn.read(cube), mask, PAPER), file), 3)
    network, files = dmssn.nn.DMSSN(recipe.network), [file] * 12
    standardize_from(network, files)
    teacher = TeacherTask(network, recipe, files)
    guiding = seconds(teacher.guidance) / len(files)
    student = SaliencyTask(Weights(network, PAPER), recipe, files, [], teacher.guidance(), file)

    def step_time(task: SaliencyTask | TeacherTask, loss: object, size: int, fast: bool = True) -> float:
        optimizer = make_optimizer(task.network, task.schedule)

        def step() -> None:
            batch = task.batch(list(range(size)), random.Random(0))
            with torch.autocast("cpu", enabled=fast and has_bfloat16(torch.device("cpu"))):
                value = loss(batch)
            value.backward()
            optimizer.step()
            optimizer.zero_grad()

        step()
        return seconds(step, 3 if fast else 1) / size

    def on_every_pixel(batch: dict[str, torch.Tensor]) -> torch.Tensor:
        pixels = network.standardize(batch["spectra"][0])[batch["labels"].long().flatten()][None]
        with torch.no_grad():
            guides = teacher.network(pixels.unflatten(1, (512, 512)).permute(0, 3, 1, 2))
        stages = network.encoder(pixels)
        fused = network.pyramid(network.backbone(stages.code.unflatten(1, (512, 512)).permute(0, 3, 1, 2)))
        logits = dmssn.nn.msst.upsample(network.head(fused), batch["target"])
        return (
            saliency_loss(logits, batch["target"])
            + spectral_loss(stages.output, pixels)
            + distillation_loss(stages, guides)
        )

    own, teaching = step_time(student, student.loss, 4), step_time(teacher, teacher.loss, 4)
    ours = own + (recipe.teacher.epochs * teaching + guiding) / recipe.training.epochs
    plain = step_time(student, on_every_pixel, 1, fast=False)
    print_table(
        ["a step, for each image", "s", "times faster"],
        [("dmssn", ours, f"{plain / ours:.1f}"), ("on every pixel", plain, 1)],
    )
    hours = 255 * (preparing + recipe.training.epochs * ours) / 3600
    print(f"\nThe paper's schedule on 255 scenes: {hours:.1f} h. Preparing a scene: {preparing:.2f} s.")


if __name__ == "__main__":
    parts = {x.__name__: x for x in (ratios, busy, remover, layouts, command, small, huge, scoring, training)}
    folder, *names = sys.argv[1:]
    if len(names) == 1:
        parts[names[0]](busy_cubes(folder)["cube"])
    else:  # each in a process of its own, so that none is charged with memory that another left
        for name in names or parts:
            subprocess.run([sys.executable, __file__, folder, name], check=True)
