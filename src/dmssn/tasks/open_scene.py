"""One cube that is open for correcting: its pictures and spectra, and its objects under any model and edits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import require, require_choice
from dmssn.inference.refine import in_reading_order
from dmssn.inference.scene import Source
from dmssn.models.base import Found, Selection, objects_of, prediction
from dmssn.models.prediction import Prediction
from dmssn.models.taught import Looked, TaughtModel
from dmssn.outputs.journal import Patch, Step
from dmssn.report.pictures import display_size
from dmssn.spectral.colour import Rendering
from dmssn.spectral.objects import KnownSpectra
from dmssn.teaching import edits
from dmssn.teaching.correct import CLICKED
from dmssn.teaching.lesson import BACKGROUND, Region
from dmssn.teaching.regions import wrong_region

EDITS = ("add", "remove", "split", "merge", "brush", "erase")


def _standing(steps: Sequence[Step]) -> list[tuple[Region, bool]]:
    """The steps' patches in order, less those that a later click contradicts."""
    changes: list[tuple[Region, bool]] = []
    for step in steps:
        changes += [(Region(patch.top, patch.left, patch.mask), patch.is_object) for patch in step.patches]
        if step.click:
            row, col, label = step.click
            changes = [
                (x, is_object)
                for x, is_object in changes
                if is_object == (label != BACKGROUND) or not x.holds(row, col)
            ]
    return changes


def _edited(found: Found, changes: list[tuple[Region, bool]], valid: np.ndarray) -> Found:
    labels = found.label()
    for number, (region, is_object) in enumerate(changes, labels.max() + 1):
        region.paint(labels, number * is_object)
    labels *= valid
    mask = labels > 0
    # A user's word is certain.
    return replace(
        found,
        saliency=np.where(mask == found.mask, found.saliency, mask),
        mask=mask,
        label=lambda: in_reading_order(labels),
    )


class OpenScene:
    """Opening reads little. The network looks at it when it is first needed."""

    def __init__(self, cube: Cube) -> None:
        cube.require_spectra()
        self.cube = cube.loaded()
        self.source = Source.of(self.cube)
        self._looked: Looked | None = None
        self._looked_under: object = None
        self._spectra = KnownSpectra()
        self._renderings: dict[tuple[int, ...], Rendering] = {}

    def looked(self, model: TaughtModel) -> Looked:
        """The scene in the bands and units of a model's lesson."""
        if self._looked is None:
            looked = model.look(self.source)
            self._looked = replace(looked, explain=cache(looked.explain))
        elif self._looked_under is not (model.lesson and model.lesson.reference):
            self._looked = model.look_again(self._looked)
        self._looked_under = model.lesson and model.lesson.reference
        return self._looked

    def result(self, model: TaughtModel, steps: Sequence[Step], selection: Selection) -> Prediction:
        """The model's objects, with this scene's edits."""
        looked = self.looked(model)
        require(
            all(step.key == looked.seen.key for step in steps),
            f"{self.cube.name} has changed since it was corrected, or is opened with other options. Open it as before, "
            "or choose another folder.",
        )
        found = objects_of(model.maps_of(looked, keep=True), looked.explain, self.source, selection)
        if changes := _standing(steps):
            found = _edited(found, changes, self.source.found.valid)
        return prediction(self.cube, self.source, found, selection, model.title, self._spectra)

    def _added(self, model: TaughtModel, result: Prediction, point: edits.Point) -> Region:
        require(not result.mask[point], "That is an object already. Click one that has no outline.")
        require(result.valid[point], "There is no data there. Click another pixel.")
        seen, (rows, cols) = self.looked(model).seen, self.source.box
        logits = np.where(result.mask[rows, cols], CLICKED, np.minimum(seen.logits, -0.1)).astype(np.float32)
        region = wrong_region(seen, logits, point[0] - rows.start, point[1] - cols.start)
        return replace(region, top=region.top + rows.start, left=region.left + cols.start)

    def patches(
        self, model: TaughtModel, result: Prediction, edit: str, points: Sequence[edits.Point], radius: float
    ) -> tuple[Patch, ...]:
        """What one of `EDITS` does to a result, at a pixel or along a line."""
        require_choice("edit", edit, EDITS)
        rows, cols = result.mask.shape
        require(any(0 <= row < rows and 0 <= col < cols for row, col in points), "That is outside the picture.")
        points = [(min(max(row, 0), rows - 1), min(max(col, 0), cols - 1)) for row, col in points]
        match edit:
            case "add":
                changes = [(self._added(model, result, points[0]), True)]
            case "remove":
                changes = [(edits.object_at(result.labels, points[0]), False)]
            case "split":
                changes = edits.split(result.labels, points)
            case "merge":
                changes = edits.merged(result.labels, points)
            case _:
                changes = edits.brushed(result.labels, points, radius, erasing=edit == "erase")
        return tuple(Patch.of(region.top, region.left, region.mask, is_object) for region, is_object in changes)

    def spectrum(self, row: int, col: int) -> np.ndarray:
        """One pixel in every band, in the cube's units."""
        require(0 <= row < self.cube.shape[0] and 0 <= col < self.cube.shape[1], "That is outside the picture.")
        return self.cube.measured(slice(row, row + 1), slice(col, col + 1))[0, 0]

    def picture(self, rows: slice, cols: slice, side: int, bands: Sequence[int] = ()) -> np.ndarray:
        """A window in colour, at its own pixels or at about `side` squared; in three bands, or in the usual ones."""
        survey, key = self.source.found, tuple(bands)
        require(len(key) in (0, 3) and all(0 <= band < self.cube.shape[2] for band in key), "Give three of the bands.")
        if key not in self._renderings:
            rendering = Rendering.of(self.cube, survey.good, list(key) or None)
            values = rendering.values(self.cube, survey.valid, display_size(self.cube.shape))
            self._renderings[key] = rendering.fitted(self.cube, *values)
        rendering, window = self._renderings[key], self.cube.crop(rows, cols)
        return rendering.colours(*rendering.values(window, survey.valid[rows, cols], display_size(window.shape, side)))
