"""`kernel`: how every hand-written loop is compiled.

The loops are serial and release the GIL: numba's own thread pool does not survive a fork.
In a hot loop, `x[i] = max(x[i], y)` compiles to a masked store, slow on some processors; `np.maximum` does not.
"""

import sys
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event

from dmssn.progress import log


class _Notice(event.Listener):
    """Tells someone at a terminal why the first run after an install takes seconds longer."""

    told = False

    def on_start(self, compiling: Any) -> None:
        ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("dmssn.")
        if ours and not self.told and sys.stderr and sys.stderr.isatty():
            self.told = True
            log.info("Compiling for this processor, which later runs need not do.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop on first use, and keep it on disk if there is anywhere to write."""
    options = {"nogil": True, "fastmath": {"contract", "reassoc"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        return njit(**options)(function)
