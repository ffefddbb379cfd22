"""A land-cover classifier with its pre- and post-processing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter, minimum_filter

from dmssn.errors import reading, require
from dmssn.guest import own_dice
from dmssn.inference.cameras import band_matrix
from dmssn.io.tensors import read_tensors, write_tensors
from dmssn.methods.classifiers import ensemble_votes, svm_votes
from dmssn.methods.profiles import blur_into, features
from dmssn.models.brightness import REFERENCES, matching_gain, require_like_mean
from dmssn.nn import PyResNet
from dmssn.nn.devices import has_bfloat16, pick_device
from dmssn.spectral.pixels import Pixels, whitener
from dmssn.spectral.stream import Binning, in_torch_threads

Array = np.ndarray
NETWORKS = ("pyresnet", "pyresnet-msst")
METHODS = ("ensemble", "svm", *NETWORKS)
COMPONENTS, PATCH, SMOOTHING = 48, 11, 1.5
STRIP_PIXELS = 1 << 18
LARGE_SCENE, CLEAR = 500_000, 0.7  # from so many pixels, only every other one votes wherever this share of trees agrees
VOTE_HALO = 6  # the reach of the blur of the votes
HALO = 36  # the reach of the widest opening, then of its blur, then of the blur of the votes


def _patches(image: Array, side: int) -> Array:
    """A view (rows, cols, side, side, channels) of every full window."""
    return sliding_window_view(image, (side, side), (0, 1)).transpose(0, 1, 3, 4, 2)  # type: ignore[call-overload]


@dataclass
class Classifier:
    """Pixels go through `(spectrum - mean) @ matrix`, then through the method's `arrays`.

    Attributes:
        classes: The class ids, ascending.
        wavelengths: Those of the sensor that it was fitted to, if known.
        references: Some pixels of the scenes that it was fitted to, (pixels, bands). Release 0.1.0 kept none.
        names: Of the classes that have them, by id.
    """

    method: str
    classes: Array
    wavelengths: tuple[float, ...] | None
    mean: Array
    matrix: Array
    arrays: dict[str, Array] = field(default_factory=dict)
    references: Array | None = None
    names: dict[int, str] = field(default_factory=dict)

    @classmethod
    def unfitted(cls, method: str, classes: Array, tiles: Sequence[Pixels]) -> Classifier:
        """With the tiles' statistics: principal components for the ensemble, standardized bands for the others."""
        first = tiles[0].cube
        wavelengths, bands = None if first.wavelengths is None else tuple(first.wavelengths.tolist()), first.shape[2]
        sample = np.concatenate(
            [tile.sample(50_000 // len(tiles) + 100) @ _to_bands(tile, bands, wavelengths) for tile in tiles]
        )
        require(
            len(sample) > 1 and np.ptp(sample, axis=0).any(),
            f"{first.name} is constant or empty: nothing tells classes apart.",
        )
        spread = sample.std(0) + 1e-6 * sample.std(0).max()
        matrix = np.diag(1 / spread)
        if method == "ensemble":
            axes = whitener(np.atleast_2d(np.cov((sample / spread).T)), 1e-6)[:, :COMPONENTS]
            # Whitened only halfway, so that weak components count without their noise ruling distances.
            matrix = matrix @ axes / np.sqrt(np.linalg.norm(axes, axis=0) + 1e-30)
        some = [tile.sample(REFERENCES // len(tiles)) @ _to_bands(tile, bands, wavelengths) for tile in tiles]
        return cls(method, classes, wavelengths, sample.mean(0), matrix, {}, np.concatenate(some).astype(np.float32))

    def matched_to(self, pixels: Pixels) -> Classifier:
        """This classifier for another scan, which may be brighter or darker or in other units."""
        sample = pixels.sample(REFERENCES) @ _to_bands(pixels, len(self.mean), self.wavelengths)
        if not len(sample):
            return self
        if self.references is None:
            require_like_mean(sample, self.mean, pixels.cube.name)
            return self
        gain = matching_gain(sample, self.references, pixels.cube.name)
        return replace(self, mean=self.mean / gain, matrix=self.matrix * gain)

    def _strips(self, pixels: Pixels, wanted: Array) -> Iterator[tuple[slice, Array, slice]]:
        """For each strip with a wanted pixel: its rows, the method's input with a halo, and its rows within that."""
        (rows, cols), matrix = pixels.valid.shape, _to_bands(pixels, len(self.mean), self.wavelengths) @ self.matrix
        step = max(4 * HALO, STRIP_PIXELS // cols)
        for top in range(0, rows, step):
            if wanted[top : top + step].any():
                wide = slice(max(0, top - HALO), top + step + HALO)
                part = Pixels(pixels.cube.crop(wide, slice(None)), pixels.good, pixels.valid[wide])
                image = part.map(lambda values: values @ matrix - self.mean @ self.matrix, matrix.shape[1], fill=0)
                yield slice(top, top + step), image, slice(top - wide.start, top - wide.start + step)

    def _features(self, image: Array) -> Array:
        if self.method in NETWORKS:
            return np.pad(image, ((PATCH // 2,) * 2,) * 2 + ((0, 0),), "symmetric")
        planes = np.empty((image.shape[2], *image.shape[:2]), np.float32)
        for row, line in enumerate(image):  # a row at a time stays in the processor's cache
            planes[:, row] = line.T
        return features(planes, for_trees=self.method == "ensemble")

    def _votes(self, planes: Array, chosen: Array, votes: Array) -> None:
        """Fill in the votes (classes, rows, cols) of a mask's pixels."""
        vote = ensemble_votes if self.method == "ensemble" else svm_votes

        def some(places: Array) -> None:
            rows = np.ascontiguousarray(planes.reshape(len(planes), -1).take(places, 1).T)
            votes.reshape(len(votes), -1)[:, places] = vote(self.arrays, rows, len(votes)).T

        places = np.flatnonzero(chosen)
        in_torch_threads(some, [places[start : start + 4096] for start in range(0, len(places), 4096)])

    def _pixel_votes(self, planes: Array, needed: slice, thrifty: bool) -> Array:
        """(rows, cols, classes) for these rows. If `thrifty`, a pixel amid others that agree takes their votes."""
        votes, left = np.zeros((len(self.classes), *planes.shape[1:]), np.float32), np.zeros(planes.shape[1:], bool)
        left[needed] = True
        if thrifty:
            grid = np.zeros_like(left)
            grid[needed][::2, ::2] = True
            self._votes(planes, grid, votes)
            coarse, size = votes[:, needed][:, ::2, ::2], left[needed].shape
            winners = coarse.argmax(0)
            unsettled = (maximum_filter(winners, 2, origin=-1) != minimum_filter(winners, 2, origin=-1)) | (
                coarse.max(0) < CLEAR
            )
            votes[:, needed] = coarse.repeat(2, 1).repeat(2, 2)[:, : size[0], : size[1]]
            left[needed] = unsettled.repeat(2, 0).repeat(2, 1)[: size[0], : size[1]] & ~grid[needed]
        self._votes(planes, left, votes)
        for plane in votes if self.method == "ensemble" else ():
            blur_into(plane, plane, SMOOTHING)
        return votes.transpose(1, 2, 0)

    def samples(self, pixels: Pixels, chosen: Array) -> Array:
        """What the method learns from at a mask's pixels, in reading order: feature rows, or patches."""
        parts = []
        for rows, image, inner in self._strips(pixels, chosen):
            described = self._features(image)
            described = (
                _patches(described.astype(np.float16), PATCH)
                if self.method in NETWORKS
                else described.transpose(1, 2, 0)
            )
            parts.append(described[inner][chosen[rows]])
            del described  # or two strips would be held at once
        return np.concatenate(parts)

    @torch.inference_mode()
    def _network_votes(self, padded: Array, wanted: Array, name: str) -> Array:
        with own_dice():
            network = PyResNet(len(self.mean), len(self.classes), self.method == "pyresnet-msst")
        device = pick_device(name)
        with reading("The classifier", "a network"):
            network.load_state_dict({key: torch.from_numpy(value) for key, value in self.arrays.items()})
        network.to(device).eval()
        stem = network.stem(torch.from_numpy(padded).permute(2, 0, 1)[None].to(device))[0].permute(1, 2, 0)
        windows, votes = (
            _patches(stem.cpu().numpy(), PATCH - 2),
            np.zeros((*wanted.shape, len(self.classes)), np.float32),
        )
        places = np.argwhere(wanted)
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            for rows, cols in (places[start : start + 512].T for start in range(0, len(places), 512)):
                batch = torch.from_numpy(np.ascontiguousarray(windows[rows, cols])).permute(0, 3, 1, 2).to(device)
                votes[rows, cols] = network.from_stem(batch).float().softmax(1).cpu().numpy()
        return votes

    def apply(self, pixels: Pixels, wanted: Array | None = None, device: str = "auto") -> tuple[Array, Array]:
        """Class ids and confidence, each (rows, cols), of the wanted valid pixels; 0 elsewhere."""
        wanted = pixels.valid if wanted is None else wanted
        labels, confidence = np.zeros(wanted.shape, self.classes.dtype), np.zeros(wanted.shape, np.float32)
        for rows, image, inner in self._strips(pixels, wanted):
            described = self._features(image)
            if self.method not in NETWORKS:
                near = slice(max(0, inner.start - VOTE_HALO), inner.stop + VOTE_HALO)
                votes = self._pixel_votes(described, near, self.method == "ensemble" and wanted.size > LARGE_SCENE)
            else:
                needed = np.zeros(image.shape[:2], bool)
                needed[inner] = wanted[rows]
                votes = self._network_votes(described, needed, device)
            del described  # or two strips would be held at once
            kept = wanted[rows] & pixels.valid[rows]
            labels[rows], confidence[rows] = (
                self.classes[votes[inner].argmax(2)] * kept,
                votes[inner].max(2).clip(0, 1) * kept,
            )
        return labels, confidence

    def save(self, path: Path) -> None:
        """Write a classifier file."""
        arrays = {"classes": self.classes, "mean": self.mean, "matrix": self.matrix}
        arrays |= {f"method.{name}": value for name, value in self.arrays.items()}
        if self.references is not None:
            arrays["references"] = self.references
        write_tensors(
            path,
            "classifier",
            arrays,
            {"method": self.method, "wavelengths": self.wavelengths, "names": list(self.names.items())},
        )

    @classmethod
    def load(cls, path: Path) -> Classifier:
        """Read one."""
        arrays, settings = read_tensors(path, "classifier")
        with reading(path, "a classifier"):
            own = {name.removeprefix("method."): value for name, value in arrays.items() if name.startswith("method.")}
            wavelengths = settings["wavelengths"] and tuple(settings["wavelengths"])
            names = dict(settings.get("names", ()))
            standardizing = arrays["mean"], arrays["matrix"]
            return cls(
                settings["method"], arrays["classes"], wavelengths, *standardizing, own, arrays.get("references"), names
            )


def _to_bands(pixels: Pixels, bands: int, wavelengths: tuple[float, ...] | None) -> Array:
    matrix = band_matrix(pixels.cube, Binning.of(pixels.cube, pixels.good), bands, wavelengths)
    return np.eye(bands) if matrix is None else matrix
