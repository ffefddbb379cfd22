import os
from pathlib import Path

import pytest
from hypothesis import settings

from dmssn.cli import run

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real():
    """The folder of real data, which is not part of the project."""
    folder = Path(os.environ.get("DMSSN_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("no real data; set DMSSN_DATA")
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command line, and gives its status, output and messages."""

    def call(*arguments):
        capsys.readouterr()
        return run([str(argument) for argument in arguments]), *capsys.readouterr()

    return call


@pytest.fixture
def refused(cli):
    """Runs a command line that must end with status 2 and one line, and gives that line."""

    def call(*arguments):
        status, _, messages = cli(*arguments)
        assert (status, len(messages.splitlines())) == (2, 1), messages
        return messages

    return call
