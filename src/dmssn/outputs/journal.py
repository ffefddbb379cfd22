"""The clicks and edits of `view`, in order. A results folder's corrected scenes can be made again from them."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass

import numpy as np

from dmssn.errors import reading, require
from dmssn.io.atomic import write_text
from dmssn.outputs.folder import Folder

VERSION = 1
NAME = ".journal"


@dataclass(frozen=True)
class Patch:
    """Pixels that an edit made into one object, or else into background. `bits` is their mask, packed."""

    top: int
    left: int
    rows: int
    cols: int
    bits: str
    is_object: bool

    @classmethod
    def of(cls, top: int, left: int, mask: np.ndarray, is_object: bool) -> Patch:
        """From a mask, and the row and column of the cube at which it starts."""
        bits = base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode()
        return cls(top, left, mask.shape[0], mask.shape[1], bits, is_object)

    @property
    def mask(self) -> np.ndarray:
        """(rows, cols)."""
        bits = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8)
        return np.unpackbits(bits, count=self.rows * self.cols).reshape(self.rows, self.cols).astype(bool)


@dataclass(frozen=True)
class Step:
    """One thing that a user did to a scene.

    Attributes:
        scene: Its name in the folder.
        key: By which its cube is known again.
        click: The row, column and label of a click that teaches.
        patches: Those of an edit of this scene alone.
    """

    scene: str
    key: str
    click: tuple[int, int, str] | None = None
    patches: tuple[Patch, ...] = ()


@dataclass(frozen=True)
class Journal:
    """Every step so far."""

    steps: tuple[Step, ...] = ()

    @classmethod
    def read(cls, folder: Folder) -> Journal:
        """Empty if the folder has none."""
        path = folder.record_path(NAME)
        if not path.is_file():
            return cls()
        with reading(path, "a list of corrections"):
            stored = json.loads(path.read_bytes())
            require(stored["version"] <= VERSION, f"{path} comes from a newer release. Upgrade dmssn.")
            steps = [
                Step(x["scene"], x["key"], x["click"] and tuple(x["click"]), tuple(Patch(**p) for p in x["patches"]))
                for x in stored["steps"]
            ]
        return cls(tuple(steps))

    def write(self, folder: Folder) -> None:
        """Whole, or not at all."""
        write_text(folder.record_path(NAME), json.dumps({"version": VERSION, **asdict(self)}))

    def of_scene(self, name: str) -> list[Step]:
        """One scene's steps."""
        return [step for step in self.steps if step.scene == name]

    def digest(self, name: str) -> str:
        """Text that changes with a scene's steps; empty if it has none."""
        steps = self.of_scene(name)
        return f"{zlib.crc32(repr(steps).encode()):08x}" if steps else ""
