"""The public functions as a whole, and each documented way to extend the package."""

import inspect
import pickle
import typing

import numpy as np
import pytest
import torch

import dmssn
from dmssn.io import products
from dmssn.io.formats import READERS
from dmssn.methods.detectors import DETECTORS
from dmssn.simulator import VIEWS
from dmssn.simulator.scenes import View
from tests.outputs.helpers import agreed_masks
from tests.scenes import iou, save_data_set, scene

FUNCTIONS = [x for x in (getattr(dmssn, name) for name in dmssn.__all__) if inspect.isfunction(x)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_every_function_is_typed_and_shown_by_example(function):
    signature = inspect.signature(function)
    for hint in (signature.return_annotation, *(parameter.annotation for parameter in signature.parameters.values())):
        assert hint not in (inspect.Parameter.empty, typing.Any, "Any")
    assert f"dmssn.{function.__name__}(" in function.__doc__.partition("Example:")[2]
    if "reading" in signature.parameters:
        with pytest.raises(dmssn.InputError, match=r"no option wavelenghts=\. Did you mean wavelengths="):
            function(None, wavelenghts=[1])


@pytest.mark.parametrize("option", [{"format": "gif"}, {"resume": True}, {"overwrite": True}])
def test_an_option_about_files_needs_an_output(option):
    cube, mask = scene()
    for call in lambda: dmssn.predict(cube, **option), lambda: dmssn.measure(cube, mask, **option):
        with pytest.raises(dmssn.InputError, match=f"{next(iter(option))}= means nothing"):
            call()


def test_messages_are_in_the_callers_terms(tmp_path, refused):
    np.save(path := tmp_path / "my --top.npy", scene()[0])
    dmssn.predict(path, tmp_path / "out")
    with pytest.raises(dmssn.InputError, match="Add resume=True to skip it, or overwrite=True") as error:
        dmssn.predict(path, tmp_path / "out")
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    with pytest.raises(dmssn.InputError, match=r"^roi=0:999,0:9 is not inside .*my --top\.npy"):
        dmssn.read(path, roi="0:999,0:9")
    assert "Add --resume to skip it, or --overwrite" in refused("predict", path, "-o", tmp_path / "out")


def test_every_listed_model_loads():
    assert [dmssn.load_model(name).name for name in dmssn.list_models()] == dmssn.list_models()


def test_a_saliency_method(tmp_path):
    class Blue(dmssn.models.Model):
        name = "blue"

        def saliency(self, cube):
            return np.asarray(cube)[..., 0] > 0.4

    cube, mask = scene()
    dmssn.predict(cube, tmp_path, model=Blue())
    assert (agreed_masks(tmp_path)["scene"] == mask).all()
    Blue.saliency = lambda self, cube: 9 * np.asarray(cube)[..., 0]
    with pytest.raises(dmssn.InputError, match="from 0 to 1"):
        Blue().predict(cube)


def test_a_block(tmp_path, monkeypatch):
    class Mixer(torch.nn.Conv2d):
        def __init__(self, width, heads, key_stride, mlp_ratio, dropout):
            super().__init__(width, width, 3, padding=1)

    with monkeypatch.context() as patch:
        patch.setitem(dmssn.nn.BLOCKS, "mixer", Mixer)
        config = {"network": {"block": "mixer"}, "distill": False, "training": {"epochs": 1, "batch_size": 2}}
        run = dmssn.train(save_data_set(tmp_path / "data", 2), tmp_path / "run", preset="paper", config=config)
        assert any(isinstance(module, Mixer) for module in dmssn.load_model(run.model).network.modules())
    with pytest.raises(dmssn.InputError, match=r"block 'mixer'\. Register it"):
        dmssn.load_model(run.model)


def test_a_format_and_a_product(tmp_path, monkeypatch):
    cube, mask = scene()
    cube.tofile(tmp_path / "one.plain")
    cube.tofile(tmp_path / "one_preview.plain")

    def read_plain(path, variable, band_axis):
        return dmssn.Cube(np.fromfile(path, cube.dtype).reshape(cube.shape), path=path)

    def recognize(path):
        return products.Item("Maker", path, aside="a preview") if path.stem.endswith("_preview") else None

    monkeypatch.setitem(READERS, ".plain", read_plain)
    monkeypatch.setattr(products, "PRODUCTS", [recognize, *products.PRODUCTS])
    assert list(dmssn.predict(tmp_path, tmp_path / "out").objects) == ["one"]
    assert iou(agreed_masks(tmp_path / "out")["one"], mask) > 0.9


def test_a_detector(monkeypatch):
    def nearest(pixels, target):
        return pixels.map(lambda values: -np.abs(values - target).sum(1))

    monkeypatch.setitem(DETECTORS, "nearest", nearest)
    cube, mask = scene()
    assert dmssn.detect(cube, mask, method="nearest", truth=mask).metrics["ap"] == 1


def test_a_kind_of_simulated_scene(tmp_path, monkeypatch):
    def paint(canvas, empty, infrared):
        canvas.fill(canvas.look(np.full(206, 0.1)))
        canvas.pen(canvas.centre, 0.25, salient=True).box(0, 1, 1, canvas.look(np.full(206, 0.8)))

    monkeypatch.setitem(VIEWS, "square", View(paint, share=0, emptiness=0, sides=(64, 64)))
    dmssn.simulate(tmp_path, 1, view="square", size=64, bands=8)
    assert dmssn.measure(
        *(next((tmp_path / x).glob(y)) for x, y in (("cubes", "*.hdr"), ("masks", "*")))
    ).mask.mean() == pytest.approx(0.25, abs=0.02)
