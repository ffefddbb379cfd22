"""What all saliency methods share: from a map to a mask and objects."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.inference.cameras import CUE_BANDS
from dmssn.inference.pipeline import Maps
from dmssn.inference.refine import in_reading_order, selected, separate, without_specks
from dmssn.inference.scene import ANY_CAMERA, Scene, Source
from dmssn.io.cubes import CubeLike, ReadOptions, read, takes_reading
from dmssn.models.prediction import Prediction
from dmssn.results import Insight, Materials
from dmssn.spectral.mixture import find_materials
from dmssn.spectral.objects import Names, Spectra, label_spectra, measure_shapes, object_spectra, split_at_necks
from dmssn.spectral.stream import Binning

Explain = Callable[[], Insight]
LARGEST_COPY = 1 << 27  # bytes


def _detached(cube: Cube) -> tuple[Cube, bool]:
    """A copy of a cube whose array the caller may reuse, if that is cheap; and whether it is still the caller's."""
    if isinstance(cube.raw, np.ndarray) and cube.raw.nbytes <= LARGEST_COPY:
        return replace(cube, raw=cube.raw.copy("K")), False
    return cube, True


@dataclass(frozen=True)
class Selection:
    """The options of `Model.predict` that are not those of `read`, with their defaults."""

    threshold: float = 0.5
    min_area: int = 1
    max_area: int | None = None
    top: int | None = None
    split_touching: bool = False
    erode: int = 0
    tile: int | None = None
    pixel_size: float | None = None

    def __post_init__(self) -> None:
        require(0 < self.threshold <= 1, f"--threshold must be above 0 and at most 1, not {self.threshold}.")
        require(self.min_area >= 0 and self.erode >= 0, "--min-area and --erode cannot be negative.")
        require(
            self.max_area is None or self.max_area >= max(1, self.min_area), "--max-area cannot be under --min-area."
        )
        require(self.top is None or self.top >= 1, f"--top must be at least 1, not {self.top}.")
        require(
            not self.tile or self.tile >= 64, f"--tile must be 0 (no tiles) or at least 64 pixels, not {self.tile}."
        )
        require(
            self.pixel_size is None or 0 < self.pixel_size < np.inf,
            f"--pixel-size must be above 0, not {self.pixel_size}.",
        )


@dataclass(frozen=True)
class Found:
    """A whole cube's map and mask, and how to get its object ids, the pictures behind it, and the ids' names."""

    saliency: np.ndarray
    mask: np.ndarray
    label: Callable[[], np.ndarray]
    explain: Explain
    name: Callable[[np.ndarray], Names] = lambda labels: {}


def describe_materials(source: Source, scene: Scene | None = None) -> Materials:
    """A quick material map for reports, in at most `CUE_BANDS` channels; from `scene` if it has those already."""
    binning = Binning.of(source.cube, source.found.good, CUE_BANDS)
    if scene is None or not scene.preparation.relative:
        scene = source.reduce(ANY_CAMERA)
    labels, spectra = find_materials(scene.image, scene.valid, 16, seed=0, sample_size=2048, components=6)
    wavelengths = source.cube.wavelengths
    return Materials(labels.numpy(), spectra.numpy(), None if wavelengths is None else binning.mean(wavelengths))


def objects_of(maps: Maps, explain: Explain, source: Source, selection: Selection) -> Found:
    """From a method's maps of the part that holds data to the whole cube's objects."""
    survey, saliency, namer = source.found, source.placed(maps.saliency), maps.namer
    if survey.ground is not None or not survey.valid.all():
        saliency *= survey.valid if survey.ground is None else survey.valid & ~survey.ground
    mask, seams = saliency >= selection.threshold, None
    if maps.seams is not None:
        mask, seams = without_specks(mask, saliency, selection.threshold), source.placed(maps.seams)

    def parted() -> np.ndarray:
        labels = split_at_necks(separate(mask, seams)) if selection.split_touching else separate(mask, seams)
        return source.placed(namer.parted(labels[source.box])) if namer else labels

    def name(labels: np.ndarray) -> Names:
        return namer.named(labels[source.box]) if namer else {}

    if selection.min_area <= 1 and not selection.max_area and not selection.top:
        return Found(saliency, mask, lambda: in_reading_order(parted()), explain, name)
    labels = selected(parted(), saliency, selection.min_area, selection.max_area, selection.top)
    return Found(saliency, labels > 0, lambda: in_reading_order(labels), explain, name)


