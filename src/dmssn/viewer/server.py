"""`view`: the report's page, live."""

# Annotations stay text here, so that `inspect.signature` works without the imports that load torch.
from __future__ import annotations

import os
import secrets
import signal
import socket
import threading
import time
import webbrowser
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Unpack

import uvicorn

from dmssn.errors import InputError
from dmssn.io.cubes import CubeLike, ReadOptions, takes_reading
from dmssn.tasks.inputs import named_scenes
from dmssn.viewer.guard import Guard
from dmssn.viewer.routes import Answers, application

if TYPE_CHECKING:
    from dmssn.models.loading import ModelLike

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


@contextmanager
def _serving(guard: Guard, listener: socket.socket) -> Iterator[None]:
    # There is no access log, since every path holds the secret.
    settings = uvicorn.Config(guard, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _started(
    scenes: dict[str, CubeLike],
    output: PathLike,
    model: ModelLike,
    device: str,
    options: dict[str, Any],
    ending: ExitStack,
) -> Answers:
    """Load the model and open the folder. Importing torch takes a second, in which the browser loads the page."""
    from dmssn.outputs.scenes import SceneFolder
    from dmssn.tasks.correcting import Correcting
    from dmssn.viewer.keeper import Keeper

    work = Correcting(scenes, SceneFolder(output, None), model, device, options)
    ending.callback(work.close)
    keeper = Keeper(work)
    keeper.start()
    ending.callback(keeper.finish)
    return Answers(work, keeper)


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
    scenes, secret, answers = named_scenes(sources, options), secrets.token_urlsafe(24), Future[Answers]()
    guard = Guard(application(answers, secret), secret)
    with _until_stopped(), ExitStack() as after_serving, _listening(port) as listener, _serving(guard, listener):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            print(f"Open {address}/{secret}/ and press Ctrl-C here to stop.", flush=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=[f"{address}/{guard.ticket}"], daemon=True).start()
            answers.set_result(_started(scenes, output, model, device, options, after_serving))
        except BaseException as error:
            answers.set_exception(InputError(f"dmssn view has stopped. {error}"))
            raise
        while True:
            time.sleep(60)  # unlike a lock, this gives way to Ctrl-C on every system
