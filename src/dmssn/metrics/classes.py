"""Scores for classification."""

from typing import Any

import numpy as np


def classification(predicted: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """OA, AA, kappa, per-class scores and the confusion matrix (rows are the truth), where `truth` is not 0."""
    known = np.asarray(truth) != 0
    classes, index = np.unique(np.stack([np.asarray(truth)[known], np.asarray(predicted)[known]]), return_inverse=True)
    actual, guessed = index.reshape(2, -1)
    confusion = np.bincount(actual * len(classes) + guessed, minlength=len(classes) ** 2).reshape(len(classes), -1)
    right, support, claimed = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    overall, chance = right.sum() / support.sum(), (support / support.sum()) @ (claimed / support.sum())
    recall, precision = right / np.maximum(support, 1), right / np.maximum(claimed, 1)
    return {
        "oa": float(overall),
        "aa": float(recall[support > 0].mean()),
        "kappa": float((overall - chance) / (1 - chance)) if chance < 1 else np.nan,
        "classes": classes.tolist(),
        "pixels": support.tolist(),
        "recall": recall.tolist(),
        "precision": precision.tolist(),
        "f1": (2 * right / (support + claimed)).tolist(),
        "confusion": confusion.tolist(),
    }
