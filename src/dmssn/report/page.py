"""Offline HTML pages. Users' text reaches them only escaped, or as JSON that scripts set as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image

from dmssn.io.atomic import writing
from dmssn.io.maps import as_bytes
from dmssn.report.pictures import colour_picture, data_url, heat, palette, peaks
from dmssn.results import Saliency
from dmssn.spectral.resample import resize_nearest

PLOTTED_OBJECTS = 12
TEMPLATES = Environment(loader=PackageLoader("dmssn.report"), autoescape=True)


def _short(values: np.ndarray) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in values.tolist()]


def scene_view(result: Saliency) -> dict[str, Any]:
    """All that the page shows of one scene, as JSON."""
    cube, insight, good = result.cube, result.insight, result.good_bands
    picture, title = colour_picture(cube, good, result.valid)
    materials, (rows, cols) = insight.materials, insight.box
    outside = ~resize_nearest(result.mask[insight.box], materials.labels.shape) & (materials.labels >= 0)
    shares = np.bincount(materials.labels[outside], minlength=len(materials.spectra))
    axis = np.arange(cube.shape[2]) if cube.wavelengths is None else cube.wavelengths
    order = np.flatnonzero(good)[np.argsort(axis[good], kind="stable")]
    # The materials' bands are equal groups of these.
    groups = np.arange(len(order)) * materials.spectra.shape[1] // len(order)
    largest = sorted(result.objects, key=lambda found: -found.area)[:PLOTTED_OBJECTS]
    shown = order[:: 1 + len(order) // 250]
    return {
        "shape": cube.shape,
        "title": title,
        "picture": data_url(picture, "JPEG" if picture.width * picture.height > 200**2 else "PNG"),
        "saliency": data_url(Image.fromarray(as_bytes(peaks(result.saliency, (picture.height, picture.width))))),
        "threshold": result.threshold,
        "box": [rows.start, cols.start, rows.stop, cols.stop],
        "labels": data_url(Image.fromarray((materials.labels + 1).astype(np.uint8))),
        "heads": [data_url(heat(head / (head.max() or 1)), "JPEG") for head in insight.heads],
        "unit": "Band" if cube.wavelengths is None else "Wavelength (nm)",
        "axis": _short(axis[shown]),
        "coarse_axis": _short(np.bincount(groups, axis[order]) / np.bincount(groups)),
        "materials": [_short(spectrum) for spectrum in materials.spectra],
        "background": _short(shares @ materials.spectra / shares.sum()) if shares.any() else None,
        "count": len(result.objects),
        "objects": [
            {
                "id": x.id,
                "area": x.area,
                "score": round(x.score, 2),
                "at": x.centroid,
                "spectrum": _short(x.spectrum[shown]),
            }
            for x in largest
        ],
    }


def _render(path: Path, template: str, **content: Any) -> None:
    with writing(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(TEMPLATES.get_template(template).generate(**content))


def write_scene_page(path: Path, model: str, scenes: Iterable[dict[str, Any]]) -> None:
    """The page of `predict`. A scene has a `name`, and either an `error` or what `scene_view` gives."""
    _render(path, "scenes.html", model=model, scenes=scenes, colours=palette(32).tolist())


@dataclass(frozen=True)
class Section:
    """A part of a plain page: a heading, then any of text, a picture and a table whose first row is its header."""

    heading: str
    text: str = ""
    picture: Image.Image | None = None
    table: Sequence[Sequence[object]] = ()


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """A page without scripts."""
    _render(path, "plain.html", title=title, sections=sections, data_url=data_url)
