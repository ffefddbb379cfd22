"""Objects and points on the Earth: GeoJSON in WGS 84."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Georeference
from dmssn.errors import reading
from dmssn.io.atomic import write_json


def on_earth(place: Georeference | None) -> bool:
    """Whether the coordinates can be turned into longitude and latitude."""
    if not (place and place.crs):
        return False
    from rasterio.crs import CRS

    crs = CRS.from_user_input(place.crs)
    return bool(crs.is_geographic or crs.is_projected)


def map_coordinates(place: Georeference, pixels: Any) -> np.ndarray:
    """(x, y) in the file's own system of the centres of pixels (n, 2), given as (row, col)."""
    matrix = np.reshape(place.transform, (2, 3))
    return (np.reshape(pixels, (-1, 2))[:, ::-1] + 0.5) @ matrix[:, :2].T + matrix[:, 2]


def _degrees(place: Georeference, pixels: np.ndarray) -> np.ndarray:
    from rasterio.warp import transform

    degrees = np.transpose(transform(place.crs, "EPSG:4326", *map_coordinates(place, pixels).T))
    degrees[:, 0] -= 360 * np.round(degrees[:, 0] / 360)  # some grids count from 0 to 360
    return degrees


def pixel_areas(place: Georeference, centres: np.ndarray) -> np.ndarray:
    """Square metres on the ground. Where the map's own figure is within half a percent, as in UTM, it is kept."""
    from rasterio.crs import CRS
    from rasterio.warp import transform

    corners = (_degrees(place, centres + step).T for step in ([0, 0], [0, 1], [1, 0]))
    here, right, down = (np.array(transform("EPSG:4326", "EPSG:4978", *xy, np.zeros(len(centres)))) for xy in corners)
    ground, crs = np.linalg.norm(np.cross(right - here, down - here, axis=0), axis=0), CRS.from_user_input(place.crs)
    if not crs.is_projected:
        return ground
    nominal = abs(np.linalg.det(np.reshape(place.transform, (2, 3))[:, :2])) * crs.linear_units_factor[1] ** 2
    return np.where(np.abs(ground / nominal - 1) < 0.005, nominal, ground)


def _cut_at_antimeridian(rings: list[np.ndarray]) -> list[list[np.ndarray]]:
    """A polygon's parts on either side of 180 degrees, as RFC 7946 asks."""
    if np.ptp(rings[0][:, 0]) < 180:
        return [rings]
    from shapely import Polygon, box, get_parts

    outer, *holes = (np.c_[ring[:, 0] % 360, ring[:, 1]] for ring in rings)
    halves = {shift: Polygon(outer, holes).intersection(box(shift / 2, -90, 180 + shift / 2, 90)) for shift in (0, 360)}
    return [
        [np.array(ring.coords) - [shift, 0] for ring in (part.exterior, *part.interiors)]
        for shift, half in halves.items()
        for part in get_parts(half)
        if part.area
    ]


def _outlines(place: Georeference, inside: np.ndarray, corner: Sequence[int]) -> dict[str, Any]:
    from rasterio.features import shapes

    polygons = []
    outlines = (shape["coordinates"] for shape, _ in shapes(inside.astype(np.uint8), inside))
    on_globe = ([_degrees(place, np.array(ring)[:, ::-1] + corner - 0.5) for ring in rings] for rings in outlines)
    for rings in (part for polygon in on_globe for part in _cut_at_antimeridian(polygon)):
        turns = [(x[:-1] @ y[1:] - x[1:] @ y[:-1]) for x, y in ((ring - ring[0]).T for ring in rings)]
        # The outer ring runs anticlockwise and holes clockwise (RFC 7946).
        polygons.append(
            [
                ring[:: 1 if (turn > 0) == (i == 0) else -1].round(10).tolist()
                for i, (ring, turn) in enumerate(zip(rings, turns))
            ]
        )
    return (
        {"type": "MultiPolygon", "coordinates": polygons}
        if len(polygons) > 1
        else {"type": "Polygon", "coordinates": polygons[0]}
    )


def features_of(
    place: Georeference, rows: Sequence[Mapping[str, Any]], labels: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """A feature for each row of a table with `row` and `col`: a point, or with `labels` the outline of its `id`."""
    features = []
    with reading("The georeference", "coordinates in WGS 84"):
        centres = np.reshape([(row["row"], row["col"]) for row in rows], (-1, 2))
        for row, point, area in (
            zip(rows, _degrees(place, centres).tolist(), pixel_areas(place, centres)) if rows else ()
        ):
            geometry, facts = {"type": "Point", "coordinates": point}, {"longitude": point[0], "latitude": point[1]}
            if labels is not None:
                inside = labels[row["top"] : row["bottom"], row["left"] : row["right"]] == row["id"]
                geometry, facts["area_m2"] = (
                    _outlines(place, inside, (row["top"], row["left"])),
                    float(area * row["area"]),
                )
            features.append({"type": "Feature", "geometry": geometry, "properties": {**row, **facts}})
    return features


def write_geojson(path: Path, features: list[dict[str, Any]]) -> None:
    """One layer."""
    write_json(path, {"type": "FeatureCollection", "features": features})
