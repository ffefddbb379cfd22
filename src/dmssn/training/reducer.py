"""Fitting the band reducer. A plain loop: it ends in seconds, about as long as Lightning takes to import."""

import copy

import torch
from torch import Tensor

from dmssn.nn import BandReducer
from dmssn.progress import Progress, counter
from dmssn.training.optimizers import make_optimizer, rate_factor
from dmssn.training.recipe import Schedule

STEPS, CHECK = 1500, 100
LEAST_GAIN = 0.97  # a smaller gain on the validation pixels may not hold on others, so PCA is kept


def principal_start(spectra: Tensor, channels: int, seed: int) -> BandReducer:
    """The reducer that equals PCA of (pixels, bands)."""
    bands = spectra.shape[1]
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        reducer = BandReducer(bands, channels, min(bands, max(48, 2 * channels)))
    variances, axes = (x.flip(-1)[..., : len(reducer.spread)] for x in torch.linalg.eigh(spectra.double().T.cov()))
    reducer.mean.copy_(spectra.double().mean(0))
    reducer.axes.copy_(axes)
    reducer.spread.copy_(variances.clamp(min=1e-12 * float(variances[0]) or 1).sqrt())
    return reducer


@torch.no_grad()
def squared_error(reducer: BandReducer, spectra: Tensor) -> float:
    """The mean over pixels and bands."""
    return float((reducer(spectra) - spectra).double().square().mean())


def fit_reducer(
    start: BandReducer, training: Tensor, validation: Tensor, seed: int, progress: Progress | None
) -> BandReducer:
    """The best state on the validation pixels, which may be the start."""
    schedule = Schedule(epochs=1, batch_size=512, learning_rate=2e-3, weight_decay=0.02)
    reducer, generator = copy.deepcopy(start), torch.Generator().manual_seed(seed)
    optimizer, advance = make_optimizer(reducer, schedule), counter(progress, "Fitting", STEPS // CHECK)
    components, unit = reducer.project(training), reducer.spread[start.channels :].norm() + 1e-6 * reducer.spread[0]
    best, lowest = start, LEAST_GAIN * squared_error(start, validation)
    for step in range(STEPS):
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * rate_factor(schedule, step / STEPS)
        batch = components[torch.randint(len(components), (schedule.batch_size,), generator=generator)]
        ((reducer.expand(reducer.compress(batch)) - batch) / unit).square().sum(1).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if (step + 1) % CHECK == 0:
            if (error := squared_error(reducer, validation)) < lowest:
                best, lowest = copy.deepcopy(reducer), error
            advance()
    return best