def prediction(
    whole: Cube, source: Source, found: Found, selection: Selection, model: str, spectra: Spectra = label_spectra
) -> Prediction:
    """What was found, able to measure its objects."""
    valid = source.found.valid
    return Prediction(
        cube=whole,
        saliency=found.saliency,
        mask=found.mask,
        valid=valid,
        good_bands=source.found.good,
        threshold=selection.threshold,
        model=model,
        pixel_size=selection.pixel_size,
        _label=found.label,
        _measure=lambda labels: measure_shapes(found.saliency, labels, valid, found.name(labels)),
        _read_spectra=lambda labels: object_spectra(whole, labels, valid, selection.erode, spectra),
        _explain=found.explain,
    )


class Model:
    """A saliency method. Subclasses give `saliency`, or else `score` or `maps`."""

    name: str = "custom"
    side_by_side = False  # whether several threads may use it at once
    trained_on: dict[str, str] = {}  # noqa: RUF012 - never altered

    @property
    def title(self) -> str:
        """How results name it; a different one means other results."""
        return Path(self.name).name

    def saliency(self, cube: Cube) -> np.ndarray:
        """A map (rows, cols) from 0 to 1 of a cube, which is cut down to the part that holds data."""
        raise NotImplementedError

    def score(self, source: Source, tile: int | None) -> tuple[np.ndarray, Explain | None]:
        """As `saliency`, for a method that needs the cube's survey, or that can give the pictures behind its map."""
        return self.saliency(source.cube), None

    def maps(self, source: Source, tile: int | None) -> tuple[Maps, Explain]:
        """As `score`, for a method that can also tell where objects meet."""
        scored, explain = self.score(source, tile)
        saliency = np.nan_to_num(np.array(scored, np.float32))
        require(
            saliency.shape == source.valid.shape and -1e-4 <= saliency.min() <= saliency.max() <= 1.0001,
            f"The model {self.name} must give a map of shape {source.valid.shape} with values from 0 to 1.",
        )
        return Maps(saliency.clip(0, 1, out=saliency)), explain or (
            lambda: Insight(describe_materials(source), (), source.box)
        )

    def companions(self, path: Path) -> list[Path]:
        """Any files besides the cube's own that its result depends on."""
        return []

    def find(self, whole: Cube, source: Source, selection: Selection) -> Found:
        """From `maps` to objects."""
        return objects_of(*self.maps(source, selection.tile), source, selection)

    @takes_reading
    def predict(
        self,
        cube: CubeLike,
        *,
        threshold: float = Selection.threshold,
        min_area: int = Selection.min_area,
        max_area: int | None = None,
        top: int | None = None,
        split_touching: bool = False,
        erode: int = 0,
        tile: int | None = None,
        pixel_size: float | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Prediction:
        """Find the objects in one cube.

        Args:
            cube: A cube, a path, or a (rows, cols, bands) array.
            threshold: The saliency from which a pixel is in the mask.
            min_area: Objects of fewer pixels are dropped from the mask.
            max_area: So are objects of more.
            top: Keep only this many objects, those with the highest scores.
            split_touching: Also cut objects at every neck.
            erode: Leave this many pixels of each object's edge out of its spectrum.
            tile: For a model with one look: tiles of this side, or 0 for the whole. By default the shape decides.
            pixel_size: In millimetres, for sizes in the tables.
            reading: Options of `dmssn.read`.

        Example:
            >>> model.predict("tray.hdr", min_area=20).objects
        """
        selection = Selection(threshold, min_area, max_area, top, split_touching, erode, tile, pixel_size)
        whole = read(cube, **reading)
        whole.require_spectra()
        path = Path(cube).absolute() if isinstance(cube, str | os.PathLike) else None
        whole, borrowed = (whole.loaded(), False) if path else _detached(whole.loaded())
        source = Source.of(whole)
        result = prediction(whole, source, self.find(whole, source, selection), selection, self.title)
        result._reopen = partial(read, path, **reading) if path else None
        if borrowed:
            result.complete()
        return result
