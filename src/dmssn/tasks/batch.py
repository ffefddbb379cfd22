"""Predicting many scenes: skipping, failing one at a time, and sharing the work between processes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from dmssn.errors import InputError, require
from dmssn.io.cubes import CubeLike, input_files
from dmssn.launch import Launch, this_launch
from dmssn.models.base import Model, Selection
from dmssn.outputs.plan import Job, difference, is_whole, other_input, plan, stamp
from dmssn.outputs.records import Record
from dmssn.outputs.scenes import SceneFolder
from dmssn.progress import Progress, counter, log
from dmssn.results import Saliency
from dmssn.spectral.stream import in_torch_threads
from dmssn.spectral.survey import fingerprint
from dmssn.tasks.inputs import named_scenes

DEFAULTS = asdict(Selection())
SMALL_FILE = 1 << 26  # bytes; several such scenes are in memory at once
FAILURES = (InputError, OSError, MemoryError)


@dataclass
class Batch:
    """What one call of `predict` did.

    Attributes:
        folder: Where the results are.
        objects: The number found in each scene that this call finished.
        skipped: Scenes that an earlier run, or another process of this one, had finished.
        failed: The message for each scene that could not be used.
        total: The objects in the folder's tables, which cover earlier runs too.
    """

    folder: Path
    objects: dict[str, int] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    total: int = 0


def made_by(model: Model, folder: SceneFolder, options: dict[str, Any]) -> Record:
    """An entry with no scene yet, which says how results are made."""
    given = sorted((name, stamp(x)) for name, x in options.items() if stamp(x) != repr(DEFAULTS.get(name)))
    return Record("", model=model.title, settings=repr((stamp(model.name), folder.format, given)))


class _Run:
    """One process's work on a folder."""

    def __init__(self, model: Model, folder: SceneFolder, options: dict[str, Any], launch: Launch | None) -> None:
        self.model, self.folder, self.options, self.launch = model, folder, options, launch
        self.batch = Batch(folder.path)
        self.unusable: list[Job] = []

    def jobs(self, scenes: dict[str, CubeLike], overwrite: bool, resume: bool) -> list[Job]:
        """What is to be done. Anything that must not be is refused here, before any work."""
        writer = [self.launch.name, str(self.launch.rank)] if self.launch else []
        made = replace(made_by(self.model, self.folder, self.options), writer=writer)
        jobs = []
        with self.folder.settled():
            corrected = self.folder.corrected()
            for job in plan(self.folder, scenes, made, overwrite and not resume, self.model.companions):
                if job.name in corrected:
                    log.info("%s was corrected in dmssn view, so it stays as it is.", job.name)
                if job.name not in corrected and self._is_needed(job, overwrite, resume):
                    jobs.append(job)
                else:
                    self.batch.skipped.append(job.name)
            companions = (file for x in scenes.values() if isinstance(x, Path) for file in self.model.companions(x))
            inputs = input_files(*scenes.values(), *self.options.values(), *companions)
            self.folder.check_scenes([job.name for job in jobs], inputs)
        return jobs

    def _is_needed(self, job: Job, overwrite: bool, resume: bool) -> bool:
        record = self.folder.record(job.name)
        if self._done_by_a_peer(job):
            return False
        if not record or record.error or (overwrite and not resume):
            return True
        start = f"{self.folder.path} holds a result for {job.name}"
        if not resume:
            gone = not any((self.folder.path / file).exists() for file in record.files)
            require(gone, f"{start}. Add --resume to skip it, or --overwrite to replace it.")
        if not is_whole(self.folder, record):
            return True
        reason = difference(self.folder, record, job)
        require(overwrite or not reason, f"{start} {reason}. Add --overwrite, or choose another folder.")
        return bool(reason)

    def _done_by_a_peer(self, job: Job) -> bool:
        record = self.launch and self.folder.record(job.name)
        if not record or record.writer[:1] != job.record.writer[:1] or record.writer == job.record.writer:
            return False
        return is_whole(self.folder, record) and not difference(self.folder, record, job)

    def turns(self, jobs: list[Job]) -> Iterator[tuple[Job, ExitStack]]:
        """The jobs that fall to this process, each with what to close when it is finished.

        Processes that were launched together each go through all the jobs, from different ends, and pass over those
        that another has taken. So no scene is left undone, whether or not the others exist.
        """
        if not self.launch:
            yield from ((job, ExitStack()) for job in jobs)
            return
        start, busy = len(jobs) * self.launch.rank // self.launch.size, list[Job]()
        for waiting, some in (False, jobs[start:] + jobs[:start]), (True, busy):
            for job in some:
                turn = self.folder.turn(job.name, waiting)
                if turn is None:
                    busy.append(job)
                elif self._done_by_a_peer(job):
                    self.batch.skipped.append(job.name)
                    turn.close()
                else:
                    yield job, turn

    def _fail(self, job: Job, error: BaseException) -> None:
        self.batch.failed[job.name] = str(error) if isinstance(error, InputError) else f"{job.cube}: {error!r}"

    def predict(self, job: Job) -> Saliency | None:
        """None if the input cannot be used."""
        try:
            return self.model.predict(job.cube, **self.options)
        except FAILURES as error:
            self._fail(job, error)
            self.unusable.append(job)
            return None

    def write(self, job: Job, result: Saliency, displace: bool) -> None:
        """A result that cannot be written leaves the earlier one as it was."""
        try:
            seen = bool(self.model.trained_on) and fingerprint(result.cube) in self.model.trained_on.values()
            self.folder.write_scene(replace(job.record, trained_on=seen), result, displace)
            self.batch.objects[job.name] = len(result.objects)
        except FAILURES as error:
            self._fail(job, error)

    def finish(self) -> None:
        """Record the failures, and bring the tables up to date."""
        useful = bool(self.batch.objects or self.batch.skipped)
        for job in self.unusable:
            record = self.folder.record(job.name)
            # Where nothing worked, an option is likely wrong, and that must not cost the earlier results.
            if useful or (record and other_input(self.folder, record, job)):
                self.folder.write_failure(replace(job.record, error=self.batch.failed[job.name]))
        if useful or self.folder.changed:
            self.batch.total = self.folder.write_tables()


