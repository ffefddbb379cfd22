"""The text of an ENVI header."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmssn.errors import InputError, reading, require

LARGEST = 1 << 24  # bytes


@dataclass(frozen=True)
class Header:
    """Fields by lower-case name, without their braces. Empty ones are left out."""

    path: Path
    fields: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Header:
        """Parse a header file."""
        with reading(path, "an ENVI header"):
            require(path.stat().st_size <= LARGEST, f"{path} is over 16 MB, too large for an ENVI header.")
            text = path.read_text("utf-8-sig", errors="replace")
        require(
            text.lstrip()[:4].upper() == "ENVI",
            f"{path} is not an ENVI header: it does not begin with ENVI in UTF-8 text. Export the cube as ENVI.",
        )
        lines = iter(line for line in text.split("\n") if not line.lstrip().startswith(";"))
        fields: dict[str, str] = {}
        for line in lines:
            name, _, value = line.partition("=")
            name, value = " ".join(name.lower().replace("_", " ").split()), value.strip()
            if value.startswith("{"):
                parts = [value[1:]]
                while "}" not in parts[-1]:
                    following = next(lines, None)
                    require(following is not None, f"{path}: the braces of '{name}' never close. Is it cut short?")
                    parts.append(following or "")
                value = "\n".join(parts).rpartition("}")[0].strip()
            else:
                value = value.partition(";")[0].strip()
            if value:
                clash = name in _LAYOUT and fields.get(name, value).lower() != value.lower()
                require(not clash, f"{path} gives '{name}' twice, with different values. Remove the wrong one.")
                fields[name] = value
        return cls(path, fields)

    def integer(self, name: str, default: int | None = None, least: int = 0) -> int:
        """A whole number; required if there is no default."""
        if name not in self.fields:
            require(default is not None, f"{self.path} has no '{name}'. Add it to the header.")
            return default or 0
        found = re.fullmatch(r"\+?([0-9]{1,18})(\.0{1,2}|\.0{4,})?", self.fields[name])
        if not found or int(found[1]) < least:
            raise self.wrong(name, f"a whole number of at least {least}")
        return int(found[1])

    def words(self, name: str) -> list[str]:
        """A comma-separated list."""
        return [word.strip() for word in self.fields.get(name, "").split(",") if word.strip()]

    def numbers(self, name: str, count: int) -> np.ndarray | None:
        """A list of exactly `count` numbers, if the field is there."""
        words = self.fields.get(name, "").replace(",", " ").split()
        if not words:
            return None
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            raise self.wrong(name, "numbers, with a point as the decimal mark") from None
        require(
            len(values) == count,
            f"{self.path}: '{name}' has {len(values)} values where {count} belong. Correct or remove it.",
        )
        return values

    def wrong(self, name: str, expected: str) -> InputError:
        """The error for a field that makes no sense."""
        return InputError(f"{self.path}: '{name}' is {self.fields.get(name, '')[:40]!r}, but must be {expected}.")


_LAYOUT = ("samples", "lines", "bands", "data type", "interleave", "byte order", "header offset")
