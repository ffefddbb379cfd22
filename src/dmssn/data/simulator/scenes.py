"""One labelled scene from a seed."""

from dataclasses import dataclass

import numpy as np

from dmssn.cube import Cube
from dmssn.data.simulator.aerial import paint_aerial, paint_drone
from dmssn.data.simulator.bench import paint_bench, paint_flat, paint_tray_view
from dmssn.data.simulator.canvas import Canvas
from dmssn.data.simulator.dice import Dice
from dmssn.data.simulator.ground import paint_ground
from dmssn.data.simulator.render import object_mask, render
from dmssn.data.simulator.sensor import Sensor

# The painter, its share of a mixed set, and how often its scenes hold no object.
VIEWS = {
    "ground": (paint_ground, 43, 0.03),
    "drone": (paint_drone, 20, 0.05),
    "aerial": (paint_aerial, 20, 0.06),
    "bench": (paint_bench, 12, 0.06),
    "flat": (paint_flat, 4.5, 0.35),
    "tray": (paint_tray_view, 0.5, 0),
}


@dataclass(frozen=True)
class Simulated:
    """A cube, its mask (rows, cols), and the kind of view."""

    cube: Cube
    mask: np.ndarray
    view: str


def _missing(dice: Dice, rows: int, cols: int) -> np.ndarray:
    """No-data as real files have it: the corners of a rotated line, a cut edge, or holes."""
    place = (np.arange(cols) / cols - 0.5) + 1j * (np.arange(rows)[:, None] / rows - 0.5)
    turned = place * np.exp(1j * dice.angle())
    kind = dice.pick({"line": 2, "edge": 2, "holes": 1})
    if kind == "line":
        return (np.abs(turned.real) > dice.uniform(0.22, 0.5)) | (np.abs(turned.imag) > dice.uniform(0.35, 0.8))
    if kind == "edge":
        return dice.choice([place, turned]).real > dice.uniform(0, 0.4)
    return (np.abs(turned - 0.35) < dice.scale(0.03, 0.2)) | (dice.arrays.random((rows, cols)) < dice.scale(1e-4, 0.02))


def simulate_scene(
    seed: int, index: int = 0, *, size: int | tuple[int, int] | None = None, bands: int | None = None,
    view: str | None = None, empty: bool | None = None, most_bands: int = 1000,
) -> Simulated:  # fmt: skip
    """Scene number `index` of a seed's endless series. Whatever is not given is drawn at random.

    Args:
        seed: The series.
        index: The scene.
        size: Pixels a side, or (rows, cols); by default about 128.
        bands: One camera for every scene, with this many bands over 400-1000 nm and no missing pixels.
        view: One of `VIEWS`.
        empty: Whether the scene has no object.
        most_bands: The most bands that a random camera has.
    """
    dice = Dice(seed, index)
    view = view or dice.pick({name: share for name, (_, share, _) in VIEWS.items()})
    paint, _, emptiness = VIEWS[view]
    if size is None:
        small = view in ("bench", "flat") and dice.chance(0.25)
        size = dice.count(24, 90) if small else dice.randint(80, 128) if view in ("aerial", "drone") else 128
    rows, cols = (size, size) if isinstance(size, int) else size
    sensor = Sensor(np.linspace(400, 1000, bands)) if bands else Sensor.random(dice, view, most_bands)
    canvas = Canvas(dice, rows, cols)
    paint(canvas, dice.chance(emptiness) if empty is None else empty, sensor.infrared)
    values = sensor.capture(dice, render(canvas, sensor.response()), view not in ("bench", "tray"), steady=bool(bands))
    mask = object_mask(canvas)
    if not bands:
        if view == "flat" and dice.chance(0.35):  # a camera that records little but noise
            spread = np.float32(values.mean() * dice.scale(0.02, 0.25 if mask.any() else 20))
            values = values + spread * dice.arrays.standard_normal(values.shape, np.float32)
        if canvas.black_ground:
            values = values * mask[..., None]
        elif dice.chance(0.1 if view != "tray" else 0):
            missing = _missing(dice, rows, cols)
            values, mask = np.where(missing[..., None], np.nan, values.astype(np.float32)), mask & ~missing
    labelled = bands or not (sensor.colour or dice.chance(0.2))
    return Simulated(Cube(values, sensor.wavelengths if labelled else None), mask, view)
