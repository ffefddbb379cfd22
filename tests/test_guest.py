"""The package in other people's processes."""

import json
import logging
import os
import pickle
import random
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch

import dmssn
from dmssn.models import base
from dmssn.spectral.survey import fingerprint
from tests.scenes import paint, save_data_set, save_envi, scene, table
from tests.training.test_runs import TINY

STEP = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_LOCALID": "1", "SLURM_JOB_NAME": "job"}
AMBIENT = [
    {"RANK": "1", "WORLD_SIZE": "4", "LOCAL_RANK": "1"},
    {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "1", **STEP},
]


def python(script, **options):
    subprocess.run([sys.executable, "-c", script], check=True, timeout=240, **options)


@pytest.mark.parametrize("variables", AMBIENT)
def test_ambient_ranks_drop_no_scene_and_break_no_training(tmp_path, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    data = save_data_set(tmp_path / "data")
    for _ in range(2):
        assert len(dmssn.predict(data, tmp_path / "out", overwrite=True).objects) == 4
    assert len(table(tmp_path / "out/objects.csv")) == 4
    (tmp_path / "tiny.toml").write_text(TINY)
    assert dmssn.train(data, tmp_path / "run", config=tmp_path / "tiny.toml", epochs=1).scores


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_pool_after_a_prediction(tmp_path):
    script = f"""
import multiprocessing, torch, dmssn
torch.set_num_threads(2)
path = {str(save_envi(tmp_path / "a.hdr", scene()[0]))!r}
first = dmssn.predict(path)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(dmssn.predict, [path]).get(60).objects[0].area == first.objects[0].area
"""
    python(script)


@pytest.mark.parametrize("copied", [True, False])
def test_a_result_outlives_its_array(monkeypatch, copied):
    monkeypatch.setattr(base, "LARGEST_COPY", copied << 30, raising=False)
    cube = scene()[0]
    result = dmssn.predict(cube)
    expected = cube[result.mask].mean(0)
    cube[:] = 0
    np.testing.assert_allclose(result.objects[0].spectrum, expected, rtol=1e-4)


def test_a_result_can_be_pickled(tmp_path):
    cube = scene(bands=200)[0]
    tifffile.imwrite(tmp_path / "a.tif", cube, photometric="minisblack", planarconfig="contig")
    for source in cube, dmssn.read(tmp_path / "a.tif"), tmp_path / "a.tif":
        result = dmssn.predict(source)
        stored = pickle.dumps(result)
        copy = pickle.loads(pickle.dumps(pickle.loads(stored)))
        assert (copy.labels == result.labels).all() and copy.objects[0].area == result.objects[0].area
        np.testing.assert_array_equal(copy.cube, cube)
    assert len(stored) < cube.nbytes / 5  # a file's values stay in the file


def test_filters_levels_and_random_states_are_left_alone(tmp_path, cli):
    data, (cube, mask) = save_data_set(tmp_path / "data"), scene(24, 24)
    (tmp_path / "tiny.toml").write_text(TINY)
    for index in range(40):
        for kind in "maps", "truths":
            (tmp_path / kind).mkdir(exist_ok=True)
            tifffile.imwrite(tmp_path / f"{kind}/{index}.tif", mask.astype("f4"))

    def use_everything():
        dmssn.evaluate(tmp_path / "maps", tmp_path / "truths")
        dmssn.train(data, tmp_path / "run", config=tmp_path / "tiny.toml", epochs=1, overwrite=True)
        dmssn.classify(cube, 1 + mask, model="pyresnet", epochs=1, split="none")
        dmssn.predict(cube, model="sudf")
        cli("predict", data, "-o", tmp_path / "out", "--overwrite")

    def state():
        levels = [logging.getLogger(name).level for name in loggers]
        dice = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return list(warnings.filters), levels, dice, torch.get_num_threads()

    use_everything()  # libraries set filters of their own when they are first imported
    loggers = "dmssn", "lightning.pytorch", "lightning.fabric"
    for name in loggers:
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.resetwarnings()
    torch.manual_seed(12345)
    before = state()
    use_everything()
    assert state() == before


def test_a_read_only_install_with_no_home(tmp_path):
    package = shutil.copytree(
        Path(dmssn.__file__).parent, tmp_path / "dmssn", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the way stops even root from making a cache.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_"))}
    script = """
import dmssn, numpy as np
assert dmssn.predict(np.random.default_rng(0).random((9, 9, 3)), model="rx").saliency.max() == 1
"""
    python(script, cwd=tmp_path, env=environment | {"HOME": str(package / "__pycache__"), "PYTHONPATH": str(tmp_path)})


def test_wildcards_that_the_shell_left(tmp_path, cli):
    data = save_data_set(tmp_path / "data", 2)
    assert "2 done" in cli("predict", data / "cubes/*.hdr", "-o", tmp_path / "out")[1]
    assert json.loads(cli("evaluate", tmp_path / "ou?", data / "masks", "--json")[1])["images"] == 2


def test_an_upper_case_header_on_a_disk_that_ignores_case(tmp_path):
    header = save_envi(tmp_path / "SCENE.HDR", scene()[0], suffix=".IMG")
    if not (tmp_path / "SCENE.hdr").exists():  # such a disk finds the one file under both names
        (tmp_path / "SCENE.hdr").hardlink_to(header)
    assert dmssn.read(header).shape == (60, 76, 20)


def test_scenes_on_a_black_ground_have_their_own_fingerprints():
    def kernel_at(row):
        return dmssn.Cube(paint(np.zeros((120, 120, 5)), np.pad(np.ones((6, 6), bool), ((row, 114 - row), (14, 100)))))

    assert fingerprint(kernel_at(14)) == fingerprint(kernel_at(14)) != fingerprint(kernel_at(34))


def test_the_hosts_own_numba_functions_compile():
    import numba

    dmssn.predict(scene()[0])
    exec("def double(x): return 2 * x", names := {})  # belongs to no module
    assert numba.njit(names["double"])(21) == 42
