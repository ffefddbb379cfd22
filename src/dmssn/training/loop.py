"""The training loop that every network shares: seeded, resumable, and spread over devices by Lightning."""

import logging
import math
import os
import random
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor, nn

from dmssn.errors import InputError, require, require_choice
from dmssn.guest import log_level
from dmssn.launch import this_launch
from dmssn.nn.devices import has_bfloat16, pick_device
from dmssn.progress import Progress, counter
from dmssn.training.checkpoints import SafeCheckpoints
from dmssn.training.optimizers import make_optimizer, rate_factor
from dmssn.training.recipe import Schedule

PRECISIONS = ("auto", "32", "bf16-mixed", "16-mixed")


@dataclass(frozen=True)
class Hardware:
    """Where to train; `devices` counts one node's."""

    device: str = "auto"
    devices: int = 1
    nodes: int = 1
    precision: str = "auto"

    @property
    def size(self) -> int:
        """The number of processes."""
        return self.devices * self.nodes

    @property
    def launched(self) -> bool:
        """Whether torchrun or srun started the processes. Otherwise Lightning does, whatever the environment says."""
        launch = this_launch()
        if launch is None or self.size == 1:
            return False
        require(
            launch.size == self.size,
            f"{launch.launcher} started {launch.size} processes, but --devices and --nodes make {self.size}.",
        )
        return True

    @property
    def rank(self) -> int:
        """This process's place among them."""
        if self.launched and (launch := this_launch()):
            return launch.rank
        node, local = (int(os.environ.get(name, 0)) for name in ("NODE_RANK", "LOCAL_RANK"))
        return 0 if self.size == 1 else node % self.nodes * self.devices + local

    def options(self) -> dict[str, Any]:
        """Lightning's arguments."""
        require_choice("precision", self.precision, PRECISIONS)
        require(min(self.devices, self.nodes) >= 1, "--devices and --nodes must be at least 1.")
        device = pick_device(self.device)
        automatic = "bf16-mixed" if has_bfloat16(device) else "32"
        return {
            "accelerator": device.type,
            "devices": self.devices if device.index is None or device.type == "cpu" else [device.index],
            "num_nodes": self.nodes,
            "strategy": "ddp" if self.size > 1 else "auto",
            "plugins": [SafeCheckpoints(), *([] if self.launched else [LightningEnvironment()])],
            "precision": automatic if self.precision == "auto" else self.precision,
        }


class Task(lightning.LightningModule):
    """A network, `count` training items and a loss. Subclasses give `batch` and `loss`, and may give `review`.

    An epoch's batches and random numbers depend only on the seed, the epoch and the rank. So a run that resumes from
    an epoch's checkpoint ends with the same weights as one that was never stopped.
    """

    stage = "Training"

    def __init__(self, network: nn.Module, schedule: Schedule, count: int, seed: int) -> None:
        super().__init__()
        self.network, self.schedule, self.count, self.seed = network, schedule, count, seed
        self.history: list[dict[str, float]] = []
        self.checkpoint: Path | None = None
        self.progress: Progress | None = None

    def batch(self, items: list[int], dice: random.Random) -> Any:
        """Load and augment these items."""
        raise NotImplementedError

    def loss(self, batch: Any) -> Tensor:
        """What is minimized."""
        raise NotImplementedError

    def arranged(self, order: list[int], size: int, dice: random.Random) -> list[int]:
        """An epoch's shuffled items, in the order in which steps of `size` are to take them."""
        return order

    def review(self) -> dict[str, float]:
        """Scores for the history, after each epoch; runs on the first rank alone."""
        return {}

    @property
    def epoch_size(self) -> int:
        """Items in an epoch."""
        return min(max(self.count, self.schedule.fewest_scenes), self.schedule.most_scenes or math.inf)  # type: ignore[return-value]

    @property
    def steps(self) -> int:
        """Steps in an epoch."""
        return math.ceil(self.epoch_size / (self.schedule.batch_size * self.trainer.world_size))

    def batches(self) -> Iterator[Any]:
        """This rank's share of the current epoch."""
        size, world, rank = self.schedule.batch_size, self.trainer.world_size, self.global_rank
        shuffler, order = random.Random(f"{self.seed}/{len(self.history)}"), list[int]()
        while len(order) < self.steps * size * world:
            order += shuffler.sample(range(self.count), self.count)
        order = self.arranged(order[: self.steps * size * world], size * world, shuffler)
        dice = random.Random(f"{self.seed}/{len(self.history)}/{rank}")
        torch.manual_seed(dice.getrandbits(32))
        for step in range(self.steps):
            yield self.batch(order[rank::world][step * size : (step + 1) * size], dice)

    def train_dataloader(self) -> Any:
        return _Epochs(self.batches, self.steps)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return make_optimizer(self.network, self.schedule)

    def on_train_start(self) -> None:
        progress = self.progress if self.trainer.is_global_zero else None
        self._advance = counter(progress, self.stage, self.steps * self.schedule.epochs, self.global_step)

    def on_train_epoch_start(self) -> None:
        self._total, self._started = 0.0, time.perf_counter()

    def training_step(self, batch: Any, _: int) -> Tensor:
        factor = rate_factor(self.schedule, self.global_step / (self.steps * self.schedule.epochs))
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = factor * self.schedule.learning_rate * group.get("pace", 1)
        loss = self.loss(batch)
        self._check(self.trainer.strategy.reduce(loss.detach().clone()).isfinite())
        self._total += loss.item()
        self._advance()
        return loss

    def _check(self, finite: object) -> None:
        if not finite:
            kept = f"{self.checkpoint} holds the last good epoch. " if self.checkpoint and self.history else ""
            raise InputError(f"The loss turned NaN in epoch {len(self.history) + 1}. {kept}Lower the learning rate.")

    def on_train_epoch_end(self) -> None:
        self._check(all(weight.isfinite().all() for weight in self.network.state_dict().values()))
        row = {"epoch": len(self.history) + 1, "loss": self._total / self.steps}
        row["seconds"] = time.perf_counter() - self._started
        self.history.append(row | (self.review() if self.trainer.is_global_zero else {}))
        if self.checkpoint:
            self.trainer.save_checkpoint(self.checkpoint, weights_only=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]


@dataclass
class _Epochs:
    batches: Callable[[], Iterator[Any]]
    steps: int

    def __iter__(self) -> Iterator[Any]:
        return self.batches()

    def __len__(self) -> int:
        return self.steps


def fit(task: Task, hardware: Hardware, checkpoint: Path | None = None, progress: Progress | None = None) -> None:
    """Train a task, from its checkpoint if that exists, saving it after each epoch."""
    task.checkpoint, task.progress = checkpoint, progress
    with log_level(logging.ERROR, "lightning.pytorch", "lightning.fabric"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            max_epochs=task.schedule.epochs,
            gradient_clip_val=task.schedule.clip or None,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
            **hardware.options(),
        )
        trainer.fit(task, ckpt_path=checkpoint if checkpoint and checkpoint.exists() else None)
