"""A trained network as a model."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dmssn.inference.backbone import backbone
from dmssn.inference.look import batch_of_views
from dmssn.inference.one_look.pipeline import as_paper, with_edges
from dmssn.inference.one_look.tiles import blend
from dmssn.inference.pipeline import Maps, look_at
from dmssn.inference.prepare import Prepared
from dmssn.inference.scene import ANY_CAMERA, Scene, Source
from dmssn.io.cubes import CubeLike, read
from dmssn.models.base import Explain, Model, describe_materials
from dmssn.models.weights import Weights
from dmssn.nn import MSSAttention
from dmssn.nn.closer import CloseLook
from dmssn.nn.msst import upsample
from dmssn.results import Insight


class NetworkModel(Model):
    """`network` is the `dmssn.nn.DMSSN`, and `preparation` says how its scenes are made."""

    side_by_side = True

    def __init__(self, weights: Weights, device: torch.device, name: str) -> None:
        self.network, self.preparation = weights.network.to(device).eval(), weights.preparation
        self.device, self.name, self.trained_on = device, name, weights.trained_on
        self.support, self.shift, self.seam_shift = weights.support, weights.shift, weights.seam_shift
        self.digest, self.stored = weights.digest(), weights.stored
        if self.network.sight:
            backbone(device)  # says now if it cannot be had, and not for each scene

    @property
    def title(self) -> str:
        """See `Model`."""
        return f"{super().title} ({self.digest})"

    def _overview(self, source: Source) -> Scene:
        raise NotImplementedError

    def look(self, source: Source) -> tuple[Prepared, Maps, Explain]:
        """As `maps`, and the scene's levels, which teaching needs."""
        return Prepared(source, ANY_CAMERA), *self.maps(source, None)

    def inputs(self, cube: CubeLike, **reading: Any) -> dict[str, np.ndarray]:
        """What the network, or its ONNX export, takes for a whole cube: a batch of one at working size."""
        inputs = self._overview(Source.of(read(cube, **reading))).inputs
        return {
            name: x[None].contiguous().numpy()
            for name, x in inputs.items()
            if name != "cues" or self.network.architecture.cues
        }

    @torch.inference_mode()
    def _heads(self, scene: Scene) -> Tensor:
        """How far each head group's output in the first block lies from its usual value, (2, rows, cols)."""
        stage: Any = self.network.backbone.stages[0]
        batch = batch_of_views(scene.inputs, False, 1)
        x = self.network.embed(**{name: x.to(self.device) for name, x in batch.items()})[0]
        groups = stage[2].attention.groups(stage[2].norm(stage[:2](x))).cpu()
        strength = (groups - groups.flatten(2).median(2).values[..., None, None]).unflatten(1, (2, -1)).norm(dim=2)
        return upsample(strength, scene.valid)[0] * scene.valid

    def _explanation(self, source: Source, scene: Scene, span: int, ascending: Scene) -> Explain:
        def explain() -> Insight:
            grouped = any(isinstance(module, MSSAttention) for module in self.network.modules())
            heads = tuple(blend(scene, span, self._heads).numpy()) if grouped else ()
            return Insight(describe_materials(source, ascending), heads, source.box)

        return explain


class MultiScaleModel(NetworkModel):
    """A network with a close look, such as the bundled one."""

    @cached_property
    def _closer(self) -> CloseLook:
        assert self.network.closer, "this network has no close look"
        return self.network.closer.folded()

    def _overview(self, source: Source) -> Scene:
        return Prepared(source, self.preparation).overview

    def look(self, source: Source) -> tuple[Prepared, Maps, Explain]:
        """See `NetworkModel`."""
        prepared = Prepared(source, self.preparation)
        explain = self._explanation(source, prepared.overview, max(prepared.levels.overview), prepared.ascending)
        return prepared, look_at(self.network, self._closer, prepared, self.shift, self.seam_shift), explain

    def maps(self, source: Source, tile: int | None) -> tuple[Maps, Explain]:
        """See `Model`. It works in small blocks at any size, so `tile` changes nothing."""
        return self.look(source)[1:]


class OneLookModel(NetworkModel):
    """A network that sees a scene at one size."""

    def _overview(self, source: Source) -> Scene:
        return source.reduce(self.preparation)

    def score(self, source: Source, tile: int | None) -> tuple[np.ndarray, Explain]:
        """See `Model`."""
        if self.preparation.relative:
            look = with_edges(self.network, self.preparation, self.support, source, tile)
        else:
            look = as_paper(self.network, self.preparation, source, tile)
        return look.saliency, self._explanation(source, look.scene, look.span, look.scene)


def network_model(weights: Weights, device: torch.device, name: str) -> NetworkModel:
    """The kind of model that suits these weights."""
    return (MultiScaleModel if weights.network.closer else OneLookModel)(weights, device, name)
