import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file

import dmssn
from dmssn.io.splits import _published
from dmssn.models.weights import Weights
from dmssn.training.recipe import PRESETS, make_recipe, merged, read_config
from dmssn.training.saliency import SaliencyTask
from tests.scenes import ground, iou, paint, save_data_set, save_envi, save_mask, scene

TINY = """
preset = "paper"
validation = 0.25
[preparation]
side = 32
materials = 8
[network]
widths = [8, 16]
depths = [1, 1]
strides = [2, 2]
dropout = 0.1
[training]
epochs = 8
batch_size = 2
learning_rate = 0.01
fewest_scenes = 12
[teacher]
epochs = 1
batch_size = 1
fewest_scenes = 2
"""


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return tmp_path / "tiny.toml"


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, tiny):
    data = save_data_set(tmp_path / "data")
    whole = dmssn.train(data, tmp_path / "whole", config=tiny)
    assert whole.scores["validation"]["ap"] > 0.9 and whole.history[-1]["loss"] < whole.history[0]["loss"]
    process = subprocess.Popen([sys.executable, "-m", "dmssn", "train", data, "-o", tmp_path / "cut", "--config", tiny])
    while not (tmp_path / "cut/last.safetensors").exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() != 0 and not (tmp_path / "cut/report.html").exists()
    with pytest.raises(dmssn.InputError, match="resume=True"):
        dmssn.train(data, tmp_path / "cut", config=tiny)
    with pytest.raises(dmssn.InputError, match="other seed"):
        dmssn.train(data, tmp_path / "cut", config=tiny, resume=True, seed=1)
    resumed = dmssn.train(data, tmp_path / "cut", config=tiny, resume=True)
    np.testing.assert_equal(load_file(resumed.model), load_file(whole.model))
    assert dmssn.train(data, tmp_path / "cut", config=tiny, resume=True).scores == whole.scores


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_train_one_model(tmp_path, tiny):
    command = [sys.executable, "-m", "dmssn", "train", save_data_set(tmp_path / "data"), "-o", tmp_path / "run"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "OMP_NUM_THREADS": "1"}
    environment |= {"SLURM_NTASKS": "1", "SLURM_JOB_NAME": "job"}  # a job of one task, which must not cut the devices
    subprocess.run(
        [*command, "--config", tiny, "--device", "cpu", "--devices", "2"], check=True, env=environment, timeout=240
    )
    assert json.loads((tmp_path / "run/history.json").read_text())["scores"]["validation"]["ap"] > 0.9
    state = load_file(tmp_path / "run/last.safetensors").values()
    assert max(x.item() for x in state if x.ndim == 0) == 8 * 12 / (2 * 2)  # the optimizer took half the steps


def test_a_nan_loss_stops_the_run_and_keeps_the_last_checkpoint(tmp_path, tiny, monkeypatch):
    loss = SaliencyTask.loss
    monkeypatch.setattr(SaliencyTask, "loss", lambda self, batch: loss(self, batch) * (np.nan if self.history else 1))
    with pytest.raises(dmssn.InputError, match="NaN in epoch 2"):
        dmssn.train(save_data_set(tmp_path / "data"), tmp_path / "run", config=tiny)
    for name in "last", "model":
        assert all(np.isfinite(x).all() for x in load_file(tmp_path / f"run/{name}.safetensors").values())


def public_set(folder, name, bands, masks, transpose):
    parts = _published()["dmssn"][name]
    (folder / "hyperspectral").mkdir(parents=True)
    for seed, stem in enumerate(parts["train"][:4] + parts["test"][:1]):
        cube, mask = scene(40, 56, bands, seed)
        with h5py.File(folder / f"hyperspectral/{stem}.mat", "w", userblock_size=512) as file:
            file["hypercube"] = 0.02 * cube.transpose(transpose)
        save_mask(folder / masks / f"{stem}.jpg", mask)
    return folder, parts


