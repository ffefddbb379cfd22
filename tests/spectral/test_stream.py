import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmssn import Cube
from dmssn.inference.refine import selected, separate
from dmssn.spectral import stream
from dmssn.spectral.objects import KnownSpectra, measure_shapes, object_spectra, split_at_necks
from dmssn.spectral.stream import Binning, gather, shrink
from dmssn.spectral.survey import survey
from tests.scenes import scene

sides = st.integers(1, 12)
layouts = st.permutations(range(3))


def stored(values, order):
    return np.ascontiguousarray(values.transpose(order)).transpose(np.argsort(order))


@given(sides, sides, sides, sides, layouts, st.integers(0, 99))
def test_shrink_is_the_area_mean_of_valid_pixels(rows, cols, height, width, order, seed):
    rng = np.random.default_rng(seed)
    values, valid = rng.random((rows + 1, cols + 1, 5), np.float32), rng.random((rows, cols)) > 0.2
    values[rng.random(values.shape[:2]) < 0.1, rng.choice([0, 3]) :] = np.nan  # too many bands to mend
    cube = Cube(stored(values, order)[1:, 1:], gain=np.arange(1, 6), offset=np.ones(5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "STRIP_VALUES", 60)
        image, covered = shrink(cube, valid.copy(), Binning(np.array([0, 0, -1, 1, 1])), (height, width))
    binned = (values[1:, 1:] * np.arange(1, 6) + 1)[..., [0, 1, 3, 4]].reshape(rows, cols, 2, 2).mean(3)
    valid &= np.isfinite(binned).all(2)

    def block_mean(x):
        return x.repeat(height, 0).repeat(width, 1).reshape(height, rows, width, cols, -1).mean((1, 3))

    share = block_mean(valid[..., None])
    np.testing.assert_array_equal(covered, share[..., 0] > 0.499)
    expected = block_mean(np.where(valid[..., None], binned, 0))[covered] / share[covered]
    np.testing.assert_allclose(image[covered], expected, rtol=1e-5)


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 2, 3, 4, 8]), st.integers(1, 8), layouts)
def test_cells_of_many_bands_are_their_means(rows, cols, factor, bands, order):
    values = np.random.default_rng(0).integers(1, 9999, (rows, cols, 2 * bands)).astype("f4")
    size, binning = (-(-rows // factor), -(-cols // factor)), Binning(np.arange(2 * bands) % 2)
    image = shrink(Cube(stored(values, order)), np.ones((rows, cols), bool), binning, size, factor)[0]
    padded = np.pad(values, ((0, -rows % factor), (0, -cols % factor), (0, 0)), constant_values=np.nan)
    expected = np.nanmean(padded.reshape(size[0], factor, size[1], factor, bands, 2), (1, 3, 4))
    np.testing.assert_allclose(image, expected, rtol=1e-4)


@given(sides, st.integers(1, 300), st.sampled_from([7, 700]), layouts)
def test_gather_is_indexing(rows, cols, period, order):
    values = np.arange(rows * cols * 3, dtype="u2").reshape(rows, cols, 3)
    mask = values[..., 0] % period < 0.55 * period
    y, x, found = gather(Cube(stored(values, order)), mask, Binning(np.arange(3)))
    assert sorted(zip(y, x)) == list(zip(*np.nonzero(mask)))
    np.testing.assert_array_equal(found, values[y, x])


def test_survey_finds_dead_bands_and_no_data():
    values = scene()[0]
    values[..., 3], values[..., 7] = 0, np.nan
    values[:4], values[30, 40], values[20, 50] = 0, 0, -9999
    found = survey(Cube(values, nodata=-9999))
    assert np.flatnonzero(~found.good).tolist() == [3, 7]
    assert not found.valid[:4].any() and found.valid[30, 40] and (~found.valid[4:]).sum() == 1


def test_objects_split_drop_and_erode():
    y, x = np.ogrid[:40, :70]
    mask = ((y - 20) ** 2 + (x - 20) ** 2 < 121) | ((y - 20) ** 2 + (x - 39) ** 2 < 121)
    mask[2, 60] = mask[3, 61] = True
    pieces = separate(mask, None)
    assert pieces.max() == 2
    assert len(np.unique(selected(pieces, 1.0 * mask, 3, None, None))) - 1 == 1
    assert len(np.unique(selected(split_at_necks(pieces), 1.0 * mask, 3, None, None))) - 1 == 2
    square, values = np.pad(np.ones((6, 6), int), 2), np.pad(np.full((4, 4, 3), 5.0), ((3, 3), (3, 3), (0, 0)))
    (found,) = measure_shapes(square * 0.75, square, square >= 0, names={})
    assert (found.box, found.area, found.centroid, found.score) == ((2, 2, 8, 8), 36, (4.5, 4.5), 0.75)
    assert object_spectra(Cube(values), square, square >= 0, erode=1)[0].tolist() == [[5, 5, 5]]


@pytest.mark.parametrize("seed", range(4))
def test_spectra_that_are_kept_between_edits_equal_fresh_ones(seed):
    rng, known = np.random.default_rng(seed), KnownSpectra()
    values, labels = rng.random((12, 14, 5), np.float32), np.kron(rng.integers(0, 9, (4, 7)), np.ones((3, 2), int))
    for _ in range(8):
        top, left = rng.integers(0, 10, 2)
        labels = np.append(0, rng.permutation(8) + 1)[labels]
        labels[top : top + 3, left : left + 3] = rng.integers(0, 9)
        means = known(Cube(values), labels, 8)[0]
        for number in np.unique(labels[labels > 0]):
            np.testing.assert_allclose(means[number - 1], values[labels == number].mean(0), rtol=1e-5)
