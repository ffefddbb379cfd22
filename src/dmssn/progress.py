"""How long jobs tell their caller how far they are."""

import logging
from collections.abc import Callable
from itertools import count

# Called with a stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]
log = logging.getLogger("dmssn")


def counter(progress: Progress | None, stage: str, total: int, done: int = 0) -> Callable[[], None]:
    """Announce a stage, and return the function to call after each of its steps."""
    if progress is None:
        return lambda: None
    progress(stage, done, total)
    steps = count(done + 1)
    return lambda: progress(stage, next(steps), total)
