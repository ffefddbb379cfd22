"""Pictures of results, drawn with Pillow."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dmssn.cube import Cube
from dmssn.io.maps import as_bytes
from dmssn.results import Saliency
from dmssn.spectral.colour import render_rgb

HEAT = np.array([(0, 0, 4), (66, 10, 104), (147, 38, 103), (221, 81, 58), (252, 165, 10), (252, 255, 164)])
OUTLINE = (255, 230, 0)


def display_size(shape: tuple[int, ...], side: int = 420) -> tuple[int, int]:
    """(rows, cols) of at most about side x side pixels, never larger than the cube."""
    zoom = min(1, side / np.sqrt(shape[0] * shape[1]))
    return max(1, round(zoom * shape[0])), max(1, round(zoom * shape[1]))


def peaks(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Shrink a map by the maximum, so that small objects stay visible."""
    for axis, target in enumerate(size):
        starts = np.arange(target) * values.shape[axis] // target
        stops, highest = np.append(starts[1:], values.shape[axis]) - 1, values.take(starts, axis)
        for step in range(1, int((stops - starts).max()) + 1):
            np.fmax(highest, values.take(np.minimum(starts + step, stops), axis), out=highest)
        values = highest
    return values


def heat(values: np.ndarray) -> Image.Image:
    """0-1 from black through red to yellow."""
    image = Image.fromarray(as_bytes(np.nan_to_num(values).clip(0, 1)))
    ramp = [np.interp(np.arange(256), np.linspace(0, 255, len(HEAT)), channel) for channel in HEAT.T]
    image.putpalette(np.transpose(ramp).astype(np.uint8).tobytes())
    return image.convert("RGB")


def palette(count: int) -> np.ndarray:
    """Colours (count, 3), each as far as can be from those before it."""
    levels = np.linspace(30, 240, 8)
    colours = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(-1, 3)
    # Lightness and two opponent colours, weighted about as the eye does: it tells greens apart least.
    places = colours @ np.array([(0.3, 0.55, 0.15), (0.6, -0.5, -0.1), (0.2, 0.25, -0.45)]).T
    chosen, nearest = list[int](), np.linalg.norm(places, axis=1)  # black stands for no data
    for _ in range(count):
        chosen.append(int(nearest.argmax()) if chosen else int(np.abs(colours - (30, 120, 210)).sum(1).argmin()))
        nearest = np.minimum(nearest, np.linalg.norm(places - places[chosen[-1]], axis=1))
    return colours[chosen].astype(np.uint8)


def colour_picture(cube: Cube, good: np.ndarray, valid: np.ndarray, side: int = 420) -> tuple[Image.Image, str]:
    """The cube at display size, and `True colour` or `False colour`."""
    rgb, true_colour = render_rgb(cube, good, valid, display_size(cube.shape, side))
    return Image.fromarray(rgb), "True colour" if true_colour else "False colour"


def outlined(picture: Image.Image, mask: np.ndarray) -> Image.Image:
    """A picture with a mask of its size tinted and outlined."""
    padded, rgb = np.pad(mask, 1, "edge"), np.array(picture)
    inner = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    rgb[mask] = 0.7 * rgb[mask] + 0.3 * np.array(OUTLINE)
    rgb[mask & ~inner] = OUTLINE
    return Image.fromarray(rgb)


def panels(pictures: dict[str, Image.Image], side: int = 320) -> Image.Image:
    """Titled pictures in a row, or in a column if they are very wide."""
    width, height = next(iter(pictures.values())).size
    zoom, wide = side / np.sqrt(width * height), width > 2.5 * height
    width, height = max(1, round(zoom * width)), max(1, round(zoom * height))
    step = (0, height + 34) if wide else (max(width, 130) + 8, 0)
    last = len(pictures) - 1
    sheet = Image.new("RGB", (max(width, 130) + 16 + last * step[0], height + 38 + last * step[1]), "white")
    for index, (title, picture) in enumerate(pictures.items()):
        x, y = 8 + index * step[0], index * step[1]
        ImageDraw.Draw(sheet).text((x, y + 7), title, "#222", ImageFont.load_default(15))
        sheet.paste(
            picture.resize((width, height), Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BOX), (x, y + 30)
        )
    return sheet


def side_by_side(result: Saliency, truth: np.ndarray | None = None) -> Image.Image:
    """The scene, its saliency and its mask, and the true mask if given."""
    picture, title = colour_picture(result.cube, result.good_bands, result.valid)
    size = picture.height, picture.width
    pictures = {title: picture, "Saliency": heat(peaks(result.saliency, size))}
    pictures["Objects found"] = outlined(picture, peaks(result.mask, size))
    return panels(pictures if truth is None else pictures | {"True mask": Image.fromarray(peaks(truth, size))})
