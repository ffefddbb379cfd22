"""A taught model and a viewer's journal as release 0.2.0 wrote them. They are never remade."""

import shutil
from pathlib import Path

import dmssn
from dmssn.outputs.scenes import SceneFolder
from dmssn.tasks.correcting import Correcting
from tests.scenes import iou

FILES, FIRST = Path(__file__).with_name("release-0.2"), Path(__file__).with_name("version-1")
CUBE = FIRST / "data/cubes/a.npy"


def test_a_taught_model():
    model, true = dmssn.load_model(FILES / "taught.safetensors"), dmssn.measure(CUBE, FIRST / "data/masks/a.png")
    result = model.predict(3 * true.cube.raw[::-1])
    assert [x.label for x in result.objects] == model.labels == ["thing"] and iou(result.mask[::-1], true.mask) > 0.8
    assert model.clicks == [("a.npy", *map(round, true.objects[0].centroid), "thing")]


def test_a_journal(tmp_path):
    (tmp_path / ".dmssn").mkdir()
    shutil.copy(FILES / "journal.json", tmp_path / ".dmssn/.journal.json")
    work = Correcting({"a": CUBE}, SceneFolder(tmp_path, None), FIRST / "universal", "cpu", {})
    clicked, brushed = work.result("a").objects
    work.close()
    assert clicked.label == "thing" and brushed.area == 3 * 10 + 2
