"""Views from the ground: a landscape or a close-up, clutter, and a few objects in front."""

import numpy as np

from dmssn.simulator import shapes
from dmssn.simulator.canvas import FOLIAGE, NATURAL, PATTERNED, PLAIN, Canvas
from dmssn.simulator.dice import Odds
from dmssn.simulator.materials import ANY, BUILT, MADE, NATURE, lookalike, material, wiggle


def object_looks(canvas: Canvas, kinds: Odds, size: float, first: np.ndarray | None = None) -> list[int]:
    """One to four surfaces for an object of this radius; `first` sets the main material."""
    dice = canvas.dice
    spectra = [material(dice, kinds) if first is None else first]
    for _ in range(dice.randint(0, 3)):
        shade = spectra[0] * wiggle(dice, 0.12) * dice.scale(0.3, 2.5)
        spectra.append(material(dice, kinds) if dice.chance(0.55 if first is None else 0.2) else shade)
    return [
        canvas.look(
            spectrum,
            dice.choice(spectra) if dice.chance(0.45) else None,
            contrast=dice.scale(0.08, 0.75),
            patterns=PATTERNED,
            grain=dice.scale(0.7, 4) * max(size, 0.1),
            gloss=dice.choice([0, 0, dice.scale(0.05, 0.7)]),
        )
        for spectrum in spectra
    ]


def _skyline(canvas: Canvas, height: float, rough: float) -> np.ndarray:
    """A region from a ragged line down past the frame."""
    dice = canvas.dice
    x = np.linspace(-0.1, canvas.width + 0.1, 60)
    waves = np.arange(1, 25)[:, None]
    terms = np.sin(2.5 * waves * x + dice.arrays.uniform(0, 7, waves.shape)) / waves ** dice.uniform(0.8, 1.8)
    y = height + rough * (dice.arrays.standard_normal(len(waves)) @ terms) + dice.gauss(0, 0.1) * (x - 0.5)
    return np.concatenate([x + 1j * y, [x[-1] + 9j, x[0] + 9j]])


