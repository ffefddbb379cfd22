"""The published train and test ids of HSOD-BIT and HS-SOD, and users' own lists."""

import json
import re
from functools import cache
from pathlib import Path

from dmssn.errors import InputError, reachable, reading, require


@cache
def _published() -> dict[str, dict[str, dict[str, list[str]]]]:
    """By split, data set and part. From Qin et al. (DMSSN) and Liu et al. (SMN)."""
    lists = json.loads(Path(__file__).with_name("splits.json").read_bytes())
    return {
        split: {name: {part: ids.split() for part, ids in parts.items()} for name, parts in sets.items()}
        for split, sets in lists.items()
    }


def published_set(names: list[str]) -> str | None:
    """The public set whose ids these all are, if any."""
    fits = (name for name, parts in _published()["dmssn"].items() if set(names) <= {*parts["train"], *parts["test"]})
    return next(fits, None)


def _own_list(path: Path, names: list[str]) -> list[str]:
    with reading(path, "a list of scenes"):
        lines = [line.strip(' \t\xa0",;') for line in path.read_text("utf-8-sig").splitlines()]
    chosen = []
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            name = line if line in names else Path(re.split(r"[\\/]", line)[-1]).stem
            require(name in names, f"{path}, line {number}: there is no scene {line[:60]!r}. Give one stem a line.")
            chosen.append(name)
    require(chosen, f"{path} lists no scene.")
    return list(dict.fromkeys(chosen))


def split_ids(split: str, names: list[str]) -> tuple[list[str], list[str]]:
    """The training and test scenes among `names`, by `dmssn`, `smn`, or a text file of the test scenes."""
    if split not in _published():
        require(
            reachable(Path(split)).is_file(),
            f"--split {split} is neither dmssn, smn nor a file that lists the test scenes.",
        )
        test = _own_list(Path(split), names)
    elif public := published_set(names):
        test = [name for name in names if name in _published()[split][public]["test"]]
    else:
        raise InputError(f"--split {split} is for HSOD-BIT and HS-SOD, and these scenes ({names[0]}...) are neither's.")
    return [name for name in names if name not in test], test
