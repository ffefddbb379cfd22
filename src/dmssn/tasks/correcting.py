"""The work behind `view`: scenes, what was done to them, and a results folder that follows."""

import os
import shlex
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import InputError, require
from dmssn.io.clicks import write_clicks
from dmssn.io.cubes import CubeLike, input_files, read
from dmssn.models.base import Selection
from dmssn.models.loading import ModelLike
from dmssn.models.prediction import Prediction
from dmssn.models.taught import TaughtModel
from dmssn.outputs.journal import Journal, Step
from dmssn.outputs.plan import is_whole, other_input, plan, whereabouts
from dmssn.outputs.records import Record
from dmssn.outputs.scenes import SceneFolder
from dmssn.outputs.tables import object_rows
from dmssn.report.page import summary
from dmssn.report.scene import backdrop, findings, plotted
from dmssn.tasks.batch import DEFAULTS, FAILURES, made_by
from dmssn.tasks.open_scene import OpenScene
from dmssn.tasks.teach import spelt, teachable

TAUGHT, MODEL, CLICKS = ".taught", "model.safetensors", "clicks.csv"  # an entry of the folder, and its files
OPEN_PIXELS = 10_000_000  # scenes stay open up to this many; the last one always does


@dataclass
class _Opened:
    """A scene, and the last of what was made of it."""

    scene: OpenScene
    state: tuple[str, str] | None = None
    result: Prediction | None = None
    backdrop: dict[str, Any] | None = None


