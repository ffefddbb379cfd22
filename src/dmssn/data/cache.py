"""Prepared scenes on disk, keyed by their content and settings."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from safetensors.torch import save

from dmssn.data.examples import make_example
from dmssn.data.samples import Sample
from dmssn.inference.scene import Preparation
from dmssn.io.atomic import writing
from dmssn.nn import Architecture
from dmssn.spectral.stream import in_torch_threads


@cache
def _code_digest() -> str:
    """Changes with the code that makes examples, so that an upgrade never reads stale ones."""
    package = Path(__file__).parents[1]
    patterns = "spectral/*.py", "inference/*.py", "simulator/*.*", "data/examples.py", "data/patches.py"
    files = [path for pattern in patterns for path in package.glob(pattern)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


def build_cache(
    samples: Sequence[Sample],
    preparation: Preparation,
    network: Architecture,
    folder: Path,
    advance: Callable[[], None],
    start: float = 0,
) -> list[Path]:
    """Prepare what is not yet in the folder, a scene a thread, and return each sample's file.

    Processes that share a folder each give another `start`, a share of the list, and so divide the work.
    """

    parts = "sight" if network.sight else bool(network.closer)  # all that an example depends on in the network

    def build(sample: Sample) -> Path:
        key = hashlib.sha256(f"{sample.key()} {preparation} {parts} {_code_digest()}".encode()).hexdigest()[:32]
        path = folder / f"{key}.safetensors"
        if not path.exists():
            content = save(make_example(*sample.load(), preparation, network, sample.separate))
            with writing(path) as temporary:
                temporary.write_bytes(content)
        advance()
        return path

    first = int(start * len(samples))
    paths = in_torch_threads(build, [*samples[first:], *samples[:first]])
    return paths[len(paths) - first :] + paths[: len(paths) - first]
