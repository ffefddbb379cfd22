"""Scores for target detection."""

import numpy as np

from dmssn.errors import require
from dmssn.metrics.ranking import Counts


def detection_counts(scores: np.ndarray, truth: np.ndarray) -> Counts:
    """The table of min-max scaled scores; pixels with no score are left out."""
    require(scores.shape == truth.shape, f"The truth has shape {truth.shape}, but the scores have {scores.shape}.")
    known = np.isfinite(scores)
    scores = scores[known].astype(float)
    return Counts.of((scores - scores.min()) / (np.ptp(scores) or 1), truth[known] > 0)


def detection(scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """ROC AUC, average precision, and the 3-D ROC areas as trapezoids over every distinct threshold.

    `auc_oa` = `auc` + `auc_tau_pd` - `auc_tau_pf`. It mostly measures how scores are scaled: lead with the first two.
    """
    counts = detection_counts(np.asarray(scores), np.asarray(truth))
    found, alarms = (float(np.trapezoid(n / max(n[0], 1), counts.values)) for n in counts.above(counts.values))
    auc = counts.auc()
    return {
        "auc": auc,
        "ap": counts.average_precision(),
        "auc_tau_pd": found,
        "auc_tau_pf": alarms,
        "auc_oa": auc + found - alarms,
    }
