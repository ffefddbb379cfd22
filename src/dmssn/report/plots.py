"""Plots, drawn with matplotlib. That is slow to import, so only drawing does."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Plot:
    """Named (x, y) lines on one pair of axes."""

    title: str
    x: str
    y: str
    lines: Mapping[str, tuple[Any, Any]]
    log_x: bool = False


def _figure(width: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, 3.6), layout="constrained")


def _picture(figure: Any) -> Image.Image:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100)
    return Image.open(stream).convert("RGB")


def line_plots(plots: Sequence[Plot], width: float = 4.4) -> Image.Image:
    """Plots in a row, each this many inches wide."""
    figure = _figure(width * len(plots))
    for axes, plot in zip(figure.subplots(1, len(plots), squeeze=False)[0], plots):
        handles = [axes.plot(x, y, marker="." if len(x) < 40 else "")[0] for x, y in plot.lines.values()]
        axes.set(title=plot.title, xlabel=plot.x, ylabel=plot.y, xscale="log" if plot.log_x else "linear")
        axes.grid(alpha=0.3)
        for text in axes.legend(handles, list(plot.lines)).get_texts():
            text.set_parse_math(False)
    return _picture(figure)


def object_statistics(shares: Sequence[float], centroids: np.ndarray) -> Image.Image:
    """The paper's figure 6: how much of each image its objects cover, and where their centroids (y, x) lie."""
    from scipy.ndimage import gaussian_filter

    figure = _figure(8.4)
    sizes, places = figure.subplots(1, 2)
    sizes.hist(100 * np.array(shares), 20)
    sizes.set(title="Object size", xlabel="Share of the image (%)", ylabel="Images")
    density = np.histogram2d(centroids[:, 0], centroids[:, 1], bins=64, range=[[0, 1], [0, 1]])[0]
    places.imshow(gaussian_filter(density, 3), cmap="inferno", extent=(0, 1, 1, 0))
    places.plot(*centroids.T[::-1], ".", color="white", markersize=2)
    places.set(title="Object centroids", xlabel="Across", ylabel="Down")
    return _picture(figure)
