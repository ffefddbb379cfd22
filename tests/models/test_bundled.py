from pathlib import Path

import numpy as np
import pytest

import dmssn
from dmssn.cube import Georeference
from dmssn.io.folders import find_cubes, find_maps
from dmssn.io.masks import read_mask
from dmssn.metrics.objects import ObjectCounts, count_objects
from dmssn.models.weights import BUNDLED
from dmssn.simulator import simulate_scene
from dmssn.simulator.series import tray_scan
from tests.scenes import ground, iou, paint, scene

# A little under what the model reaches.
SIMULATED = {
    "ground": {"f1": 0.82},
    "flight": {"f1": 0.5, "object_f1": 0.45},
    "aerial": {"f1": 0.43, "hits": 0.5},
    "field": {"f1": 0.85},
    "table": {"f1": 0.92, "object_f1": 0.6},
    "rows": {"f1": 0.8},
}
REAL = {
    "frames": {"f1": 0.57, "hits": 0.54},
    "plants": {"f1": 0.88},
    "bottles": {"f1": 0.94, "object_f1": 0.73},
    "airborne": {"f1": 0.48},
    "camouflage": {"f1": 0.77},
    "photos": {"f1": 0.73},
}


def test_the_weights_are_small():
    assert BUNDLED.stat().st_size < 8e6


@pytest.mark.parametrize("shape", [(60, 76, 20), (9, 12, 4), (400, 300, 3), (31, 43, 600)])
def test_finds_a_plain_object(shape):
    cube, mask = scene(*shape)
    result = dmssn.predict(cube)
    assert result.saliency.dtype == np.float32 and 0 <= result.saliency.min() <= result.saliency.max() <= 1
    assert iou(result.mask, mask) > 0.85
    for found in result.objects:
        np.testing.assert_allclose(found.spectrum, cube[result.labels == found.id].mean(0, float), rtol=1e-5)
        np.testing.assert_allclose(found.deviation, cube[result.labels == found.id].std(0, float), atol=1e-6)


def test_units_and_transposition_do_not_matter():
    cube = np.asarray(simulate_scene(5, view="ground", size=(90, 120), bands=40).cube, "f4")
    saliency = dmssn.predict(cube).saliency
    for factor in 1e-3, 1e3:
        np.testing.assert_allclose(dmssn.predict(cube * factor).saliency, saliency, atol=1e-3)
    assert iou(dmssn.predict(cube.swapaxes(0, 1)).mask.T, saliency >= 0.5) > 0.95


@pytest.mark.parametrize("fill", [np.nan, 0, np.inf, -9999])
def test_no_data_is_never_salient(fill):
    cube, mask = scene()
    padding = (9, 30), (14, 2)
    padded = dmssn.Cube(np.pad(cube, (*padding, (0, 0)), constant_values=fill), nodata=-9999)
    assert iou(dmssn.predict(padded).mask, np.pad(dmssn.predict(cube).mask, padding)) > 0.99
    y, x = np.ogrid[:60, :76]
    cube[y + x > 95] = fill
    result = dmssn.predict(dmssn.Cube(cube, nodata=-9999))
    assert not result.saliency[y + x > 95].any() and iou(result.mask, mask) > 0.9


@pytest.mark.parametrize("square", [False, True])
def test_objects_on_a_black_ground(square):
    mask = np.pad(np.ones((20, 24), bool), ((10, 30), (30, 22))) if square else scene()[1]
    assert iou(dmssn.predict(paint(np.zeros((60, 76, 20)), mask)).mask, mask) > 0.9


def test_empty_scenes_stay_empty():
    rng = np.random.default_rng(0)
    plain = (
        np.zeros((30, 30, 5)),
        np.full((64, 50, 30), 7.0),
        rng.random((100, 100, 50)),
        rng.normal(size=(300, 200, 3)),
    )
    assert max(dmssn.predict(cube).mask.mean() for cube in (*plain, ground(200, 200, 20))) < 0.005


def test_a_small_object_in_a_large_cube():
    mask = np.zeros((1240, 1680), bool)
    mask[207:219, 1403:1415] = True
    assert iou(dmssn.predict(paint(ground(1240, 1680, 12), mask)).mask, mask) >= 0.7


@pytest.mark.parametrize("size", [256, 512])
def test_a_tray_is_counted(size):
    assert abs(len(dmssn.predict(simulate_scene(1, view="tray", size=size, bands=30).cube).objects) - 100) <= 1


