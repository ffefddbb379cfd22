"""Small scenes and files, made without the package's own simulator and writers."""

import csv

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}


def ground(rows, cols, bands, seed=0):
    rng, x = np.random.default_rng(seed), np.linspace(0, 1, bands, dtype=np.float32)
    texture = gaussian_filter(rng.standard_normal((rows, cols), np.float32), 2)[..., None]
    return (0.2 + 0.3 * x) * (1 + 0.4 * texture) + 0.004 * rng.standard_normal((rows, cols, bands), np.float32)


def paint(cube, mask, seed=0):
    spectrum = 0.55 - 0.35 * np.sin(np.linspace(0, 2.5, cube.shape[2]))
    cube[mask] = spectrum + 0.004 * np.random.default_rng(seed).standard_normal(cube[mask].shape)
    return cube


def scene(rows=60, cols=76, bands=20, seed=0):
    """A textured ground with one off-centre ellipse of another material."""
    y, x = np.ogrid[:rows, :cols]
    cy, cx = np.random.default_rng(seed).uniform(0.25, 0.4, 2)
    mask = ((y / rows - cy) / 0.14) ** 2 + ((x / cols - cx) / 0.19) ** 2 < 1
    return paint(ground(rows, cols, bands, seed), mask, seed), mask


def save_envi(header, values, interleave="bsq", extra="", suffix=".img", offset=0):
    header.parent.mkdir(parents=True, exist_ok=True)
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    header.with_suffix(suffix).write_bytes(bytes(offset) + values.transpose(order).tobytes())
    rows, cols, bands = values.shape
    header.write_text(
        f"ENVI\nsamples = {cols}\nlines = {rows}\nbands = {bands}\nheader offset = {offset}\n"
        f"data type = {ENVI_TYPES[values.dtype.str[1:]]}\ninterleave = {interleave}\n"
        f"byte order = {int(values.dtype.str[0] == '>')}\n{extra}\n",
        "utf-8",
    )
    return header


def save_mask(path, mask):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask * np.uint8(255) if mask.dtype == bool else mask).save(path)
    return path


def save_data_set(folder, count=4, **shape):
    for index in range(count):
        cube, mask = scene(seed=index, **shape)
        save_envi(folder / f"cubes/s{index}.hdr", cube)
        save_mask(folder / f"masks/s{index}.png", mask)
    return folder


def listed(name, values):
    return f"{name} = {{{', '.join(map(str, values))}}}\n"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def iou(a, b):
    return (a & b).sum() / (a | b).sum() if (a | b).any() else 1.0
