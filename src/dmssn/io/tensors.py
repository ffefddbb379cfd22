"""Versioned safetensors files: models, checkpoints and codecs. Nothing here is ever pickled."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from dmssn.errors import InputError, reachable, reading, require
from dmssn.io.atomic import writing

VERSIONS = {"model": 2, "checkpoint": 1, "classifier": 1, "codec": 1, "pointer": 1, "taught model": 1}


def _checksum(arrays: Mapping[str, np.ndarray], settings: Any) -> int:
    checksum = zlib.crc32(json.dumps(settings).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def write_tensors(path: Path, kind: str, arrays: Mapping[str, np.ndarray], settings: Any) -> None:
    """Store arrays with JSON settings, the kind of file and its format version."""
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    header = {"kind": kind, "version": VERSIONS[kind], "checksum": _checksum(arrays, settings), "settings": settings}
    with writing(path) as temporary:
        temporary.write_bytes(save(arrays, {"dmssn": json.dumps(header)}))


def kind_of(path: Path) -> str | None:
    """The kind of a file that `write_tensors` wrote; None for any other."""
    with suppress(InputError), reading(path, "a dmssn file"), safe_open(path, "np") as file:
        return json.loads(file.metadata()["dmssn"])["kind"]
    return None


def part_of(arrays: Mapping[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """The arrays whose names start with `part/`, without that."""
    return {name.removeprefix(f"{part}/"): array for name, array in arrays.items() if name.startswith(f"{part}/")}


def joined(**parts: tuple[Mapping[str, np.ndarray], Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and settings of several parts as those of one file; `part_of` takes them apart again."""
    arrays = {f"{part}/{name}": array for part, (own, _) in parts.items() for name, array in own.items()}
    return arrays, {part: settings for part, (_, settings) in parts.items()}


def read_tensors(path: Path, kind: str) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays and settings of a file of this kind."""
    require(reachable(path).is_file(), f"{path} does not exist. Give the path of a {kind} file.")
    with reading(path, f"a dmssn {kind}"):
        with path.open("rb") as stream:
            start = stream.read(9)
        require(
            start[8:] == b"{" or not start.startswith((b"\x80", b"PK")),
            f"{path} is a pickle, which could run code and is never opened. Give a .safetensors file from dmssn.",
        )
        with safe_open(path, "np") as file:
            text = (file.metadata() or {}).get("dmssn", "")
            require(text, f"{path} was not written by dmssn: it has no configuration.")
            header = json.loads(text)
            require(header["kind"] == kind, f"{path} is a {header['kind']} file, not a {kind} file.")
            require(
                header["version"] <= VERSIONS[kind],
                f"{path} has format version {header['version']}; this release reads {VERSIONS[kind]}. Upgrade dmssn.",
            )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        intact = header["checksum"] == _checksum(arrays, header["settings"])
        require(intact, f"{path} is damaged: its checksum does not match. Copy or download it again.")
    return arrays, header["settings"]
