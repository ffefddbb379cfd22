"""What cameras with a lens for each band have in common: a file a band, with its settings in XMP."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.cube import Cube, LazyArray
from dmssn.errors import reading
from dmssn.io.products.stack import read_band, stacked

Array = np.ndarray
BLACK_LEVEL = 50714  # DNG's tag


@dataclass(frozen=True)
class Settings:
    """A band file's shape, its XMP text, and its TIFF and EXIF tags by name."""

    shape: tuple[int, ...]
    xmp: str
    tags: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Settings:
        """From a TIFF."""
        import tifffile

        with reading(path, "TIFF"), tifffile.TiffFile(path) as file:
            page = file.pages.first
            tags = {tag.name: tag.value for tag in page.tags.values() if "Strip" not in tag.name}
            if black := page.tags.get(BLACK_LEVEL):
                levels = np.ravel(black.value)
                tags["BlackLevel"] = np.mean(levels[::2] / levels[1::2] if black.dtype == 5 else levels)  # 5: fractions
        return cls(page.shape, bytes(tags.get("XMP", b"")).decode(errors="replace"), tags.get("ExifTag", {}) | tags)

    def numbers(self, name: str) -> list[float]:
        """An XMP property, whether it is an attribute, an element or a list; empty if it is absent."""
        found = re.search(rf':{name}\s*=\s*"([^"]*)"|:{name}>(.*?)</[\w-]+:{name}>', self.xmp, re.S)
        text = re.sub("<[^>]*>", " ", found[1] or found[2] or "") if found else ""
        return [float(number) for number in re.findall(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?", text)]

    def number(self, *names: str, default: float = 0) -> float:
        """The first of these XMP properties or tags that is there."""
        for name in names:
            if values := self.numbers(name):
                return values[0]
            if name in self.tags:
                value = np.ravel(self.tags[name])
                return float(value[0] / value[1] if len(value) == 2 else value[0])
        return default

    def falloff(self, centre: Sequence[float], polynomial: Sequence[float]) -> Array | float:
        """The factor that undoes vignetting: a polynomial in the distance from a centre (x, y), starting at 1."""
        if len(centre) != 2 or not any(polynomial):
            return 1.0
        rows, cols = (np.arange(size, dtype=np.float32) for size in self.shape)
        radius = np.hypot(rows[:, None] - centre[1], cols - centre[0])
        return np.polyval(np.array([*reversed(polynomial), 1], np.float32), radius)


def through_lenses(
    files: Sequence[Path], wavelengths: Sequence[float] | None, correct: Callable[[int, Array], Array] | None = None
) -> Cube:
    """A capture, aligned when its pixels are first read. `correct` takes a band's index and its stored values.

    Georeferenced bands have been through a mapping program, and are taken as they are.
    """
    cube = stacked([read_band(file) for file in files], files[0])
    cube = replace(cube, wavelengths=None if wavelengths is None else np.array(wavelengths, float))
    if cube.georeference:
        return cube

    @cache
    def whole() -> Array:
        from dmssn.io.products.align import aligned

        planes = cube.measured().transpose(2, 0, 1)
        return aligned([correct(band, plane) if correct else plane for band, plane in enumerate(planes)])

    raw = LazyArray(cube.shape, np.dtype(np.float32), lambda rows, cols: whole()[rows, cols])
    details = cube.details | {"alignment": f"to {files[0].name}"}
    return replace(cube, raw=raw, gain=None, offset=None, nodata=None, details=details)
