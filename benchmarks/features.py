"""Every public function and command at three sizes, beside its peer.

python benchmarks/features.py FOLDER [NAME...]

Cubes have 100 bands and are 100 x 100, 400 x 500 and 1265 x 1581 pixels. Cold is a whole process: the command where
there is one. Warm is a second call of the function. Memory is the cold process's peak, without mapped files.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peers
from common import peak_megabytes, print_table, seconds
from PIL import Image

import dmssn
from dmssn.io.formats.envi import write_envi
from dmssn.io.maps import write_map
from dmssn.simulator import simulate_scene
from dmssn.spectral.resample import resize_nearest

SIZES = {"small": (100, 100), "usual": (400, 500), "ten times": (1265, 1581)}


def make_inputs(folder: Path, size: tuple[int, int]) -> None:
    scene, rng = simulate_scene(4, view="ground", size=(300, 375), bands=100, empty=False), np.random.default_rng(0)
    values, mask = resize_nearest(np.asarray(scene.cube), size), resize_nearest(scene.mask, size)
    write_envi(folder / "cubes/a.hdr", dmssn.Cube(values + rng.integers(0, 30, values.shape, np.uint16)), "bil")
    write_map(folder / "masks/a.png", mask)
    write_map(folder / "maps/a.png", dmssn.predict(folder / "cubes/a.hdr").saliency)
    row, col = np.argwhere(mask)[mask.sum() // 2]
    (folder / "clicks.csv").write_text(f"cube,row,col,label\ncubes/a.hdr,{row},{col},thing\ncubes/a.hdr,9,9,ground\n")
    write_map(folder / "labels.png", ((1 + mask) * (rng.random(size) < 500 / mask.size)).astype(np.uint8))


def loaded(folder: Path) -> np.ndarray:
    import spectral

    return np.asarray(spectral.open_image(str(folder / "cubes/a.hdr")).load())


def spectral_python(name: str) -> Callable[[Path], object]:
    def run(folder: Path) -> object:
        import spectral

        cube = loaded(folder)
        target = [] if name == "rx" else [cube[9:10, 9] if name == "spectral_angles" else cube[9, 9]]
        return getattr(spectral, name)(cube, *target)

    return run


def pca(folder: Path) -> None:
    from sklearn.decomposition import PCA

    np.save(folder / "pca.npy", PCA(8).fit_transform(loaded(folder).reshape(-1, 100)))


def svm(folder: Path) -> None:
    from scipy.ndimage import gaussian_filter
    from sklearn.svm import SVC

    cube, labels = loaded(folder), np.asarray(Image.open(folder / "labels.png")).ravel()
    cube = (cube - cube.mean((0, 1))) / cube.std((0, 1))
    features = np.concatenate([cube, gaussian_filter(cube, (2, 2, 0))], 2).reshape(-1, 200)
    SVC(C=100).fit(features[labels > 0], labels[labels > 0]).predict(features)


@dataclass
class Feature:
    """`call` is Python, and `command` a command line; both run in the inputs' folder."""

    call: str
    command: str = ""
    peer: tuple[str, Callable[[Path], object]] | None = None
    sizes: int = 3


def detector(method: str, peer: str = "") -> Feature:
    call = f"dmssn.detect('cubes/a.hdr', target_pixel=(9, 9), method='{method}')"
    command = f"detect cubes/a.hdr --target-pixel 9,9 --method {method} -o detect --overwrite"
    return Feature(call, command, ("Spectral Python", spectral_python(peer)) if peer else None)


