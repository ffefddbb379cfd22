"""`encode` and `decode`: band reduction."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube, LazyArray
from dmssn.errors import reading as opening
from dmssn.errors import require, require_output
from dmssn.guest import own_dice
from dmssn.io.atomic import claim, writing
from dmssn.io.cubes import CubeLike, ReadOptions, cube_files, input_files, read, takes_reading, write_cube
from dmssn.io.folders import find_cubes, stem
from dmssn.io.tensors import read_tensors, write_tensors
from dmssn.nn import BandReducer
from dmssn.progress import Progress
from dmssn.results import Encoding
from dmssn.spectral.pixels import Pixels
from dmssn.spectral.stream import in_torch_threads

PathLike = str | os.PathLike[str]
SAMPLE = 60_000
PIECE = 2048  # pixels that are decoded at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Codec:
    """A reducer of a sensor's `good` bands, with that sensor's wavelengths."""

    reducer: BandReducer
    good: np.ndarray
    wavelengths: np.ndarray | None

    def restored(self, code: np.ndarray) -> np.ndarray:
        """From (..., channels) to (..., bands), with zeros in the bad bands."""
        pixels = torch.from_numpy(code.reshape(-1, code.shape[-1]))
        spectra = np.zeros((len(pixels), len(self.good)), np.float32)
        good = slice(None) if self.good.all() else self.good

        @torch.no_grad()
        def fill(start: int) -> None:
            spectra[start : start + PIECE, good] = self.reducer.decode(pixels[start : start + PIECE]).numpy()

        in_torch_threads(fill, range(0, len(pixels), PIECE))
        return spectra.reshape(*code.shape[:-1], len(self.good))

    def save(self, path: Path) -> None:
        """Write a codec file."""
        settings = {"channels": self.reducer.channels, "good": self.good.tolist()}
        settings["wavelengths"] = None if self.wavelengths is None else self.wavelengths.tolist()
        write_tensors(path, "codec", {name: x.numpy() for name, x in self.reducer.state_dict().items()}, settings)

    @classmethod
    def load(cls, path: Path) -> Codec:
        """Read a codec file, or the one beside an encoded cube."""
        arrays, settings = read_tensors(path if path.suffix == ".safetensors" else codec_path(path), "codec")
        with opening(path, "a codec"), torch.random.fork_rng([]):
            reducer = BandReducer(len(arrays["axes"]), settings["channels"], arrays["axes"].shape[1])
            reducer.load_state_dict({name: torch.from_numpy(x) for name, x in arrays.items()})
            return cls(
                reducer, np.array(settings["good"], bool), settings["wavelengths"] and np.array(settings["wavelengths"])
            )


def codec_path(encoded: Path) -> Path:
    """Where an encoded cube's codec lies."""
    return encoded.with_name(f"{stem(encoded)}.codec.safetensors")


def _same_sensor(cube: Cube, bands: int, wavelengths: np.ndarray | None) -> None:
    known = cube.wavelengths is not None and wavelengths is not None
    require(
        cube.shape[2] == bands and (not known or np.allclose(cube.wavelengths, wavelengths, rtol=2e-3)),  # type: ignore[arg-type]
        f"{cube.name} does not have the codec's {bands} bands. One codec serves one sensor.",
    )


