"""The files of `detect` and `classify`. Each run is one entry of its folder, written whole or not at all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dmssn.cube import Cube, Georeference
from dmssn.io.atomic import write_json
from dmssn.io.formats.geotiff import write_tiff
from dmssn.io.formats.images import write_png
from dmssn.io.geojson import features_of, map_coordinates, on_earth, write_geojson
from dmssn.io.maps import map_files, map_suffix, write_map
from dmssn.io.tables import write_csv
from dmssn.report.remote_sensing import (
    CloseUps,
    class_picture,
    write_class_page,
    write_detection_page,
    write_search_page,
)
from dmssn.results import Classification, Detection, Search
from dmssn.spectral.pixels import Pixels, stretched

Colours = dict[int, tuple[int, ...]]
CLASSIFIER = "classifier.safetensors"
SEARCH_TABLES = ("detections.csv", "detections.geojson", "report.html")
CLASS_TABLES = ("report.html", "metrics.json", "classes.csv", "confusion.csv")


def score_path(scene: str | None, place: Georeference | None, format: str | None) -> Path:
    """The score map of one cube, or of a scene among many."""
    return Path(f"scores{'' if scene is None else '/' + scene}{map_suffix(format, place)}")


def write_scores(
    path: Path, scores: np.ndarray, place: Georeference | None, span: tuple[int, int] | None = None
) -> None:
    """A PNG holds the scores over this span, or over their own."""
    if path.suffix == ".png":
        scores = stretched(scores) if span is None else np.interp(scores, span, (0, 1))
    write_map(path, scores.astype(np.float32), place)


def _write_hits(stage: Path, hits: list[dict[str, Any]], places: Mapping[str | None, Georeference | None]) -> None:
    rows, features = [], []
    for hit in hits:
        place = places[hit.get("scene")]
        rows.append(
            [*hit.values(), *(map_coordinates(place, [hit["row"], hit["col"]])[0].tolist() if place else ["", ""])]
        )
        features += features_of(place, [hit]) if place and on_earth(place) else []
    write_csv(stage / "detections.csv", [*hits[0], "x", "y"], rows)
    if features:
        write_geojson(stage / "detections.geojson", features)


def detection_files(place: Georeference | None, format: str | None, scored: bool) -> list[str]:
    """What `write_detection` writes."""
    scores = map_files(score_path(None, place, format))
    optional = {"metrics.json": scored, "detections.geojson": place and on_earth(place)}
    return [*map(str, scores), "detections.csv", "report.html", *(file for file, made in optional.items() if made)]


def write_detection(
    stage: Path, result: Detection, pixels: Pixels, method: str, truth: np.ndarray | None, format: str | None
) -> None:
    """The score map, the ranked list, any scores against the truth, and the page."""
    place = pixels.cube.georeference
    write_scores(stage / score_path(None, place, format), result.scores, place)
    _write_hits(stage, result.detections, {None: place})
    if result.metrics:
        write_json(stage / "metrics.json", result.metrics)
    write_detection_page(stage / "report.html", result, pixels, method, truth)


def write_search(
    stage: Path, result: Search, places: Mapping[Any, Georeference | None], pictures: CloseUps, method: str
) -> None:
    """`SEARCH_TABLES`."""
    _write_hits(stage, result.detections, places)
    write_search_page(stage / "report.html", result, pictures, method)


def class_map_paths(tile: str | None, place: Georeference | None, format: str | None) -> list[Path]:
    """The class ids, the map in colour and the confidence: of one cube, or of a tile among many."""
    files = Path("labels.tif"), Path("map.png"), Path(f"confidence{map_suffix(format, place)}")
    return [Path(file.stem, f"{tile}{file.suffix}") if tile else file for file in files]


def write_class_maps(
    paths: list[Path], labels: np.ndarray, confidence: np.ndarray, place: Georeference | None, colours: Colours
) -> None:
    """The three maps of `class_map_paths`."""
    ids, picture, certainty = paths
    write_tiff(
        ids, Cube(labels[..., None], nodata=0, georeference=place), colours if labels.dtype == np.uint8 else None
    )
    write_png(picture, class_picture(labels, colours))
    write_map(certainty, confidence, place)


def write_class_tables(
    stage: Path, result: Classification, pictures: Mapping[str, Image.Image], colours: Colours, method: str, tiles: int
) -> None:
    """`CLASS_TABLES`."""
    scores, columns = result.metrics, ["pixels", "precision", "recall", "f1"]
    classes = scores.get("classes", ())
    write_json(stage / "metrics.json", {"protocol": result.protocol, **scores, "names": result.names})
    # Classes that were not scored are listed too, for their names.
    scored = {number: row for number, *row in zip(classes, *(scores.get(key, ()) for key in columns))}
    rows = ([x, *scored.get(x, [""] * len(columns)), result.names.get(x, "")] for x in sorted({*scored, *result.names}))
    write_csv(stage / "classes.csv", ["class", *columns, "name"], rows)
    confusion = ([number, *row] for number, row in zip(classes, scores.get("confusion", ())))
    write_csv(stage / "confusion.csv", ["true class", *classes], confusion)
    write_class_page(stage / "report.html", result, pictures, colours, method, tiles)
