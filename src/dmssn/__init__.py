"""Find the objects that stand out in a hyperspectral image."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dmssn.errors import InputError

if TYPE_CHECKING:
    from dmssn import metrics, nn
    from dmssn.cube import Cube
    from dmssn.io.cubes import read
    from dmssn.models import load_model
    from dmssn.tasks.classify import classify
    from dmssn.tasks.detect import detect
    from dmssn.tasks.encode import decode, encode
    from dmssn.tasks.evaluate import evaluate
    from dmssn.tasks.export import export
    from dmssn.tasks.homogenize import homogenize
    from dmssn.tasks.info import info
    from dmssn.tasks.measure import measure
    from dmssn.tasks.predict import predict
    from dmssn.tasks.simulate import demo, simulate
    from dmssn.tasks.teach import teach
    from dmssn.tasks.train import train
    from dmssn.viewer.server import view

__version__ = "0.1.0"
__all__ = [
    "Cube", "InputError", "classify", "decode", "demo", "detect", "encode", "evaluate", "export", "homogenize", "info",
    "load_model", "measure", "metrics", "nn", "predict", "read", "simulate", "teach", "train", "view",
]  # fmt: skip

# Imported on first use, so that reading a file does not wait for torch.
_HOMES = {
    "Cube": "cube",
    "read": "io.cubes",
    "load_model": "models",
    "classify": "tasks.classify",
    "info": "tasks.info",
    "detect": "tasks.detect",
    "encode": "tasks.encode",
    "decode": "tasks.encode",
    "evaluate": "tasks.evaluate",
    "teach": "tasks.teach",
    "train": "tasks.train",
    "view": "viewer.server",
    "homogenize": "tasks.homogenize",
    "export": "tasks.export",
    "measure": "tasks.measure",
    "predict": "tasks.predict",
    "simulate": "tasks.simulate",
    "demo": "tasks.simulate",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"dmssn.{_HOMES[name]}"), name)
    if name in ("metrics", "nn"):
        return import_module(f"dmssn.{name}")
    raise AttributeError(f"module 'dmssn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
