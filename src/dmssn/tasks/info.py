"""`info`: what a cube or a data set holds."""

import os
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from dmssn.cube import Cube
from dmssn.errors import InputError, require, require_output
from dmssn.io.atomic import claim
from dmssn.io.cubes import CubeLike, ReadOptions, input_files, read, takes_reading
from dmssn.io.datasets import is_data_set
from dmssn.io.folders import scan
from dmssn.io.formats import READERS, envi
from dmssn.io.formats.images import write_png

PathLike = str | os.PathLike[str]


def _facts(cube: Cube) -> dict[str, Any]:
    facts: dict[str, Any] = {"path": str(cube.path), "shape": list(cube.shape), "dtype": cube.raw.dtype.name}
    facts |= dict(zip(("rows", "cols", "bands"), cube.shape))
    facts |= {name.replace(" ", "_"): detail for name, detail in cube.details.items()}
    facts["wavelengths"] = None if cube.wavelengths is None else cube.wavelengths.tolist()
    facts["bad_bands"] = [] if cube.good_bands is None else np.flatnonzero(~cube.good_bands).tolist()
    facts["scaled"] = cube.gain is not None or cube.offset is not None
    facts.setdefault("units", "as the file scales them" if facts["scaled"] else "as stored")
    facts["nodata"] = cube.nodata if cube.nodata is None or np.isfinite(cube.nodata) else str(cube.nodata)
    place = cube.georeference
    return facts | {"transform": place and list(place.transform), "crs": place and place.crs}


def _scenes(paths: dict[str, Path], reading: dict[str, Any]) -> dict[str, Any]:
    scenes, problems = {}, []
    for name, path in paths.items():
        try:
            scenes[name] = _facts(read(path, **reading))
        except InputError as error:
            problems.append(str(error))
    return {"found": scenes, "problems": problems}


def _library(path: Path) -> dict[str, Any] | None:
    """The facts of an ENVI spectral library, if the file is one."""
    found = path.is_file() and path.suffix.lower() not in READERS and envi.header_of(path)
    header = envi.Header.read(found) if found else None
    if not header or not envi.is_library(header):
        return None
    count, bands, _ = envi.map_values(path)[0].shape
    wavelengths = envi.header_wavelengths(header, bands)
    return {
        "path": str(path),
        "format": f"ENVI spectral library of {count} spectra on {bands} bands, for detect --target",
        "spectra": header.words("spectra names"),
        "wavelengths": None if wavelengths is None else wavelengths.tolist(),
    }


@takes_reading
def info(
    source: CubeLike,
    *,
    rgb: PathLike | None = None,
    figure: PathLike | None = None,
    overwrite: bool = False,
    **reading: Unpack[ReadOptions],
) -> dict[str, Any]:
    """Describe a cube from its metadata, list the scenes of a folder, or check a data set scene by scene.

    Args:
        source: A cube, a folder of scenes, or a data set's folder.
        rgb: For a cube: save its colour rendering at full size, as PNG or JPEG.
        figure: For a data set: save the sizes and centroids of its objects (the paper's figure 6).
        overwrite: Replace that picture.
        reading: Options of `read`.

    Example:
        >>> dmssn.info("scene.hdr")["wavelengths"]
    """
    require_output(rgb or figure, overwrite=overwrite)
    for path in rgb, figure:
        require(not path or Path(path).suffix.lower() in (".png", ".jpg", ".jpeg"), f"{path} must end in .png or .jpg.")
    if isinstance(source, str | os.PathLike) and is_data_set(Path(source)):
        from dmssn.tasks.data_check import check_data_set

        require(not rgb, f"{source} is a data set; --rgb takes one cube.")
        return check_data_set(Path(source), Path(figure) if figure else None, overwrite, dict(reading))
    if isinstance(source, str | os.PathLike) and (library := _library(Path(source))):
        return library
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        held = scan([source], bool(reading.get("mosaic")))
        passed_over = {"passed_over": {str(path): why for path, why in held.passed_over.items()}}
        if len(held.scenes) != 1:
            require(not rgb and not figure, f"{source} holds several scenes; --rgb takes one, and --figure a data set.")
            return {"path": str(source), **_scenes(held.named, dict(reading)), **passed_over}
        return info(read(source, **reading), rgb=rgb, figure=figure, overwrite=overwrite) | passed_over
    cube = read(source, **reading)
    require(not figure, f"{cube.name} is one cube; --figure takes a data set.")
    facts = _facts(cube)
    if rgb:
        from dmssn.spectral.colour import render_rgb
        from dmssn.spectral.survey import survey

        claim([Path(rgb)], overwrite, input_files(cube))
        found = survey(cube := cube.loaded())
        picture, true_colour = render_rgb(cube, found.good, found.valid)
        write_png(Path(rgb), picture)
        facts["rgb"] = f"{rgb} ({'true' if true_colour else 'false'} colour)"
    return facts
