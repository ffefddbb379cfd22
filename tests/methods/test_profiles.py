import numpy as np
import pytest
from scipy import ndimage

import dmssn
from dmssn.methods.profiles import blur_into, closing
from dmssn.models import classifier
from tests.scenes import scene


@pytest.mark.parametrize("shape", [(40, 55), (3, 90), (1, 1)])
def test_the_filters_are_scipys(shape):
    plane, out = np.random.default_rng(0).normal(size=shape).astype("f4"), np.empty(shape, "f4")
    for sigma, side in (1.5, 3), (4, 25):
        blur_into(out, plane, sigma)
        np.testing.assert_allclose(out, ndimage.gaussian_filter(plane, sigma), atol=1e-5)
        assert (closing(plane, side) == ndimage.grey_closing(plane, side)).all()


def test_a_large_scenes_fewer_votes_give_the_same_map(monkeypatch):
    cube, mask = scene(151, 203)
    labels = (1 + mask) * (np.random.default_rng(0).random(mask.shape) < 0.02)
    every = dmssn.classify(cube, labels, split="none").labels
    monkeypatch.setattr(classifier, "LARGE_SCENE", 0)
    monkeypatch.setattr(classifier, "STRIP_PIXELS", 1)
    assert (dmssn.classify(cube, labels, split="none").labels == every).mean() > 0.999
