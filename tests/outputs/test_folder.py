import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dmssn
from tests.outputs.helpers import agreed_masks, contents, full_disk, reported
from tests.scenes import iou, save_data_set, save_envi, save_mask, scene, table

PLACE = "map info = {UTM, 1, 1, 500000, 4000000, 2, 2, 33, North, WGS-84}"


@pytest.fixture
def data(tmp_path):
    return save_data_set(tmp_path / "data", 3)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_users_masks_are_never_replaced(data, cli, refused, flag, tmp_path):
    assert cli("predict", save_envi(tmp_path / "other.hdr", scene()[0]), "-o", data)[0] == 0
    before = contents(data)
    assert "never replaced" in refused("predict", data / "cubes", "-o", data, flag)
    assert contents(data) == before


def test_a_users_files_survive_detect_classify_and_train(data, out, cli, refused):
    cube, mask = data / "cubes/s0.hdr", save_mask(data / "two.png", scene()[1].astype("u1") + 1)
    out.mkdir()
    (out / "metrics.json").write_text("mine")
    (out / "scores.csv").write_text("mine")
    refused("classify", cube, mask, "-o", out, "--overwrite")
    refused("train", data, "-o", out, "--overwrite", "--epochs", 1)
    assert cli("detect", cube, "--target-pixel", "20,20", "-o", out, "--overwrite")[0] == 0
    assert (out / "metrics.json").read_text() == (out / "scores.csv").read_text() == "mine"


def test_an_edited_mask_is_kept(data, out, cli, refused):
    cli("predict", data, "-o", out)
    edited = save_mask(out / "masks/s1.png", np.eye(60, 76, dtype=bool)).read_bytes()
    assert "masks/s1.png has been edited" in refused("predict", data, "-o", out, "--resume")
    assert "kept" in cli("predict", data, "-o", out, "--overwrite")[2]
    assert (out / "kept/masks/s1.png").read_bytes() == edited and len(agreed_masks(out)) == 3


def test_rerunning_one_scene_keeps_the_others(data, out, cli):
    cli("predict", data, "-o", out)
    assert cli("predict", data / "cubes/s1.img", "-o", out, "--overwrite")[0] == 0
    assert list(agreed_masks(out)) == ["s0", "s1", "s2"]


def test_a_finished_resume_counts_the_objects(data, out, cli):
    cli("predict", data, "-o", out)
    assert "0 done, 3 skipped. Objects: 3." in cli("predict", data, "-o", out, "--resume")[1]


def test_references_added_later_are_noticed(data, out, cli, refused):
    cli("predict", data, "-o", out)
    raw = float(table(out / "spectra.csv")[0]["band 0"])
    save_envi(data / "cubes/WHITEREF_s0.hdr", np.full((2, 76, 20), 2, "f4"))
    assert "references" in refused("predict", data, "-o", out, "--resume")
    assert "1 done, 2 skipped" in cli("predict", data, "-o", out, "--resume", "--overwrite")[1]
    assert float(table(out / "spectra.csv")[0]["band 0"]) == pytest.approx(raw / 2, rel=0.01)


def test_a_scene_counts_once_when_a_namesake_appears(tmp_path, out, cli):
    save_envi(tmp_path / "in/day1/s.hdr", scene(seed=1)[0])
    cli("predict", tmp_path / "in", "-o", out)
    save_envi(tmp_path / "in/day2/s.hdr", scene(seed=2)[0])
    assert "1 done, 1 skipped" in cli("predict", tmp_path / "in", "-o", out, "--resume")[1]
    masks = agreed_masks(out)
    assert sorted(masks) == ["day2_s", "s"] and iou(masks["s"], scene(seed=1)[1]) > 0.9


def test_overwriting_gives_the_name_to_the_new_input_and_keeps_the_old_result(tmp_path, out):
    for day in 1, 4:
        dmssn.predict(save_envi(tmp_path / f"day{day}/s.hdr", scene(seed=day)[0]), out, overwrite=True)
    masks = agreed_masks(out)
    assert iou(masks["s"], scene(seed=4)[1]) > 0.9 and iou(masks["day1_s"], scene(seed=1)[1]) > 0.9


def test_a_folder_resumes_after_it_or_its_inputs_move(data, out, tmp_path):
    dmssn.predict(data, out)
    moved, copied = data.rename(tmp_path / "moved"), shutil.copytree(out, tmp_path / "deep/copy")
    assert dmssn.predict(moved, copied, resume=True).skipped == ["s0", "s1", "s2"]


def test_a_scene_that_fails_on_a_rerun_loses_its_maps(data, out, cli):
    cli("predict", data, "-o", out)
    (data / "cubes/s1.img").write_bytes(b"cut")
    assert cli("predict", data, "-o", out, "--overwrite")[0] == 2
    assert list(agreed_masks(out)) == ["s0", "s2"] and not list(out.glob("*/s1.png"))
    assert [view["name"] for view in reported(out) if view["error"]] == ["s1"]


def test_a_wrong_option_costs_no_results(data, out, cli):
    cli("predict", data, "-o", out)
    before = contents(out)
    assert cli("predict", data, "-o", out, "--overwrite", "--bands", 99)[0] == 2 and contents(out) == before


