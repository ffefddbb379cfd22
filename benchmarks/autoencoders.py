"""Table VII on any data set: PCA, the teacher, the student and the distilled student.

python benchmarks/autoencoders.py DATA

Every fifth scene is held out. Entropy is the mean over channels, from 256 bins. SCC is the mean absolute correlation
between a code's channels and the bands. Errors are on standardized bands. Costs are for one 512 x 512 image.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import peak_megabytes, print_table, seconds
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from dmssn.data.cache import build_cache
from dmssn.data.files import FileSample, settle_orientation
from dmssn.inference.scene import Preparation
from dmssn.io.datasets import read_data_set
from dmssn.nn import DMSSN, Architecture, Student, distillation_loss, spectral_loss
from dmssn.training.loop import Hardware, Task, fit
from dmssn.training.recipe import PRESETS, make_recipe, merged
from dmssn.training.saliency import TeacherTask, as_image, load_batch, mosaics, standardize_from


class StudentTask(Task):
    def __init__(self, teacher: TeacherTask, bands: int, distill: bool) -> None:
        super().__init__(Student(bands), teacher.schedule, teacher.count, teacher.seed)
        self.teacher, self.distill = [teacher], distill  # in a list, so that it is not trained along

    def batch(self, items: list[int], dice: random.Random) -> tuple[Tensor, Tensor]:
        return self.teacher[0].batch(items, dice)

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        stages = self.network(batch[0])
        loss = spectral_loss(stages.output, batch[1])
        if not self.distill:
            return loss
        with torch.no_grad():
            guides = self.teacher[0].network.to(self.device)(as_image(batch[0]))
        return loss + distillation_loss(stages, guides)


def entropy(image: Tensor) -> float:
    shares = np.array([np.histogram(channel, 256)[0] / len(channel) for channel in image.T.numpy()])
    return float(-(shares * np.log2(shares + 1e-30)).sum(1).mean())


def main(folder: Path) -> None:
    samples, _ = settle_orientation([FileSample(name, *pair) for name, pair in read_data_set(folder).pairs.items()])
    rows, cols, bands = samples[0].read().shape
    recipe = make_recipe(merged(PRESETS["paper"], {"teacher": {"epochs": 6, "batch_size": 2}}), "")
    with tempfile.TemporaryDirectory() as cache:
        files = build_cache(
            samples,
            Preparation(min(512, rows, cols), bands, False, 50),
            Architecture(),
            Path(cache),
            lambda: None,
        )
        training, torch_seed = [file for i, file in enumerate(files) if i % 5], torch.manual_seed(0)
        network = DMSSN(Architecture(bands=bands, encoder="pca"))
        standardize_from(network, training)
        teacher = TeacherTask(network, recipe, training)
        tasks = teacher, StudentTask(teacher, bands, False), StudentTask(teacher, bands, True)
        for task in tasks:
            fit(task, Hardware())
        seen, recorded = mosaics(network, load_batch(files[::5]))
    axes = torch.nn.functional.normalize(network.encoder.weight)
    methods = {
        "PCA": (lambda x: (None, x @ axes.T, None, x @ axes.T @ axes), axes.numel()),
        "teacher": (lambda x: teacher.network.cpu()(as_image(x)), sum(p.numel() for p in teacher.network.parameters())),
        "student": (tasks[1].network.cpu(), sum(p.numel() for p in tasks[1].network.parameters())),
        "distilled student": (tasks[2].network.cpu(), sum(p.numel() for p in tasks[2].network.parameters())),
    }
    table = [["original", f"{np.mean([entropy(x) for x in recorded]):.2f}", *[""] * 7]]
    full = torch.randn(1, 512 * 512, bands, generator=torch_seed)
    with torch.no_grad():
        for name, (method, parameters) in methods.items():
            _, code, _, output = (torch.cat(x) if x[0] is not None else None for x in zip(*map(method, seen.split(1))))
            correlation = np.nanmean(
                [torch.cat(pair, 1).T.corrcoef()[:32, 32:].abs().nanmean() for pair in zip(code, recorded)]
            )
            with FlopCounterMode(display=False) as counter:
                memory = peak_megabytes(lambda method=method: method(full))
            costs = [
                f"{1 / seconds(lambda method=method: method(full)):.2f}",
                f"{counter.get_total_flops() / 2e9:.1f}",
                f"{parameters:,}",
                f"{memory:.0f}",
            ]
            errors = [float((output - recorded).square().mean()), float((output - recorded).abs().mean())]
            table.append([name, f"{np.mean([entropy(x) for x in code]):.2f}", f"{correlation:.2f}", *costs, *errors])
    print_table(["", "entropy", "SCC", "images/s", "GMAC", "parameters", "peak MB", "MSE", "MAE"], table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
