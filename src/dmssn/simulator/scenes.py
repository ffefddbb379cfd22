"""One labelled scene from a seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects, maximum_filter

from dmssn.cube import Cube
from dmssn.simulator.aerial import paint_aerial, paint_drone
from dmssn.simulator.bench import paint_bench, paint_close, paint_flat, paint_tray_view
from dmssn.simulator.canvas import Canvas
from dmssn.simulator.crowds import paint_belt, paint_heap, paint_rows, paint_scan, paint_table, paint_thin
from dmssn.simulator.dice import Dice
from dmssn.simulator.faults import add_blemishes, missing_pixels
from dmssn.simulator.flight import paint_flight, paint_speck, paint_street
from dmssn.simulator.ground import paint_campus, paint_ground, paint_hidden, paint_portrait
from dmssn.simulator.plants import paint_field
from dmssn.simulator.render import object_ids, render
from dmssn.simulator.sensor import Sensor
from dmssn.spectral.resample import position_matrix

MOST_VALUES = 4_000_000  # a scene of the default size has no more, which keeps a large one quick to make


@dataclass(frozen=True)
class View:
    """A kind of scene.

    Attributes:
        paint: Takes a canvas, whether it is to have no object, and whether the camera sees the infrared.
        share: Its weight in a mixed set.
        emptiness: How often it holds no object.
        sides: The least and most pixels a side, where no size is given.
        visibility: The least `_visibility` of its objects; fainter ones would teach a network to see things.
        indoors: Whether a lamp lights it.
        length: How many times longer than wide it is, where no size is given.
    """

    paint: Callable[[Canvas, bool, bool], None]
    share: float
    emptiness: float
    sides: tuple[int, int]
    visibility: float = 1.3
    indoors: bool = False
    length: int = 1


VIEWS = {
    "ground": View(paint_ground, 24, 0.1, (110, 330), visibility=1.15),
    "portrait": View(paint_portrait, 9, 0, (110, 330), visibility=1.15),
    "campus": View(paint_campus, 0, 0, (128, 128)),
    "street": View(paint_street, 3.5, 0.05, (256, 400), visibility=0),
    "hidden": View(paint_hidden, 0.7, 0, (100, 340)),
    "drone": View(paint_drone, 7, 0.08, (80, 140), visibility=1),
    "flight": View(paint_flight, 18, 0.06, (360, 512), visibility=0),
    "aerial": View(paint_aerial, 18, 0.08, (80, 140)),
    "speck": View(paint_speck, 2.5, 0.1, (256, 420)),
    "field": View(paint_field, 6, 0.04, (256, 512), visibility=1.1),
    "bench": View(paint_bench, 3, 0.1, (40, 340), indoors=True),
    "close": View(paint_close, 1, 0.1, (24, 90), indoors=True),
    "tray": View(paint_tray_view, 0.3, 0, (128, 400), indoors=True),
    "table": View(paint_table, 14, 0.03, (280, 420), visibility=0, indoors=True),
    "heap": View(paint_heap, 6, 0.04, (180, 460), visibility=0, indoors=True),
    "rows": View(paint_rows, 4, 0.03, (180, 512), visibility=0, indoors=True),
    "scan": View(paint_scan, 0, 0.02, (300, 560), visibility=0, indoors=True),
    "thin": View(paint_thin, 1.5, 0.03, (220, 460), indoors=True),
    "belt": View(paint_belt, 2, 0.05, (64, 200), indoors=True, length=4),
    "flat": View(paint_flat, 4, 0.3, (30, 360)),
}


@dataclass(frozen=True)
class Simulated:
    """A cube, the id of the object at each of its pixels (0 for none), and the kind of view."""

    cube: Cube
    ids: np.ndarray
    view: str

    @property
    def mask(self) -> np.ndarray:
        """Where the objects are, (rows, cols)."""
        return self.ids > 0


def usual_view(dice: Dice) -> str:
    """A view of the usual mix. It is a scene's first draw."""
    return dice.pick({name: kind.share for name, kind in VIEWS.items()})


