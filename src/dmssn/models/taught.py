"""A network together with what clicks have taught."""

import os
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from dmssn.errors import InputError, require
from dmssn.inference.pipeline import Maps
from dmssn.inference.scene import Source
from dmssn.io.tensors import joined, kind_of, write_tensors
from dmssn.models.base import Explain, Model
from dmssn.models.network import NetworkModel
from dmssn.teaching.camera import Camera
from dmssn.teaching.correct import corrected
from dmssn.teaching.learn import is_wrong, with_click
from dmssn.teaching.lesson import Click, Lesson
from dmssn.teaching.names import Names
from dmssn.teaching.naming import Naming
from dmssn.teaching.seen import Seen

KIND = "taught model"


@dataclass(frozen=True, eq=False)
class Looked:
    """A scene after the network's look, which no click changes."""

    seen: Seen
    explain: Explain


class TaughtModel(Model):
    """What `teach` returns. It never changes: one more click gives another model.

    Attributes:
        base: The network that it corrects.
        lesson: What the clicks have shown; None before any scene was seen.
    """

    side_by_side = True

    def __init__(self, base: NetworkModel, lesson: Lesson | None = None, name: str = "taught") -> None:
        self.base, self.lesson, self.name, self.trained_on = base, lesson, name, base.trained_on
        self._last: tuple[Seen, np.ndarray] | None = None

    @property
    def clicks(self) -> list[tuple[str, int, int, str]]:
        """The cube, row, column and label of each click."""
        return self.lesson.clicks if self.lesson else []

    @property
    def labels(self) -> list[str]:
        """The names that it gives, besides `unknown`."""
        return self._names.names if self._names else []

    @property
    def title(self) -> str:
        """See `Model`."""
        if not self.lesson or not self.lesson.examples:
            return self.base.title
        taught = [(x.scene, x.click, x.doubt) for x in self.lesson.examples]
        return f"{super().title} ({zlib.crc32(repr((self.base.digest, taught)).encode()):08x})"

    @cached_property
    def _names(self) -> Names | None:
        return Names.fit(self.lesson) if self.lesson else None

    def look(self, source: Source) -> Looked:
        """Let the network see a scene. That serves this model, and any that further clicks give."""
        prepared, maps, explain = self.base.look(source)
        return Looked(Seen(source, prepared, maps, self._lesson_for(source)), explain)

    def look_again(self, looked: Looked) -> Looked:
        """A scene that the network has seen, for a lesson that began with another scene."""
        seen = looked.seen
        return Looked(Seen(seen.source, seen.prepared, seen.maps, self._lesson_for(seen.source)), looked.explain)

    def _lesson_for(self, source: Source) -> Lesson:
        return self.lesson or Lesson(Camera.of(source.cube, source.found.good), {})

    def _logits(self, seen: Seen) -> np.ndarray:
        if not self.lesson or not self.lesson.examples:
            return seen.logits
        return self._last[1] if self._last and self._last[0] is seen else corrected(seen, self.lesson)

    def maps_of(self, looked: Looked, keep: bool = False) -> Maps:
        """A scene's maps under this lesson. With `keep`, the next click on that scene need not make them again."""
        seen = looked.seen
        if not self.lesson or not self.lesson.examples:
            return replace(seen.maps, saliency=seen.maps.saliency.copy())
        logits = self._logits(seen)
        self._last = (seen, logits) if keep else None
        saliency = np.where(logits == seen.logits, seen.maps.saliency, torch.from_numpy(logits).sigmoid().numpy())
        clicks = [x.click for x in self.lesson.examples if x.scene == seen.key and x.adds]
        return Maps(saliency, seen.maps.seams, Naming(seen, self._names, clicks) if self._names else None)

    def maps(self, source: Source, tile: int | None) -> tuple[Maps, Explain]:
        """See `Model`."""
        looked = self.look(source)
        return self.maps_of(looked), looked.explain

    def clicked(self, looked: Looked, row: int, col: int, label: str) -> TaughtModel:
        """The model after a click at a pixel of the whole cube."""
        seen, source = looked.seen, looked.seen.source
        (rows, cols), name = source.found.valid.shape, source.cube.name
        require(
            0 <= row < rows and 0 <= col < cols,
            f"The click at row {row}, column {col} is outside {name}, which has {rows} rows and {cols} columns, "
            "counted from 0.",
        )
        require(source.found.valid[row, col], f"{name} has no data at row {row}, column {col}. Click another pixel.")
        click = Click(row - source.box[0].start, col - source.box[1].start, label)
        lesson = self._lesson_for(source)
        if seen.key not in lesson.scenes:
            file = source.cube.path.name if source.cube.path else f"array {len(lesson.scenes) + 1}"
            lesson = replace(lesson, scenes={**lesson.scenes, seen.key: seen.shown(file)})
        if any((x.scene, x.click) == (seen.key, click) for x in lesson.examples):
            return self
        logits, self._last = self._logits(seen), None
        return TaughtModel(self.base, with_click(lesson, seen, logits, click), self.name)

    def reviewed(self, looked: Looked) -> TaughtModel:
        """The model after learning again each click on a scene that was right when given, and is no longer."""
        seen, model = looked.seen, self
        for example in self.lesson.examples if self.lesson else ():
            if example.scene == seen.key and example.doubt < 0 and not example.adds and model.lesson:
                others = replace(model.lesson, examples=tuple(x for x in model.lesson.examples if x is not example))
                logits = corrected(seen, others)
                if is_wrong(logits, example.click):
                    model = TaughtModel(self.base, with_click(others, seen, logits, example.click), self.name)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with the network and the clicks. It replaces a taught model, and no other file."""
        if not self.lesson:
            raise InputError("The model has had no click, so there is nothing to save.")
        require_replaceable(Path(path))
        write_tensors(Path(path), KIND, *joined(network=self.base.stored(), lesson=self.lesson.stored()))


def require_replaceable(path: Path) -> None:
    """Refuse to save a taught model over anything but another."""
    require(
        not os.path.lexists(path) or kind_of(path) == KIND,
        f"{path} exists and is not a taught model, so it is never replaced. Choose another name.",
    )
