"""The pages of `detect` and `classify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dmssn.metrics.targets import detection_counts
from dmssn.report.page import Section, Tinted, write_page
from dmssn.report.pictures import OUTLINE, colour_picture, display_size, heat, outlined, palette, panels, peaks
from dmssn.report.plots import Plot, line_plots
from dmssn.results import Classification, Detection, Search
from dmssn.spectral.colour import Rendering
from dmssn.spectral.pixels import Pixels, stretched
from dmssn.spectral.resample import resize_nearest

CloseUps = dict[tuple[str, int, int], Image.Image]  # by scene, row and column
MARKED, PLOTTED, SHOWN, CLOSE_UP = (
    10,
    5,
    24,
    24,
)  # detections that are marked, plotted, and shown with these pixels around
FALSE = (255, 70, 70)


def _verdicts(result: Detection, truth: np.ndarray) -> list[str]:
    """A detection is true on a target or beside it."""
    near = [truth[max(0, x["row"] - 1) : x["row"] + 2, max(0, x["col"] - 1) : x["col"] + 2] for x in result.detections]
    return ["true" if (part > 0).any() else "unlabelled" if (part < 0).all() else "false" for part in near]


def _marked(picture: Image.Image, result: Detection, verdicts: list[str]) -> Image.Image:
    zoom = max(1, 400 // max(picture.size))
    marked = picture.resize((picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST)
    draw, ratio = ImageDraw.Draw(marked), marked.width / result.scores.shape[1]
    for hit, verdict in zip(result.detections[:MARKED], verdicts):
        x, y, colour = (hit["col"] + 0.5) * ratio, (hit["row"] + 0.5) * ratio, FALSE if verdict == "false" else OUTLINE
        draw.circle((x, y), 9, outline=colour, width=2)
        draw.text(
            (x + 10, y), str(hit["rank"]), colour, ImageFont.load_default(14), stroke_width=1, stroke_fill="black"
        )
    return marked


def _with_colour_bar(picture: Image.Image, low: float, high: float) -> Image.Image:
    sheet, font = Image.new("RGB", (max(picture.width, 320), picture.height + 40), "white"), ImageFont.load_default(14)
    sheet.paste(picture)
    sheet.paste(heat(np.tile(np.linspace(0, 1, 300), (14, 1))), (8, picture.height))
    for x, text, anchor in (8, f"{low:.3g}", "la"), (158, "score", "ma"), (308, f"{high:.3g}", "ra"):
        ImageDraw.Draw(sheet).text((x, picture.height + 17), text, "#222", font, anchor)
    return sheet


def _spectra(result: Detection, pixels: Pixels) -> Plot:
    cube = pixels.cube
    axis = np.arange(cube.shape[2]) if cube.wavelengths is None else cube.wavelengths
    order, spectra = np.argsort(axis, kind="stable"), {"target": result.target}
    for hit in result.detections[:PLOTTED]:
        values = cube.measured(slice(hit["row"], hit["row"] + 1), slice(hit["col"], hit["col"] + 1))[0, 0]
        spectra[f"detection {hit['rank']}"] = np.where(pixels.good, values, np.nan)
    lines = {name: (axis[order], values[order]) for name, values in spectra.items()}
    return Plot("Spectra", "Band" if cube.wavelengths is None else "Wavelength (nm)", "Value", lines)


def _curves(result: Detection, valid: np.ndarray, truth: np.ndarray, method: str) -> list[Plot]:
    scores = np.where(valid, result.scores, np.nan)[truth >= 0]
    counts = detection_counts(scores, truth[truth >= 0] > 0)
    levels = np.unique(np.append(counts.values[counts.positives > 0][-2000:], np.linspace(0, 1, 200)))
    hits, alarms = counts.above(levels)
    found, false = hits / max(hits[0], 1), alarms / max(alarms[0], 1)
    thresholds = np.interp(levels, (0, 1), (np.nanmin(scores), np.nanmax(scores)))
    shares = {"detections": (thresholds, found), "false alarms": (thresholds, false)}
    return [
        Plot("ROC", "False alarms", "Detections", {method: (false.clip(0.5 / max(alarms[0], 1)), found)}, log_x=True),
        Plot("Precision and recall", "Recall", "Precision", {method: (found, hits / np.maximum(hits + alarms, 1))}),
        Plot("Against the threshold", "Score", "Share of pixels above it", shares),
    ]


def write_detection_page(path: Path, result: Detection, pixels: Pixels, method: str, truth: np.ndarray | None) -> None:
    """The scene with its first detections, the scores, the spectra and, given the truth, the curves."""
    picture, title = colour_picture(pixels.cube, pixels.good, pixels.valid)
    verdicts = [""] * len(result.detections) if truth is None else _verdicts(result, truth)
    size, marked = (picture.height, picture.width), _marked(picture, result, verdicts)
    pictures = {f"{title}, first {MARKED} detections": marked, "Scores": heat(peaks(stretched(result.scores), size))}
    if truth is not None:
        pictures["Truth"] = outlined(picture, peaks(truth > 0, size))
    sheet = panels(pictures, round(np.sqrt(marked.width * marked.height)))
    sheet = _with_colour_bar(sheet, result.scores.min(), result.scores.max())
    sections = [
        Section(pixels.cube.name, "" if truth is None else "False detections are red.", sheet),
        Section("The target and the first detections", picture=line_plots([_spectra(result, pixels)], width=8)),
    ]
    if truth is not None:
        curves = line_plots(_curves(result, pixels.valid, truth, method))
        sections.append(Section("Scores", picture=curves, table=[list(result.metrics), list(result.metrics.values())]))
    rows = (
        [*hit.values(), Tinted(x, (*FALSE, 0.4)) if x == "false" else x] for hit, x in zip(result.detections, verdicts)
    )
    header = ["rank", "row", "col", "score", "" if truth is None else "verdict"]
    write_page(path, f"Target detection with {method}", [*sections, Section("Detections", table=[header, *rows])])


def close_ups(pixels: Pixels, scene: str, ranked: list[dict[str, Any]]) -> CloseUps:
    """Pictures of those of the first detections that lie in this scene."""
    hits, pictures = [(x["row"], x["col"]) for x in ranked[:SHOWN] if x["scene"] == scene], {}
    if not hits:
        return {}
    cube, rendering = pixels.cube, Rendering.of(pixels.cube, pixels.good)
    rendering = rendering.fitted(cube, *rendering.values(cube, pixels.valid, display_size(cube.shape, 100)))
    for row, col in hits:
        rows, cols = (slice(max(0, at - CLOSE_UP), at + CLOSE_UP + 1) for at in (row, col))
        valid = pixels.valid[rows, cols]
        image = Image.fromarray(rendering.colours(*rendering.values(cube.crop(rows, cols), valid, valid.shape)))
        corner, side = (col - cols.start - CLOSE_UP, row - rows.start - CLOSE_UP), 2 * CLOSE_UP + 1
        image = image.crop((*corner, corner[0] + side, corner[1] + side)).resize(
            (3 * side,) * 2, Image.Resampling.NEAREST
        )
        ImageDraw.Draw(image).circle((1.5 * side, 1.5 * side), 16, outline=OUTLINE, width=2)
        pictures[scene, row, col] = image
    return pictures


def write_search_page(path: Path, result: Search, pictures: CloseUps, method: str) -> None:
    """The ranked list of many scenes, with a picture of each of the first, and the scenes that failed."""
    shown = {
        f"{x['rank']}: {x['score']:.3g}": pictures[x["scene"], x["row"], x["col"]] for x in result.detections[:SHOWN]
    }
    titles = list(shown)
    rows = [panels({title: shown[title] for title in titles[at : at + 8]}, 147) for at in range(0, len(titles), 8)]
    sections = [
        Section("" if number else "The first detections, by rank and score", picture=row)
        for number, row in enumerate(rows)
    ]
    sections.append(
        Section("Detections", table=[list(result.detections[0]), *([*x.values()] for x in result.detections)])
    )
    if result.failed:
        sections.append(Section("Failed", table=[["scene", "cause"], *result.failed.items()]))
    write_page(path, f"Target detection with {method}", sections)


def class_colours(classes: np.ndarray) -> dict[int, tuple[int, ...]]:
    """A colour for each class id, and black for no data."""
    return {0: (0, 0, 0)} | {
        number: tuple(rgb) for number, rgb in zip(classes.tolist(), palette(len(classes)).tolist())
    }


def class_picture(labels: np.ndarray, colours: Mapping[int, tuple[int, ...]]) -> Image.Image:
    """A class map in colour."""
    ids = np.array(sorted(colours))
    return Image.fromarray(np.array([colours[number] for number in ids], np.uint8)[np.searchsorted(ids, labels)])


def class_panels(
    labels: np.ndarray, confidence: np.ndarray, pixels: Pixels, colours: Mapping[int, tuple[int, ...]]
) -> Image.Image:
    """The scene, its classes and the confidence."""
    (picture, title), size = colour_picture(pixels.cube, pixels.good, pixels.valid), display_size(labels.shape)
    classes = class_picture(resize_nearest(labels, size), colours)
    return panels({title: picture, "Classes": classes, "Confidence": heat(resize_nearest(confidence, size))}, 380)


def _by_class(scores: Mapping[str, Any], names: Mapping[int, str]) -> list[list[object]]:
    """A class with no test pixel has no scores, which is not the same as 0."""
    columns = ("pixels", "precision", "recall", "f1")
    rows = zip(scores["classes"], *(scores[key] for key in columns))
    return [
        ["class", *columns],
        *([names.get(x, x), count, *(rest if count else ["not scored"] * len(rest))] for x, count, *rest in rows),
    ]


def _confusion(scores: Mapping[str, Any]) -> list[list[object]]:
    """Each cell is shaded by its share of its row: blue where it is right, and red elsewhere."""
    table: list[list[object]] = [["", *scores["classes"]]]
    for true, row in zip(scores["classes"], scores["confusion"]):
        tints = ((40, 110, 220) if guess == true else FALSE for guess in scores["classes"])
        if sum(row):
            table.append(
                [true, *(Tinted(n, (*tint, round(0.8 * (n / sum(row)) ** 0.5, 2))) for n, tint in zip(row, tints))]
            )
    return table


def write_class_page(
    path: Path,
    result: Classification,
    pictures: Mapping[str, Image.Image],
    colours: Mapping[int, tuple[int, ...]],
    model: str,
    tiles: int,
) -> None:
    """The maps of the first tiles, a legend, and any scores."""
    sections = [Section(name, picture=picture) for name, picture in pictures.items()]
    if tiles > len(pictures):
        sections.append(Section("Other tiles", f"{len(pictures)} of {tiles} are shown. The folder map has them all."))
    legend = [[x, Tinted("", (*colour, 1)), result.names.get(x, "")] for x, colour in colours.items() if x]
    sections.append(Section("Legend", table=[["class", "colour", "name" if result.names else ""], *legend]))
    scores = result.metrics
    overall = [["OA", "AA", "kappa"], [scores[key] for key in ("oa", "aa", "kappa")]] if scores else []
    sections.append(Section("Accuracy", result.protocol, table=overall))
    if scores:
        sections.append(Section("By class", table=_by_class(scores, result.names)))
        text = f"Rows are the true classes, columns the predicted ones. {result.protocol}"
        sections.append(Section("Confusion", text, table=_confusion(scores)))
    write_page(path, f"Classification with {model}", sections)
