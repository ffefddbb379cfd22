"""Files as release 0.1.0 wrote them, with the results that it gave. They are never remade."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dmssn

FILES = Path(__file__).with_name("version-1")
CUBE = FILES / "data/cubes/a.npy"


@pytest.fixture(scope="module")
def expected():
    return dict(np.load(FILES / "expected.npz"))


def test_the_cues_keep_their_meaning(expected):
    cues = dmssn.load_model(FILES / "universal").inputs(CUBE)["cues"]
    assert np.abs(cues - expected["cues"]).mean((0, 2, 3)).max() < 0.01


@pytest.mark.parametrize("preset", ["universal", "paper"])
def test_a_model(expected, preset):
    # Loose, because processors differ in bfloat16 and in the mixture's rounding.
    assert np.abs(dmssn.predict(CUBE, model=FILES / preset).saliency - expected[preset]).mean() < 0.02


def test_a_run_resumes(expected, tmp_path):
    run = shutil.copytree(FILES / "universal", tmp_path / "run")
    resumed = dmssn.train(FILES / "data", run, config=FILES / "universal.toml", resume=True)
    assert [row["loss"] for row in resumed.history] == expected["losses"].tolist()


def test_a_classifier(expected):
    assert (dmssn.classify(CUBE, model=FILES / "classifier.safetensors").labels == expected["classes"]).mean() > 0.99


def test_an_encoded_cube(expected):
    np.testing.assert_allclose(dmssn.decode(FILES / "code.npy"), expected["decoded"], atol=1e-4)
