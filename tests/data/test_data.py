import random

import numpy as np
import pytest
import torch
from scipy.ndimage import distance_transform_cdt, label

import dmssn
from dmssn.data.augment import collate, flip, warp
from dmssn.data.cache import build_cache
from dmssn.data.examples import make_example
from dmssn.data.files import FileSample, settle_orientation, turned
from dmssn.data.holdout import BUFFER, block_split, random_split
from dmssn.inference.scene import Preparation
from dmssn.simulator import VIEWS, simulate_scene
from tests.scenes import iou, save_data_set, save_envi, save_mask, scene

TIED = Preparation(32, 20, relative=False, materials=6)


@pytest.mark.parametrize("view", VIEWS)
def test_simulated_scenes_are_seeded_and_labelled(view):
    first, again, other = (simulate_scene(seed, view=view, size=(48, 64), bands=12, empty=False) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.cube, again.cube)
    assert first.cube.shape == (48, 64, 12) and first.mask.any() and (first.mask != other.mask).any()
    assert not simulate_scene(1, view=view, size=32, empty=True).mask.any()


def test_a_tray_holds_a_hundred_kernels_on_half_the_frame():
    mask = simulate_scene(0, view="tray", size=256, bands=5).mask
    assert label(mask, np.ones((3, 3)))[1] == 100 and mask.mean() == pytest.approx(0.5, abs=0.06)


def test_a_hidden_object_shows_only_in_the_infrared():
    hidden = simulate_scene(3, view="hidden", size=96, bands=60)
    inside, outside = (np.asarray(hidden.cube)[where].mean(0) for where in (hidden.mask, ~hidden.mask))
    contrast, wavelengths = np.abs(np.log(inside / outside)), hidden.cube.wavelengths
    assert contrast[wavelengths < 670].max() < 0.15 < 0.25 < contrast[wavelengths > 800].mean()


@pytest.mark.parametrize("seed", range(4))
def test_augmentation_keeps_labels_on_their_pixels(seed):
    cube, mask = scene(32, 32)
    example = make_example(dmssn.Cube(cube), mask.astype("i1"), TIED)
    changed = warp(flip(example, dice := random.Random(seed), wide=True), dice, (0.6, 1.4))
    materials = example["labels"][torch.from_numpy(mask)].unique()
    assert torch.equal(torch.isin(changed["labels"], materials), changed["target"][0] == 1)
    assert torch.equal(changed["labels"] < 0, changed["target"][0] < 0)


def test_batches_pad_with_no_data():
    preparation = Preparation(32, 8, relative=True, materials=0)
    scenes = (scene(*shape) for shape in ((20, 50), (50, 20)))
    batch = collate([make_example(dmssn.Cube(cube), mask.astype("i1"), preparation) for cube, mask in scenes])
    assert torch.equal(batch["target"][:, 0] >= 0, batch["cues"][:, -1] > 0) and batch["target"].shape == (2, 1, 48, 48)


def test_the_cache_follows_content_and_settings(tmp_path):
    save_data_set(tmp_path, 1)

    def cached(preparation=TIED):
        sample = FileSample("s0", tmp_path / "cubes/s0.hdr", tmp_path / "masks/s0.png")
        return build_cache([sample], preparation, dmssn.nn.Architecture(), tmp_path / "cache", lambda: None)[0]

    first, written = cached(), cached().stat().st_mtime_ns
    save_data_set(tmp_path, 1)
    assert cached().stat().st_mtime_ns == written and cached(Preparation(48, 20, False, 6)) != first
    cube = scene()[0]
    cube[31, 7, 2] += 1
    save_envi(tmp_path / "cubes/s0.hdr", cube)
    assert cached() != first


@pytest.mark.parametrize("shape", [(60, 76), (64, 64)])
@pytest.mark.parametrize("turn", range(1, 8))
def test_turned_masks_are_set_right_or_named(tmp_path, turn, shape, caplog):
    samples, masks = [], []
    for index in range(4):
        cube, mask = scene(*shape, seed=index)
        cube, mask = (np.roll(x, shape[1] // 2 * (index % 2), 1) for x in (cube, mask))
        paths = save_envi(tmp_path / f"{index}.hdr", cube), save_mask(tmp_path / f"{index}.png", turned(mask, turn))
        samples.append(FileSample(str(index), *paths))
        masks.append(mask)
    settled, _ = settle_orientation(samples)
    assert "fit the cubes only when" in caplog.text
    assert all(iou(sample.load()[1] > 0, mask) == 1 for sample, mask in zip(settled, masks))
    caplog.clear()
    try:
        samples[1].load()
    except dmssn.InputError as error:
        assert "only when" in str(error)
    else:
        assert "better when" in caplog.text


def test_splits_are_disjoint_and_blocks_keep_their_distance():
    labels = np.random.default_rng(0).integers(0, 4, (9, 9)).repeat(14, 0).repeat(14, 1)
    train, test = block_split(labels, 0)
    assert distance_transform_cdt(test == 0)[train > 0].min() > BUFFER and set(train.flat) == set(test.flat)
    train, test = random_split(labels, 0.15, 0)
    np.testing.assert_array_equal(train + test, labels)
    np.testing.assert_allclose(np.bincount(train.flat)[1:], 0.15 * np.bincount(labels.flat)[1:], atol=0.5)
