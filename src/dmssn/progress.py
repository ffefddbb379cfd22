"""How long jobs tell their caller how far they are."""

import logging
from collections.abc import Callable
from itertools import count

from dmssn.wording import for_caller

# Called with a stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]
log = logging.getLogger("dmssn")


def _reworded(record: logging.LogRecord) -> bool:
    record.msg = for_caller(str(record.msg))
    return True


log.addFilter(_reworded)


def counter(progress: Progress | None, stage: str, total: int, done: int = 0) -> Callable[[], None]:
    """Announce a stage, and return the function to call after each of its steps."""
    if progress is None:
        return lambda: None
    progress(stage, done, total)
    steps = count(done + 1)
    return lambda: progress(stage, next(steps), total)
