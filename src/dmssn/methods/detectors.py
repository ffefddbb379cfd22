"""Classical detectors. Each scores every valid pixel against a target (bands,), and leaves NaN elsewhere."""

from collections.abc import Callable

import numpy as np

from dmssn.spectral.pixels import Pixels, whitener

Array = np.ndarray
RIDGE = 1e-4  # on the correlation matrix of a cube scaled to [0, 1]


def _squared(values: Array) -> Array:
    return np.einsum("ij,ij->i", values, values)


def _whitened(values: Array, mean: Array, matrix: Array) -> Array:
    values -= mean
    return values @ matrix


def unit_filter(matrix: Array, target: Array) -> Array:
    """The filter of least energy under W W' that answers 1 to the target."""
    response = target @ matrix
    return matrix @ response / max(response @ response, 1e-300)


def rx(pixels: Pixels) -> Array:
    """The squared Mahalanobis distance to the scene; needs no target."""
    moments = pixels.moments()
    matrix = whitener(moments.covariance)
    return pixels.map(lambda values: _squared(_whitened(values, moments.mean, matrix)))


def sam(pixels: Pixels, target: Array) -> Array:
    """The cosine of the spectral angle."""
    unit = target / np.linalg.norm(target)
    return pixels.map(lambda values: values @ unit / np.sqrt(_squared(values) + 1e-300))


def matched_filter(pixels: Pixels, target: Array) -> Array:
    """0 at the scene's mean, 1 at the target."""
    moments = pixels.moments()
    weights = unit_filter(whitener(moments.covariance), target - moments.mean)
    return pixels.map(lambda values: values @ weights - moments.mean @ weights)


def ace(pixels: Pixels, target: Array) -> Array:
    """The adaptive coherence estimator: the squared cosine to the target after whitening."""
    moments = pixels.moments()
    matrix = whitener(moments.covariance)
    unit = (target - moments.mean) @ matrix
    unit /= max(np.linalg.norm(unit), 1e-300)

    def score(values: Array) -> Array:
        white = _whitened(values, moments.mean, matrix)
        return (white @ unit) ** 2 / (_squared(white) + 1e-300)

    return pixels.map(score)


def peak(pixels: Pixels) -> float:
    """The largest value."""
    return float(max(pixels.each(lambda window, valid, values: values.max(initial=-np.inf))))


def cem(pixels: Pixels, target: Array, ridge: float = 0, weights: Array | None = None) -> Array:
    """Constrained energy minimization; `ridge` is in the cube's units squared, and `weights` scale the pixels."""
    solution = unit_filter(whitener(pixels.moments(weights).correlation + ridge * np.eye(len(target))), target)
    scores = pixels.map(lambda values: values @ solution)
    return scores if weights is None else scores * weights


def ridge_cem(pixels: Pixels, target: Array) -> Array:
    """CEM with a loaded diagonal."""
    return cem(pixels, target, RIDGE * peak(pixels) ** 2)


def hierarchical_cem(pixels: Pixels, target: Array) -> Array:
    """Ridge CEM, repeated while each round fades out the pixels that it scored low (Zou and Shi 2016)."""
    ridge, weights, energy = RIDGE * peak(pixels) ** 2, np.ones(pixels.valid.shape), np.inf
    for _ in range(100):
        scores = cem(pixels, target, ridge, weights)
        before, energy = energy, np.nanmean(scores**2)
        if abs(before - energy) < 1e-6:
            break
        weights = weights * -np.expm1(-200 * np.nan_to_num(scores).clip(0))
    return scores


def ensemble_cem(pixels: Pixels, target: Array) -> Array:
    """Layers of CEMs with random ridges, on the spectrum and CEM scores over windows of it (Zhao et al. 2019)."""
    rng, bands, scale = np.random.default_rng(0), len(target), peak(pixels) or 1
    sample, target = pixels.sample(20000) / scale, target / scale

    def ensemble(correlation: Array, wanted: Array, members: int) -> Array:
        ridges = RIDGE * rng.uniform(1, 10, members)
        return np.mean([unit_filter(whitener(correlation + r * np.eye(len(wanted))), wanted) for r in ridges], 0)

    correlation, scans = sample.T @ sample / len(sample), [np.eye(bands)]
    for width in sorted({max(1, bands * quarters // 4) for quarters in (1, 2, 3, 4)}):
        for start in range(0, bands - width + 1, max(1, width // 2)):
            part = slice(start, start + width)
            scans.append(np.zeros((bands, 1)))
            scans[-1][part, 0] = ensemble(correlation[part, part], target[part], 1)
    scan = np.hstack(scans)
    features, wanted, layers = sample @ scan, target @ scan, []
    for _ in range(6):
        layers.append(ensemble(features.T @ features / len(features), wanted, 4))
        features, wanted = (x * _gate(x @ layers[-1])[..., None] for x in (features, wanted))
    filters = scan @ np.transpose(layers) / scale

    def score(values: Array) -> Array:
        factor = np.ones(len(values))
        for response in (values @ filters).T:
            scores = factor * response
            factor = factor * _gate(scores)
        return scores

    return pixels.map(score)


def _gate(scores: Array) -> Array:
    return np.asarray(1 + np.tanh(scores / 2))  # twice the sigmoid, so that the ridge keeps its meaning


DETECTORS: dict[str, Callable[[Pixels, Array], Array]] = {
    "sam": sam,
    "cem": cem,
    "ridge-cem": ridge_cem,
    "hcem": hierarchical_cem,
    "ecem": ensemble_cem,
    "mf": matched_filter,
    "ace": ace,
}
