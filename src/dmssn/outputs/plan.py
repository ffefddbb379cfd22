"""Which entry of a results folder an input belongs to, and whether that entry is still up to date."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import InputError
from dmssn.io.cubes import CubeLike, input_files, reference_files
from dmssn.io.maps import SUFFIXES, read_plane
from dmssn.outputs.folder import Folder
from dmssn.outputs.records import SUMMARY, Record


def stamp(value: object) -> str:
    """Text that changes when an input or an option does."""
    if isinstance(value, Cube):
        digest = hashlib.sha256()
        for rows in value.strips():
            digest.update(np.ascontiguousarray(value.window(rows)).data)
        return digest.hexdigest()
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    files = input_files(value)
    return _files_stamp(files) if files else repr(value)


def _files_stamp(files: list[Path]) -> str:
    return repr(sorted({(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files}))


@dataclass(frozen=True)
class Job:
    """An input, and the entry that its result is to have."""

    cube: CubeLike
    record: Record

    @property
    def name(self) -> str:
        """The scene's name in the folder."""
        return self.record.name


def _path_of(cube: CubeLike) -> str | os.PathLike[str] | None:
    source = cube.path if isinstance(cube, Cube) else cube
    return source if isinstance(source, str | os.PathLike) else None


def _origin(cube: CubeLike, folder: Path) -> list[str]:
    source = _path_of(cube)
    if source is None or not Path(source).exists():
        return []
    # An ENVI scene is the same whether its header or its data file was named.
    path = Path(source) if Path(source).is_dir() else input_files(source)[-1]
    places = [os.fspath(path.resolve())]
    with suppress(ValueError):  # on another drive
        places.append(os.path.relpath(places[0], folder.resolve()))
    return places


def summary(folder: Folder, cube: CubeLike, model: str, settings: Mapping[str, object]) -> Record:
    """The entry of a command whose results are all one."""
    source = _path_of(cube)
    given = sorted((name, stamp(value)) for name, value in settings.items() if value is not None)
    return Record(SUMMARY, origin=_origin(cube, folder.path), source=stamp(source), model=model, settings=repr(given))


def whereabouts(record: Record, folder: Path) -> Path | None:
    """Where an entry's input is now, if that is known and it is still there."""
    return next((path.resolve() for place in reversed(record.origin) if (path := folder / place).exists()), None)


def free_name(name: str, path: Path | None, taken: set[str]) -> str:
    """A name that is not in `taken`, which is in lower case: this one, or after its folder's, or before a number."""
    longer = [f"{path.absolute().parent.name.lstrip('.')}_{name}"] if path else []
    names = chain([name], longer, (f"{name}_{number}" for number in count(1)))
    return next(name for name in names if name.casefold() not in taken)


def plan(
    folder: Folder,
    scenes: Mapping[str, CubeLike],
    made: Record,
    take_names: bool,
    companions: Callable[[Path], list[Path]] = lambda _: [],
) -> list[Job]:
    """Give each input the name that it had before, or else a new one.

    Args:
        folder: The results.
        scenes: The inputs, by the names that they would have in an empty folder.
        made: The model, settings and writer of this run.
        take_names: A new input gets its name even if an input that is not in this run has it.
        companions: Any other files that an input's result depends on.
    """
    entries = [replace(record, content={}) for record in folder.scenes()]
    places = {record.name: whereabouts(record, folder.path) for record in entries}
    by_place = {place: name for name, place in places.items() if place}
    # An input that has moved, or that release 0.1.0 read, is known by its files' names, sizes and times.
    astray: dict[str, list[str]] = {}
    for record in entries:
        astray.setdefault("" if places[record.name] else record.source, []).append(record.name)
    jobs, names = {}, {}
    for name, cube in scenes.items():
        others = reference_files(cube) + (companions(cube) if isinstance(cube, Path) else [])
        origin, references = _origin(cube, folder.path), _files_stamp(others)
        jobs[name] = Job(cube, replace(made, origin=origin, source=stamp(cube), references=references))
        alike = astray.get(jobs[name].record.source, [])
        if origin and Path(origin[0]) in by_place:
            names[name] = by_place[Path(origin[0])]
        elif alike:
            names[name] = alike.pop(alike.index(name) if name in alike else 0)
    taken = {name.casefold() for name in chain(names.values(), folder.corrected() if take_names else by_place.values())}
    spelling = {name.casefold(): name for name in places}
    for name, job in jobs.items():
        if name not in names:
            free = free_name(name.lstrip(".") or "scene", whereabouts(job.record, folder.path), taken)
            names[name] = spelling.get(free.casefold(), free)
            taken.add(free.casefold())
    return [replace(job, record=replace(job.record, name=names[name])) for name, job in jobs.items()]


def is_whole(folder: Folder, record: Record) -> bool:
    """Whether an entry has a result, with every file there and every map readable."""
    if record.error or not all((folder.path / file).is_file() for file in record.files):
        return False
    doubtful = [*folder.altered(record), *(file for file, known in record.files.items() if not known)]
    try:
        for path in (folder.path / file for file in doubtful):
            if path.suffix in (*SUFFIXES, ".img"):
                read_plane(path)
    except InputError:
        return False
    return True


def other_input(folder: Folder, record: Record, job: Job) -> bool:
    """Whether an entry was made from anything but this job's input as it is now."""
    if record.references is not None:
        return (record.source, record.references) != (job.record.source, job.record.references)
    written = folder.record_path(record.name).stat().st_mtime
    return record.source != job.record.source or any(x.stat().st_mtime > written for x in reference_files(job.cube))


def difference(folder: Folder, record: Record, job: Job) -> str:
    """Why an entry is not what this job would write, to end a sentence; empty if it is."""
    # Release 0.1.0 recorded no digest of the weights, so its results count as the same model's.
    if record.settings != job.record.settings or (record.references is not None and record.model != job.record.model):
        return "from another model or other options"
    if other_input(folder, record, job):
        return "from another input or other references"
    altered = folder.altered(record)
    return f"whose {altered[0]} has been edited" if altered else ""