def _whitened(values: np.ndarray, mask: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Some of a mask's pixels and of those within `reach` of it, whitened by the latter; None if either are too few."""
    around = maximum_filter(mask, 2 * reach + 1) & ~mask
    if not mask.any() or around.sum() < 20:
        return None
    binning = position_matrix(values.shape[2], min(values.shape[2], 8))
    inside, outside = ((values[where][:: 1 + where.sum() // 1500] @ binning).astype(float) for where in (mask, around))
    mean, spread = outside.mean(0), np.cov(outside.T)
    ridge = 1e-4 * np.trace(spread) + 1e-6 * mean @ mean + 1e-12
    matrix = np.linalg.cholesky(np.linalg.inv(spread + ridge * np.eye(len(mean))))
    return (inside - mean) @ matrix, (outside - mean) @ matrix


def _visibility(values: np.ndarray, mask: np.ndarray) -> float:
    """The median Mahalanobis distance of object pixels from their surroundings, over that of the surroundings' own."""
    pixels = _whitened(values, mask, max(3, min(mask.shape) // 10))
    if pixels is None:
        return 0
    far, near = (np.median(np.square(x).sum(1)) for x in pixels)
    return float(np.sqrt(far / (near + 0.05)))


def _without_invisible(values: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Ids less the objects that differ from their surroundings neither on average nor pixel by pixel."""
    reach = 20
    for number, box in enumerate(find_objects(ids), 1):
        if box:
            around = tuple(slice(max(0, part.start - reach), part.stop + reach) for part in box)
            mask = ids[around] == number
            pixels = _whitened(values[around], mask, reach)
            if pixels and np.linalg.norm(pixels[0].mean(0)) < 2 and _visibility(values[around], mask) < 1.5:
                ids[around][mask] = 0
    return ids


def simulate_scene(
    seed: int,
    index: int = 0,
    *,
    size: int | tuple[int, int] | None = None,
    bands: int | None = None,
    view: str | None = None,
    empty: bool | None = None,
    most_bands: int = 1000,
) -> Simulated:
    """Scene number `index` of a seed's endless series. Whatever is not given is drawn at random.

    Args:
        seed: The series.
        index: The scene.
        size: Pixels a side, or (rows, cols); by default as suits the view, up to 512.
        bands: One camera for every scene, with this many bands over 400-1000 nm and no missing pixels.
        view: One of `VIEWS`.
        empty: Whether the scene has no object.
        most_bands: The most bands that a random camera has.
    """
    dice = Dice(seed, index)
    view = view or usual_view(dice)
    kind = VIEWS[view]
    if size is None:
        side = dice.count(*kind.sides)
        size, most_bands = (side, kind.length * side), min(most_bands, MOST_VALUES // (kind.length * side**2))
    rows, cols = (size, size) if isinstance(size, int) else size
    sensor = Sensor(np.linspace(400, 1000, bands)) if bands else Sensor.random(dice, view, most_bands)
    empty = dice.chance(kind.emptiness) if empty is None else empty
    for _ in range(6):
        canvas = Canvas(dice, rows, cols)
        kind.paint(canvas, empty, sensor.infrared)
        values = sensor.capture(dice, render(canvas, sensor.response()), not kind.indoors, bool(bands))
        ids = object_ids(canvas)
        mask = ids > 0
        if view == "flight":
            ids = _without_invisible(np.log(values.clip(0) + 0.03 * abs(values.mean()) + 1e-6), ids)
        if empty or not kind.visibility:
            break
        # Where objects lie in deep shade, contrast is a matter of ratios.
        seen = np.log(values.clip(0) + 0.05 * abs(values.mean()) + 1e-6) if view == "drone" else values
        if _visibility(seen, mask) > kind.visibility:
            break
    if not bands:
        if view == "flat" and dice.chance(0.2):  # a camera that records little but noise
            spread = np.float32(values.mean() * dice.scale(0.02, 0.25 if mask.any() else 20))
            values = values + spread * dice.arrays.standard_normal(values.shape, np.float32)
        if view != "tray" and dice.chance(0.15):
            add_blemishes(dice, values)
        if canvas.black_ground:
            values = values * mask[..., None]
        elif dice.chance(0.07 if view != "tray" else 0):
            missing = missing_pixels(dice, rows, cols)
            values, ids = np.where(missing[..., None], np.nan, values.astype(np.float32)), ids * ~missing
    labelled = bands or not (sensor.colour or dice.chance(0.2))
    return Simulated(Cube(values, sensor.wavelengths if labelled else None), ids, view)
