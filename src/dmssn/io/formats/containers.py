"""Files that hold named arrays: MAT, HDF5, NetCDF, NPY and NPZ."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dmssn.errors import reading, require
from dmssn.guest import no_warnings
from dmssn.io.atomic import writing

KINDS = {
    ".mat": "MAT",
    ".h5": "HDF5",
    ".hdf5": "HDF5",
    ".he5": "HDF5",
    ".hdf": "HDF5",
    ".nc": "NetCDF",
    ".nc4": "NetCDF",
    ".npy": "NPY",
    ".npz": "NPZ",
}


@dataclass(frozen=True)
class Variable:
    """A named array that has not been read yet.

    Attributes:
        open: Gives the array, mapped into memory if it can be, or else something that slices like one.
        axes: The names of its axes, where the format has them.
    """

    shape: tuple[int, ...]
    open: Callable[[], Any]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    axes: tuple[str, ...] = ()

    @property
    def fill_values(self) -> list[float]:
        """The stored values that its attributes declare to be missing."""
        names = (name for name in ("_FillValue", "missing_value", "Data_Ignore_Value") if name in self.attributes)
        return list(dict.fromkeys(float(value) for name in names for value in np.ravel(self.attributes[name])))

    def read(self) -> np.ndarray:
        """All of it."""
        return np.asarray(self.open()[(slice(None),) * len(self.shape)])


@dataclass(frozen=True)
class _Reversed:
    """An HDF5 data set in MATLAB's order of axes."""

    dataset: Any

    @property
    def dtype(self) -> np.dtype:
        return self.dataset.dtype

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        return self.dataset[index[::-1]].T


def _hdf5(path: Path) -> dict[str, Variable]:
    import h5py

    file, found = h5py.File(path, "r", rdcc_nbytes=1 << 28), {}

    def open_array(dataset: Any, matlab: bool) -> Any:
        offset = dataset.id.get_offset()
        if dataset.chunks or offset is None or not dataset.id.get_storage_size():
            return _Reversed(dataset) if matlab else dataset
        array = np.asarray(np.memmap(path, dataset.dtype, "r", offset, dataset.shape))
        return array.T if matlab else array

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and name[0] != "#" and (item.dtype.kind in "buif" or not item.shape):
            matlab = "MATLAB_class" in item.attrs or path.suffix.lower() == ".mat"
            axes = tuple(axis.label or (axis[0].name if len(axis) else "") for axis in item.dims)
            attributes = {key: owner.attrs[key] for owner in (file, item) for key in owner.attrs if key[:4] != "REFE"}
            step = -1 if matlab else 1
            found[name] = Variable(
                (item.shape or ())[::step], partial(open_array, item, matlab), attributes, axes[::step]
            )

    file.visititems(visit)
    return found


def _mat(path: Path) -> dict[str, Variable]:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> np.ndarray:
        return loadmat(path, variable_names=[name])[name]

    listed = [(name, shape) for name, shape, kind in whosmat(path) if kind not in ("char", "cell", "struct", "sparse")]
    return {name: Variable(shape, partial(load, name)) for name, shape in listed}


def _classic_netcdf(path: Path) -> dict[str, Variable]:
    from scipy.io import netcdf_file

    # scipy warns on closing that arrays still use the mapping, which is the point here.
    with no_warnings(), netcdf_file(path, mmap=True) as file:
        return {
            name: Variable(item.shape, partial(np.asarray, item.data), item._attributes, item.dimensions)
            for name, item in file.variables.items()
            if item.data.dtype.kind in "uif" or not item.shape
        }


def _numpy(path: Path) -> dict[str, Variable]:
    content = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(content, np.ndarray):
        return {"array": Variable(content.shape, partial(np.asarray, content))}
    found = {}
    with content:
        for name in content.files:
            with content.zip.open(f"{name}.npy") as stream:
                old = np.lib.format.read_magic(stream) == (1, 0)
                shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
                    stream
                )
            if dtype.kind in "buif":
                found[name] = Variable(shape, partial(_npz_member, path, name))
    return found


def _npz_member(path: Path, name: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as content:
        return content[name]


def text_of(value: Any) -> str:
    """An attribute as text, however it was stored."""
    value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def unplaced(found: Mapping[str, Variable]) -> dict[str, str]:
    """For a file that gives no georeference: the detail that names any other way in which it places its pixels."""
    latitudes = [name for name in found if re.search(r"(^|/)(lat|latitude\w*|glt_x|northing|map_info)$", name, re.I)]
    mapping = [name for name, item in found.items() if "grid_mapping_name" in item.attributes]
    names = latitudes or mapping
    return {"georeference": f"not kept, since {names[0]} gives no even grid in a known projection"} if names else {}


def write_npy(path: Path, shape: tuple[int, ...], strips: Iterable[np.ndarray]) -> None:
    """Write an array from its strips of rows. A mapped file would kill the process on a full disk."""
    with writing(path) as temporary, temporary.open("wb") as stream:
        for strip in strips:
            if not stream.tell():
                header = {"descr": strip.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(np.ascontiguousarray(strip).data)


def variables(path: Path) -> dict[str, Variable]:
    """The numeric arrays of a file whose suffix is one of `KINDS`."""
    kind = KINDS[path.suffix.lower()]
    with reading(path, kind):
        with path.open("rb") as stream:
            start = stream.read(520)
        if kind in ("NPY", "NPZ"):
            require(start.startswith((b"\x93NUMPY", b"PK")), f"{path} is not a NumPy file, whatever its name says.")
            return _numpy(path)
        if start.startswith(b"CDF"):
            return _classic_netcdf(path)
        return _mat(path) if kind == "MAT" and b"\x89HDF" not in (start[:4], start[512:516]) else _hdf5(path)


def choose(path: Path, found: Mapping[str, Variable], fitting: list[str], wanted: str | None, what: str) -> str:
    """The variable that was asked for, or the only one that fits."""

    def listed(names: Any) -> str:
        return (
            ", ".join(
                f"{name} ({' x '.join(map(str, found[name].shape))})"
                for name in [x for x in names if found[x].shape][:12]
            )
            or "nothing"
        )

    require(fitting, f"{path} holds no {what}: it has {listed(found)}.")
    if wanted is not None:
        require(
            wanted.lstrip("/") in fitting, f"{path} has no {what} named {wanted!r}. Choose from: {listed(fitting)}."
        )
        return wanted.lstrip("/")
    remedy = {"3-D array": "Choose one with --variable", "spectrum": "Choose one with --target-name"}.get(
        what, f"Name one after the file, as in {path.name}:{fitting[0]}"
    )
    require(len(fitting) == 1, f"{path} holds more than one {what}: {listed(fitting)}. {remedy}.")
    return fitting[0]
