"""A cube's objects, able to show and to store themselves."""

import os
from pathlib import Path

from dmssn.results import Saliency


class Prediction(Saliency):
    """What `predict` and `measure` return for one cube; see `Saliency` for its content."""

    def save(self, output: str | os.PathLike[str], *, format: str | None = None, overwrite: bool = False) -> Path:
        """Write the maps, tables and report that the command would, beside any other scenes in the folder.

        Args:
            output: The folder.
            format: Of the maps: `png`, `tif`, `envi` or `npy`. By default PNG, or GeoTIFF for georeferenced input.
            overwrite: Replace an earlier result of this scene.
        """
        from dmssn.outputs.scenes import SceneFolder

        folder = SceneFolder(output, format)
        folder.save(self, overwrite)
        return folder.path

    def _repr_png_(self) -> bytes:
        from dmssn.report.encoding import encoded
        from dmssn.report.pictures import side_by_side

        return encoded(side_by_side(self), "PNG")
