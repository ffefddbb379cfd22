"""Training PyResNet on patches around labelled pixels."""

import random

import numpy as np
import torch
from torch import Tensor

from dmssn.nn import PyResNet
from dmssn.progress import Progress
from dmssn.training.loop import Hardware, Task, fit
from dmssn.training.recipe import Schedule

BATCH, STEPS = 64, 700


class PatchTask(Task):
    """Cross-entropy on flipped and turned patches (count, side, side, bands)."""

    def __init__(
        self, network: PyResNet, schedule: Schedule, patches: np.ndarray, classes: np.ndarray, seed: int
    ) -> None:
        super().__init__(network, schedule, len(classes), seed)
        self.patches, self.classes = torch.from_numpy(patches), torch.from_numpy(classes).long()

    def batch(self, items: list[int], dice: random.Random) -> tuple[Tensor, Tensor]:
        """See `Task`."""
        patches = self.patches[items].flip([axis for axis in (1, 2) if dice.random() < 0.5])
        patches = patches.transpose(1, 2).contiguous() if dice.random() < 0.5 else patches
        return patches.permute(0, 3, 1, 2).float(), self.classes[items]

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        """See `Task`."""
        return torch.nn.functional.cross_entropy(self.network(batch[0]).float(), batch[1], label_smoothing=0.05)


def fit_patches(
    patches: np.ndarray,
    classes: np.ndarray,
    count: int,
    msst: bool,
    seed: int,
    epochs: int | None,
    device: str,
    progress: Progress | None,
) -> dict[str, np.ndarray]:
    """The last epoch's weights: no labels are held out to pick one. By default, about `STEPS` steps or 8 epochs."""
    network = PyResNet(patches.shape[-1], count, msst)
    epochs = epochs or max(8, round(STEPS / -(-len(classes) // BATCH)))
    fit(
        PatchTask(network, Schedule(epochs=epochs, batch_size=BATCH, learning_rate=5e-3), patches, classes, seed),
        Hardware(device),
        None,
        progress,
    )
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}
