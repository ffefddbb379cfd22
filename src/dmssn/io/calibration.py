"""Reflectance from white and dark references."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from dmssn.cube import Cube, LazyArray
from dmssn.errors import require

REFERENCE = re.compile(r"(white|dark)ref(_|$)|(white|dark)reference$", re.IGNORECASE)


def own_references(path: Path) -> tuple[Path | None, Path | None]:
    """The `WHITEREF_<name>` and `DARKREF_<name>` headers that Specim's software saves beside a capture."""
    name = path.stem if path.suffix else path.name
    white, dark = (path.with_name(f"{kind}REF_{name}.hdr") for kind in ("WHITE", "DARK"))
    return white if white.is_file() else None, dark if dark.is_file() else None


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


def calibrate(cube: Cube, white: Cube | None, dark: Cube | None) -> Cube:
    """(raw - dark) / (white - dark) for each column and band, lazily. Without `white`, only dark is subtracted.

    A detector element whose white is no brighter than its dark has no reflectance, and gives NaN.
    """
    floor = np.zeros(cube.shape[1:]) if dark is None else _line(dark, cube)
    span = np.ones_like(floor) if white is None else _line(white, cube) - floor
    good = (span > 0).mean(0) > 0.98
    require(
        good.mean() > 0.3,
        f"{white.name if white else cube.name} is not brighter than the dark reference. Are the two swapped?",
    )
    floor, span = floor.astype(np.float32), np.where(span > 0, span, np.nan).astype(np.float32)

    def fetch(rows: slice, cols: slice) -> np.ndarray:
        values = cube.measured(rows, cols)
        values -= floor[cols]
        values /= span[cols]
        return values

    used = [f"{kind} {reference.name}" for kind, reference in (("white", white), ("dark", dark)) if reference]
    return replace(
        cube, raw=LazyArray(cube.shape, np.dtype(np.float32), fetch), gain=None, offset=None, nodata=None,
        good_bands=good if cube.good_bands is None else good & cube.good_bands,
        details=cube.details | {"calibration": ", ".join(used)},
    )  # fmt: skip
