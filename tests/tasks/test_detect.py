import json

import numpy as np
import pytest
import scipy.io
from scipy.spatial.distance import cdist

import dmssn
from dmssn.io.masks import read_mask
from dmssn.simulator.materials import GRID, library
from dmssn.tasks.detect import methods
from tests.scenes import ground, listed, paint, save_envi, save_mask, scene, table

WAVELENGTHS = np.linspace(400, 1000, 61)
TRUTH = np.zeros((50, 60), bool)
TRUTH[10:13, 40:43] = TRUTH[35:38, 8:11] = True
CUBE = paint(ground(50, 60, 61), TRUTH)
TARGET = CUBE[TRUTH].mean(0)


@pytest.mark.parametrize("method", methods())
def test_every_method_finds_a_plain_target(method, monkeypatch):
    monkeypatch.setattr("dmssn.training.detector.STEPS", 30)
    monkeypatch.setattr("dmssn.training.detector.TEACHER_STEPS", 3)
    monkeypatch.setattr("dmssn.training.detector.FITS", 1)
    result = dmssn.detect(CUBE, TARGET, method=method, truth=TRUTH)
    assert result.metrics["auc"] > 0.99 and TRUTH[result.detections[0]["row"], result.detections[0]["col"]]


def test_the_default_finds_a_target_wider_than_its_window():
    cube, mask = scene(120, 140)
    assert dmssn.detect(cube, cube[mask].mean(0), truth=mask).metrics["ap"] > 0.98


@pytest.mark.parametrize("factor", [100, 1e-4, 3])
def test_the_targets_units_do_not_matter(factor):
    np.testing.assert_allclose(dmssn.detect(CUBE, TARGET * factor).scores, dmssn.detect(CUBE, TARGET).scores, atol=1e-4)


def test_every_kind_of_target(tmp_path, cli):
    header = save_envi(tmp_path / "a.hdr", CUBE, extra=listed("wavelength", WAVELENGTHS))
    fine = np.arange(450, 1100.0)
    rows = (
        f"{w / 1000:.4f};{v:.3f}".replace(".", ",") for w, v in zip(fine, 100 * np.interp(fine, WAVELENGTHS, TARGET))
    )
    (tmp_path / "t.csv").write_text("Wellenlänge;Reflexion (%)\r\n" + "\r\n".join(rows), "cp1252")
    extra = "file type = ENVI Spectral Library\nspectra names = {soil, tarp}\n" + listed("wavelength", WAVELENGTHS)
    spectra = save_envi(tmp_path / "lib.hdr", np.stack([CUBE[0, 0], TARGET])[..., None], extra=extra, suffix=".sli")
    truth = save_mask(tmp_path / "truth.png", TRUTH)
    targets = [
        ("--target", tmp_path / "t.csv"),
        ("--target", spectra, "--target-name", "tarp"),
        ("--target", truth),
        ("--target-pixel", "11,41", "--target-pixel", "36,9"),
    ]
    for target in targets:
        status, output, _ = cli(
            "detect", header, *target, "-o", tmp_path / "out", "--truth", truth, "--json", "--overwrite"
        )
        assert status == 0 and json.loads(output)["ap"] > 0.98
    assert all(TRUTH[int(row["row"]), int(row["col"])] for row in table(tmp_path / "out/detections.csv")[:2])


def test_bad_targets(tmp_path):
    cube = dmssn.Cube(CUBE, WAVELENGTHS)
    (tmp_path / "far.csv").write_text("".join(f"{w},0.{w}\n" for w in range(1500, 2000, 10)))
    cases = [
        (TARGET[:-1], "60 values"),
        (0 * TARGET, "zero"),
        (tmp_path / "far.csv", "covers 1500-1990"),
        (TRUTH.T, "mask is"),
    ]
    for target, cause in cases:
        with pytest.raises(dmssn.InputError, match=cause):
            dmssn.detect(cube, target)
    with pytest.raises(dmssn.InputError, match="inside"):
        dmssn.detect(cube, target_pixel=(50, 0))
    for light in (
        np.interp(WAVELENGTHS, GRID, library()["daylight"]),
        4000 * np.exp(-(((WAVELENGTHS - 700) / 200) ** 2)),
    ):
        with pytest.raises(dmssn.InputError, match="looks like reflectance"):
            dmssn.detect(dmssn.Cube(CUBE * light, WAVELENGTHS), TARGET)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("sam", (0.9966, 0.9730, 1.3507)), ("cem", (0.9968, 0.5277, 1.2250)), ("ridge-cem", (0.9986, 0.7421, 1.4930))],
)
def test_published_san_diego_rows(real, method, expected):
    cube = np.asarray(dmssn.read(real / "saliency/airborne/cubes/Sandiego.mat"), float)
    cube = (cube - cube.min()) / np.ptp(cube)
    found = dmssn.detect(cube, cube[11, 85], method=method, truth=real / "saliency/airborne/masks/Sandiego.png").metrics
    assert (found["auc"], found["auc_tau_pd"], found["auc_oa"]) == pytest.approx(expected, abs=2e-4)


def test_the_default_on_real_scenes(real):
    scores = []
    for path in (real / "saliency/airborne/cubes").iterdir():
        cube, truth = np.asarray(dmssn.read(path), float), read_mask(path.parents[1] / f"masks/{path.stem}.png") > 0
        medoid = cube[truth][cdist(cube[truth], cube[truth]).mean(1).argmin()]
        scores.append([dmssn.detect(cube, medoid, truth=truth).metrics[key] for key in ("auc", "ap")])
    assert (np.mean(scores, 0) >= (0.985, 0.75)).all()
    path = next((real / "formats/muufl").iterdir())
    hit = dmssn.detect(path, path).detections[0]
    assert np.abs(np.argwhere(scipy.io.loadmat(path)["gtImg_sub"]) - (hit["row"], hit["col"])).max(1).min() <= 1


@pytest.mark.parametrize("method", ["local-mf", "ace", "sam"])
def test_scores_compare_between_the_scenes_of_a_folder(tmp_path, cli, method):
    """Each scene has something odd, and they differ in brightness and noise. Only two hold the target."""
    target, planted = 0.55 - 0.35 * np.sin(np.linspace(0, 2.5, 30)), {"s1": (20, 31), "s3": (44, 9)}
    for number in range(5):
        rng, name = np.random.default_rng(number), f"s{number}"
        cube = ground(60, 70, 30, number) + 0.003 * number * rng.normal(size=(60, 70, 30))
        cube[9:11, 50:52] = 0.3 + 0.2 * np.sin(np.linspace(0, 9 + number, 30))
        if name in planted:
            cube[planted[name]] = target
        save_envi(tmp_path / f"in/{name}.hdr", (cube * 2.0**number).astype("f4"))
    (tmp_path / "in/broken.mat").write_text("no")
    np.savetxt(tmp_path / "target.txt", target)
    options = "--target", tmp_path / "target.txt", "-o", tmp_path / "out", "--method", method, "--top", 7
    status, _, messages = cli("detect", tmp_path / "in", *options)
    rows = table(tmp_path / "out/detections.csv")
    assert {row["scene"]: (int(row["row"]), int(row["col"])) for row in rows[:2]} == planted
    assert [int(row["rank"]) for row in rows] == list(range(1, 8)) and len(list(tmp_path.glob("out/scores/*"))) == 5
    assert status == 2 and "broken.mat" in messages
    with pytest.raises(dmssn.InputError, match="belongs to one scene"):
        dmssn.detect(sorted(tmp_path.glob("in/*.hdr")), target_pixel=(3, 3))
