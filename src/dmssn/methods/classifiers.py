"""Pixel classifiers that scikit-learn fits. They are kept and applied as plain arrays, so no file holds a pickle."""

import numpy as np
import torch

from dmssn.errors import require
from dmssn.spectral.compiling import kernel
from dmssn.spectral.stream import in_threads

Array = np.ndarray
Arrays = dict[str, Array]
TREES = 100
SVM_SHARE, SVM_SAMPLES = 0.3, 6000  # in the ensemble
SVM_CLASSES = 40  # an SVM grows with the square of the classes, so past this the trees vote alone


def fit_trees(features: Array, classes: Array, seed: int) -> Arrays:
    """Extremely randomized trees, as one table of nodes. A leaf's `feature` is -1 less its class."""
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(TREES, n_jobs=torch.get_num_threads(), random_state=seed).fit(features, classes)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
    leaves = [np.where(t.children_left < 0, -1 - forest.classes_[t.value[:, 0].argmax(1)], t.feature) for t in trees]
    return {
        "roots": roots.astype(np.int32),
        "feature": np.concatenate(leaves).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "children": np.concatenate([np.c_[t.children_left, t.children_right] + r for t, r in zip(trees, roots)]).astype(
            np.int32
        ),
    }


@kernel
def _vote(features: Array, roots: Array, feature: Array, threshold: Array, children: Array, votes: Array) -> None:
    for root in roots:
        for i in range(len(features)):
            node = root
            while feature[node] >= 0:
                node = children[node, np.int32(features[i, feature[node]] > threshold[node])]
            votes[i, -1 - feature[node]] += 1


def tree_votes(forest: Arrays, features: Array, classes: int) -> Array:
    """The share of trees for each class, (pixels, classes)."""
    roots, feature, threshold, children = (forest[name] for name in ("roots", "feature", "threshold", "children"))
    inner = np.flatnonzero(feature >= 0)
    # The loop checks no bounds, and the table may come from a file.
    require(
        threshold.shape == feature.shape
        and children.shape == (len(feature), 2)
        and -classes <= feature.min()
        and feature.max() < features.shape[1]
        and 0 <= roots.min() <= roots.max() < len(feature)
        and ((children[inner] > inner[:, None]) & (children[inner] < len(feature))).all(),
        "The classifier's trees are damaged. Fit it again.",
    )
    votes = np.zeros((len(features), classes), np.float32)
    parts = [slice(start, start + 2048) for start in range(0, len(features), 2048)]
    in_threads(lambda part: _vote(features[part], roots, feature, threshold, children, votes[part]), parts)
    return votes / len(roots)


def fit_svm(features: Array, classes: Array) -> Arrays:
    """An RBF support vector machine with C = 100, with one column of weights for each pair of classes."""
    from sklearn.svm import SVC

    gamma = 1 / (features.shape[1] * features.var() + 1e-12)
    svm = SVC(C=100, gamma=gamma).fit(features, classes)
    owner = np.repeat(np.arange(len(svm.classes_)), svm.n_support_)
    first, second = np.triu_indices(len(svm.classes_), 1)
    weights = svm.dual_coef_[second - 1] * (owner == first[:, None]) + svm.dual_coef_[first] * (
        owner == second[:, None]
    )
    sign = -1 if len(first) == 1 else 1  # scikit-learn flips the two-class case
    return {
        "vectors": svm.support_vectors_.astype(np.float32),
        "gamma": np.array(gamma),
        # In the order that a file keeps, so that a saved classifier rounds its sums as the fitted one does.
        "weights": (sign * weights.T).astype(np.float32, order="C"),
        "bias": (sign * svm.intercept_).astype(np.float32),
        "pairs": svm.classes_[np.stack([first, second])].astype(np.int64),
    }


def svm_votes(svm: Arrays, features: Array, classes: int) -> Array:
    """The share of its pairings that each class wins, (pixels, classes)."""
    vectors, weights, bias, pairs = (torch.from_numpy(svm[name]) for name in ("vectors", "weights", "bias", "pairs"))
    sides, votes = torch.eye(classes)[pairs], []
    for part in torch.from_numpy(features).split(512):
        squared = torch.addmm(vectors.square().sum(1), part, vectors.T, alpha=-2).add_(
            part.square().sum(1, keepdim=True)
        )
        wins = (squared.mul_(-float(svm["gamma"])).clamp_(min=-50).exp_() @ weights + bias > 0).float()
        votes.append(wins @ sides[0] + (1 - wins) @ sides[1])
    return (torch.cat(votes) / (len(pairs.unique()) - 1)).numpy()


def fit_ensemble(features: Array, classes: Array, components: int, seed: int) -> Arrays:
    """Trees on the profiles, which excel near labelled pixels, and an SVM on the spectra, which carries further."""
    rng, numbers = np.random.default_rng(seed), np.unique(classes)
    few = np.concatenate(
        [rng.permutation(np.flatnonzero(classes == n))[: SVM_SAMPLES // len(numbers)] for n in numbers]
    )
    profiles, spectra = np.split(features, [-2 * components], 1)
    svm = fit_svm(spectra[few], classes[few]) if len(numbers) <= SVM_CLASSES else {}
    return fit_trees(profiles, classes, seed) | svm


def ensemble_votes(ensemble: Arrays, features: Array, classes: int) -> Array:
    """Each class's share of the vote, (pixels, classes)."""
    votes = tree_votes(ensemble, features, classes)
    if "vectors" not in ensemble:
        return votes
    votes *= 1 - SVM_SHARE
    winners = svm_votes(ensemble, features[:, -ensemble["vectors"].shape[1] :], classes).argmax(1)
    votes[np.arange(len(votes)), winners] += SVM_SHARE
    return votes
