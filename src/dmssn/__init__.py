"""Find the objects that stand out in a hyperspectral image."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dmssn.errors import InputError

if TYPE_CHECKING:
    from dmssn import metrics, nn
    from dmssn.cube import Cube
    from dmssn.io.cubes import read
    from dmssn.models import load_model
    from dmssn.tasks.classification import classify
    from dmssn.tasks.description import info
    from dmssn.tasks.detection import detect
    from dmssn.tasks.encoding import decode, encode
    from dmssn.tasks.evaluation import evaluate
    from dmssn.tasks.fitting import train
    from dmssn.tasks.materials import homogenize
    from dmssn.tasks.onnx import export
    from dmssn.tasks.saliency import predict
    from dmssn.tasks.simulation import demo, simulate

__version__ = "0.1.0"
__all__ = [
    "Cube", "InputError", "classify", "decode", "demo", "detect", "encode", "evaluate", "export", "homogenize", "info",
    "load_model", "metrics", "nn", "predict", "read", "simulate", "train",
]  # fmt: skip

# Imported on first use, so that reading a file does not wait for torch.
_HOMES = {
    "Cube": "cube",
    "read": "io.cubes",
    "load_model": "models",
    "classify": "tasks.classification",
    "info": "tasks.description",
    "detect": "tasks.detection",
    "encode": "tasks.encoding",
    "decode": "tasks.encoding",
    "evaluate": "tasks.evaluation",
    "train": "tasks.fitting",
    "homogenize": "tasks.materials",
    "export": "tasks.onnx",
    "predict": "tasks.saliency",
    "simulate": "tasks.simulation",
    "demo": "tasks.simulation",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"dmssn.{_HOMES[name]}"), name)
    if name in ("metrics", "nn"):
        return import_module(f"dmssn.{name}")
    raise AttributeError(f"module 'dmssn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