class Correcting:
    """Every step is in the folder's journal before it is answered; `write` brings the other files up to date.

    Its methods may be called from any thread.

    Attributes:
        index: What the overview shows of each scene.
    """

    def __init__(
        self, scenes: dict[str, CubeLike], folder: SceneFolder, model: ModelLike, device: str, options: dict[str, Any]
    ) -> None:
        self.folder, self.options, self.lock = folder, options, threading.RLock()
        self.selection = Selection(**{name: value for name, value in options.items() if name in DEFAULTS})
        self.reading = {name: value for name, value in options.items() if name not in DEFAULTS}
        self._start = teachable(model, device)
        self._inputs = input_files(*scenes.values(), *options.values(), model)
        self.jobs = {job.name: job for job in plan(folder, scenes, Record(""), take_names=False)}
        folder.check_scenes(list(self.jobs), self._inputs)
        folder.check(TAUGHT, [MODEL, CLICKS])
        turn = folder.turn("view", waiting=False)
        if turn is None:
            raise InputError(f"{folder.path} is open in another dmssn view. Use that one, or stop it first.")
        self.close, self.journal = turn.close, Journal.read(folder)
        self._models: list[TaughtModel] = [self._start]  # before each step, and after the last that was replayed
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._opening = threading.Lock()
        self._written: dict[str, tuple[str, str]] = {}
        self.index = {name: summary({"name": name}) for name in self.jobs}

    def _cube_of(self, name: str) -> CubeLike:
        """An input, or a scene that was clicked when other inputs were given."""
        if name in self.jobs:
            return self.jobs[name].cube
        record = self.folder.record(name)
        cube = whereabouts(record, self.folder.path) if record else None
        if cube is None:
            raise InputError(f"{name} was clicked before, and its cube has moved. Give it among the inputs.")
        return cube

    def _open(self, name: str) -> _Opened:
        with self._opening:
            if name not in self._opened:
                self._opened[name] = _Opened(OpenScene(read(self._cube_of(name), **self.reading)))
            self._opened.move_to_end(name)
            while len(self._opened) > 1 and sum(x.scene.source.valid.size for x in self._opened.values()) > OPEN_PIXELS:
                self._opened.popitem(last=False)
            return self._opened[name]

    def scene(self, name: str) -> OpenScene:
        """One of the inputs."""
        require(name in self.jobs, "There is no such scene.")
        return self._open(name).scene

    @property
    def model(self) -> TaughtModel:
        """With every click so far."""
        with self.lock:
            for step in self.journal.steps[len(self._models) - 1 :]:
                model = self._models[-1]
                if step.click:
                    looked = self._open(step.scene).scene.looked(model)
                    require(
                        looked.seen.key == step.key,
                        f"{step.scene} has changed since it was clicked, or is opened with other options. Open it as "
                        "before, or choose another folder.",
                    )
                    model = model.clicked(looked, *step.click)
                    model.name = MODEL
                self._models.append(model)
            return self._models[-1]

    def _state(self, name: str) -> tuple[str, str]:
        """What a scene's result depends on, besides its cube and the options."""
        return self.model.title, self.journal.digest(name)

    def _made(self) -> Record:
        model = self.model
        return made_by(model if model.clicks else model.base, self.folder, self.options)

    def result(self, name: str) -> Prediction:
        """A scene's objects as they stand."""
        with self.lock:
            scene, state = self.scene(name), self._state(name)
            opened = self._open(name)
            if opened.result is None or opened.state != state:
                opened.result = scene.result(self.model, self.journal.of_scene(name), self.selection)
                opened.state = state
            return opened.result

    def _backdrop(self, name: str) -> dict[str, Any]:
        opened = self._open(name)
        opened.backdrop = opened.backdrop or backdrop(self.result(name))
        return opened.backdrop

    def spectra(self, name: str, state: tuple[str, str]) -> list[Any] | None:
        """Of the objects that `shown` gave with this `state`; None if a step has changed them since."""
        with self.lock:
            if state != self._state(name):
                return None
            return plotted(self._backdrop(name), np.array([found.spectrum for found in self.result(name).objects]))

    def shown(self, name: str) -> dict[str, Any]:
        """A scene as the page takes it, with an `error` if its cube cannot be used. Its `spectra` can wait."""
        require(name in self.jobs, "There is no such scene.")
        with self.lock:
            scene: dict[str, Any] = {"name": name, "error": None, "corrected": bool(self.journal.of_scene(name))}
            try:
                result = self.result(name)
                scene |= self._backdrop(name) | findings(result)
                scene |= {"objects": object_rows(result), "model": result.model, "state": self._state(name)}
            except FAILURES as error:
                scene["error"] = str(error)
            self.index[name] = summary(scene)
            return scene

    def stored(self, name: str) -> dict[str, Any]:
        """A scene as its files hold it."""
        record = self.folder.record(name) if name in self.jobs else None
        return self.folder.shown(record) if record else self.shown(name)

    def _record(self, steps: tuple[Step, ...]) -> None:
        journal = Journal(steps)
        journal.write(self.folder)
        self.journal = journal

    def _take(self, name: str, step: Step) -> None:
        # Its name must be its own before the journal uses it.
        if not self.journal.of_scene(name) and not self.folder.record(name):
            self.write(name)
        self._record((*self.journal.steps, step))

    def click(self, name: str, row: int, col: int, label: str) -> None:
        """Teach."""
        with self.lock:
            model, label = self.model, spelt(label, self.model.labels)
            looked = self.scene(name).looked(model)
            self.result(name)
            taught = model.clicked(looked, row, col, label)
            taught.name = MODEL
            self._take(name, Step(name, looked.seen.key, (row, col, label)))
            self._models.append(taught)

    def edit(self, name: str, edit: str, points: Sequence[tuple[int, int]], radius: float) -> None:
        """Change this scene alone."""
        with self.lock:
            scene, model = self.scene(name), self.model
            patches = scene.patches(model, self.result(name), edit, points, radius)
            self._take(name, Step(name, scene.looked(model).seen.key, patches=patches))

    def undo(self) -> str:
        """Take back the last step, and return the name of its scene."""
        with self.lock:
            require(self.journal.steps, "There is nothing to undo.")
            *earlier, last = self.journal.steps
            require(last.scene in self.jobs, f"The last step was on {last.scene}, which is not among the inputs.")
            self._record(tuple(earlier))
            del self._models[len(earlier) + 1 :]
            return last.scene

    def is_current(self, name: str) -> bool:
        """Whether a scene's files are what `write` would write. The overview learns what they hold."""
        with self.lock:
            if name not in self._written and (record := self.folder.record(name)):
                if self.index[name]["count"] is None:
                    self.index[name] = summary(self.folder.shown(record))
                same = record.settings == self._made().settings and not other_input(
                    self.folder, record, self.jobs[name]
                )
                self._written[name] = (
                    (record.model if same and is_whole(self.folder, record) else ""),
                    record.corrections,
                )
            return self._written.get(name) == self._state(name)

    def is_owed(self, name: str) -> bool:
        """Whether a scene has no files, or has steps that a run which was killed had no time to write."""
        record = self.folder.record(name)
        return not record or bool(record.error) or record.corrections != self.journal.digest(name)

    def write(self, name: str) -> None:
        """Replace a scene's files. One that fails is recorded as that, unless it holds corrections."""
        with self.lock:
            made, state = self._made(), self._state(name)
            record = replace(self.jobs[name].record, model=made.model, settings=made.settings, corrections=state[1])
            try:
                result = self.result(name)
                result.complete()  # what is left of writing shares nothing with the next click
            except FAILURES as error:
                self.index[name], self._written[name] = summary({"name": name, "error": str(error)}), state
                if not self.folder.record(name):
                    self.folder.write_failure(replace(record, error=str(error)))
                return
        self.folder.write_scene(record, result, displace=False)
        self._written[name] = state
        if written := self.folder.record(name):
            self.index[name] = summary(self.folder.shown(written))

    def write_shared(self) -> None:
        """The tables, the report, the taught model and its clicks."""
        with self.lock:
            model, steps = self.model, [step for step in self.journal.steps if step.click]
        with self.folder.staging() as stage:
            if steps:
                model.save(stage / MODEL)
                # A later click on a pixel replaced the earlier one.
                last = {(step.scene, *step.click[:2]): step.click for step in steps if step.click}
                write_clicks(stage / CLICKS, [(self._path_of(name), *click) for (name, *_), click in last.items()])
            if steps or self.folder.record(TAUGHT):
                self.folder.commit(Record(TAUGHT), stage, spare=self._inputs)
        self.folder.write_tables(warn=False)

    def _path_of(self, name: str) -> str:
        cube = self._cube_of(name)
        return os.fspath(Path(cube).resolve()) if isinstance(cube, str | os.PathLike) else name

    def command(self) -> str:
        """The command that repeats what was taught on later scans."""
        model = (
            (self.folder.path / MODEL).resolve()
            if any(step.click for step in self.journal.steps)
            else self._start.base.name
        )
        words = ["dmssn", "predict", "NEW_SCANS", "-o", "NEW_RESULTS", "--model", str(model)]
        for name, value in self.options.items():
            if value != DEFAULTS.get(name):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)
