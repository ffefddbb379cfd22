"""The tables of a folder of scenes, made from its records with one in memory at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import reading
from dmssn.io.geojson import map_coordinates, on_earth, pixel_areas, write_geojson
from dmssn.io.tables import csv_rows, number_cells
from dmssn.outputs.records import Record
from dmssn.results import Saliency

Row = dict[str, Any]
TABLES = ("objects.csv", "spectra.csv", "samples.csv")
LAYER = "objects.geojson"
COLUMNS = (
    *("id", "area", "score", "row", "col", "top", "left", "bottom", "right", "x", "y"),
    *("length", "width", "perimeter", "roundness", "solidity", "touches_border", "label", "confidence"),
)
LENGTHS = ("length", "width", "perimeter")


def _in_units(row: Row, unit: str, pixel: float) -> Row:
    return {f"area_{unit}2": row["area"] * pixel**2} | {f"{name}_{unit}": row[name] * pixel for name in LENGTHS}


def object_rows(result: Saliency) -> list[Row]:
    """A row for each object, with sizes in millimetres and metres too where a pixel's size is known."""
    rows, place = [], result.cube.georeference
    centres = np.reshape([found.centroid for found in result.shapes], (-1, 2))
    metres = np.sqrt(pixel_areas(place, centres)) if place and on_earth(place) and len(centres) else None
    on_map = map_coordinates(place, centres).tolist() if place and len(centres) else None
    for index, found in enumerate(result.shapes):
        row: Row = {"id": found.id, "area": found.area, "score": found.score}
        row |= dict(zip(("row", "col", "top", "left", "bottom", "right"), (*found.centroid, *found.box)))
        row |= dict(zip("xy", on_map[index])) if on_map else {}
        row |= {name: getattr(found, name) for name in (*LENGTHS, "roundness", "solidity", "touches_border")}
        row |= {} if found.label is None else {"label": found.label, "confidence": found.confidence}
        row |= _in_units(row, "mm", result.pixel_size) if result.pixel_size else {}
        row |= {} if metres is None else _in_units(row, "m", float(metres[index]))
        rows.append(row)
    return rows


@dataclass
class Contents:
    """What the scenes of a folder have between them.

    Attributes:
        columns: Of the objects' table, in order.
        bands: The names of all cameras' bands, in order.
        outlines: The GeoJSON file of each scene that has one.
        models: How many scenes each model made.
        settings: The different options that they were made with.
        total: Of objects.
    """

    columns: dict[str, None] = field(default_factory=lambda: dict.fromkeys(COLUMNS))
    bands: dict[str, None] = field(default_factory=dict)
    outlines: dict[str, str] = field(default_factory=dict)
    models: Counter[str] = field(default_factory=Counter)
    settings: set[str] = field(default_factory=set)
    total: int = 0

    def add(self, record: Record) -> None:
        """Take in one more scene."""
        self.columns |= dict.fromkeys(name for row in record.content["objects"][:1] for name in row)
        self.bands |= dict.fromkeys(record.content["bands"])
        self.outlines.update((record.name, file) for file in record.files if file.endswith(".geojson"))
        self.models[record.model] += 1
        self.settings.add(record.settings)
        self.total += len(record.content["objects"])


@contextmanager
def table_writer(stage: Path, contents: Contents) -> Iterator[Callable[[Record], None]]:
    """Write `TABLES` a scene at a time: the objects, their spectra's means and deviations, and both in one."""
    header, places = ("scene", *contents.columns, "model"), {band: index for index, band in enumerate(contents.bands)}
    with (
        csv_rows(stage / "objects.csv", header) as objects,
        csv_rows(stage / "spectra.csv", ("scene", "id", "statistic", *places)) as spectra,
        csv_rows(stage / "samples.csv", (*header, *places)) as samples,
    ):

        def write(record: Record) -> None:
            rows = record.content["objects"]
            pairs = np.full((len(rows), 2, len(places)), np.nan)
            pairs[..., [places[band] for band in record.content["bands"]]] = record.spectra
            for row, pair in zip(rows, pairs.tolist()):
                cells = [record.name, *(row.get(column, "") for column in contents.columns), record.model]
                mean, deviation = map(number_cells, pair)
                objects(cells, "")
                spectra([*cells[:2], "mean"], mean)
                spectra([*cells[:2], "std"], deviation)
                samples(cells, mean)

        yield write


def write_layer(stage: Path, folder: Path, contents: Contents) -> None:
    """`LAYER`, if any scene has outlines: those of all scenes, best first."""
    paths = {name: folder / file for name, file in contents.outlines.items()}
    features = []
    for name, path in ((name, path) for name, path in paths.items() if path.is_file()):
        with reading(path, "GeoJSON"):
            own = json.loads(path.read_bytes())["features"]
            features += [feature | {"properties": {"scene": name} | feature["properties"]} for feature in own]
    features.sort(key=lambda feature: -feature["properties"].get("score", 0))
    for rank, feature in enumerate(features, 1):
        feature["properties"]["rank"] = rank
    if paths:
        write_geojson(stage / LAYER, features)
