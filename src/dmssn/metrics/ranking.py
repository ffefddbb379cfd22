"""Scores that depend only on how pixels are ranked."""

from dataclasses import dataclass

import numpy as np

from dmssn.spectral.compiling import kernel


@kernel
def _histograms(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    counts = np.zeros((4, 2, 256), np.int64)  # four in turn, or a run of equal pixels would wait on one counter
    for i in range(len(scores)):
        counts[i & 3, np.uint8(truth[i]), scores[i]] += 1
    return counts.sum(0)


@dataclass(frozen=True)
class Counts:
    """How many object and background pixels have each distinct score, in ascending order.

    Nearly every measure follows from this table, which for an 8-bit map has at most 256 rows.
    """

    values: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, truth: np.ndarray) -> Counts:
        """Count scores of any shape against a boolean truth; bytes stand for 0-1."""
        if scores.dtype == np.uint8:
            negatives, positives = _histograms(scores.ravel(), truth.ravel())
            seen = np.flatnonzero(negatives + positives)
            return cls(seen / 255, positives[seen], negatives[seen])
        values, totals = np.unique(scores, return_counts=True)
        positives = np.bincount(np.searchsorted(values, np.sort(scores[truth])), minlength=len(values))
        return cls(values.astype(float), positives, totals - positives)

    def above(self, thresholds: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives of `score >= threshold`."""
        index = np.searchsorted(self.values, thresholds)
        hits, alarms = (np.append(x[::-1].cumsum()[::-1], 0)[index] for x in (self.positives, self.negatives))
        return hits, alarms

    def auc(self) -> float:
        """The area under the ROC curve, ties counting half; NaN without both classes."""
        pairs = float(self.positives.sum()) * float(self.negatives.sum())
        return float(self.positives @ (self.negatives.cumsum() - self.negatives / 2)) / pairs if pairs else np.nan

    def average_precision(self) -> float:
        """The mean, over object pixels, of the precision at their score; NaN without any."""
        hits, alarms = self.positives[::-1].cumsum(), self.negatives[::-1].cumsum()
        if not self.positives.any():
            return np.nan
        return float(self.positives[::-1] @ (hits / np.maximum(hits + alarms, 1)) / hits[-1])


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """See `Counts.average_precision`."""
    return Counts.of(scores, truth).average_precision()
