"""Ordinary pictures: a colour image as a cube."""

import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from dmssn.cube import Cube
from dmssn.errors import reading
from dmssn.io.atomic import writing
from dmssn.io.formats.geotiff import read_tiff

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".pgm", ".ppm", ".gif")
FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "PPM", "GIF", "TIFF")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def natural_key(path: Path) -> list[tuple[float, str]]:
    """Sorts `b2` before `b10`."""
    parts = re.split(f"({_NUMBER.pattern})", str(path).casefold())
    return [(float(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def open_image(path: Path) -> Image.Image:
    """A decoded picture, upright as viewers show it."""
    with reading(path, "an image"), Image.open(path, formats=FORMATS) as image:
        return ImageOps.exif_transpose(image)


def write_png(path: Path, image: np.ndarray | Image.Image) -> None:
    """Write a grey or colour picture."""
    # Maps are mostly runs of one value, which run-length coding packs fastest.
    picture = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    options: dict[str, Any] = {"compress_type": zlib.Z_RLE} if picture.mode == "L" else {}
    with writing(path) as temporary:
        picture.save(temporary, **options)


def read_image(path: Path) -> Cube:
    """A colour picture as three bands, and a grey one as one; transparent pixels are no-data."""
    image = open_image(path)
    if Image.getmodebase(image.mode) == "L":
        return Cube(np.atleast_3d(np.asarray(image))[..., :1], path=path, details={"format": "grey image"})
    with path.open("rb") as stream:
        start = stream.read(25)
    if start.startswith(b"\x89PNG") and start[24] == 16:
        return read_tiff(path)
    values = np.asarray(image.convert("RGB"))
    if image.has_transparency_data and not (alpha := np.asarray(image.convert("RGBA"))[..., 3:]).all():
        values = np.where(alpha > 0, values, np.float32(np.nan))
    return Cube(values, path=path, details={"format": "RGB image"})


def grey_size(path: Path) -> tuple[int, int] | None:
    """The width and height of a picture, if it has one band."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            single = Image.getmodebase(image.mode) == "L" and getattr(image, "n_frames", 1) == 1
            planar = getattr(image, "tag_v2", {}).get(277, 1) > 1  # Pillow shows the first band of such a TIFF
            return image.size if single and not planar else None
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None
