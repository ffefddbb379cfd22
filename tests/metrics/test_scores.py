import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from sklearn import metrics as reference

from dmssn import metrics


def pair(seed, rows=40, cols=50, level=0.05):
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.standard_normal((rows, cols)), 3)
    noisy = 0.4 + 2 * field + 0.1 * rng.standard_normal((rows, cols))
    return (noisy.clip(0.02, 0.9) * 255).astype("u1"), field > min(level, np.quantile(field, 0.9))


@given(st.integers(0, 999), st.booleans())
def test_basic_scores_agree_with_scikit_learn(seed, as_bytes):
    values, mask = pair(seed)
    p, t = values.ravel() / 255, mask.ravel()
    expected = {
        "mae": np.abs(p - t).mean(),
        "precision": reference.precision_score(t, p >= 0.5, zero_division=0),
        "recall": reference.recall_score(t, p >= 0.5),
        "f1": reference.f1_score(t, p >= 0.5),
        "auc": reference.roc_auc_score(t, p),
        "ap": reference.average_precision_score(t, p),
        "cc": np.corrcoef(p, t)[0, 1],
        "nss": ((p - p.mean()) / p.std())[t].mean(),
    }
    found = metrics.saliency(values if as_bytes else values / 255, mask)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", [*range(12), "empty", "full", "constant", "far"])
def test_f_s_and_e_agree_with_pysodmetrics(case):
    sod = pytest.importorskip("py_sod_metrics")
    values, mask = pair(case, 30 + 9 * case) if isinstance(case, int) else pair(0, 200, 300)
    mask = {"empty": mask & False, "full": mask | True, "far": mask & (np.arange(mask.shape[1]) < 30)}.get(case, mask)
    values = values * (case != "constant")
    theirs = {}
    for measure in sod.Fmeasure(), sod.Emeasure(), sod.Smeasure(), sod.WeightedFmeasure():
        measure.step(values.astype("u1"), mask * np.uint8(255))
        theirs |= measure.get_results()
    expected = {"s": theirs["sm"], "weighted_f": theirs["wfm"]}
    for name in "fe":
        curve = theirs[f"{name}m"]["curve"]
        expected |= {
            f"max_{name}": curve.max(),
            f"mean_{name}": curve.mean(),
            f"adaptive_{name}": theirs[f"{name}m"]["adp"],
        }
    found = metrics.saliency(values.astype("u1"), mask)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_the_paper_protocol_swaps_prediction_and_truth():
    values, mask = pair(0, 512, 512)
    found, guess = metrics.saliency(values, mask, "paper"), ((values - values.min()) / np.ptp(values) >= 0.5).ravel()
    assert found["paper_pre"] == pytest.approx(reference.precision_score(guess, mask.ravel()), abs=1e-6)
    assert found["paper_rec"] == pytest.approx(reference.recall_score(guess, mask.ravel()), abs=1e-6)
    assert found["paper_auc"] == pytest.approx(reference.roc_auc_score(guess, mask.ravel()), abs=1e-6)


def test_classification_agrees_with_scikit_learn():
    truth, guess = np.random.default_rng(0).choice([0, 3, 7, 200], (2, 500))
    found, (t, g) = (
        metrics.classification(guess + 3 * (guess == 0), truth),
        (x[truth > 0] for x in (truth, guess + 3 * (guess == 0))),
    )
    assert found["confusion"] == reference.confusion_matrix(t, g).tolist()
    expected = (
        reference.accuracy_score(t, g),
        reference.balanced_accuracy_score(t, g),
        reference.cohen_kappa_score(t, g),
    )
    assert (found["oa"], found["aa"], found["kappa"]) == pytest.approx(expected)
