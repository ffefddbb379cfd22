"""The thread that keeps a results folder up to date while its scenes are looked at."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dmssn.errors import InputError
from dmssn.tasks.correcting import Correcting

PAUSE = 0.7  # seconds after a user's request, in which another is likely and so nothing else is started
FIRST_PAUSE = 0.5  # and this much more at the start, while the page loads


class Keeper(threading.Thread):
    """Writes the scenes that were just corrected first; then any that were asked for; then the shared files."""

    def __init__(self, work: Correcting) -> None:
        super().__init__(daemon=True)
        self.work, self._changed = work, threading.Condition()
        self._urgent: dict[str, None] = {}
        self._queue, self._total, self._replacing = list(work.jobs), len(work.jobs), False
        self._shared_is_old, self._busy, self._stopping = True, False, False
        self._requests, self._last_request = 0, time.monotonic() + FIRST_PAUSE
        self._problem: str | None = None

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For a request that a user is waiting for."""
        with self._changed:
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._requests -= 1
                self._last_request = time.monotonic()
                self._changed.notify_all()

    def corrected(self, name: str) -> None:
        """Note that a scene's files are out of date."""
        with self._changed:
            self._urgent[name], self._shared_is_old, self._problem = None, True, None
            self._changed.notify_all()

    def apply_to_all(self) -> None:
        """Bring every scene up to date, whatever made its files."""
        with self._changed:
            self._queue, self._total, self._replacing = list(self.work.jobs), len(self.work.jobs), True
            self._shared_is_old, self._problem = True, None
            self._changed.notify_all()

    def cancel(self) -> None:
        """Leave the scenes that are not done as they are."""
        with self._changed:
            self._queue = []

    def status(self) -> dict[str, Any]:
        """How far it is, whether everything is on disk, and why not if writing failed."""
        with self._changed:
            saved = not (self._urgent or self._queue or self._shared_is_old or self._busy or self._problem)
            return {"left": len(self._queue), "total": self._total, "saved": saved, "problem": self._problem}

    def finish(self) -> None:
        """Write what was corrected, and end."""
        with self._changed:
            self._queue, self._stopping = [], True
            self._changed.notify_all()
        self.join()
        if self._problem:
            raise InputError(self._problem)

    def _next(self) -> tuple[str | None, bool] | None:
        """Wait for work: a scene or None for the shared files, and whether to replace what is there."""
        with self._changed:
            self._busy = False
            while not self._stopping:
                pause = self._last_request + PAUSE - time.monotonic()
                has_work = self._urgent or self._queue or self._shared_is_old
                if has_work and not self._requests and pause <= 0:
                    break
                self._changed.wait(pause if has_work and pause > 0 else None)
            self._busy = True
            if self._urgent:
                name = next(iter(self._urgent))
                del self._urgent[name]
                return name, True
            if self._queue:
                return self._queue.pop(0), self._replacing
            shared, self._shared_is_old = self._shared_is_old, False
            return (None, True) if shared else None

    def run(self) -> None:
        """See the class."""
        while task := self._next():
            name, replacing = task
            try:
                if name is None:
                    self.work.write_shared()
                elif not self.work.is_current(name) and (replacing or self.work.is_owed(name)):
                    self.work.write(name)
            except Exception as error:  # such as a full disk; the page must go on, and must say so
                with self._changed:
                    self._problem = str(error) if isinstance(error, InputError) else repr(error)
