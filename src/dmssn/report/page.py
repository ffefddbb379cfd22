"""Offline HTML pages. Users' text reaches them only escaped, or as JSON that scripts set as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from PIL import Image

from dmssn.io.atomic import writing
from dmssn.report.encoding import data_url

TEMPLATES = Environment(loader=PackageLoader("dmssn.report"), autoescape=True)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@cache
def _plotly() -> str:
    """plotly.js, from its Python package, which is slow to import and not otherwise needed."""
    spec = find_spec("plotly")
    assert spec and spec.origin, "plotly is a dependency"
    return Path(spec.origin).with_name("package_data").joinpath("plotly.min.js").read_text("utf-8")


def _write(path: Path, parts: Iterable[str]) -> None:
    with writing(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)


def summary(scene: Mapping[str, Any]) -> dict[str, Any]:
    """What the overview needs of a scene before it is shown; `ranked` has each object's id, score, area and label."""
    ranked = [[row["id"], round(row["score"], 4), row["area"], row.get("label")] for row in scene.get("objects", ())]
    return {key: scene.get(key) for key in ("name", "error", "count", "doubt", "corrected")} | {"ranked": ranked}


def scene_page(model: str, scenes: Iterable[dict[str, Any]], live: bool) -> Iterator[str]:
    """The one page of `predict` and `view`. A scene is what `SceneFolder.shown` gives."""
    index: list[dict[str, Any]] = []

    def listed() -> Iterator[dict[str, Any]]:
        for scene in scenes:
            index.append(summary(scene))
            yield scene

    page = TEMPLATES.get_template("scenes.html")
    return page.generate(model=model, scenes=listed(), index=index, live=live, plotly=_plotly())


def write_scene_page(path: Path, model: str, scenes: Iterable[dict[str, Any]]) -> None:
    """As a file that holds everything."""
    _write(path, scene_page(model, scenes, live=False))


@dataclass(frozen=True)
class Tinted:
    """A table's cell with a background: red, green and blue from 0 to 255, and opacity from 0 to 1."""

    value: object
    colour: tuple[float, ...]


@dataclass(frozen=True)
class Section:
    """A part of a plain page: a heading, then any of text, a picture and a table whose first row is its header."""

    heading: str
    text: str = ""
    picture: Image.Image | None = None
    table: Sequence[Sequence[object]] = ()


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """A page without scripts."""
    _write(path, TEMPLATES.get_template("plain.html").generate(title=title, sections=sections, data_url=data_url))
