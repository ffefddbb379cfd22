"""Reflectance from white and dark references."""

from dataclasses import replace

import numpy as np

from dmssn.cube import Cube, LazyArray
from dmssn.errors import require

Window = tuple[slice, slice]


def _line(reference: Cube, cube: Cube) -> np.ndarray:
    """The mean over lines, (cols, bands)."""
    require(
        reference.shape[2] == cube.shape[2] and reference.shape[1] in (1, cube.shape[1]),
        f"{reference.name} has {reference.shape[1]} columns and {reference.shape[2]} bands, but {cube.name} has "
        f"{cube.shape[1]} and {cube.shape[2]}. Use references from the same camera settings.",
    )
    total, count = np.zeros(reference.shape[1:]), np.zeros(reference.shape[1:])
    for rows in reference.strips():
        values = reference.measured(rows)
        total += np.nansum(values, 0, float)
        count += (~np.isnan(values)).sum(0)
    return np.broadcast_to(total / np.where(count, count, np.nan), cube.shape[1:])


def _span(cube: Cube, white: Cube | Window, dark: np.ndarray, white_dark: Cube | None) -> np.ndarray:
    """What a white surface adds to the dark level at the cube's exposure, (cols, bands)."""
    if isinstance(white, Cube):
        span = _line(white, cube) - (dark if white_dark is None else _line(white_dark, cube))
        return span * (cube.exposure / white.exposure if cube.exposure and white.exposure else 1)
    strip = cube.crop(*white)
    span = _line(strip, strip) - dark[white[1]]
    # A strip across the whole scene gives each column its own white; a tile gives one for all.
    return span if span.shape == dark.shape else np.broadcast_to(np.nanmean(span, 0), dark.shape)


def calibrate(cube: Cube, white: Cube | Window | None, dark: Cube | None, white_dark: Cube | None = None) -> Cube:
    """(raw - dark) / (white - dark) for each column and band, lazily. Without `white`, only dark is subtracted.

    `white` may be a window of the cube itself, and `white_dark` is a dark reference at the white one's exposure.
    A detector element whose white is no brighter than its dark has no reflectance, and gives NaN.
    """
    floor = np.zeros(cube.shape[1:]) if dark is None else _line(dark, cube)
    span = np.ones_like(floor) if white is None else _span(cube, white, floor, white_dark)
    white_name = white.name if isinstance(white, Cube) else white and f"a window of {cube.name}"
    good = (span > 0).mean(0) > 0.98
    require(
        good.mean() > 0.3,
        f"{white_name or cube.name} is not brighter than the dark reference. Are the two swapped?",
    )
    floor, span = floor.astype(np.float32), np.where(span > 0, span, np.nan).astype(np.float32)

    def fetch(rows: slice, cols: slice) -> np.ndarray:
        values = cube.measured(rows, cols)
        values -= floor[cols]
        values /= span[cols]
        return values

    used = [f"{kind} {name}" for kind, name in (("white", white_name), ("dark", dark and dark.name)) if name]
    if isinstance(white, Cube) and cube.exposure and white.exposure and cube.exposure != white.exposure:
        used.append(f"white scaled from {white.exposure:g} to {cube.exposure:g} ms")
    units = "reflectance" if white else "counts above dark"
    return replace(
        cube,
        raw=LazyArray(cube.shape, np.dtype(np.float32), fetch),
        gain=None,
        offset=None,
        nodata=None,
        good_bands=good if cube.good_bands is None else good & cube.good_bands,
        details=cube.details | {"calibration": ", ".join(used), "units": units},
    )
