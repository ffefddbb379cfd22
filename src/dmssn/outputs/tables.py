"""The tables of a folder of scenes, made from its records with one in memory at a time."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import reading
from dmssn.io.atomic import write_json
from dmssn.io.geojson import map_coordinates, on_earth, pixel_areas
from dmssn.io.tables import write_csv
from dmssn.outputs.records import Record
from dmssn.results import Saliency

Row = dict[str, Any]
Records = Callable[[], Iterator[Record]]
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
    centres = np.reshape([found.centroid for found in result.objects], (-1, 2))
    metres = np.sqrt(pixel_areas(place, centres)) if place and on_earth(place) and len(centres) else None
    on_map = map_coordinates(place, centres).tolist() if place and len(centres) else None
    for index, found in enumerate(result.objects):
        row: Row = {"id": found.id, "area": found.area, "score": found.score}
        row |= dict(zip(("row", "col", "top", "left", "bottom", "right"), (*found.centroid, *found.box)))
        row |= dict(zip("xy", on_map[index])) if on_map else {}
        row |= {name: getattr(found, name) for name in (*LENGTHS, "roundness", "solidity", "touches_border")}
        row |= {} if found.label is None else {"label": found.label, "confidence": found.confidence}
        row |= _in_units(row, "mm", result.pixel_size) if result.pixel_size else {}
        row |= {} if metres is None else _in_units(row, "m", float(metres[index]))
        rows.append(row)
    return rows


def write_tables(stage: Path, records: Records) -> None:
    """`TABLES`: the objects, their spectra's means and deviations, and the objects with their mean spectra."""
    columns, bands = dict.fromkeys(COLUMNS), dict[str, None]()
    for record in records():
        columns |= dict.fromkeys(name for row in record.content["objects"][:1] for name in row)
        bands |= dict.fromkeys(record.content["bands"])

    def objects() -> Iterator[tuple[list[object], list[list[object]]]]:
        """Each object's cells, and its mean and deviation in the folder's bands."""
        for record in records():
            places = {band: index for index, band in enumerate(record.content["bands"])}
            for row, pair in zip(record.content["objects"], record.content["spectra"]):
                spectra = [[values[places[band]] if band in places else "" for band in bands] for values in pair]
                yield [record.name, *(row.get(column, "") for column in columns), record.model], spectra

    statistics = ([*cells[:2], name, *x] for cells, spectra in objects() for name, x in zip(("mean", "std"), spectra))
    header = "scene", *columns, "model"
    write_csv(stage / "objects.csv", header, (cells for cells, _ in objects()))
    write_csv(stage / "spectra.csv", ("scene", "id", "statistic", *bands), statistics)
    write_csv(stage / "samples.csv", (*header, *bands), (cells + spectra[0] for cells, spectra in objects()))


def write_layer(stage: Path, folder: Path, records: Records) -> None:
    """`LAYER`, if any scene has outlines: those of all scenes, best first."""
    paths = {record.name: folder / file for record in records() for file in record.files if file.endswith(".geojson")}
    features = []
    for name, path in ((name, path) for name, path in paths.items() if path.is_file()):
        with reading(path, "GeoJSON"):
            own = json.loads(path.read_bytes())["features"]
            features += [feature | {"properties": {"scene": name} | feature["properties"]} for feature in own]
    features.sort(key=lambda feature: -feature["properties"].get("score", 0))
    for rank, feature in enumerate(features, 1):
        feature["properties"]["rank"] = rank
    if paths:
        write_json(stage / LAYER, {"type": "FeatureCollection", "features": features})