def test_kernels_from_edge_to_edge_are_counted():
    y, x = np.indices((400, 600)) % 24 - 11.5
    mask = (np.hypot(y / 7, x / 10) < 1) & (np.arange(400) < 384)[:, None]
    assert len(dmssn.predict(paint(ground(400, 600, 8), mask)).objects) == 16 * 25


@pytest.mark.parametrize("seed", [0, 1])
def test_a_white_tile_does_not_hide_a_thousand_dim_kernels(seed):
    scan = tray_scan(seed, 0, (620, 840), 6, rows=31)
    assert len(dmssn.predict(scan.cube).objects) == pytest.approx(len(scan.kinds), rel=0.02)


def test_a_long_object_in_a_line_scan_is_whole():
    mask = np.pad(np.ones((1000, 60), bool), ((700, 1300), (40, 100)))
    result = dmssn.predict(paint(ground(3000, 200, 8), mask))
    assert len(result.objects) == 1 and iou(result.mask, mask) > 0.97


def test_the_direction_of_the_bands_does_not_matter():
    cube = simulate_scene(5, view="ground", bands=50, size=96).cube
    values, expected = np.asarray(cube)[..., ::-1], dmssn.predict(cube).saliency
    for wavelengths in None, cube.wavelengths[::-1]:
        np.testing.assert_allclose(dmssn.predict(values, wavelengths=wavelengths).saliency, expected, atol=1e-3)


def test_a_georeference_or_a_tile_changes_nothing():
    cube = paint(np.zeros((60, 76, 20)), scene()[1])
    placed = dmssn.Cube(cube, georeference=Georeference((1, 0, 5e5, 0, -1, 4e6), "EPSG:32633"))
    np.testing.assert_array_equal(dmssn.predict(placed, tile=64).saliency, dmssn.predict(cube).saliency)


def test_the_zeros_around_a_ragged_mosaic_are_no_data():
    cube, mask = scene(120, 150)
    cube[70:, 60:] = cube[:15, 100:] = 0
    assert iou(dmssn.predict(cube).mask, mask) > 0.9


@pytest.mark.parametrize("place", [np.s_[90, 20], np.s_[:, 70, 3], np.s_[8:11, 100:103]])
def test_one_bad_value_does_not_sway_the_mask(place):
    cube = np.asarray(simulate_scene(2, view="campus", size=128, bands=12, empty=False).cube, "f4")
    clean = dmssn.predict(cube).mask
    cube[place] = 200 * cube.max()
    assert clean.any() and iou(dmssn.predict(cube).mask, clean) > 0.95


def test_the_output_is_pinned():
    """`scripts/pin_output.py` remakes the file, when the weights change and at no other time."""
    pinned = np.load(Path(__file__).with_name("pinned.npz"))
    result = dmssn.predict(pinned["cube"])
    assert np.abs(result.saliency - pinned["saliency"] / 255).mean() < 0.002
    assert count_objects(result.labels, pinned["labels"]).scores["object_f1"] == 1


def mean_scores(scenes):
    f1, objects = [], ObjectCounts()
    for cube, ids in scenes:
        result = dmssn.predict(cube)
        f1.append(2 * (result.mask & (ids > 0)).sum() / (result.mask.sum() + (ids > 0).sum()))
        objects += count_objects(result.labels, ids)
    return {"f1": np.mean(f1), **objects.scores}


@pytest.mark.parametrize(("view", "least"), SIMULATED.items())
def test_accuracy_on_simulated_scenes(view, least):
    scenes = (simulate_scene(77, index, view=view, empty=False, most_bands=16) for index in range(8))
    scores = mean_scores((scene.cube, scene.ids) for scene in scenes if scene.mask.any())
    assert all(scores[name] >= value for name, value in least.items()), scores


@pytest.mark.parametrize(("name", "least"), REAL.items())
def test_accuracy_on_real_scenes(real, name, least):
    folder = real / "saliency" / name
    cubes, masks = find_cubes([folder / "cubes"]), find_maps(folder / ("objects" if name == "bottles" else "masks"))
    truths = {stem: read_mask(path) if name == "bottles" else read_mask(path) > 0 for stem, path in masks.items()}
    scores = mean_scores((path, truths[stem]) for stem, path in cubes.items())
    assert all(scores[key] >= value for key, value in least.items()), scores
