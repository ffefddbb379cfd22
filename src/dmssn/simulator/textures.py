"""A bank of tiling grey patterns, each with zero mean and unit variance."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from dmssn.spectral.compiling import kernel

SIDE = 256
KINDS = ("cloud", "rough", "grain", "leaves", "cells", "blotch", "spots", "stripes", "grid", "fibres", "ridges")
VARIANTS = 4


def _noise(rng: np.random.Generator, slope: float, lowest: float = 1) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)) * SIDE
    spectrum = np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) * np.hypot(frequency, lowest) ** -slope
    field = np.fft.irfft2(spectrum)
    return (field - field.mean()) / field.std()


def _strewn(rng: np.random.Generator, fibres: bool) -> np.ndarray:
    """Overlapping leaves or blades."""
    image = Image.new("F", (SIDE + 64, SIDE + 64))
    draw, lean = ImageDraw.Draw(image), rng.uniform(0.15, 0.9)
    for x, y, tone, u, v in rng.random((6000, 5)):
        x, y = x * (SIDE + 64), y * (SIDE + 64)
        if fibres:
            draw.line([x, y, x + 50 * lean * (u - 0.5), y + 8 + 25 * v], tone, 1 + (u > 0.7))
        else:
            radius = 1.5 / (0.12 + u) ** 1.1
            draw.ellipse([x, y, x + 2 * radius, y + radius * (1 + 2 * v)], tone)
    return np.asarray(image)[32:-32, 32:-32] + 0.08 * _noise(rng, 1)


def _pattern(rng: np.random.Generator, kind: str) -> np.ndarray:
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    if kind in ("cloud", "rough", "grain"):
        slope, lowest = {"cloud": (1.9, 1.5), "rough": (1.25, 3), "grain": (0.9, 20)}[kind]
        return _noise(rng, slope + rng.uniform(-0.2, 0.2), lowest)
    if kind in ("leaves", "fibres"):
        return _strewn(rng, kind == "fibres")
    if kind in ("cells", "spots"):
        seeds = rng.random((500, 2))
        places = np.stack([y + 0.004 * _noise(rng, 2, 20), x + 0.004 * _noise(rng, 2, 20)], -1) % 1
        distance, cell = KDTree(seeds, boxsize=1).query(places, 2)
        if kind == "spots":
            return np.tanh(400 * (rng.uniform(0.008, 0.016) - distance[..., 0]))
        relief = (y - seeds[cell[..., 0], 0] + 0.5) % 1 - 0.5
        return np.tanh(120 * np.diff(distance)[..., 0]) * (1 + rng.random(500)[cell[..., 0]] + 20 * relief)
    if kind == "blotch":
        return np.tanh(5 * _noise(rng, 2.5, 12))
    if kind == "stripes":
        return np.tanh(2 * np.sin(40 * np.pi * x + rng.choice([0, 1, 3]) * _noise(rng, 3, 3))) + 0.3 * _noise(rng, 1.2)
    if kind == "grid":
        tones = rng.random((16, 16)).repeat(16, 0).repeat(16, 1)
        return (np.minimum(16 * x % 1, 16 * y % 1) > rng.uniform(0.1, 0.4)) * (1 + 0.6 * tones)
    return -np.abs(_noise(rng, 1.8, 8))


@kernel
def spread(tile: np.ndarray, origin: complex, step: complex, rows: int, cols: int) -> np.ndarray:
    """A tile, mirrored without end, sampled from `origin` in steps of `step` along each row."""
    out = np.empty((rows, cols), np.float32)
    mirrored = np.concatenate((np.arange(SIDE - 1, -1, -1), np.arange(SIDE), np.array([SIDE - 1])))
    for row in range(rows):
        for col in range(cols):
            place = origin + step * complex(col + 0.5, row + 0.5) - (0.5 + 0.5j)
            left, top = np.floor(place.real), np.floor(place.imag)
            a, b, x, y = place.real - left, place.imag - top, int(left) & (2 * SIDE - 1), int(top) & (2 * SIDE - 1)
            x0, x1, y0, y1 = mirrored[x], mirrored[x + 1], mirrored[y], mirrored[y + 1]
            upper, lower = tile[y0, x0] * (1 - a) + tile[y0, x1] * a, tile[y1, x0] * (1 - a) + tile[y1, x1] * a
            out[row, col] = upper * (1 - b) + lower * b
    return out


@cache
def bank() -> np.ndarray:
    """(patterns, SIDE, SIDE), with `VARIANTS` of each of `KINDS` in turn."""
    rng = np.random.default_rng(0)
    patterns = np.stack([_pattern(rng, kind) for kind in KINDS for _ in range(VARIANTS)])
    patterns -= patterns.mean((1, 2), keepdims=True)
    return (patterns / patterns.std((1, 2), keepdims=True)).astype(np.float32)
