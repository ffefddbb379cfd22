"""Training settings: the presets, and TOML files that change them."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from dmssn.errors import InputError, reading, require_choice
from dmssn.inference.close_cues import POOLED_CUE_NAMES
from dmssn.inference.cues import CUE_NAMES
from dmssn.inference.scene import Preparation
from dmssn.nn import Architecture
from dmssn.nn.blocks import BLOCKS
from dmssn.simulator import VIEWS

ALL_CUES = len(CUE_NAMES) + len(POOLED_CUE_NAMES)


class Settings(BaseModel):
    """Refuses unknown keys, which are nearly always misspelt ones."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Schedule(Settings):
    """How one network is optimized."""

    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    optimizer: Literal["adamw", "muon"] = "muon"
    decay: Literal["one-cycle", "steps"] = "one-cycle"
    warmup: float = Field(default=0.03, gt=0, description="The share of a cycle in which the rate rises.")
    clip: float = Field(default=1, ge=0)
    fewest_scenes: int = Field(
        default=0, ge=0, description="A smaller set is repeated to fill an epoch of this many scenes."
    )
    most_scenes: int | None = Field(default=None, ge=1, description="An epoch takes at most this many scenes.")


class Simulation(Settings):
    """The scenes that the data set `simulated` stands for."""

    scenes: int = Field(default=1000, ge=1)
    bands: int | None = Field(default=None, ge=3)
    size: int | None = Field(default=None, ge=16)
    view: str | tuple[str, ...] | None = Field(default=None, min_length=1, description="A list is taken in turn.")

    @property
    def views(self) -> list[str | None]:
        """None, written `any` in a list, stands for the usual mix."""
        return [None if x == "any" else x for x in (self.view if isinstance(self.view, tuple) else [self.view])]


class Recipe(Settings):
    """Everything that decides a run's result, but for the data."""

    preparation: Preparation
    network: Architecture
    training: Schedule
    teacher: Schedule
    simulation: Simulation = Simulation()
    distill: bool = True
    train_norms: bool = Field(
        default=False, description="Update batch norm statistics even when starting from a model."
    )
    frozen: tuple[str, ...] = Field(default=(), description="Parts of the network that do not learn, by name.")
    autoencoder_weight: float = Field(default=1, ge=0)
    miss_weight: float = Field(default=0, ge=0)
    keep: float = Field(default=0, ge=0, lt=1, description="The starting weights' share of the saved model.")
    warp: float = Field(default=0, ge=0, le=1, description="The share of scenes that are rotated and scaled.")
    scales: tuple[float, float] = (0.5, 1.5)
    validation: float = Field(default=0.1, ge=0, lt=1)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _consistent(self) -> Recipe:
        require_choice("block", self.network.block, BLOCKS)
        for view in self.simulation.views:
            require_choice("view", view or "ground", VIEWS)
        a = self.network
        lists = a.widths, a.depths, a.heads, a.strides, a.key_strides, a.mlp_ratios
        if min(map(len, lists)) < max(len(a.widths), max(a.levels or [0]) + 1) or min(a.levels or [0]) < 0:
            raise ValueError("each of the network's lists needs a value for every stage in widths and levels")
        if min(a.hidden, a.code, a.pyramid, *map(min, lists)) < 1 or any(w % h for w, h in zip(a.widths, a.heads)):
            raise ValueError("the network's sizes must be positive, and each stage's heads must divide its width")
        if a.closer and not (a.cues and self.preparation.relative and a.closer > 0):
            raise ValueError("network.closer must be 0, or positive with network.cues and preparation.relative")
        if a.sight and not (a.closer and a.sight > 0):
            raise ValueError("network.sight must be 0, or positive with network.closer")
        cues = ALL_CUES if a.closer else len(CUE_NAMES)
        if a.cues not in (0, cues * self.preparation.relative):
            raise ValueError(f"network.cues must be 0, or {cues} with preparation.relative")
        if self.preparation.side < 16 or self.preparation.materials < 0:
            raise ValueError("preparation.side must be at least 16, and preparation.materials at least 0")
        return self

    @property
    def distills(self) -> bool:
        """Whether there is a student for a teacher to guide."""
        return self.distill and self.network.encoder == "autoencoder"


PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "preparation": {"side": 512, "bands": 200, "relative": False, "materials": 50},
        "network": {},
        "training": {"epochs": 30, "batch_size": 4, "learning_rate": 3e-3},
        "teacher": {"epochs": 4, "batch_size": 4, "learning_rate": 4e-3, "fewest_scenes": 64, "most_scenes": 256},
        "simulation": {"bands": 200, "size": 256},
        "warp": 0.25,
        "scales": (0.75, 1.4),
    },
    "universal": {
        "preparation": {"side": 128, "bands": 16, "relative": True, "materials": 0},
        "network": {
            "bands": 16, "hidden": 24, "code": 8, "cues": ALL_CUES, "closer": 16,
            "detail": True, "smooth": True,
            "widths": (48, 80, 128, 128), "depths": (1, 2, 2, 1), "heads": (1, 2, 4, 4), "strides": (2, 2, 2, 2),
            "key_strides": (4, 2, 1, 1), "mlp_ratios": (3, 4, 4, 4),
        },
        "training": {"epochs": 20, "batch_size": 16, "learning_rate": 3e-3},
        "teacher": {"epochs": 2, "batch_size": 16, "learning_rate": 4e-3, "fewest_scenes": 256, "most_scenes": 2048},
        "autoencoder_weight": 0.05,
        "miss_weight": 0.3,
    },
}  # fmt: skip
# The teacher is left out: a trained student would be pulled towards a new teacher's unrelated code.
FINE_TUNING: dict[str, dict[str, Any]] = {
    "universal": {
        "training": {"epochs": 12, "batch_size": 8, "learning_rate": 1.5e-3, "fewest_scenes": 192},
        "distill": False,
        "keep": 0.5,  # otherwise a handful of scenes make it forget the objects that they do not show
        "miss_weight": 0.5,
        "warp": 0.8,
        "scales": (0.2, 1.2),
    },
    "paper": {"training": {"epochs": 20, "learning_rate": 1e-3}, "distill": False},
}


def read_config(path: Path) -> dict[str, Any]:
    """The settings of a TOML file."""
    with reading(path, "a TOML configuration"):
        return tomllib.loads(path.read_text("utf-8-sig"))


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Nested settings, later layers winning."""
    result: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            nested = isinstance(value, dict) and isinstance(result.get(name), dict)
            result[name] = merged(result[name], value) if nested else value
    return result


def make_recipe(settings: dict[str, Any], source: object) -> Recipe:
    """Check merged settings; `source` is what a message blames."""
    network = settings.get("network")
    if isinstance(network, dict) and network.get("cues") in (0, len(CUE_NAMES)):
        settings = merged(settings, {"network": {"closer": 0}})  # a close look needs the pooled cues
    elif isinstance(network, dict) and network.get("closer") == 0 and network.get("cues") == ALL_CUES:
        settings = merged(settings, {"network": {"cues": len(CUE_NAMES)}})
    try:
        return Recipe(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source}: {'.'.join(map(str, first['loc'])) or 'settings'}: {first['msg']}.") from error
