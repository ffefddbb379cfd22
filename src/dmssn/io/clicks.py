"""Lists of clicks: CSV with the columns cube, row, col and label."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from dmssn.errors import reachable, reading, require
from dmssn.io.tables import LARGEST, unguarded, write_csv

COLUMNS = ("cube", "row", "col", "label")
OTHER_NAMES = {"column": "col"}
Clicks = list[tuple[int, int, str]]


def _names(line: str, delimiter: str) -> list[str]:
    cells = (cell.strip().casefold() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
    return [OTHER_NAMES.get(cell, cell) for cell in cells]


def _cube_path(text: str, listing: Path, where: str) -> Path:
    """A path is taken from the list's own folder, and else from the working one."""
    spellings = text, PureWindowsPath(text).as_posix()
    places = [folder / Path(spelling).expanduser() for folder in (listing.parent, Path()) for spelling in spellings]
    found = next((place for place in places if reachable(place).exists()), None)
    require(found, f"{where}: the cube {text} does not exist. Give its path from the folder of {listing.name}.")
    return (found or Path()).resolve()


def _pixel(text: str, name: str, where: str) -> int:
    """Viewers give places between pixels' centres, which are rounded. Three decimals could be a thousands mark."""
    require(
        re.fullmatch(r"\+?\d+([.,](\d{1,2}|\d{4,}))?|\d([.,]\d+)?[eE][-+]?0?\d", text),
        f"{where}: {text!r} is not a {name}. Give a whole number of pixels, from 0.",
    )
    return int(float(text.replace(",", ".")) + 0.5)


def read_clicks(path: Path) -> dict[Path, Clicks]:
    """Each cube's (row, col, label), in the order of the file."""
    require(reachable(path).is_file(), f"{path} does not exist. Give a CSV file with the columns {', '.join(COLUMNS)}.")
    require(path.stat().st_size <= LARGEST, f"{path} is over 32 MB, too large for a list of clicks.")
    clicks: dict[Path, Clicks] = {}
    with reading(path, "CSV in UTF-8"):
        lines = io.StringIO(path.read_text("utf-8-sig")).readlines()
        headers = (
            (n, mark) for n, line in enumerate(lines[:20]) for mark in ",;\t" if {*COLUMNS} <= {*_names(line, mark)}
        )
        start, delimiter = next(headers, (-1, ""))
        require(start >= 0, f"{path} needs a header with the columns {', '.join(COLUMNS)}.")
        names = _names(lines[start], delimiter)
        require(all(names.count(name) == 1 for name in COLUMNS), f"{path} has two columns of one name. Keep one.")
        table = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
        for cells in table:
            cells, where = [cell.strip() for cell in cells], f"{path}, line {start + 1 + table.line_num}"
            if not any(cells) or _names(lines[start + table.line_num], delimiter) == names:
                continue
            require(not any(cells[len(names) :]), f"{where} has more cells than the header. Quote text with a comma.")
            given = dict(zip(names, cells))
            for name in COLUMNS:
                require(given.get(name), f"{where} has no {name}. Fill it in, or remove the line.")
            click = _pixel(given["row"], "row", where), _pixel(given["col"], "column", where), unguarded(given["label"])
            clicks.setdefault(_cube_path(unguarded(given["cube"]), path, where), []).append(click)
    require(clicks, f"{path} holds no clicks. Add a line for each.")
    return clicks


def write_clicks(path: Path, rows: Iterable[tuple[str, int, int, str]]) -> None:
    """Write a list that `read_clicks` reads."""
    write_csv(path, COLUMNS, rows)