FEATURES = {
    "read": Feature("np.asarray(dmssn.read('cubes/a.hdr'))", "", ("Spectral Python", loaded)),
    "info": Feature("dmssn.info('cubes/a.hdr')", "info cubes/a.hdr"),
    "predict": Feature("dmssn.predict('cubes/a.hdr').objects", "predict cubes/a.hdr -o out --overwrite"),
    "measure": Feature(
        "dmssn.measure('cubes/a.hdr', 'masks/a.png').objects", "measure cubes masks -o measured --overwrite"
    ),
    "teach": Feature("dmssn.teach('clicks.csv')", "teach clicks.csv -o taught.safetensors --overwrite"),
    "rx": Feature("dmssn.predict('cubes/a.hdr', model='rx')", "", ("Spectral Python", spectral_python("rx"))),
    "homogenize": Feature(
        "dmssn.homogenize('cubes/a.hdr')",
        "",
        ("scikit-learn", lambda f: peers.sampled_mixture(loaded(f).reshape(-1, 100))),
    ),
    "evaluate": Feature(
        "dmssn.evaluate('maps', 'masks')",
        "evaluate maps masks",
        ("pysodmetrics", lambda f: peers.pysodmetrics(f / "maps", f / "masks")),
    ),
    "detect": detector("local-mf"),
    "sam": detector("sam", "spectral_angles"),
    "mf": detector("mf", "matched_filter"),
    "ace": detector("ace", "ace"),
    "classify": Feature(
        "dmssn.classify('cubes/a.hdr', 'labels.png', split='none')",
        "classify cubes/a.hdr labels.png --split none -o land --overwrite",
    ),
    "svm": Feature("dmssn.classify('cubes/a.hdr', 'labels.png', split='none', model='svm')", "", ("scikit-learn", svm)),
    "encode": Feature(
        "dmssn.encode('cubes/a.hdr', 'code.hdr', overwrite=True)",
        "encode cubes/a.hdr -o code.hdr --overwrite",
        ("scikit-learn PCA", pca),
    ),
    "decode": Feature(
        "dmssn.decode('code.hdr', 'back.hdr', overwrite=True)", "decode code.hdr -o back.hdr --overwrite"
    ),
    "simulate": Feature(
        "dmssn.simulate('made', 1, size=SIDE, bands=100, overwrite=True)",
        "simulate -o made -n 1 --size SIDE --bands 100 --overwrite",
    ),
    "train": Feature(
        "dmssn.train('.', 'run', epochs=1, overwrite=True)", "train . -o run --epochs 1 --overwrite", sizes=2
    ),
    "export": Feature(
        "dmssn.export('universal', 'a.onnx', overwrite=True)", "export universal -o a.onnx --overwrite", sizes=1
    ),
    "demo": Feature("dmssn.demo()", "demo", sizes=1),
}


def row(name: str, root: Path) -> list[object]:
    feature, columns = FEATURES[name], [[], [], [], []]
    for title, size in list(SIZES.items())[: feature.sizes]:
        call, command = (
            text.replace("SIDE", str(round(np.sqrt(np.prod(size))))) for text in (feature.call, feature.command)
        )
        arguments = ["-m", "dmssn", *command.split()] if command else ["-c", f"import dmssn, numpy as np; {call}"]
        with chdir(root / title):

            def cold(arguments: list[str] = arguments) -> None:
                process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
                columns[2].append(f"{peak_megabytes(process.wait, process.pid):.0f}")
                assert process.returncode == 0, arguments

            columns[0].append(f"{seconds(cold):.1f}")
            ours = warm_time(lambda call=call: eval(call), first=title == "small")
            columns[1].append(f"{ours:.2g}" if ours < 10 else f"{ours:.0f}")
            if feature.peer:
                columns[3].append(f"{warm_time(lambda: feature.peer[1](Path()), first=title == 'small') / ours:.2g}")
    return [name, *(" / ".join(column) for column in columns), feature.peer[0] if feature.peer else ""]


def warm_time(work: Callable[[], object], first: bool) -> float:
    """Quick calls are repeated; the first size also pays for imports in a call that is not timed."""
    if first:
        work()
    once = seconds(work)
    return once if once > 1 else seconds(work, 3)


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    for title, size in SIZES.items():
        if not (root / title / "labels.png").exists():
            make_inputs(root / title, size)
    header = ["", "cold, s", "warm, s", "peak MB", "times faster than", "peer"]
    print_table(header, (row(name, root) for name in sys.argv[2:] or FEATURES))
