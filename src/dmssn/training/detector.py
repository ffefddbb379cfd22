"""DMSSN as a target detector: fitted to one scene and one spectrum, with no pixel labels (section V-E)."""

import math
import random

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

from dmssn.errors import require
from dmssn.nn import Student, Teacher, Unmixer, distillation_loss, spectral_loss
from dmssn.spectral.mixture import find_materials, group_means
from dmssn.spectral.pixels import Pixels
from dmssn.training.loop import Hardware, Task, fit
from dmssn.training.recipe import Schedule

MOST_PIXELS = 1 << 19
BACKGROUNDS, MATERIALS, CROP, PURE = 30, 200, 48, 8
STEPS, TEACHER_STEPS = 120, 20
FITS, BLUR = 3, 0.7


def _crops(dice: random.Random, count: int, side: int, *images: Tensor) -> list[Tensor]:
    """The same random windows of (rows, cols, channels) images, as batches."""
    starts = [[dice.randint(0, max(0, size - side)) for size in images[0].shape[:2]] for _ in range(count)]
    return [torch.stack([image[y : y + side, x : x + side] for y, x in starts]) for image in images]


class _OnCrops(Task):
    def __init__(self, network: nn.Module, steps: int, seed: int, side: int, *images: Tensor) -> None:
        super().__init__(network, Schedule(epochs=1, batch_size=2, learning_rate=5e-3), 2 * steps, seed)
        self.side, self.images = side, images

    def batch(self, items: list[int], dice: random.Random) -> list[Tensor]:
        return _crops(dice, len(items), self.side, *self.images)


class _TeacherTask(_OnCrops):
    def loss(self, batch: list[Tensor]) -> Tensor:
        return spectral_loss(self.network(batch[0].permute(0, 3, 1, 2)).output, batch[1].flatten(1, 2))


class _DetectorTask(_OnCrops):
    """Its images are the recorded scene, the validity mask, and each pixel's row of `table`; the target's is last."""

    table: Tensor
    counts: Tensor
    target: Tensor
    guides: Tensor

    def setup_scene(self, table: Tensor, counts: Tensor, target: Tensor, guides: Tensor | None) -> None:
        for name, value in {"table": table, "counts": counts, "target": target, "guides": guides}.items():
            self.register_buffer(name, value, persistent=False)

    def abundances(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """For rows of the table (batch, rows, cols), channels last; and the autoencoder's losses."""
        network: nn.ModuleDict = self.network  # type: ignore[assignment]
        table, extra = self.table, self.table.new_zeros(())
        if "student" in network:
            stages = network["student"](table[None], self.counts[None])
            guides = self.guides[None].split([stage.shape[2] for stage in stages[:3]], 2)
            table = stages.code[0]
            extra = spectral_loss(stages.output[0], self.table) + distillation_loss([x[:, :-1] for x in stages], guides)
        return network["unmixer"](table[index].permute(0, 3, 1, 2)).permute(0, 2, 3, 1), extra

    def loss(self, batch: list[Tensor]) -> Tensor:
        recorded, valid, index = batch
        # A strip of pure target beside each crop, as a cube of its own would be known by its lack of contrast.
        shares, extra = self.abundances(nn.functional.pad(index, (0, PURE), value=len(self.table) - 1))
        shares, pure = shares[:, :, :-PURE], shares[:, :, -PURE:, -1]
        rebuilt = shares @ torch.cat([self.network.get_submodule("unmixer").backgrounds, self.target[None]])  # type: ignore[list-item]
        stray = shares[..., -1] ** 2 * (recorded - self.target).square().sum(-1)
        error = (rebuilt.float() - recorded).abs().mean(-1) + 0.1 * stray
        return (error * valid).mean() + 0.1 * (1 - pure).square().mean() + 0.01 * extra


def fit_detector(pixels: Pixels, target: np.ndarray, method: str, seed: int) -> np.ndarray:
    """The target's abundance in each pixel. `dmssn-p` is the MSST alone; `dmssn-s` adds only homogenization.

    One fit can lose part of an object to the material of its ground, so a few are averaged, and lightly blurred.
    """
    require(
        pixels.valid.size <= MOST_PIXELS and min(pixels.valid.shape) >= 8,
        f"{pixels.cube.name}: {method} takes from 8 x 8 to {MOST_PIXELS:,} pixels. Use --roi, or the default method.",
    )
    shares = np.mean([_abundance(pixels, target, method, FITS * seed + index) for index in range(FITS)], 0)
    return np.where(pixels.valid, gaussian_filter(shares * pixels.valid, BLUR), np.nan)


def _abundance(pixels: Pixels, target: np.ndarray, method: str, seed: int) -> np.ndarray:
    torch.manual_seed(seed)
    image, valid = (
        torch.from_numpy(pixels.map(lambda values: values, len(target), fill=0)),
        torch.from_numpy(pixels.valid),
    )
    scale = image.abs().max().clamp(min=1e-30)
    image, wanted = image / scale, torch.from_numpy(target).float() / scale
    mean, spread = image[valid].mean(0), image[valid].std(0) + 1e-3
    if method == "dmssn-p":
        index, table = torch.arange(valid.numel()).view(valid.shape), image.flatten(0, 1)
    else:
        index, table = find_materials(image, valid, MATERIALS, seed)
        index = index.clamp(min=0)
    table = (torch.cat([table, wanted[None]]) - mean) / spread
    networks, guides, hardware = nn.ModuleDict(), None, Hardware(precision="32")
    if method == "dmssn":
        teacher = _TeacherTask(Teacher(len(target)), TEACHER_STEPS, seed, 24, table[index], (image - mean) / spread)
        fit(teacher, hardware)
        step = math.ceil(math.sqrt(valid.numel()) / 128)
        with torch.no_grad():
            layers = torch.cat(teacher.network.cpu()(table[index[::step, ::step]].permute(2, 0, 1)[None])[:3], 2)[0]
        guides = group_means(layers, index[::step, ::step].flatten(), MATERIALS)[0]
        networks["student"] = Student(len(target))
    inputs = 32 if method == "dmssn" else len(target)
    networks["unmixer"] = Unmixer(inputs, find_materials(image, valid, BACKGROUNDS, seed)[1])
    task = _DetectorTask(networks, STEPS, seed, CROP, image, valid, index)
    task.setup_scene(table, torch.bincount(index[valid], minlength=len(table)).float(), wanted, guides)
    fit(task, hardware)
    with torch.no_grad():
        return task.cpu().eval().abundances(index[None])[0][0, ..., -1].numpy()
