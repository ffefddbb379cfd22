"""What the tasks hand back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube, LazyArray, Reopened


@dataclass(frozen=True)
class Materials:
    """A homogenized scene: `spectra[labels]` is equation 2's image.

    Attributes:
        labels: Each pixel's material, (rows, cols); -1 where there is no data.
        spectra: Each material's mean, (materials, bands); zero for one that has no pixel.
        wavelengths: Of the spectra, in nm, if known.
    """

    labels: np.ndarray
    spectra: np.ndarray
    wavelengths: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Shape:
    """All that is known of an object without reading its spectrum.

    Attributes:
        id: Its value in the label image: from 1, in reading order.
        box: (top, left, bottom, right), the last two one past its pixels.
        area: In pixels.
        centroid: (row, col), where a pixel's centre has whole numbers.
        score: Its mean saliency.
        length: In pixels, of the ellipse with its second moments. Shapes are as in scikit-image's `regionprops`.
        width: Of that ellipse.
        perimeter: In pixels.
        solidity: Its share of its convex hull.
        touches_border: Whether it meets the frame or missing data, and so may be cut off.
        label: Its name, or `unknown`; None from a model that was taught no names.
        confidence: In that label, from 0 to 1.
    """

    id: int
    box: tuple[int, int, int, int]
    area: int
    centroid: tuple[float, float]
    score: float
    length: float = field(repr=False)
    width: float = field(repr=False)
    perimeter: float = field(repr=False)
    solidity: float = field(repr=False)
    touches_border: bool = field(repr=False)
    label: str | None = None
    confidence: float | None = field(default=None, repr=False)

    @property
    def roundness(self) -> float:
        """4 pi area / perimeter squared: 1 for a disc, and for an object too small to have a shape."""
        return min(1.0, 4 * np.pi * self.area / max(self.perimeter, 1) ** 2)


@dataclass(frozen=True, kw_only=True)
class FoundObject(Shape):
    """One object of a mask: its `Shape`, and its spectrum.

    Attributes:
        spectrum: The mean of the cube's own pixels in every band.
        deviation: Their standard deviation.
    """

    spectrum: np.ndarray = field(repr=False)
    deviation: np.ndarray = field(repr=False)


@dataclass(frozen=True)
class Insight:
    """Small pictures of how a scene was seen, for reports.

    Attributes:
        materials: At working size and in binned bands.
        heads: The strength of the spectral and the spatial head group (the paper's figure 8), if there are any.
        box: The window of the cube that they cover.
    """

    materials: Materials
    heads: tuple[np.ndarray, ...]
    box: tuple[slice, slice]


@dataclass(eq=False)
class Saliency:
    """The objects that stand out in one cube.

    Attributes:
        saliency: Each pixel's probability of lying on an object, float32 (rows, cols).
        mask: `saliency >= threshold`, less specks and the objects that an option left out.
        valid: Pixels that hold data.
        good_bands: Bands that were used.
        model: The name of what found the objects.
        pixel_size: In millimetres, if it was given.
    """

    cube: Cube
    saliency: np.ndarray = field(repr=False)
    mask: np.ndarray = field(repr=False)
    valid: np.ndarray = field(repr=False)
    good_bands: np.ndarray = field(repr=False)
    threshold: float
    model: str
    pixel_size: float | None
    _label: Callable[[], np.ndarray] = field(repr=False)
    _measure: Callable[[np.ndarray], list[Shape]] = field(repr=False)
    _read_spectra: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = field(repr=False)
    _explain: Callable[[], Insight] = field(repr=False)
    _reopen: Callable[[], Cube] | None = field(default=None, repr=False)

    @cached_property
    def labels(self) -> np.ndarray:
        """Object ids (rows, cols), 0 on the background."""
        return self._label()

    @cached_property
    def shapes(self) -> list[Shape]:
        """`objects` without their spectra."""
        return self._measure(self.labels)

    @cached_property
    def objects(self) -> list[FoundObject]:
        """In order of id. Their spectra are read from the cube on first use."""
        return [
            FoundObject(**vars(shape), spectrum=mean, deviation=deviation)
            for shape, mean, deviation in zip(self.shapes, *self._read_spectra(self.labels))
        ]

    @cached_property
    def insight(self) -> Insight:
        """See `Insight`."""
        return self._explain()

    def complete(self) -> dict[str, Any]:
        """Work out now what is otherwise left until first use."""
        return {"labels": self.labels, "objects": self.objects, "insight": self.insight}

    def __getstate__(self) -> dict[str, Any]:
        state = self.complete() | {name: value for name, value in self.__dict__.items() if not callable(value)}
        if self._reopen:  # a file's values stay in the file
            lazy = LazyArray(self.cube.shape, self.cube.raw.dtype, Reopened(self._reopen))
            state["cube"] = replace(self.cube, raw=lazy)
        return state


@dataclass(frozen=True)
class Detection:
    """Where a known material is.

    Attributes:
        scores: Higher is more like the target, (rows, cols); no-data pixels get the lowest score.
        target: The spectrum that was looked for, in the cube's bands and units.
        detections: The strongest local peaks, each with its `rank`, `row`, `col` and `score`.
        metrics: Those of `dmssn.metrics.detection`, if the truth was given.
    """

    scores: np.ndarray = field(repr=False)
    target: np.ndarray = field(repr=False)
    detections: list[dict[str, Any]] = field(repr=False)
    metrics: dict[str, float]


@dataclass(frozen=True)
class Search:
    """Where a known material is in many scenes. Their score maps are in the output folder.

    Attributes:
        detections: The strongest peaks of all, each with its `rank`, `scene`, `row`, `col` and `score`.
        failed: The message for each scene that could not be used.
    """

    detections: list[dict[str, Any]]
    failed: dict[str, str]


@dataclass(frozen=True)
class Classification:
    """A land-cover map. For a folder of tiles, the maps are in the output folder and these are the last tile's.

    Attributes:
        labels: The class id of each pixel, (rows, cols); 0 where there is no data.
        confidence: The winning class's share of the vote, float32 (rows, cols).
        metrics: Those of `dmssn.metrics.classification`, if any labels were held out.
        protocol: A sentence on where the metrics come from.
        names: Of the classes, by id, where the labels had names or colours.
    """

    labels: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    metrics: dict[str, Any] = field(repr=False)
    protocol: str
    names: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Encoding:
    """A cube with its bands reduced.

    Attributes:
        cube: The code, float32; NaN where there is no data.
        codec: The file that decodes it.
        mse: The mean squared error in the cube's units, on pixels that were not fitted.
        pca_mse: The same for PCA with as many channels.
    """

    cube: Cube
    codec: Path
    mse: float
    pca_mse: float
