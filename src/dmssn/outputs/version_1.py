"""The files that release 0.1.0 wrote in a results folder without recording them, and its pages' scenes."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import InputError
from dmssn.io.maps import read_plane
from dmssn.outputs.records import SUMMARY, Record
from dmssn.report.scene import MOST_BANDS, outlines

# No file has this checksum, so one that is only presumed to be ours is moved to `kept/`, never deleted.
PRESUMED = "presumed"
MAPS = (".png", ".tif", ".npy", ".hdr", ".img")
# By the title of a command's page: the command, and its files.
SUMMARIES = {
    "dmssn report": ("predict", ["objects.csv", "spectra.csv"]),
    "Target detection with": ("detect", ["scores.*", "detections.csv", "detections.geojson", "metrics.json"]),
    "Classification with": (
        "classify",
        [
            *("labels.tif", "map.png", "confidence.*", "labels/*.tif", "map/*.png", "confidence/*.*"),
            *("metrics.json", "classes.csv", "confusion.csv", "classifier.safetensors"),
        ],
    ),
}


def _presumed(folder: Path, paths: list[Path]) -> dict[str, str | None]:
    return {path.relative_to(folder).as_posix(): PRESUMED for path in paths if path.is_file()}


def upgraded_view(record: Record, folder: Path) -> dict[str, Any]:
    """A scene of a record before version 3, with the outlines and the bands that today's page needs."""
    names = record.content["bands"]
    axis = np.array([float(name.removeprefix("band ").partition(" ")[0]) for name in names])
    shown = np.argsort(axis, kind="stable")[:: 1 + len(axis) // MOST_BANDS]
    try:
        rings = outlines(read_plane(folder / "labels" / f"{record.name}.tif").values)
    except InputError:  # the user has removed it
        rings = {}
    return record.content["view"] | {"outlines": rings, "bands": shown.tolist(), "axis": axis[shown].tolist()}


def unrecorded_entry(folder: Path, name: str, record: Record | None) -> Record | None:
    """An entry as it is stored, or else as release 0.1.0 would have recorded it."""
    page = folder / "report.html"
    if name == SUMMARY and not record and page.is_file():
        with page.open("rb") as stream:
            title = re.search(
                r"img-src data:;.*\n<title>(.*)</title>", stream.read(600).decode(errors="replace").replace("\r", "")
            )
        for start, (command, patterns) in SUMMARIES.items():
            if title and title[1].startswith(start):
                files = _presumed(folder, [page, *(path for pattern in patterns for path in folder.glob(pattern))])
                return Record(SUMMARY, command, files)
    if record and record.error and not record.settings and (folder / "labels" / f"{name}.tif").is_file():
        # A scene that failed on a rerun kept its earlier maps.
        maps = [folder / kind / f"{name}{suffix}" for kind in ("saliency", "masks", "labels") for suffix in MAPS]
        return replace(record, files=_presumed(folder, [*maps, folder / "objects" / f"{name}.geojson"]))
    return record
