"""What the same jobs cost with the usual libraries."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, MATERIALS = 512, 50


def _standardized(planes: np.ndarray) -> np.ndarray:
    from sklearn.preprocessing import scale

    return scale(planes.reshape(len(planes), -1).T)


def published(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper's preprocessing of (bands, rows, cols), with no network: pixels and their materials."""
    from skimage.transform import resize
    from sklearn.mixture import GaussianMixture

    with warnings.catch_warnings(action="ignore"):
        pixels = _standardized(resize(planes.astype(np.float32), (len(planes), SIDE, SIDE), preserve_range=True))
        return pixels, GaussianMixture(MATERIALS, max_iter=5, random_state=0).fit_predict(pixels)


def sampled_mixture(pixels: np.ndarray) -> np.ndarray:
    """scikit-learn's mixture as a careful user would run it: on a sample, in 16 principal components."""
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture
    from sklearn.pipeline import make_pipeline

    pixels = (pixels - pixels.mean(0)) / pixels.std(0)
    chosen = np.random.default_rng(0).permutation(len(pixels))[:16384]
    pipeline = make_pipeline(PCA(16), GaussianMixture(MATERIALS, max_iter=5, reg_covar=1e-4, random_state=0))
    with warnings.catch_warnings(action="ignore"):
        return pipeline.fit(pixels[chosen]).predict(pixels)


def tuned(planes: np.ndarray) -> np.ndarray:
    """`published` with a box resize and `sampled_mixture`."""
    small = np.array([Image.fromarray(plane.astype(np.float32)).resize((SIDE, SIDE), Image.BOX) for plane in planes])
    return sampled_mixture(small.reshape(len(small), -1).T)


def pysodmetrics(maps: Path, masks: Path) -> None:
    """MAE and the F, weighted F, S and E measures of a folder."""
    import py_sod_metrics as sod

    with warnings.catch_warnings(action="ignore"):
        measures = sod.MAE(), sod.Fmeasure(), sod.WeightedFmeasure(), sod.Smeasure(), sod.Emeasure()
    for path in sorted(maps.iterdir()):
        pair = np.asarray(Image.open(path)), np.asarray(Image.open(masks / path.name))
        for measure in measures:
            measure.step(*pair)
