"""`export`: a network as ONNX."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path

import torch

from dmssn.errors import InputError, require
from dmssn.guest import log_level, no_warnings, own_dice
from dmssn.io.atomic import claim, writing
from dmssn.models import load_model
from dmssn.models.loading import ModelLike
from dmssn.models.network import NetworkModel


def export(model: ModelLike, output: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a model's network with free height and width. It takes `model.inputs(cube)` and gives `logits`.

    Example:
        >>> dmssn.export("universal", "universal.onnx")
    """
    require(find_spec("onnx") and find_spec("onnxscript"), 'Export needs the onnx extra: pip install ".[onnx]".')
    loaded, path = load_model(model, "cpu"), Path(output)
    if not isinstance(loaded, NetworkModel):
        raise InputError(f"{loaded.name} is not a plain network, so it cannot be exported.")
    require(not loaded.network.sight, f"{loaded.name} needs its backbone, so it cannot be exported. Export universal.")
    claim([path], overwrite, [Path(loaded.name)])
    network, preparation, free = loaded.network, loaded.preparation, torch.export.Dim.DYNAMIC
    # Sides that no stride divides, so that none is taken for granted.
    rows, cols, shape = 75, 99, network.architecture
    inputs = {"spectra": torch.ones(1, shape.bands, rows, cols), "valid": torch.ones(1, rows, cols, dtype=torch.bool)}
    if preparation.materials:
        inputs = {
            "spectra": torch.ones(1, preparation.materials, shape.bands),
            "labels": torch.zeros(1, rows, cols).long(),
        }
    if shape.cues:
        inputs["cues"] = torch.ones(1, shape.cues, 2 * rows, 2 * cols)
    axes = {name: {x.ndim - 2: free, x.ndim - 1: free} for name, x in inputs.items()}
    if preparation.materials:
        axes["spectra"] = {}
    with log_level(logging.ERROR, "torch.onnx"), no_warnings(), own_dice(), writing(path) as temporary:
        torch.onnx.export(
            network,
            (),
            temporary,
            kwargs=inputs,
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_shapes=axes,
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    return path
