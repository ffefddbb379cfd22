"""With the real backbone, which is downloaded on first use."""

import importlib.util

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import dmssn
from dmssn.inference import backbone as backbones
from dmssn.models.weights import LARGE
from dmssn.nn.dinov2 import DEVIATION, MEAN, Dinov2
from dmssn.simulator import simulate_scene
from dmssn.simulator.series import tray_scan
from tests.scenes import iou, scene
from tests.teaching.test_teach import named_rightly, three_clicks


@pytest.fixture(scope="module")
def large():
    return dmssn.load_model("universal-large")


@pytest.fixture
def unloaded():
    backbones._loaded.cache_clear()


def test_the_backbone_is_the_published_one(large):
    from transformers import Dinov2Model

    theirs = Dinov2Model.from_pretrained(backbones.REPOSITORY, attn_implementation="eager")
    picture = torch.rand(3, 70, 98, generator=torch.Generator().manual_seed(0))
    standardized = (picture - torch.tensor(MEAN)[:, None, None]) / torch.tensor(DEVIATION)[:, None, None]
    with torch.no_grad():
        expected = theirs(standardized[None], output_attentions=True)
    tensors = load_file(huggingface_hub.hf_hub_download(backbones.REPOSITORY, backbones.FILE))
    features, attention = Dinov2(tensors, torch.device("cpu"), exact=True)(picture)
    torch.testing.assert_close(features, expected.last_hidden_state[0], atol=2e-3, rtol=0)
    to_patches = expected.attentions[-1][0, :, 0, 1:]
    torch.testing.assert_close(attention, to_patches / to_patches.sum(1, keepdim=True), atol=1e-4, rtol=0)


def test_it_finds_more_of_objects_of_many_parts(large):
    scenes = [simulate_scene(77, index, view="ground", empty=False, most_bands=16) for index in range(10)]
    plain, better = (
        np.mean([iou(dmssn.predict(x.cube, model=m).mask, x.mask) for x in scenes]) for m in ("universal", large)
    )
    assert better > plain and LARGE.stat().st_size < 4e6


def test_it_keeps_what_colour_cannot_show_and_takes_any_bands(large):
    hidden = simulate_scene(17, size=160, bands=60, view="hidden")
    assert iou(large.predict(hidden.cube).mask, hidden.mask) > 0.85
    cube, mask = scene(40, 200, 2)
    cube[:, 180:] = np.nan
    assert iou(large.predict(dmssn.Cube(cube, [1200, 2200])).mask, mask) > 0.85


def test_it_can_be_taught_and_fine_tuned(large, tmp_path):
    first, later = tray_scan(0, 0), tray_scan(0, 1)
    dmssn.teach([(first.cube, three_clicks(first))], tmp_path / "m.safetensors", from_="universal-large")
    assert named_rightly(dmssn.predict(later.cube, model=tmp_path / "m.safetensors"), later) == 1
    config = {"training": {"epochs": 1, "fewest_scenes": 4, "batch_size": 2}}
    run = dmssn.train([scene(), scene(50, 120)], tmp_path / "run", from_="universal-large", config=config)
    tuned = dmssn.load_model(run.model)
    assert not torch.equal(tuned.network.sight.head.weight, large.network.sight.head.weight)
    assert iou(tuned.predict(scene(seed=5)[0]).mask, scene(seed=5)[1]) > 0.85


def test_a_folder_of_ones_own_is_checked(large, unloaded, tmp_path, monkeypatch):
    real = huggingface_hub.try_to_load_from_cache(backbones.REPOSITORY, backbones.FILE)
    monkeypatch.setenv("DMSSN_BACKBONE", str(tmp_path))
    with pytest.raises(dmssn.InputError, match="does not exist"):
        dmssn.load_model("universal-large")
    (tmp_path / "model.safetensors").write_bytes(b"another")
    with pytest.raises(dmssn.InputError, match="is not the facebook/dinov2-small"):
        dmssn.load_model("universal-large")
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "model.safetensors").symlink_to(real)
    assert dmssn.load_model("universal-large").predict(scene()[0]).mask.any()


def test_without_the_network_or_the_extra_one_line_says_what_to_do(unloaded, tmp_path, monkeypatch, refused):
    def offline(*_, **__):
        raise ConnectionError

    np.save(tmp_path / "a.npy", scene()[0])
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", offline)
    with pytest.raises(dmssn.InputError, match="Connect to the internet"):
        dmssn.load_model("universal-large")
    monkeypatch.setattr(
        backbones, "find_spec", lambda name: None if name == "huggingface_hub" else importlib.util.find_spec(name)
    )
    assert "[large]" in refused("predict", tmp_path / "a.npy", "-o", tmp_path / "out", "--model", "universal-large")
    assert not (tmp_path / "out").exists() and dmssn.predict(tmp_path / "a.npy").mask.any()
