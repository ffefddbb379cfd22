"""The record of a results folder: what was written, from what, and how. It is one JSON file an entry, in `.dmssn/`."""

import ast
import base64
import json
import zlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import reading, require

VERSION = 3
SUMMARY = ".summary"  # the entry of the files that belong to no one scene; no scene's name starts with a dot


@dataclass(frozen=True)
class Record:
    """One entry: a scene's result, or the folder's `SUMMARY`.

    Attributes:
        name: The scene's name, which is the stem of its files.
        command: The command that wrote it.
        files: The `checksum` of each file, by its path within the folder; None where that is not known.
        origin: The input's path: absolute, and from the folder, so that either may move. Empty for an array.
        source: Text that changes when the input does.
        references: The same for the white and dark references and any mask that the input came with;
            None where not known.
        model: The model's name and a digest of its weights.
        settings: Text that changes when the model's name or an option does.
        writer: The launch and the rank of the process that wrote it, where several shared the work.
        trained_on: Whether the model learned from this scene.
        corrections: A digest of the clicks and edits that the scene had in `view`; empty if it had none.
        error: Why there is no result.
        content: What the tables and the page show of the scene.
    """

    name: str
    command: str = "predict"
    files: dict[str, str | None] = field(default_factory=dict)
    origin: list[str] = field(default_factory=list)
    source: str = ""
    references: str | None = None
    model: str = ""
    settings: str = ""
    writer: list[str] = field(default_factory=list)
    trained_on: bool = False
    corrections: str = ""
    error: str | None = None
    content: dict[str, Any] = field(default_factory=dict)

    @property
    def spectra(self) -> np.ndarray:
        """Each object's mean and deviation, (objects, 2, bands). Before version 3 they were stored as lists."""
        stored = self.content["spectra"]
        values = np.frombuffer(base64.b64decode(stored), "<f8") if isinstance(stored, str) else np.array(stored, float)
        return values.reshape(-1, 2, len(self.content["bands"]))

    def text(self) -> str:
        """As it is stored."""
        return json.dumps({"version": VERSION} | {item.name: getattr(self, item.name) for item in fields(self)})

    @classmethod
    def read(cls, path: Path) -> Record | None:
        """The entry in a file of any version, if there is one."""
        try:
            text = path.read_bytes()
        except FileNotFoundError:
            return None
        with reading(path, "a record of results"):
            stored = json.loads(text)
            version = stored.pop("version")
            require(version <= VERSION, f"{path} comes from a newer release. Upgrade dmssn.")
            record = cls(**(_from_version_1(stored) if version == 1 else stored))
            inside = not any(Path(file).is_absolute() or ".." in Path(file).parts for file in record.files)
            require(inside and record.name == path.stem, f"{path} describes files elsewhere. Remove it.")
        return record


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no checksums, origin or references, and named the model only within the settings."""
    if "error" in stored:
        return stored
    model = ast.literal_eval(ast.literal_eval(stored["settings"])[0])
    content = {name: stored.pop(name) for name in ("objects", "bands", "spectra", "view")}
    name = model if isinstance(model, str) else model[0][0]
    return stored | {"files": dict.fromkeys(stored["files"]), "content": content, "model": f"{name} (dmssn 0.1.0)"}


def packed(spectra: np.ndarray) -> str:
    """As `Record.spectra` reads them; ten times faster than numbers in JSON."""
    return base64.b64encode(spectra.astype("<f8").tobytes()).decode()


def checksum(path: Path) -> str:
    """A file's size and CRC, by which it is known again wherever the folder is copied to."""
    crc = size = 0
    with path.open("rb") as stream:
        while part := stream.read(1 << 22):
            crc, size = zlib.crc32(part, crc), size + len(part)
    return f"{size}/{crc:08x}"
