"""The first step: from a cube to what each look takes. Training and prediction both come this way."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dmssn.cube import Cube
from dmssn.inference.close_cues import Features, planes, pooled_cues
from dmssn.inference.levels import BASE_AREA, Levels
from dmssn.inference.repair import Window
from dmssn.inference.scene import Preparation, Scene, Source
from dmssn.nn.closer import FEATURES, PLANES
from dmssn.spectral.resample import resize_nearest
from dmssn.spectral.stream import Binning, in_torch_threads, visit


def _rises(cube: Cube, binning: Binning) -> bool:
    """Whether a scene's usual spectrum is higher towards its last channels."""
    (used,) = np.nonzero(binning.channel >= 0)
    order = used if cube.wavelengths is None else used[np.argsort(cube.wavelengths[used], kind="stable")]
    return bool(cube.usual_spectrum[order] @ np.linspace(-1, 1, len(order)) > 0)


class Prepared:
    """A cube's overview and levels.

    Its channels run from the brighter end of the spectrum, so neither the file's order of bands nor whether it names
    their wavelengths changes the result.

    Attributes:
        levels: The geometry, and the way to the cube.
        overview: The whole scene at the size that the MSST takes. Its last cues are pooled from the base level.
        probe: The spectral features of the base level's pixel under each of the overview's, (features, rows, cols).
        sight: What the visual backbone saw, once a network that has one has looked.
    """

    sight: Tensor | None = None

    def __init__(self, source: Source, preparation: Preparation, base_area: float = BASE_AREA) -> None:
        binning = preparation.camera.binning(source.cube, source.found.good)
        self._reversed = _rises(source.cube, binning)
        if self._reversed:
            binning = Binning.of(source.cube, source.found.good, binning.channels, descending=True)
        self.levels = levels = Levels(source.cube, source.valid, binning, preparation.side, base_area)
        image, valid = levels.base.resized(levels.overview)
        source.require_data(valid)
        self.overview = Scene(image, valid, preparation, preparation.camera.band_matrix(source.cube, binning))
        self._features, self._planes = Features.fit(levels.base), dict[int, Tensor]()
        coarser = (partial(self.whole, x) for x in reversed(levels.factors) if levels.base.factor < x <= levels.first)
        parts: list[Callable[[], object]] = [self._describe_base, lambda: self.overview.inputs, *coarser]
        in_torch_threads(lambda work: work(), parts)
        inputs, base = self.overview.inputs, self.whole(levels.base.factor)
        inputs["cues"] = torch.cat([inputs["cues"], pooled_cues(base, self.overview.valid)])
        probe = resize_nearest(base[:FEATURES].permute(1, 2, 0).numpy(), levels.overview)
        self.probe = torch.from_numpy(probe).permute(2, 0, 1)

    @property
    def ascending(self) -> Scene:
        """The overview with its channels in the order that reports show."""
        return replace(self.overview, image=self.overview.image.flip(2)) if self._reversed else self.overview

    def _zoom(self, factor: int) -> float:
        return math.sqrt(self.levels.valid.size / math.prod(self.levels.overview)) / factor

    def _describe_base(self) -> None:
        base = self.levels.base
        self._planes[base.factor], self._statistics = planes(self._features(base), base.valid, self._zoom(base.factor))

    def whole(self, factor: int) -> Tensor:
        """The planes of the base or of a coarser level."""
        if factor not in self._planes:
            level = self.levels.whole(factor)
            if not level.valid.any():
                return torch.zeros(PLANES, *level.valid.shape)
            self._planes[factor] = planes(self._features(level), level.valid, self._zoom(factor))[0]
        return self._planes[factor]

    def visit(self, mask: np.ndarray, use: Callable[[np.ndarray, np.ndarray, Tensor], None]) -> None:
        """Call `use(rows, cols, features)` on a mask's own pixels, a strip at a time."""

        def described(rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> None:
            use(rows, cols, self._features.of_pixels(torch.from_numpy(values).T)[:, :FEATURES])

        visit(self.levels.cube, mask, self.levels.binning, described)

    def window(self, factor: int, window: Window) -> Tensor:
        """The planes of a window of any level. One that is finer than the base goes by the base's statistics."""
        if factor >= self.levels.base.factor:
            return self.whole(factor)[:, window[0], window[1]]
        level = self.levels.read(factor, window)
        return planes(self._features(level), level.valid, self._zoom(factor), self._statistics)[0]
