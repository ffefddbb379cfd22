"""A results folder. Files enter and leave it only here, an entry at a time, and only those that its record lists."""

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from dmssn.errors import InputError, require
from dmssn.io.atomic import refuse_inputs, write_text, writing_to
from dmssn.io.folders import KEPT, RECORDS
from dmssn.io.formats.images import natural_key
from dmssn.outputs.records import SUMMARY, Record, checksum
from dmssn.outputs.version_1 import unrecorded_entry
from dmssn.progress import log

ABANDONED = 24 * 3600  # seconds after which files that were never moved in can only be those of a killed run


class Folder:
    """The results of one command.

    An entry's new files are written aside, and moved in only when all are whole. A file that the user has changed since
    it was written is never lost: it is moved to `kept/`.
    """

    def __init__(self, path: str | os.PathLike[str], command: str) -> None:
        from filelock import FileLock

        self.path, self.command = Path(path), command
        require(not self.path.is_file(), f"{self.path} is a file. Give a folder for the results.")
        self._records = self.path / RECORDS
        self._lock = FileLock(self._records / ".lock")
        summary = self.record(SUMMARY)
        require(
            not summary or summary.command == command,
            f"{self.path} holds the results of {summary and summary.command}. Choose another folder.",
        )

    def record_path(self, name: str) -> Path:
        """Where an entry is stored."""
        return self._records / f"{name}.json"

    def record(self, name: str) -> Record | None:
        """An entry, if it exists."""
        return unrecorded_entry(self.path, name, Record.read(self.record_path(name)))

    def scenes(self) -> Iterator[Record]:
        """Every scene's entry, in natural order, one in memory at a time."""
        paths = sorted((path for path in self._records.glob("*.json") if path.name[0] != "."), key=natural_key)
        return (record for path in paths if (record := self.record(path.stem)))

    def corrected(self) -> set[str]:
        """The scenes that a user has corrected in `view`. No other command replaces or renames them."""
        return set()

    def altered(self, record: Record) -> list[str]:
        """The entry's files that exist, but are no longer what was written."""
        known = {file: sum_ for file, sum_ in record.files.items() if sum_ and (self.path / file).is_file()}
        return [file for file, sum_ in known.items() if checksum(self.path / file) != sum_]

    def check(self, name: str, files: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse to write an entry's files over anything but the entry's own, or over an input."""
        record, paths = self.record(name), [self.path / file for file in files]
        own = [self.path / file for file in record.files] if record else []
        refuse_inputs(paths, inputs)
        for path in set(paths) - set(own):
            if os.path.lexists(path):
                raise InputError(f"{path} was not written by dmssn, so it is never replaced. Choose another folder.")

    def require_free(self, overwrite: bool) -> None:
        """For a command whose results are all one entry: refuse to replace them unasked."""
        summary = self.record(SUMMARY)
        used = summary and any((self.path / file).exists() for file in summary.files)
        require(overwrite or not used, f"{self.path} holds results. Choose another folder, or add --overwrite.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from changing the folder."""
        with writing_to(self.path):
            self._records.mkdir(parents=True, exist_ok=True)
            with self._lock:
                yield

    def settled(self) -> AbstractContextManager[None]:
        """As `locked`, for reading: it makes no folder."""
        return self.locked() if self._records.is_dir() else nullcontext()

    def turn(self, name: str, waiting: bool) -> ExitStack | None:
        """The sole right to work on an entry, until it is closed or the process ends; None if another has it."""
        from filelock import FileLock, Timeout

        turn = ExitStack()
        with writing_to(self.path):
            self._records.mkdir(parents=True, exist_ok=True)
            try:
                turn.enter_context(FileLock(self._records / f".{name}.turn", blocking=waiting, thread_local=False))
            except Timeout:
                return None
        return turn

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder in which to write an entry's files, laid out as they will be in the results."""
        with writing_to(self.path):
            self._records.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".staging-", dir=self._records) as stage:
                try:
                    yield Path(stage)
                except InputError as error:  # the user knows the file by the name that it was to have
                    raise InputError(str(error).replace(stage, str(self.path))) from error

    def sweep(self) -> None:
        """Remove what runs that were killed have left in `staging`."""
        for stage in self._records.glob(".staging-*"):
            with suppress(OSError):  # another run may be done with it by now
                if time.time() - stage.stat().st_mtime > ABANDONED:
                    shutil.rmtree(stage)

    def commit(self, record: Record, stage: Path | None = None, spare: Collection[Path] = ()) -> None:
        """Replace an entry and its files by these and the ones in `stage`. Those in `spare` are not deleted."""
        staged = sorted(path for path in stage.rglob("*") if path.is_file()) if stage else []
        files: dict[str, str | None] = {path.relative_to(stage or "").as_posix(): checksum(path) for path in staged}
        with self.locked(), self.staging() as notes:
            self.check(record.name, files)
            old = self.record(record.name) or Record(record.name)
            spared = {path.resolve() for path in spare}
            staying = {file: sum_ for file, sum_ in old.files.items() if (self.path / file).resolve() in spared}
            leaving = [file for file in old.files if file in files or file not in staying]
            # Whatever takes disk space comes first. If the process dies after that, the entry still lists every file.
            record = replace(record, command=self.command, files=staying | files)
            cut_off = replace(record, files=old.files | dict.fromkeys(files), error="Was cut off.", content={})
            write_text(notes / "cut off", cut_off.text())
            write_text(notes / "done", record.text())
            for file in files:
                (self.path / file).parent.mkdir(parents=True, exist_ok=True)
            for file in set(self.altered(old)) & set(leaving):
                self._keep(file)
            (notes / "cut off").replace(self.record_path(record.name))
            for file in set(leaving) - set(files):
                (self.path / file).unlink(missing_ok=True)
            for path, file in zip(staged, files):
                path.replace(self.path / file)
            (notes / "done").replace(self.record_path(record.name))

    def commit_run(self, record: Record, stage: Path, overwrite: bool, spare: Collection[Path]) -> None:
        """As `commit`, for a run that is one entry; another run may have finished here since this one began."""
        with self.locked():
            self.require_free(overwrite)
            self.commit(record, stage, spare)

    def _keep(self, file: str) -> None:
        first = self.path / KEPT / file
        places = (first.with_stem(f"{first.stem} ({number})") if number > 1 else first for number in count(1))
        place = next(place for place in places if not os.path.lexists(place))
        place.parent.mkdir(parents=True, exist_ok=True)
        (self.path / file).replace(place)
        log.info("%s may have been edited, so it is kept as %s.", self.path / file, place)