def _clutter(canvas: Canvas, looks: list[int], top: float, bottom: float, largest: float, front: bool = False) -> None:
    """Many things of one kind, spread across the frame: none stands out."""
    dice = canvas.dice
    kind = dice.pick({"blob": 4, "limb": 3, "box": 2})
    size = dice.scale(0.013, largest)
    count = min(130, max(5, int(dice.scale(0.08, 1.2) * (bottom - top) / (3 * size**2))))
    way, spread = dice.choice([np.pi / 2, np.pi / 2, 0, dice.angle()]), dice.choice([0.03, 0.3, 3])
    pen = canvas.pen(front=front).styled(dice.uniform(0, 0.9), dice.choice([0, 0.3 * size]), dice.uniform(0.1, 0.6))
    for _ in range(min(count, 12) if front else count // 3 + 2 if kind == "limb" else count):
        place = complex(dice.uniform(-0.1, canvas.width + 0.1), dice.uniform(top, bottom))
        axis, look = size * dice.scale(0.5, 1.7) * np.exp(1j * (way + dice.around(spread))), dice.choice(looks)
        if kind == "blob":
            pen.blob(place, axis, dice.uniform(0.3, 1), look, 0.2)
        elif kind == "box":
            pen.box(place, axis * (1 if dice.chance(0.6) else 4), dice.scale(0.1, 1), look)
        else:
            pen.limb(place + 4 * axis, -4 * axis, size * dice.scale(0.08, 0.4), look, 2, min(spread, 0.5))


def _backdrop(canvas: Canvas, empty: bool) -> list[np.ndarray]:
    """Paint the background, and return its main materials.

    An empty scene gets no large rocks or boxes: with nothing else in view, they would be its objects.
    """
    dice, largest = canvas.dice, 0.05 if empty else 0.2
    kinds = dice.choice([NATURE, NATURE, NATURE, BUILT, ANY])
    palette = [material(dice, kinds) for _ in range(dice.randint(1, 4))]
    patterns = dice.choice([NATURAL, NATURAL, FOLIAGE, PLAIN, PATTERNED if kinds is not NATURE else NATURAL])

    def surface(horizon: float | None = None) -> int:
        spectrum = dice.choice(palette) * dice.scale(0.4, 1.6)
        other = dice.choice([None, dice.choice(palette), material(dice, kinds)])
        contrast = dice.scale(0.04, 0.3) if patterns is PLAIN else dice.scale(0.12, 0.9)
        return canvas.look(
            spectrum, other, contrast=contrast, patterns=patterns, grain=dice.scale(0.4, 2), horizon=horizon
        )

    top = -0.1
    if dice.chance(0.55):
        sky = dice.chance(0.55)
        cloud = material(dice, "sky") if dice.chance(0.5) else dice.uniform(0.5, 0.9) * wiggle(dice, 0.04)
        clear = canvas.look(material(dice, "sky"), cloud, contrast=0.05, patterns={"cloud": 1}, grain=2)
        canvas.fill(clear if sky else surface())
        lines = sorted(dice.uniform(0.08, 0.92) * canvas.height for _ in range(dice.randint(1, 3)))
        top = lines[0] - 0.05 if sky else top
        for line in lines:
            look = surface(line if dice.chance(0.6) else None)
            canvas.pen().polygon(_skyline(canvas, line, dice.scale(0.002, 0.08)), look)
            if dice.chance(0.3):
                _clutter(canvas, [surface(), surface()], line - 0.1, line + 0.03, largest)
    else:
        canvas.fill(surface())
        for _ in range(dice.choice([0, 0, 1, 2])):
            canvas.fill(
                surface(), canvas.field(dice.choice(["cloud", "rough"]), dice.scale(1.5, 5)) > dice.uniform(0, 1)
            )
    # Walls, trunks and rocks: large, but running out of the frame.
    for _ in range(dice.choice([0, 0, 1, 1, 2, 3])):
        way = dice.choice([1, 1j, np.exp(1j * dice.angle())])
        pen = canvas.pen().styled(dice.uniform(0, 0.8), dice.choice([0, 0.03]), 0.3)
        if empty or dice.chance(0.6):
            pen.box(canvas.anywhere(), 3 * way, dice.scale(0.004, 0.06), surface())
        else:
            edge = complex(dice.choice([0, canvas.width]), dice.uniform(0, canvas.height))
            edge = edge if dice.chance(0.5) else complex(dice.uniform(0, canvas.width), dice.choice([0, canvas.height]))
            pen.blob(edge, dice.uniform(0.15, 0.5) * way, dice.uniform(0.4, 0.8), surface(), 0.25)
    for _ in range(dice.choice([0, 0, 1, 1, 2])):
        looks = [surface() for _ in range(dice.randint(1, 3))]
        if dice.chance(0.25):
            looks.append(canvas.look(material(dice, ANY)))
        _clutter(canvas, looks, top if dice.chance(0.7) else dice.uniform(0.4, 0.8), canvas.height + 0.1, largest)
    return palette


def paint_ground(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Paint a scene; `infrared` says whether the camera could tell apart materials of one colour."""
    dice = canvas.dice
    palette = _backdrop(canvas, empty)
    canvas.defocus = dice.scale(0.003, 0.035) if dice.chance(0.45) else 0
    canvas.uneven = dice.scale(0.05, 0.5)
    canvas.haze = dice.scale(0.001, 0.03)
    canvas.mottle, canvas.fray = dice.choice([0, dice.scale(0.02, 0.12)]), dice.choice([0, 0, dice.scale(0.002, 0.012)])
    canvas.spotlight = dice.choice([0, 0, dice.uniform(-0.7, 2.2)])
    count = 0 if empty else dice.pick({1: 15, 2: 3.5, 3: 1, 5: 0.4})
    shape, size = dice.pick(shapes.EVERYDAY), dice.uniform(0.22, 0.58) if dice.chance(0.86) else dice.scale(0.06, 0.27)
    size /= max(count, 1) ** 0.4
    first = None
    if dice.chance(0.35):
        first = lookalike(dice, dice.choice(palette), infrared and dice.chance(0.7))
    looks = object_looks(canvas, ANY, size, first)
    for index in range(count):
        if index and dice.chance(0.4):
            shape, looks = dice.pick(shapes.EVERYDAY), object_looks(canvas, ANY, size)
        wander = 0.08 if dice.chance(0.75) and size > 0.15 else 0.2
        x = (index + 0.5) / count * 0.8 + 0.1 + dice.gauss(0, wander / count)
        place = complex(
            canvas.width * np.clip(x, 0.05, 0.95), canvas.height * np.clip(dice.gauss(0.52, wander), 0.1, 0.9)
        )
        if dice.chance(0.25):  # what it stands on, or against: of the background's stuff, and ragged
            support = canvas.look(
                dice.choice(palette) * dice.scale(0.5, 2), dice.choice(palette), contrast=dice.scale(0.1, 0.6)
            )
            way = np.exp(1j * dice.gauss(0, 0.4))
            canvas.pen().styled(0.4).blob(
                place + 1j * size * dice.uniform(0, 1.2),
                way * dice.uniform(0.45, 0.9),
                dice.uniform(0.2, 0.6),
                support,
                0.25,
            )
        pen = canvas.pen(place, size * dice.uniform(0.8, 1.15), dice.gauss(0, 0.3), salient=True)
        shape(pen.styled(dice.uniform(0.15, 0.85), dice.choice([0, size * dice.uniform(0.03, 0.25)]), 0.15), looks)
    if dice.chance(0.15):
        _clutter(canvas, [canvas.look(dice.choice(palette))], 0.6 * canvas.height, canvas.height, 0.05, front=True)
    if dice.chance(0.15):
        canvas.darken(canvas.field(dice.choice(["cloud", "rough"]), dice.scale(2, 6)) > dice.uniform(0, 1))


def paint_portrait(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """One large subject with soft outlines, whose parts differ: some stand out, and some are like the background."""
    dice = canvas.dice
    palette = _backdrop(canvas, empty)
    canvas.defocus, canvas.softness = (
        dice.choice([0, dice.scale(0.003, 0.035)]),
        dice.choice([0, dice.scale(0.003, 0.012)]),
    )
    canvas.uneven, canvas.mottle = dice.scale(0.1, 0.6), dice.choice([0, dice.scale(0.02, 0.12)])
    if not empty:
        size = dice.uniform(0.3, 0.62)
        looks = object_looks(
            canvas, ANY, size, lookalike(dice, dice.choice(palette), False) if dice.chance(0.5) else None
        )
        place = complex(canvas.width * dice.gauss(0.5, 0.08), canvas.height * dice.gauss(0.54, 0.08))
        pen = canvas.pen(place, size, dice.gauss(0, 0.3), salient=True).styled(dice.uniform(0.3, 0.95), 0, 0.35)
        dice.pick(shapes.EVERYDAY)(pen, looks + object_looks(canvas, ANY, size)[:1])
    if dice.chance(0.3):
        canvas.darken(canvas.field(dice.choice(["cloud", "rough"]), dice.scale(2, 6)) > dice.uniform(0, 1))


def paint_hidden(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """An object with exactly its background's colour and texture, which differs only in the infrared."""
    if not infrared:
        return paint_ground(canvas, empty, infrared)
    dice = canvas.dice
    ground = canvas.look(
        material(dice, "leaf"), material(dice, NATURE), contrast=dice.uniform(0.2, 0.45), patterns=FOLIAGE
    )
    canvas.fill(ground)
    change = lookalike(dice, np.ones_like(canvas.spectra[ground][0]), visible_match=True)
    canvas.spectra.append([spectrum * change for spectrum in canvas.spectra[ground]])
    canvas.looks.append(canvas.looks[ground])
    if not empty:
        pen = canvas.pen(canvas.anywhere(0.38), dice.uniform(0.15, 0.36), dice.gauss(0, 0.4), salient=True)
        dice.choice([shapes.aircraft, shapes.sheet])(pen, [len(canvas.looks) - 1])


def paint_campus(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """After HSOD-BIT: one or two made objects outdoors, some in the background's colour or in patchy light."""
    dice = canvas.dice
    palette = _backdrop(canvas, empty=True)
    canvas.uneven = dice.scale(0.05, 0.6)
    for _ in range(0 if empty else dice.pick({1: 4, 2: 1})):
        size, shape = dice.uniform(0.16, 0.5), dice.choice([shapes.device, shapes.device, shapes.lump, shapes.sheet])
        first = lookalike(dice, dice.choice(palette), infrared) if dice.chance(0.3) else None
        pen = canvas.pen(canvas.anywhere(0.3), size, dice.gauss(0, 0.3), salient=True)
        shape(pen.styled(dice.uniform(0.2, 0.8), 0.1 * size, 0.15), object_looks(canvas, MADE, size, first))
    if dice.chance(0.25):
        canvas.darken(canvas.field("cloud", dice.scale(2, 6)) > dice.uniform(0, 1))
