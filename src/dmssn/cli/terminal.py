"""Messages, tables and progress bars."""

import logging
import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dmssn.io.atomic import strict_json
from dmssn.progress import Progress


def _plain(text: str) -> str:
    """One line, with nothing that a terminal would obey or that its encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).encode(encoding, "replace").decode(encoding)


def say(text: str) -> None:
    """Print a line of results."""
    print(_plain(text))


class Messages(logging.Handler):
    """Notes, warnings and errors on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(prefix + _plain(record.getMessage()), file=sys.stderr)


def say_json(content: Any) -> None:
    """Print strict JSON, with null for NaN."""
    print(strict_json(content))


def say_scores(columns: Mapping[str, Mapping[str, float]]) -> None:
    """Print a row for each score and a column for each source."""
    names = list(next(iter(columns.values())))
    left, widths = max(map(len, names)), [max(8, len(title)) + 2 for title in columns]
    say(" " * left + "".join(title.rjust(width) for title, width in zip(columns, widths)))
    for name in names:
        cells = ("-" if math.isnan(scores[name]) else f"{scores[name]:.4f}" for scores in columns.values())
        say(name.ljust(left) + "".join(cell.rjust(width) for cell, width in zip(cells, widths)))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal. A log file gets a line at each tenth of a long stage."""
    if not sys.stderr.isatty():

        def note(stage: str, done: int, total: int) -> None:
            if total >= 200 and done % (total // 10) == 0:
                print(f"{stage}: {done} of {total}", file=sys.stderr, flush=True)

        yield note
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.TextColumn("{task.description}"),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
    )
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def draw(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield draw