def _blocks(pixels: Pixels, count: int, seed: int) -> list[Tensor]:
    """Spectra to fit, to choose by and to report on, from separate square blocks: neighbours are too alike."""
    rng, shape = np.random.default_rng(seed), pixels.valid.shape
    side = max(1, min(64, round(np.sqrt(pixels.valid.size / 150))))
    rows, cols = (np.arange(size) // side for size in shape)
    roles = np.array([0, 1, 0, 0, 2, 0, 0, 0], np.int8)[rng.permutation((rows[-1] + 1) * (cols[-1] + 1)) % 8]
    role = roles.reshape(rows[-1] + 1, -1)[np.ix_(rows, cols)]
    role[rng.random(shape, np.float32) * pixels.valid.sum() > count] = -1
    parts = pixels.each(
        lambda window, valid, values: [values[role[window][valid] == k].astype(np.float32) for k in range(3)]
    )
    return [torch.from_numpy(np.concatenate(part)) for part in zip(*parts)]


@takes_reading
def encode(
    cube: CubeLike,
    output: PathLike,
    *,
    channels: int | None = None,
    codec: PathLike | None = None,
    fit_on: Sequence[PathLike] = (),
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Encoding:
    """Reduce a cube's bands with an autoencoder, and save its codec beside the result.

    Args:
        cube: A cube, a path or an array.
        output: ENVI (`.hdr`), GeoTIFF (`.tif`) or `.npy`.
        channels: Of the code; by default 8, or one fewer than the bands.
        codec: An earlier encoded cube or its codec, to use without fitting.
        fit_on: More cubes or folders of the same sensor to fit to.
        seed: For the blocks and the fit.
        overwrite: Replace earlier results.
        progress: Called as the fit advances.
        reading: Options of `read`.

    Example:
        >>> dmssn.encode("scene.hdr", "code.hdr", channels=8).mse
    """
    from dmssn.training.reducer import fit_reducer, principal_start, squared_error

    source, path, others = read(cube, **reading), Path(output), list(find_cubes(fit_on).values())
    claim([*cube_files(path), codec_path(path)], overwrite, input_files(source, codec, *others, *reading.values()))
    scenes = [Pixels.of(x) for x in (source, *(read(other, **reading) for other in others))]
    given = Codec.load(Path(codec)) if codec else None
    require(
        not (given and (others or channels not in (None, given.reducer.channels))),
        "--codec fixes the channels and needs no fit.",
    )
    good, wavelengths = (given.good, given.wavelengths) if given else (scenes[0].good, source.wavelengths)
    for scene in scenes:
        _same_sensor(scene.cube, len(good), wavelengths)
    channels = given.reducer.channels if given else min(8, int(good.sum()) - 1) if channels is None else channels
    require(
        1 <= channels < good.sum(),
        f"--channels must be from 1 to {good.sum() - 1}: {source.name} has {good.sum()} good bands.",
    )
    scenes = [Pixels(scene.cube, good, scene.valid) for scene in scenes]
    training, validation, test = (
        torch.cat(x) for x in zip(*(_blocks(scene, SAMPLE // len(scenes) + 500, seed) for scene in scenes))
    )
    require(
        min(len(validation), len(test)) >= 4, f"{source.name} has too few valid pixels to fit to. Give at least 64."
    )
    with own_dice(seed):
        pca = principal_start(training, channels, seed)
        reducer = given.reducer if given else fit_reducer(pca, training, validation, seed, progress)

    def compress(values: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return reducer.encode(torch.from_numpy(values).float()).numpy()

    code = Cube(scenes[0].map(compress, channels), georeference=source.georeference, path=path)
    with writing(codec_path(path)) as temporary:  # the codec is whole before the earlier code is replaced
        Codec(reducer, good, wavelengths).save(temporary)
        write_cube(path, code)
    return Encoding(code, codec_path(path), squared_error(reducer, test), squared_error(pca, test))


def decode(file: PathLike, output: PathLike | None = None, *, overwrite: bool = False) -> Cube:
    """Restore an encoded cube, lazily, in the original units and wavelengths; and write it if `output` is given.

    Bands that were bad or dead come back as zeros, marked bad.

    Example:
        >>> np.asarray(dmssn.decode("code.hdr"))
    """
    require_output(output, overwrite=overwrite)
    code = read(file, band_axis=2)
    beside = codec_path(Path(file))
    require(beside.exists(), f"{file} has no codec beside it ({beside.name}). Give what encode wrote, with that file.")
    codec = Codec.load(beside)
    require(
        code.shape[2] == codec.reducer.channels,
        f"{file} has {code.shape[2]} channels, but its codec has {codec.reducer.channels}.",
    )

    def fetch(rows: slice, cols: slice) -> np.ndarray:
        return codec.restored(code.measured(rows, cols))

    raw = LazyArray((*code.shape[:2], len(codec.good)), np.dtype(np.float32), fetch)
    cube = Cube(raw, codec.wavelengths, None if codec.good.all() else codec.good, georeference=code.georeference)
    if output:
        claim(cube_files(Path(output)), overwrite, input_files(code))
        write_cube(Path(output), cube)
    return cube
