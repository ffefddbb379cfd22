"""A path that permissions hide is named as such: never called missing, never passed over."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import dmssn
from dmssn.io.clicks import read_clicks
from dmssn.io.folders import scan
from dmssn.io.maps import read_plane
from dmssn.io.spectra import read_wavelengths
from dmssn.models.loading import load_model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
NOBODY = 65534
READERS = [dmssn.read, read_clicks, read_plane, read_wavelengths, load_model, lambda path: scan([path])]


@pytest.fixture
def folder():
    """Holds a locked folder, and `scans` with a link into it. Root passes every lock, so it acts as nobody."""
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as name:  # `tmp_path` is closed to other users
        folder = Path(name)
        for inner in "locked/day", "scans":
            (folder / inner).mkdir(parents=True)
            np.save(folder / inner / "a.npy", np.ones((4, 4, 3)))
        (folder / "scans/day").symlink_to(folder / "locked/day")
        folder.chmod(0o755)
        (folder / "locked").chmod(0)
        os.seteuid(user or NOBODY)
        yield folder
        os.seteuid(user)


@pytest.mark.parametrize("read", READERS)
def test_a_hidden_file_is_told_from_a_missing_one(folder, read):
    with pytest.raises(dmssn.InputError, match="permission denied"):
        read(folder / "locked/day/a.npy")
    with pytest.raises(dmssn.InputError, match=r"does not exist|neither a model file"):
        read(folder / "scans/b.npy")


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("name", ["a\0b.npy", "a" * 5000], ids=["null", "long"])
def test_an_impossible_name_is_a_missing_file(read, name):
    with pytest.raises(dmssn.InputError, match=r"does not exist|neither a model file"):
        read(Path(name))


def test_a_linked_folder_that_is_hidden_is_not_passed_over(folder):
    with pytest.raises(dmssn.InputError, match="day cannot be reached"):
        scan([folder / "scans"])
