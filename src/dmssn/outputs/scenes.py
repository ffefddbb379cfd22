"""The folder that `predict` writes: each scene's maps, and the tables and page that are made from its record."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import require
from dmssn.io.atomic import refuse_inputs
from dmssn.io.cubes import CubeLike, input_files
from dmssn.io.folders import scene_name
from dmssn.io.geojson import features_of, on_earth, write_geojson
from dmssn.io.maps import map_files, map_suffix, write_map
from dmssn.outputs.folder import Folder
from dmssn.outputs.journal import Journal
from dmssn.outputs.plan import free_name, plan, whereabouts
from dmssn.outputs.records import SUMMARY, Record, packed
from dmssn.outputs.tables import LAYER, TABLES, Contents, object_rows, table_writer, write_layer
from dmssn.outputs.version_1 import upgraded_view
from dmssn.progress import log
from dmssn.report.page import write_scene_page
from dmssn.report.scene import backdrop, findings, plotted
from dmssn.results import Saliency

SHARED = (*TABLES, LAYER, "report.html")


def _band_names(cube: Cube) -> list[str]:
    if cube.wavelengths is None:
        return [f"band {index}" for index in range(cube.shape[2])]
    names, seen = [], Counter[str]()
    for name in (f"{wavelength:.8g}" for wavelength in cube.wavelengths):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _maps(name: str, suffix: str) -> list[Path]:
    return [Path("saliency", f"{name}{suffix}"), Path("masks", f"{name}{suffix}"), Path("labels", f"{name}.tif")]


class SceneFolder(Folder):
    """Each scene is an entry. The tables are taken away while scenes change, so they never disagree with the maps.

    Attributes:
        format: Of the maps.
        changed: Whether this object has taken the tables away.
    """

    def __init__(self, path: str | os.PathLike[str], format: str | None) -> None:
        map_suffix(format)
        super().__init__(path, "predict")
        self.format, self.changed = format, False

    def check_scenes(self, names: list[str], inputs: list[Path]) -> None:
        """Refuse, before any work, scenes whose files would replace or delete an input or a user's file."""
        touched = [self.path / file for file in SHARED]
        # Without a format, a scene's georeference decides between these two.
        suffixes = [map_suffix(self.format)] if self.format else [".png", ".tif"]
        wanted = {
            name: [file.as_posix() for suffix in suffixes for path in _maps(name, suffix) for file in map_files(path)]
            for name in names
        }
        for name, files in wanted.items():
            record = self.record(name)
            touched += [self.path / file for file in (*files, *(record.files if record else ()))]
        refuse_inputs(touched, inputs)
        for name, files in (wanted | {SUMMARY: list(SHARED)}).items():
            self.check(name, files)

    def _withdraw_tables(self) -> None:
        summary = self.record(SUMMARY)
        if not summary or summary.files:
            self.commit(Record(SUMMARY))
        self.changed = True

    def write_scene(self, record: Record, result: Saliency, displace: bool) -> None:
        """Replace a scene's entry. With `displace`, another input's result of the same name gets a new name."""
        place, rows = result.cube.georeference, object_rows(result)
        content = {
            "objects": rows,
            "bands": _band_names(result.cube),
            "spectra": packed(np.array([[found.spectrum, found.deviation] for found in result.objects])),
            "view": backdrop(result) | findings(result),
        }
        labels = result.labels.astype("u2" if max((row["id"] for row in rows), default=0) < 65536 else "u4")
        with self.staging() as stage:
            paths = _maps(record.name, map_suffix(self.format, place))
            for path, values in zip(paths, (result.saliency, result.mask, labels)):
                write_map(stage / path, values, place)
            if place and on_earth(place):
                write_geojson(stage / "objects" / f"{record.name}.geojson", features_of(place, rows, result.labels))
            with self.locked():
                self._withdraw_tables()
                if other := self._namesake(record):
                    require(displace, f"Another run has written a {record.name} in {self.path}. Add --resume.")
                    self._rename(other)
                self.commit(replace(record, content=content), stage)

    def _namesake(self, record: Record) -> Record | None:
        """The entry of this name, if it is the result of another input that is still there."""
        other = self.record(record.name)
        place = other and whereabouts(other, self.path)
        return other if place and place != whereabouts(record, self.path) else None

    def _rename(self, record: Record) -> None:
        taken = {entry.name.casefold() for entry in self.scenes()}
        name = free_name(record.name, whereabouts(record, self.path), taken)
        with self.staging() as stage:
            for file in (Path(file) for file in record.files if (self.path / file).is_file()):
                (stage / file.parent).mkdir(exist_ok=True)
                shutil.copyfile(self.path / file, stage / file.with_stem(name))
            self.commit(replace(record, name=name), stage)
        log.warning("The earlier %s came from another file, and is now called %s.", record.name, name)

    def write_failure(self, record: Record) -> None:
        """Replace a scene's entry by one with an `error` and no files."""
        with self.locked():
            if not self._namesake(record):
                self._withdraw_tables()
                self.commit(record)

    def corrected(self) -> set[str]:
        """See `Folder`."""
        return {step.scene for step in Journal.read(self).steps}

    def shown(self, record: Record) -> dict[str, Any]:
        """An entry as the page takes it."""
        scene = {
            "name": record.name,
            "error": record.error,
            "model": record.model,
            "corrected": bool(record.corrections),
        }
        if record.error:
            return scene
        view = record.content["view"]
        view = view if "outlines" in view else upgraded_view(record, self.path)
        return scene | view | {"objects": record.content["objects"], "spectra": plotted(view, record.spectra[:, 0])}

    def save(self, result: Saliency, overwrite: bool) -> None:
        """Add one result that was made elsewhere. Its options are not known, so no run will take it for finished."""
        path = result.cube.path
        scenes: dict[str, CubeLike] = {scene_name(path): path} if path and path.exists() else {"scene": result.cube}
        with self.settled():
            (job,) = plan(self, scenes, Record("", model=result.model, settings="saved from Python"), overwrite)
            earlier = self.record(job.name)
            require(
                overwrite or not earlier or earlier.error,
                f"{self.path} holds a result for {job.name}. Give overwrite=True.",
            )
            require(
                job.name not in self.corrected(), f"{job.name} was corrected in {self.path}. Save in another folder."
            )
            self.check_scenes([job.name], input_files(path))
        self.write_scene(job.record, result, overwrite)
        self.write_tables()

    def write_tables(self, warn: bool = True) -> int:
        """Make the tables and the page from every scene in the folder, and return the number of objects."""
        self.sweep()
        with self.locked(), self.staging() as stage:
            contents = Contents()
            for record in self.scenes():
                if not record.error:
                    contents.add(record)
            title, models = ", ".join(contents.models), contents.models
            if len(models) > 1:
                title = "Mixed models: " + "; ".join(f"{model} on {count}" for model, count in models.items())
            elif len(contents.settings) > 1:
                title = f"Mixed options, with {title}"
            if warn and (len(models) > 1 or len(contents.settings) > 1):
                log.warning("%s: %s. Add --overwrite to make all scenes alike.", self.path, title)
            with table_writer(stage, contents) as write_rows:

                def scenes() -> Iterator[dict[str, Any]]:
                    for record in self.scenes():
                        if not record.error:
                            write_rows(record)
                        yield self.shown(record)

                write_scene_page(stage / "report.html", title, scenes())
            write_layer(stage, self.path, contents)
            self.commit(Record(SUMMARY), stage)
        return contents.total
