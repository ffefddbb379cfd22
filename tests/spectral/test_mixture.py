import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import dmssn
from dmssn.spectral.mixture import fit_mixture
from tests.scenes import scene


def test_recovers_known_components_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    means, shapes = np.array([[-1.0, 0, 0], [0, 1, 0.3], [1, -0.4, 0]]), 0.17 * rng.standard_normal((3, 3, 3))
    which = rng.choice(3, 6000, p=[0.5, 0.3, 0.2])
    points = (means[which] + np.einsum("nij,nj->ni", shapes[which], rng.standard_normal((6000, 3)))).astype("f4")
    ours = fit_mixture(torch.from_numpy(points), 3, torch.Generator().manual_seed(0), iterations=30)
    theirs = GaussianMixture(3, reg_covar=1e-4, tol=1e-7, random_state=0).fit(points)
    a, b = ours.means[:, 0].argsort(), theirs.means_[:, 0].argsort()
    np.testing.assert_allclose(ours.means[a], means, atol=0.03)
    for name in "weights", "means", "covariances":
        np.testing.assert_allclose(getattr(ours, name)[a], getattr(theirs, f"{name}_")[b], atol=2e-3)
    assert adjusted_rand_score(ours.assign(torch.from_numpy(points)), theirs.predict(points)) > 0.995


@pytest.mark.parametrize("unit", [1e-2, 1e4])
def test_spectra_are_the_means_of_their_pixels(unit):
    cube, mask = scene()
    cube[..., 4] = 1
    found = dmssn.homogenize(cube * unit, materials=8, seed=1)
    for material in np.unique(found.labels):
        inside = found.labels == material
        np.testing.assert_allclose(found.spectra[material], (cube * unit)[inside].mean(0, float), rtol=1e-5)
        assert mask[inside].mean() in (0, 1)
    np.testing.assert_array_equal(found.labels, dmssn.homogenize(cube * unit, materials=8, seed=1).labels)


@pytest.mark.parametrize("distinct", [1, 3])
def test_fewer_distinct_pixels_than_materials(distinct):
    cube = np.random.default_rng(0).random((distinct, 6), np.float32)[np.arange(120).reshape(10, 12) % distinct]
    found = dmssn.homogenize(cube)
    assert found.spectra.shape == (50, 6)
    np.testing.assert_allclose(found.spectra[found.labels], cube, rtol=1e-6)
