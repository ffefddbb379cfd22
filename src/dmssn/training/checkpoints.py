"""Lightning's checkpoints as atomic safetensors files, in place of pickles."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.plugins.io import CheckpointIO

from dmssn.io.tensors import read_tensors, write_tensors


def _pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, torch.Tensor):
        arrays[name := str(len(arrays))] = value.detach().cpu().numpy()
        return {"tensor": name}
    if isinstance(value, dict):  # as pairs, because JSON would turn the optimizer's integer keys into text
        return {"items": [[key, _pack(item, arrays)] for key, item in value.items()]}
    return [_pack(item, arrays) for item in value] if isinstance(value, list | tuple) else value


def _unpack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        if "tensor" in value:
            return torch.from_numpy(arrays[value["tensor"]])
        return {key: _unpack(item, arrays) for key, item in value["items"]}
    return [_unpack(item, arrays) for item in value] if isinstance(value, list) else value


class SafeCheckpoints(CheckpointIO):
    """The plugin that stores them."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write one."""
        arrays: dict[str, np.ndarray] = {}
        structure = _pack(checkpoint, arrays)
        write_tensors(Path(path), "checkpoint", arrays, structure)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        """Read one."""
        arrays, structure = read_tensors(Path(path), "checkpoint")
        return _unpack(structure, arrays)

    def remove_checkpoint(self, path: Any) -> None:
        """Delete one."""
        Path(path).unlink(missing_ok=True)