Turns = Iterator[tuple[Job, ExitStack]]
Complete = Callable[[Job, Saliency | None, ExitStack], None]


def _one_by_one(run: _Run, turns: Turns, complete: Complete) -> None:
    """One scene is written while the next is read and predicted."""
    with ThreadPoolExecutor(1) as writer:
        writing: Future[None] | None = None
        for job, turn in turns:
            result = run.predict(job)
            if writing:
                writing.result()
            writing = writer.submit(complete, job, result, turn)
        if writing:
            writing.result()


def _is_small(job: Job) -> bool:
    return sum(file.stat().st_size for file in input_files(job.cube)) <= SMALL_FILE


def _side_by_side(run: _Run, turns: Turns, complete: Complete) -> None:
    """A thread for each scene, since a small scene's steps are too short to share out."""
    taking, stopped = threading.Lock(), threading.Event()

    def work(_: int) -> None:
        try:
            while not stopped.is_set():
                with taking:
                    job, turn = next(turns, (None, ExitStack()))
                if job is None:
                    return
                complete(job, run.predict(job), turn)
        except BaseException:
            stopped.set()
            raise

    in_torch_threads(work, range(torch.get_num_threads()), on_leaving=stopped.set)


def run_batch(
    sources: Sequence[CubeLike],
    model: Model,
    folder: SceneFolder,
    options: dict[str, Any],
    overwrite: bool,
    resume: bool,
    progress: Progress | None,
) -> Batch:
    """See `predict`."""
    Selection(
        **{name: value for name, value in options.items() if name in DEFAULTS}
    )  # refuses bad ones before any work
    scenes, run = named_scenes(sources, options), _Run(model, folder, options, this_launch())
    jobs = run.jobs(scenes, overwrite, resume)
    advance = counter(None if run.launch and run.launch.rank else progress, "Predicting", len(jobs))
    telling = threading.Lock()

    def complete(job: Job, result: Saliency | None, turn: ExitStack) -> None:
        with turn:
            if result:
                run.write(job, result, displace=overwrite)
        with telling:
            advance()

    try:
        if len(jobs) == 1:
            for job, turn in run.turns(jobs):
                complete(job, run.predict(job), turn)
        elif model.side_by_side and all(_is_small(job) for job in jobs):
            _side_by_side(run, run.turns(jobs), complete)
        else:
            _one_by_one(run, run.turns(jobs), complete)
    finally:  # an interrupted run leaves tables of what it finished
        try:
            run.finish()
        except InputError:
            if not run.batch.failed:  # otherwise the cause, such as a full disk, is reported below
                raise
    run.batch.objects = {job.name: run.batch.objects[job.name] for job in jobs if job.name in run.batch.objects}
    if len(scenes) == 1 and run.batch.failed:
        raise InputError(*run.batch.failed.values())
    for message in run.batch.failed.values():
        log.error("%s", message)
    return run.batch
