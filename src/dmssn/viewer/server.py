"""`view`: the report's page, live."""

from __future__ import annotations

import os
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Unpack

import uvicorn

from dmssn.errors import InputError
from dmssn.io.cubes import ReadOptions, takes_reading
from dmssn.models.loading import ModelLike
from dmssn.outputs.scenes import SceneFolder
from dmssn.tasks.correcting import Correcting
from dmssn.viewer.guard import Guard
from dmssn.viewer.keeper import Keeper
from dmssn.viewer.routes import application

PathLike = str | os.PathLike[str]


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port} cannot be used ({error}). Choose another, or leave it out.") from error


@contextmanager
def _until_stopped() -> Iterator[None]:
    """End a block quietly at Ctrl-C, and likewise when the system asks the process to end."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        yield


@takes_reading
def view(
    source: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    model: ModelLike = "universal",
    port: int = 0,
    browser: bool = True,
    threshold: float = 0.5,
    min_area: int = 1,
    pixel_size: float | None = None,
    device: str = "auto",
    **reading: Unpack[ReadOptions],
) -> None:
    """Show scenes in a browser, where clicks correct them. It prints its address, and returns at Ctrl-C.

    Args:
        source: Files and folders.
        output: The results folder. It also gets the taught model and its clicks.
        model: `universal` (the default), `universal-large`, or a model file.
        port: On 127.0.0.1; by default any free one.
        browser: Whether to open the page.
        threshold: As in `predict`.
        min_area: As in `predict`.
        pixel_size: As in `predict`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        reading: Options of `read`.

    Example:
        >>> dmssn.view("trays", "results", port=8765, browser=False)
    """
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    options: dict[str, Any] = {"threshold": threshold, "min_area": min_area, "pixel_size": pixel_size, **reading}
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        work = Correcting(sources, SceneFolder(output, None), model, device, options)
        stack.callback(work.close)
        keeper, secret = Keeper(work), secrets.token_urlsafe(24)
        guard, address = (
            Guard(application(work, keeper, secret), secret),
            f"http://127.0.0.1:{listener.getsockname()[1]}",
        )
        keeper.start()
        stack.callback(keeper.finish)
        with _until_stopped():
            print(f"Open {address}/{secret}/ and press Ctrl-C here to stop.", flush=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=[f"{address}/{guard.ticket}"], daemon=True).start()
            # There is no access log, since every path holds the secret.
            settings = uvicorn.Config(
                guard, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
            )
            uvicorn.Server(settings).run([listener])