def test_detect_leaves_nothing_of_the_last_target(data, out):
    dmssn.detect(data / "cubes/s0.hdr", output=out, target_pixel=(20, 20), truth=data / "masks/s0.png")
    dmssn.detect(data / "cubes/s0.hdr", output=out, target_pixel=(50, 70), format="npy", overwrite=True)
    assert sorted(path.name for path in contents(out)) == ["detections.csv", "report.html", "scores.npy"]


def test_two_runs_at_once_give_one_whole_table(data, out):
    def meanwhile(stage, done, total):
        if not done:
            dmssn.predict(data / "cubes/s2.hdr", out)

    dmssn.predict([data / "cubes/s0.hdr", data / "cubes/s1.hdr"], out, progress=meanwhile)
    assert list(agreed_masks(out)) == ["s0", "s1", "s2"]


def test_a_folder_that_mixes_models_says_so(data, out, cli):
    cli("predict", data / "cubes/s0.hdr", "-o", out)
    assert "Mixed models" in cli("predict", data / "cubes/s1.hdr", "-o", out, "--resume", "--model", "rx")[2]
    models = {row["scene"]: row["model"].split()[0] for row in table(out / "objects.csv")}
    assert models == {"s0": "universal", "s1": "rx"} and "Mixed models" in (out / "report.html").read_text()


@pytest.mark.parametrize("short_by", [30_000, 100])  # GDAL writes the last bytes as it closes a file, and says nothing
def test_a_full_disk_keeps_the_good_maps(tmp_path, out, short_by):
    header = save_envi(tmp_path / "a.hdr", scene(150, 150)[0], extra=PLACE)
    dmssn.predict(header, out)
    before = contents(out)
    with (
        full_disk(len(before[out / "saliency/a.tif"]) - short_by),
        pytest.raises(dmssn.InputError, match=r"out/saliency/a\.tif cannot be written"),
    ):
        dmssn.predict(header, out, overwrite=True)
    assert contents(out) == before


def test_resume_redoes_a_damaged_map(tmp_path, out):
    header = save_envi(tmp_path / "a.hdr", scene()[0], extra=PLACE)
    dmssn.predict(header, out)
    good = (out / "saliency/a.tif").read_bytes()
    (out / "saliency/a.tif").write_bytes(good[:5000])
    assert not dmssn.predict(header, out, resume=True).skipped and (out / "saliency/a.tif").read_bytes() == good


@pytest.mark.parametrize("name", ["cube.tif", "cube.npy", "cube.hdr"])
def test_decode_on_a_full_disk_keeps_the_earlier_cube(out, name, capfd):
    code = Path(__file__).parents[1] / "stored/version-1/code.npy"
    dmssn.decode(code, out / name)
    before = contents(out)
    with full_disk(max(map(len, before.values())) - 100), pytest.raises(dmssn.InputError, match="cannot be written"):
        dmssn.decode(code, out / name, overwrite=True)
    assert contents(out) == before and not capfd.readouterr().err


def test_decode_on_a_real_full_disk_ends_with_one_line(tmp_path):
    """A mapped file can be made on a full disk, and then kills the process that fills it."""
    on_tiny_disk = "unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=8k none "$0" && exec "$@"', tmp_path
    if not shutil.which("unshare") or subprocess.run([*on_tiny_disk, "true"], check=False).returncode:
        pytest.skip("no private mounts here")
    code = Path(__file__).parents[1] / "stored/version-1/code.npy"
    command = *on_tiny_disk, sys.executable, "-m", "dmssn", "decode", code, "-o", tmp_path / "cube.npy"
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1 and "cannot be written" in done.stderr


@pytest.mark.parametrize(("threads", "may_be_finished"), [(1, [["s0"]]), (2, [[], ["s0"], ["s0", "s2"]])])
def test_a_run_killed_while_it_moves_files_resumes(data, out, threads, may_be_finished):
    """One thread takes the scenes in order. With two, either may be ahead when the run dies."""
    script = f"""
import os, pathlib, torch, dmssn
torch.set_num_threads({threads})
replace = pathlib.Path.replace
pathlib.Path.replace = lambda a, b: os._exit(9) if b == pathlib.Path({str(out / "masks/s1.png")!r}) else replace(a, b)
dmssn.predict({str(data)!r}, {str(out)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert dmssn.predict(data, out, resume=True).skipped in may_be_finished and len(agreed_masks(out)) == 3
    left = list(out.glob(".dmssn/.staging-*"))
    assert left  # they are new, so they might be another run's
    for stage in left:
        os.utime(stage, (0, 0))
    dmssn.predict(data, out, resume=True)
    assert not list(out.glob(".dmssn/.staging-*"))


def test_a_record_cannot_reach_outside_its_folder(data, out, refused):
    dmssn.predict(data, out)
    record = json.loads((out / ".dmssn/s0.json").read_text())
    (out / ".dmssn/s0.json").write_text(json.dumps(record | {"files": {"../data/masks/s0.png": None}}))
    refused("predict", data, "-o", out, "--overwrite")
    assert Image.open(data / "masks/s0.png").size == (76, 60)
