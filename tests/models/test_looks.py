"""The steps around the network, each against an independent answer."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from dmssn import Cube
from dmssn.data.augment import collate, flip, one_patch
from dmssn.data.examples import make_example
from dmssn.data.patches import seams
from dmssn.inference.close_cues import Materials
from dmssn.inference.levels import Levels
from dmssn.inference.refine import in_reading_order, separate, without_specks
from dmssn.inference.scene import Preparation
from dmssn.metrics import count_objects
from dmssn.models.weights import Weights
from dmssn.nn import Architecture
from dmssn.nn.closer import Discriminant, window
from dmssn.spectral.stream import Binning
from tests.scenes import ground, scene

Y, X = np.ogrid[:60, :100]
PAIR = np.where(np.hypot(Y - 30, X - 32) < 20, 1, 2 * (np.hypot(Y - 30, X - 66) < 17))


def levels(values):
    return Levels(Cube(values), np.ones(values.shape[:2], bool), Binning(np.arange(values.shape[2])), 16)


@given(st.integers(8, 200), st.integers(8, 200))
def test_a_level_is_the_mean_of_whole_cells(rows, cols):
    values = np.random.default_rng(0).random((rows, cols, 2), np.float32)
    found = levels(values)
    assert found.factors == [2**k for k in range(len(found.factors))][::-1]
    factor = found.base.factor
    padded = np.pad(values, ((0, -rows % factor), (0, -cols % factor), (0, 0)), constant_values=np.nan)
    expected = np.nanmean(padded.reshape(len(padded) // factor, factor, -1, factor, 2), (1, 3))
    np.testing.assert_allclose(found.base.image, expected, atol=1e-5)


@pytest.mark.parametrize("side", [60, 240])
@pytest.mark.parametrize("place", [np.s_[41, 9], np.s_[41, 9, 2], np.s_[:, 50, 3], np.s_[7, :, 0], np.s_[43:46, 5:8]])
def test_faults_are_repaired(side, place):
    clean = scene(side, side, 6)[0]
    spoilt = clean.copy()
    spoilt[place] = 200 * clean.max()
    np.testing.assert_allclose(levels(spoilt).base.image, levels(clean).base.image, atol=0.2)


def test_a_small_bright_object_and_a_thin_wire_are_no_faults():
    values = 0.05 * ground(240, 240, 6)
    values[100:105, 60:65] = values[:, 200] = np.linspace(2, 3, 6)
    found = levels(values)
    np.testing.assert_allclose(found.read(1).image, values, atol=1e-6)


def test_materials_find_separate_gaussians_and_measure_by_them():
    rng = np.random.default_rng(0)
    groups = [rng.standard_normal((1500, 8)) @ rng.standard_normal((8, 8)) + middle for middle in (-25, 25)]
    pixels = torch.tensor(np.concatenate(groups), dtype=torch.float32)
    nearest = Materials.fit(pixels, splits=1, noise=1e-3).squared_distances(pixels).amin(0)
    expected = np.concatenate([EmpiricalCovariance().fit(group).mahalanobis(group) for group in groups])
    np.testing.assert_allclose(nearest, expected, rtol=0.15)  # outliers weigh less, which narrows each a little


def test_a_folded_close_look_is_the_same_network():
    closer = Weights.load("universal").network.closer
    x = torch.randn(1, 24, 32, 40, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        expected, found = closer.maps(x), closer.folded().maps(x)
    assert (found - expected).norm() < 1e-4 * expected.norm()


def test_the_discriminant_is_fishers():
    rng = np.random.default_rng(0)
    truth, noise = (
        np.arange(4000) < 400,
        rng.standard_normal((4000, 8)) @ (np.eye(8) + 0.3 * rng.standard_normal((8, 8))),
    )
    features = 2 * noise + 3 * truth[:, None]
    image, logits = torch.tensor(features.T).view(1, 8, 40, 100), torch.tensor(40.0 * truth - 20).view(1, 40, 100)
    place = Discriminant.fit(image, logits, logits == logits).cues(image)[0, 1].flatten()
    fisher = LinearDiscriminantAnalysis().fit(features, truth).decision_function(features)
    assert np.corrcoef(np.argsort(np.argsort(place.numpy())), np.argsort(np.argsort(fisher)))[0, 1] > 0.98


@pytest.mark.parametrize("seed", range(6))
def test_patches_stay_on_the_overview_when_flipped(seed):
    cube, mask = scene(330, 410, 4)
    example = make_example(Cube(cube), mask.astype("i1"), Preparation(128, 16, True, 0), Architecture(closer=16))
    batch = collate([flip(one_patch(example, seed), random.Random(seed), wide=seed % 2)])
    for level in 1, 2:
        expected = window(batch["target"][:, :1], batch[f"box {level}"], (96, 96))
        assert (batch[f"target {level}"][:, :1] - expected).abs().mean() < 0.02


def test_objects_are_parted_at_a_seam_even_if_it_has_a_gap():
    seam = seams(PAIR).astype("f4")
    assert separate(PAIR > 0, 0 * seam).max() == 1
    assert count_objects(separate(PAIR > 0, seam), PAIR).matched == 2
    seam[28:33] = 0.1
    labels = in_reading_order(separate(PAIR > 0, seam))
    assert labels.max() == 2 and (labels == PAIR).mean() > 0.99


def test_a_patch_of_seam_inside_an_object_does_not_part_it():
    seam = np.zeros(PAIR.shape, "f4")
    seam[25:35, 28:32] = 1
    assert in_reading_order(separate(PAIR == 1, seam)).max() == 1


def test_specks_are_dropped_but_a_sure_small_object_is_not():
    saliency = np.zeros((30, 30), "f4")
    saliency[3, 3], saliency[10:14, 10:14], saliency[20:22, 20:22] = 0.9, 0.55, 0.99
    kept = without_specks(saliency >= 0.5, saliency, 0.5)
    assert (kept == (saliency > 0.95)).all()


@given(st.integers(0, 999))
def test_object_counts_against_their_definitions(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.standard_normal((2, 24, 24)), (0.8, 1, 1))
    truth, ids = (ndimage.label(plane > 0.1)[0] * 3 for plane in field)
    true, found = ([image == x for x in np.unique(image[image > 0])] for image in (truth, ids))
    pieces, count = ndimage.label(truth, np.ones((3, 3)))
    targets = [pieces == x + 1 for x in range(count)]
    hits = np.reshape([(a & b).any() and b.sum() <= 5 * a.sum() for a in targets for b in found], (count, len(found)))
    counts = count_objects(ids, truth)
    assert (counts.true, counts.found, counts.targets) == (len(true), len(found), count)
    assert counts.matched == sum((a & b).sum() / (a | b).sum() > 0.5 for a in true for b in found)
    assert (counts.hit, counts.false) == (hits.any(1).sum(), (~hits.any(0)).sum())
