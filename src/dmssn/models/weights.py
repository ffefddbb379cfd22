"""A trained network with all that is needed to use it: what a model file holds."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dmssn.errors import reading, require
from dmssn.inference.scene import Preparation
from dmssn.io.tensors import read_tensors, write_tensors
from dmssn.nn import DMSSN, Architecture
from dmssn.nn.blocks import BLOCKS

BUNDLED = Path(__file__).with_name("universal.safetensors")
LARGE = BUNDLED.with_name("universal-large.safetensors")  # only the tensors in which it differs from that
NAMED = {"universal": BUNDLED, "universal-large": LARGE}


def model_path(source: str | os.PathLike[str]) -> Path:
    """The file that a name of `NAMED`, a file or a run's folder stands for."""
    path = NAMED.get(source, Path(source)) if isinstance(source, str) else Path(source)
    return path / "model.safetensors" if path.is_dir() else path


def _tuples(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}


@dataclass
class Weights:
    """The network and how it wants its scenes.

    Attributes:
        trained_on: The name and fingerprint of each training scene.
        support: The shift and gain of `supported`, for a calibrated model with no close look.
        shift: What a model with a close look adds to its last logits, so that its best threshold is one half.
        seam_shift: And what it adds to those of the seams, so that it parts objects best.
    """

    network: DMSSN
    preparation: Preparation
    trained_on: dict[str, str] = field(default_factory=dict)
    support: tuple[float, ...] = ()
    shift: float = 0
    seam_shift: float = 0

    def digest(self) -> str:
        """A few characters that differ between models."""
        crc = zlib.crc32(repr((self.support, self.shift, *[self.seam_shift] * bool(self.seam_shift))).encode())
        for tensor in self.network.state_dict().values():
            crc = zlib.crc32(tensor.cpu().numpy().tobytes(), crc)
        return f"{crc:08x}"

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """As arrays and JSON."""
        settings = {
            "architecture": asdict(self.network.architecture),
            "preparation": asdict(self.preparation),
            "trained_on": self.trained_on,
            "support": self.support,
            "shift": self.shift,
            "seam_shift": self.seam_shift,
        }
        return {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}, settings

    def save(self, path: Path) -> None:
        """Write a model file."""
        write_tensors(path, "model", *self.stored())

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: dict[str, Any], path: Path) -> Weights:
        """From what `stored` gave, as it was read from this file."""
        with reading(path, "a dmssn model"), torch.random.fork_rng([]):
            architecture = Architecture(**_tuples(settings["architecture"]))
            require(
                architecture.block in BLOCKS,
                f"{path} uses the block {architecture.block!r}. Register it in dmssn.nn.BLOCKS before loading.",
            )
            network = DMSSN(architecture)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
            preparation = Preparation(**_tuples(settings["preparation"]))
            support, shift = tuple(settings.get("support", ())), settings.get("shift", 0)
            return cls(
                network.eval(), preparation, settings["trained_on"], support, shift, settings.get("seam_shift", 0)
            )

    @classmethod
    def load(cls, source: str | Path) -> Weights:
        """Read a bundled model, a model file, or the model of a run's folder."""
        path = model_path(source)
        arrays, settings = read_tensors(path, "model")
        return cls.restored(read_tensors(BUNDLED, "model")[0] | arrays if path == LARGE else arrays, settings, path)
