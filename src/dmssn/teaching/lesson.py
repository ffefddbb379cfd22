"""What clicks have shown. A taught model stores this, and all its rules are fitted from it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from dmssn.teaching.camera import Camera

BACKGROUND, UNKNOWN = "background", "unknown"
MOST_OF_IT = 0.7  # a region with this share of an object is about all of it


class Click(NamedTuple):
    """A pixel, counted from 0, and `background` or the name of what is there."""

    row: int
    col: int
    label: str


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels of a scene: a mask, and the row and column at which it starts."""

    top: int
    left: int
    mask: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, top: int = 0, left: int = 0) -> Region:
        """A mask that is not empty, cut down to what it holds."""
        rows, cols = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
        return cls(top + int(rows[0]), left + int(cols[0]), mask[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1].copy())

    @property
    def box(self) -> tuple[slice, slice]:
        """Where the mask lies."""
        return slice(self.top, self.top + self.mask.shape[0]), slice(self.left, self.left + self.mask.shape[1])

    @cached_property
    def is_thin(self) -> bool:
        """Whether nearly all of it lies within two pixels of its edge."""
        return bool(ndimage.binary_erosion(self.mask, iterations=2).sum() < 0.25 * self.mask.sum())

    def surroundings(self, margin: int) -> tuple[slice, slice]:
        """Its box with a margin."""
        rows, cols = (slice(max(0, part.start - margin), part.stop + margin) for part in self.box)
        return rows, cols

    def holds(self, row: int, col: int) -> bool:
        """Whether a pixel is one of these."""
        rows, cols = self.box
        inside = rows.start <= row < rows.stop and cols.start <= col < cols.stop
        return inside and bool(self.mask[row - self.top, col - self.left])

    def paint(self, image: np.ndarray, value: object) -> None:
        """Set these pixels of an image."""
        image[self.box][self.mask] = value


@dataclass(frozen=True, eq=False)
class Body:
    """An object that was named: the spectra of some of its pixels, and its area."""

    spectra: Tensor
    area: int


@dataclass(frozen=True, eq=False)
class Example:
    """A click and what it was about. Spectra are `log_spectra` of some pixels.

    Attributes:
        scene: The key of the scene that was clicked.
        click: In the pixels of the part of that scene that holds data.
        region: What the click was about.
        spectra: Of the region.
        around: Of the background beside it.
        doubt: The logits by which the network was wrong in the region; negative where it was right.
        whole: Whether the region is a whole object, and not a mended edge or gap.
        body: The object that the click names, unless an earlier click names it.
    """

    scene: str
    click: Click
    region: Region
    spectra: Tensor
    around: Tensor
    doubt: float
    whole: bool
    body: Body | None = None

    @property
    def adds(self) -> bool:
        """Whether it shows an object, and not the background."""
        return self.click.label != BACKGROUND

    @property
    def entire(self) -> bool:
        """Whether it is a whole object that the network had found."""
        return self.whole and (self.doubt < 0) == self.adds


@dataclass(frozen=True, eq=False)
class Shown:
    """A scene that was clicked.

    Attributes:
        name: Its file, or a word for an array.
        corner: The row and column of the whole cube at which the part that holds data starts.
        level: What its values were divided by.
        objects: Spectra of pixels that the network took for objects.
        background: And of those that it did not.
    """

    name: str
    corner: tuple[int, int]
    level: float
    objects: Tensor
    background: Tensor


@dataclass(frozen=True, eq=False)
class Lesson:
    """The camera, the clicked scenes by key, and the examples in the order in which they were given."""

    camera: Camera
    scenes: Mapping[str, Shown]
    examples: tuple[Example, ...] = ()

    @property
    def reference(self) -> Shown | None:
        """The first scene, to whose brightness the others are matched."""
        return next(iter(self.scenes.values()), None)

    @property
    def clicks(self) -> list[tuple[str, int, int, str]]:
        """The cube, row, column and label of each click."""
        rows = []
        for example in self.examples:
            scene, click = self.scenes[example.scene], example.click
            rows.append((scene.name, click.row + scene.corner[0], click.col + scene.corner[1], click.label))
        return list(dict.fromkeys(rows))

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """As arrays and JSON."""
        arrays, examples = dict[str, np.ndarray](), []
        for key, scene in self.scenes.items():
            arrays |= {f"{key}/objects": scene.objects.numpy(), f"{key}/background": scene.background.numpy()}
        for number, x in enumerate(self.examples):
            arrays |= {f"{number}/spectra": x.spectra.numpy(), f"{number}/around": x.around.numpy()}
            arrays[f"{number}/region"] = np.packbits(x.region.mask, 1)
            place = [x.region.top, x.region.left, x.region.mask.shape[1]]
            examples.append({"scene": x.scene, "click": x.click, "region": place, "doubt": x.doubt, "whole": x.whole})
            if x.body:
                arrays[f"{number}/body"], examples[-1]["area"] = x.body.spectra.numpy(), x.body.area
        scenes = {key: {"name": x.name, "corner": x.corner, "level": x.level} for key, x in self.scenes.items()}
        return arrays, {"camera": asdict(self.camera), "scenes": scenes, "examples": examples}

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Lesson:
        """From what `stored` gave."""

        def tensors(owner: object, *names: str) -> list[Tensor]:
            return [torch.from_numpy(arrays[f"{owner}/{name}"]) for name in names]

        scenes = {
            key: Shown(scene["name"], tuple(scene["corner"]), scene["level"], *tensors(key, "objects", "background"))
            for key, scene in settings["scenes"].items()
        }
        examples = []
        for number, x in enumerate(settings["examples"]):
            top, left, cols = x["region"]
            region = Region(top, left, np.unpackbits(arrays[f"{number}/region"], 1, cols).astype(bool))
            spectra, around = tensors(number, "spectra", "around")
            body = Body(tensors(number, "body")[0], x["area"]) if "area" in x else None
            click = Click(*x["click"])
            examples.append(Example(x["scene"], click, region, spectra, around, x["doubt"], x["whole"], body))
        groups, wavelengths = settings["camera"]["groups"], settings["camera"]["wavelengths"]
        return cls(Camera(tuple(groups), wavelengths and tuple(wavelengths)), scenes, tuple(examples))
