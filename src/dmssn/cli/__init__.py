"""The `dmssn` command."""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

import dmssn
from dmssn.cli import learning, remote_sensing, saliency
from dmssn.cli.options import with_reading
from dmssn.cli.terminal import Messages, say
from dmssn.guest import log_level
from dmssn.progress import log
from dmssn.wording import in_shell

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    saliency.demo,
    saliency.info,
    saliency.predict,
    saliency.view,
    learning.teach,
    saliency.measure,
    saliency.evaluate,
    learning.train,
    learning.simulate,
    learning.encode,
    learning.decode,
    remote_sensing.detect,
    remote_sensing.classify,
    learning.export,
):
    app.command()(with_reading(command))


def _version(wanted: bool) -> None:
    if wanted:
        say(dmssn.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Find the objects that stand out in a hyperspectral image."""


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status: 2 for input that cannot be used."""
    handler = Messages()
    log.addHandler(handler)
    propagates, log.propagate = log.propagate, False
    try:
        with log_level(logging.INFO, log.name), in_shell():
            return app(arguments or ["--help"], prog_name="dmssn", standalone_mode=False) or 0
    except (dmssn.InputError, OSError) as error:
        log.error("%s", error)
    except Exception as error:
        if not hasattr(error, "format_message"):  # the parser's errors have no public class
            raise
        log.error("%s. See --help.", error.format_message().rstrip("."))
    finally:
        log.removeHandler(handler)
        log.propagate = propagates
    return 2


def main() -> None:
    """The entry point."""
    # Importing torch makes a million objects that live for ever; searching them for cycles costs half a second.
    gc.set_threshold(200_000, 20, 100)
    # Idle OpenMP threads would spin for milliseconds, and take the cores from this or any other busy program.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    status = run(sys.argv[1:])
    # Frozen objects are not collected at exit, which saves time. But torch's optimizers load Triton where it is
    # installed, and that would list its own as leaked.
    if "triton" not in sys.modules:
        gc.freeze()
    sys.exit(status)
