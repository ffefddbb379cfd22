"""From a painted canvas to reflected light and object ids."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from dmssn.simulator import textures
from dmssn.simulator.canvas import OVERSAMPLE, Canvas
from dmssn.simulator.materials import GRID, wiggle
from dmssn.spectral.compiling import kernel
from dmssn.spectral.resample import blur

Array = np.ndarray
# In a frame of more pixels a side than this, the patterns alone would look out of focus, so a finer one is added.
SHARP_SIDE = 160


@kernel
def _sample(bank: Array, look: Array, slot: int, u: float, v: float) -> float:
    index, frequency, shift = int(look[slot]), look[slot + 1], look[slot + 2]
    x, y = u * frequency + shift, v * frequency + 3 * shift
    left, top = int(np.floor(x)), int(np.floor(y))
    a, b, last = x - left, y - top, bank.shape[1] - 1
    x0, x1, y0, y1 = left & last, (left + 1) & last, top & last, (top + 1) & last
    upper = bank[index, y0, x0] * (1 - a) + bank[index, y0, x1] * a
    return upper * (1 - b) + b * (bank[index, y1, x0] * (1 - a) + bank[index, y1, x1] * a)


@kernel
def _shade(ids: Array, parts: Array, looks: Array, spectra: Array, bank: Array, sun: Array, unit: float) -> Array:
    """The mean reflectance of each pixel, with the share of it that is covered as the last channel."""
    bands = spectra.shape[2]
    out = np.zeros((ids.shape[0] // OVERSAMPLE, ids.shape[1] // OVERSAMPLE, bands + 1), np.float32)
    for row in range(ids.shape[0]):
        for col in range(ids.shape[1]):
            if ids[row, col] == 0:
                continue
            number, _, cx, cy, re, im, narrow, roundness, light = parts[ids[row, col]]
            look, colours = looks[int(number)], spectra[int(number)]
            contrast, gloss, bias, sharpness, horizon, cos, sin, stretch = look[:8]
            x, y = col / unit, row / unit
            u, v = (x * cos - y * sin) / stretch, x * sin + y * cos
            if horizon > -9:
                depth = 0.6 / (abs(y - horizon) + 0.15)
                u, v = (x - 0.5) * depth / stretch, depth
            pattern = _sample(bank, look, 8, u, v)
            if unit > SHARP_SIDE * OVERSAMPLE:
                pattern += 0.4 * _sample(bank, look, 14, 2.7 * u, 2.7 * v)
            light *= np.exp(contrast * pattern - 0.5 * contrast**2)
            second = min(max(bias + sharpness * _sample(bank, look, 11, u, v), 0.0), 1.0)
            third = 0.5 * _sample(bank, look, 14, u, v)
            shine = 0.0
            if roundness > 0:
                p, q = (x - cx) * re - (y - cy) * im, ((x - cx) * im + (y - cy) * re) * narrow
                length = np.sqrt(re * re + im * im)
                nx, ny = (p * re + q * im) / length, (q * re - p * im) / length
                nz = np.sqrt(max(1 - p * p - q * q, 0.02))
                facing = (nx * sun[0] + ny * sun[1] + nz * sun[2]) / np.sqrt(nx * nx + ny * ny + nz * nz)
                light *= 1 - roundness + 1.35 * roundness * max(facing, 0.03)
                shine = gloss * max(facing, 0.0) ** 24
            pixel, share = out[row // OVERSAMPLE, col // OVERSAMPLE], np.float32(look[-1] / OVERSAMPLE**2)
            a, b = np.float32(light * (1 - second - third)), np.float32(light * second)
            c, white = np.float32(light * third), np.float32(shine)
            for k in range(bands):
                pixel[k] += share * (a * colours[0, k] + b * colours[1, k] + c * colours[2, k] + white)
            pixel[bands] += share
    return out


@kernel
def _displaced(image: Array, down: Array, across: Array) -> Array:
    out, (rows, cols) = np.empty_like(image), image.shape
    for row in range(rows):
        for col in range(cols):
            y, x = int(row + down[row, col] + 0.5), int(col + across[row, col] + 0.5)
            out[row, col] = image[min(max(y, 0), rows - 1), min(max(x, 0), cols - 1)]
    return out


def _pooled(image: Array) -> Array:
    parts = [image[i::OVERSAMPLE, j::OVERSAMPLE] for i in range(OVERSAMPLE) for j in range(OVERSAMPLE)]
    return sum(parts[1:], parts[0]) / len(parts)


def blurred(image: Array, sigma: float) -> Array:
    """Gaussian blur of (rows, cols, bands)."""
    return blur(torch.from_numpy(image).permute(2, 0, 1).contiguous(), sigma).permute(1, 2, 0).contiguous().numpy()


def render(canvas: Canvas, response: Array) -> Array:
    """Apparent reflectance (rows, cols, bands) through a (grid, bands) response, with shadows and haze."""
    dice, flat = canvas.dice, np.sqrt(1 - canvas.sun_height**2)
    sun = np.array([-flat * canvas.sun.real, -flat * canvas.sun.imag, canvas.sun_height])
    spectra = (np.array(canvas.spectra, np.float32) @ response).astype(np.float32)
    tables = np.array(canvas.parts, float), np.array(canvas.looks, float), spectra, textures.bank(), sun, canvas.unit
    back, shadow = np.array(canvas.back), np.asarray(canvas.shadow, np.float32) / 255
    if canvas.fray:  # leaves and grass break up every outline in the background
        down, across = (canvas.fray * canvas.unit * canvas.field(dice.choice(["grain", "rough"]), 1) for _ in "yx")
        back, shadow = _displaced(back, down, across), _displaced(shadow, down, across)
    image, front = _shade(back, *tables)[..., :-1], _shade(np.array(canvas.front), *tables)
    if canvas.mottle:
        fine = np.stack([canvas.field(kind, dice.scale(0.6, 2), 1) for kind in ("grain", "rough", "leaves")], -1)
        tints = np.log([wiggle(dice, 0.3) * np.e for _ in range(3)]) @ response
        image = image * (1 + canvas.mottle * fine @ tints.astype(np.float32)).clip(0.1)
    if canvas.defocus:
        image = blurred(image, canvas.defocus / canvas.pixel)
    image = image * (1 - front[..., -1:]) + front[..., :-1]
    if canvas.softness:
        image = blurred(image, canvas.softness / canvas.pixel)

    shadow = gaussian_filter(_pooled(shadow), dice.scale(0.002, 0.012) / canvas.pixel)
    skylight = (1 - canvas.darkness) * (GRID / 550) ** -dice.uniform(0, 1.3) @ response
    glow = np.exp(canvas.uneven * canvas.field("cloud", 8, 1))
    if canvas.spotlight:
        y, x = np.ogrid[: canvas.rows, : canvas.cols]
        spot = np.hypot(y / canvas.rows - dice.gauss(0.5, 0.15), x / canvas.cols - dice.gauss(0.5, 0.15))
        glow *= np.exp(-canvas.spotlight * np.tanh((spot / dice.uniform(0.3, 0.7)) ** 2))
    if canvas.line_light:
        across = np.linspace(0, 1, min(canvas.rows, canvas.cols)) - dice.gauss(0.5, 0.1)
        profile = np.exp(
            -4 * canvas.line_light * across**2 + dice.scale(0.002, 0.02) * dice.arrays.normal(size=len(across))
        )
        glow *= profile if canvas.cols <= canvas.rows else profile[:, None]
    cast = np.log(wiggle(dice, dice.scale(0.004, 0.04))) @ response
    effects = np.stack([glow, -glow * shadow, glow * canvas.field("cloud", 4, 1)], -1)
    image *= effects @ np.stack([np.ones_like(cast), 1 - skylight, cast]).astype(np.float32)
    if canvas.shade_colour:
        patterns = [np.ones_like(shadow), *(0.5 * canvas.field("rough", dice.scale(1, 4), 1) for _ in range(2))]
        tints = np.log([wiggle(dice, canvas.shade_colour) for _ in patterns]) @ response + np.array([[0], [0.4], [0]])
        image *= np.exp((np.stack(patterns, -1) * shadow[..., None]) @ tints.astype(np.float32))
    if canvas.colour_tilt:
        fields = np.stack([np.tanh(canvas.field("cloud", 12, 1)) for _ in range(2)], -1)
        image *= np.exp(fields @ (np.log([wiggle(dice, canvas.colour_tilt) for _ in range(2)]) @ response))
    if canvas.drift:
        fields = np.stack([canvas.field("rough", dice.scale(0.7, 3), 1) for _ in range(5)], -1)
        image *= 1 + (fields @ (np.log([wiggle(dice, canvas.drift) for _ in range(5)]) @ response)).astype(np.float32)
    image += (canvas.haze * (GRID / 450) ** -dice.uniform(0.5, 3) @ response).astype(np.float32)
    return image.clip(0, out=image)


def object_ids(canvas: Canvas) -> Array:
    """The object at each pixel that objects cover by half; for an object of a few pixels, by any part."""
    owner = np.array([part[1] for part in canvas.parts], np.int32)[np.asarray(canvas.front)]
    tiny = np.bincount(owner.ravel()) < 4 * OVERSAMPLE**2
    covered = _pooled((np.where(tiny, 2, 1) * (np.arange(len(tiny)) > 0)).astype(np.float32)[owner]) >= 0.5
    topmost = np.max([owner[i::OVERSAMPLE, j::OVERSAMPLE] for i in range(OVERSAMPLE) for j in range(OVERSAMPLE)], 0)
    return topmost * covered
