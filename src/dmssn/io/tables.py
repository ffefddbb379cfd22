"""Columns of numbers in text files, as spectrometers and spreadsheets save them; and CSV that spreadsheets open."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmssn.errors import InputError, reading, require
from dmssn.io.atomic import writing

LARGEST = 1 << 25  # bytes
_CELL = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?|nan", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's error, such as #DIV/0!
_UNIT = re.compile("(?<=\\d)\\s*(nm|[uµμ\ufffd]m|%)", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?") for mark, other in (".,", ",.")}


@dataclass(frozen=True)
class Table:
    """Numbers (rows, columns), and the text above them."""

    values: np.ndarray
    heading: str
    names: list[str]


def _delimiter(lines: list[str]) -> str | None:
    """None stands for white space."""
    body = [line for line in lines if re.search(r"\d", line)][-400:]

    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line.strip())) for line in body) > len(body)

    for mark in ";", "\t", "|":
        if most(re.escape(mark)):
            return mark
    return "," if most(",") and not most(r"\d,\d+ +[-+]?\d|\d +[-+]?\d+,\d") else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) if delimiter else line.split()
    # Some spectrometers write pairs, `325.0, 0.07`, between tabs.
    cells = [part.strip(' "') for cell in cells for part in re.split(r"(?<=\d), +(?=[-\d])", cell)]
    cells = [cell.replace(" ", "") if re.fullmatch(r"\d{1,3}( \d{3})+([.,]\d+)?", cell) else cell for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _decimal_mark(cells: list[str], path: Path) -> str:
    marks = {mark for mark in ".," for cell in cells if mark in cell and not _GROUPED[mark].fullmatch(cell)}
    require(len(marks) < 2, f"{path} mixes points and commas as decimal marks. Use one of them throughout.")
    doubtful = next((cell for cell in cells if "," in cell), None)
    require(marks or not doubtful, f"{path}: {doubtful} could be a decimal or thousands. Use a point for decimals.")
    return marks.pop() if marks else "."


def read_table(path: Path) -> Table:
    """The block of numbers in a text file. Titles, blank lines and columns of text are passed over."""
    with reading(path, "a text table"):
        require(path.stat().st_size <= LARGEST, f"{path} is over 32 MB, too large for a list of numbers.")
        text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig", errors="replace"))
        lines = text.replace("\u2212", "-").split("\n")
        require("\0" not in lines[0], f"{path} is not plain text. Save it as CSV UTF-8.")
        plain = [_UNIT.sub("", line) for line in lines]
        delimiter = _delimiter(plain)
        rows = [[] if _COMMENT.match(line) else _cells(line, delimiter) for line in plain]
    patterns = [tuple(index for index, cell in enumerate(row) if _CELL.fullmatch(cell)) for row in rows]
    counts = Counter(pattern for pattern in patterns if pattern)
    require(counts, f"{path} holds no numbers. Give a text file with one row a band.")
    pattern = max(counts, key=lambda key: counts[key] * len(key))
    found = [number for number, other in enumerate(patterns) if other == pattern]
    first, last = found[0], found[-1]
    # A spoilt row at either end must not pass for a title. A header may hold a number, but not below another header.
    before = patterns[first - 1] if first else ()
    if (
        before
        and set(before) < set(pattern)
        and (0 in before or (first > 1 and len(rows[first - 2]) == len(rows[first])))
    ):
        first -= 1
    last += last + 1 < len(rows) and pattern[0] in patterns[last + 1]
    for number in range(first, last + 1):
        if patterns[number] != pattern and any(rows[number]):
            raise InputError(f"{path}, line {number + 1}: {lines[number][:40]!r} is unlike the other rows. Correct it.")
    cells = [rows[number][index] for number in found for index in pattern]
    headers: list[list[str]] = [[], [], *(row for row in rows[: found[0]] if any(row))]
    higher, above = headers[-2:]
    if len(higher) == len(above) > 1:  # names over their units
        above = [f"{name} {unit}" for name, unit in zip(higher, above)]
    if delimiter == "," and len(pattern) == 2 and len(above) < 2 and len(found) > 2:
        whole = all(re.fullmatch(r"\d+,\d+", plain[number].strip()) for number in found)
        require(
            not whole or cells[0] in ("0", "1") != cells[2],
            f"{path}: {lines[found[0]]!r} could be one decimal or two columns. Use a point, or name the columns.",
        )
    decimal = _decimal_mark(cells, path)
    with reading(path, "a text table"):
        values = [float(cell.replace("," if decimal == "." else ".", "").replace(",", ".")) for cell in cells]
    table, names = np.reshape(values, (len(found), -1)), [above[i] if i < len(above) else "" for i in pattern]
    across = len(table) <= 2 < table.shape[1]
    return Table(table.T if across else table, "\n".join(lines[: found[0]]), [""] * len(table) if across else names)


def _safe(value: object) -> object:
    if isinstance(value, str):  # a spreadsheet would run these as formulas
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r") else value
    if isinstance(value, float):
        return f"{value:.9g}" if value == value else ""
    return value


def unguarded(cell: str) -> str:
    """Text that `write_csv` wrote, without the mark that keeps a spreadsheet from running it."""
    return cell[1:] if _safe(cell[1:]) == cell else cell


@contextmanager
def csv_rows(path: Path, header: Sequence[str]) -> Iterator[Callable[[Sequence[object], str], None]]:
    """Write CSV a row at a time, with the byte-order mark by which Excel knows UTF-8.

    A row is some cells, and then any text that `number_cells` gave.
    """
    with writing(path) as temporary, temporary.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        line = io.StringIO()
        writer = csv.writer(line)

        def write(cells: Sequence[object], numbers: str) -> None:
            line.seek(0)
            line.truncate()
            writer.writerow([_safe(value) for value in cells])
            file.write(f"{line.getvalue()[:-2]}{numbers}\r\n")

        write(header, "")
        yield write


def number_cells(values: Sequence[float]) -> str:
    """Many numbers as the last cells of a row, several times faster than one by one. NaN is left blank."""
    return (",%.9g" * len(values) % tuple(values)).replace("nan", "")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """See `csv_rows`."""
    with csv_rows(path, header) as write:
        for row in rows:
            write(row, "")