def test_the_public_layouts_and_table_three(tmp_path, tiny, cli):
    bit, parts = public_set(tmp_path / "HSOD-BIT", "HSOD-BIT", 200, "ground_truth", (2, 0, 1))
    facts = dmssn.info(bit, figure=tmp_path / "figure.png")
    assert (facts["masks"], facts["problems"], facts["object_share"]["1-10%"]) == ("transposed", [], 5)
    first = dmssn.train(bit, tmp_path / "first", config=tiny, epochs=4)
    assert set(dmssn.load_model(first.model).trained_on) == set(parts["train"][:4]) and first.scores["test"]["ap"] > 0.8
    sod, _ = public_set(tmp_path / "HS-SOD", "HS-SOD", 81, "ground-truth", (2, 1, 0))
    second = dmssn.train(sod, tmp_path / "second", from_=first.model, epochs=6, split="dmssn")
    assert dmssn.load_model(second.model).preparation.bands == 81 and second.scores["test"]["ap"] > 0.8
    cli("predict", sod / "hyperspectral", "-o", tmp_path / "out", "--model", second.model)
    assert "4 scenes were in the model's training set" in cli("evaluate", tmp_path / "out", sod / "ground-truth")[2]
    with pytest.raises(dmssn.InputError, match="has 200 bands and the model takes 81"):
        dmssn.predict(scene(bands=200)[0], model=second.model)


def test_a_tied_model_resamples_by_wavelength(tmp_path, tiny):
    dmssn.simulate(tmp_path / "data", 3, bands=40, size=32, view="hidden")
    model = dmssn.load_model(dmssn.train(tmp_path / "data", tmp_path / "run", config=tiny, epochs=1).model)
    cube = dmssn.read(tmp_path / "data/cubes/scene_0_00000.hdr")
    other = dmssn.Cube(np.asarray(cube)[..., ::-1], cube.wavelengths[::-1])
    np.testing.assert_allclose(model.predict(other).saliency, model.predict(cube).saliency, atol=0.03)
    with pytest.raises(dmssn.InputError, match="needs 400-1000 nm"):
        model.predict(cube, bands="400-700nm")


def test_fine_tuning_keeps_the_calibration(tmp_path):
    start = Weights.load(Path(__file__).parents[1] / "stored/version-1/universal")
    replace(start, support=(-3.0, 1.0)).save(tmp_path / "start.safetensors")
    config = {"training": {"epochs": 1, "fewest_scenes": 0, "learning_rate": 1e-9}}
    run = dmssn.train(
        save_data_set(tmp_path / "data", 1), tmp_path / "run", from_=tmp_path / "start.safetensors", config=config
    )
    assert Weights.load(run.model).support == (-3, 1)


def test_scribbles_teach_the_bundled_model_which_object_matters(tmp_path):
    def pair(seed):
        wanted = scene(64, 64, seed=seed)[1]
        cube = paint(ground(64, 64, 20, seed), wanted)
        cube[wanted[::-1, ::-1]] = np.linspace(0.05, 0.9, 20) ** 2
        return cube, wanted

    for seed in range(3):
        cube, wanted = pair(seed)
        save_envi(tmp_path / f"cubes/{seed}.hdr", cube)
        save_mask(tmp_path / f"masks/{seed}.png", np.where(np.arange(64) % 6, 128, 255 * wanted).astype("u1"))
    run = dmssn.train(
        tmp_path, tmp_path / "run", config={"training": {"epochs": 6, "batch_size": 2, "fewest_scenes": 50}}
    )
    cube, wanted = pair(9)
    assert iou(dmssn.predict(cube).mask, wanted) < 0.6 < 0.8 < iou(dmssn.predict(cube, model=run.model).mask, wanted)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[2] / "configs").rglob("*.toml")), ids=lambda path: path.stem
)
def test_every_config_builds_its_network(path):
    settings = read_config(path)
    recipe = make_recipe(merged(PRESETS[settings.pop("preset", "universal")], settings), path)
    assert dmssn.nn.DMSSN(recipe.network).architecture == recipe.network


@pytest.mark.parametrize(
    "text",
    ["epoch = 3", "[network]\nwidht = 3", "[training]\nepochs = 0", "[[[", "preset = 3", "[network]\nheads = [5]"],
)
def test_a_wrong_config_is_refused(tmp_path, refused, text):
    (tmp_path / "a.toml").write_text(text)
    refused("train", "simulated", "-o", tmp_path / "run", "--config", tmp_path / "a.toml")
    assert not (tmp_path / "run").exists()
