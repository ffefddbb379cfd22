"""Views from above: from a drone, where a car is tens of pixels long, and from an aircraft, where it is two."""

import numpy as np

from dmssn.simulator import shapes
from dmssn.simulator.canvas import FOLIAGE, NATURAL, PATTERNED, PLAIN, Canvas
from dmssn.simulator.dice import Odds
from dmssn.simulator.materials import BUILT, MADE, NATURE, lookalike, material, wiggle

CRAFT = {"metal": 5, "white": 4, "pigment": 1, "paint": 0.7}
Road = tuple[complex, complex, float]  # a point on it, its direction and its half width


def paint_road(canvas: Canvas, way: complex, width: float, look: int, bend: float = 0.6) -> Road:
    """A road across the frame, with verges and markings."""
    dice, place = canvas.dice, canvas.anywhere()
    along = np.linspace(-2, 2, 30) * max(canvas.width, canvas.height)
    middle = along + 1j * dice.choice([0, 0, dice.around(bend)]) * along**2

    def strip(offset: float, half: float, surface: int, points: np.ndarray = middle) -> None:
        outline = np.concatenate([points + 1j * (offset + half), points[::-1] + 1j * (offset - half)])
        canvas.pen().polygon(place + way * outline, surface)

    if dice.chance(0.6):
        verge = material(dice, {"soil": 1, "paving": 1}) * dice.scale(1.2, 3)
        strip(0, width * dice.uniform(1.15, 1.6), canvas.look(verge, grain=0.5))
    strip(0, width, look)
    if width > 0.05 and dice.chance(0.6):
        paint = canvas.look(dice.uniform(0.3, 0.7) * wiggle(dice, 0.05), contrast=0.1)
        for side in dice.sample([-0.9, 0.9], dice.randint(0, 2)):
            strip(side * width, 0.002, paint)
        for start in range(6, 24, 2):
            strip(0, 0.002, paint, middle[start : start + 2])
    return place, way, width


def _trees(canvas: Canvas, radius: float, groves: int, most: int) -> None:
    dice = canvas.dice
    looks = [
        canvas.look(
            material(dice, "leaf") * dice.scale(0.6, 1.3),
            material(dice, NATURE) if dice.chance(0.25) else None,
            contrast=dice.uniform(0.2, 0.7),
            patterns=FOLIAGE,
            grain=dice.scale(0.3, 0.9),
        )
        for _ in range(dice.randint(1, 3))
    ]
    pen = canvas.pen().styled(dice.uniform(0.2, 0.8), radius * dice.uniform(0.3, 1.6), 0.2)
    for _ in range(groves):
        centre, row = canvas.anywhere(-0.1), np.exp(1j * dice.angle()) * dice.uniform(1, 5)
        main = dice.choice(looks)
        for _ in range(dice.count(2, most)):
            place = centre + radius * (row * dice.gauss(0, 1) + complex(dice.gauss(0, 1), dice.gauss(0, 1)))
            look = main if dice.chance(0.8) else dice.choice(looks)
            pen.blob(place, radius * dice.scale(0.4, 1.3) * np.exp(1j * dice.angle()), dice.uniform(0.7, 1), look, 0.22)


def _cover(canvas: Canvas, kinds: Odds, contrast: float, grain: float) -> int:
    dice = canvas.dice
    other = material(dice, kinds) if dice.chance(0.6) else None
    patterns: Odds = NATURAL if dice.chance(0.9) else {"stripes": 1}
    return canvas.look(
        material(dice, kinds), other, contrast=contrast * dice.scale(0.4, 2), patterns=patterns, grain=grain
    )


def paint_drone(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Meadows, tracks and tree crowns, with vehicles, people and things made to look like the ground."""
    dice = canvas.dice
    kinds: Odds = dice.choice([{"leaf": 5, "dry": 1, "soil": 0.5}, {"leaf": 1}, NATURE])
    canvas.fill(_cover(canvas, kinds, 0.2, 0.5))
    ground = canvas.spectra[0][0]
    for _ in range(dice.choice([0, 1, 1, 2])):
        patches = canvas.field(dice.choice(["cloud", "rough", "rough"]), dice.scale(1.5, 5))
        patches = patches + dice.uniform(0, 0.6) * canvas.field("grain", 1) > dice.uniform(0, 1.4)
        canvas.fill(_cover(canvas, kinds, 0.25, 0.5), patches)
    roads = []
    for _ in range(dice.choice([0, 0, 0, 1, 1, 1, 2])):
        surface = material(dice, {"paving": 4, "soil": 2, "water": 0.5})
        look = canvas.look(surface, contrast=dice.scale(0.02, 0.15), patterns=PLAIN)
        roads.append(paint_road(canvas, np.exp(1j * dice.angle()), dice.scale(0.03, 0.35), look))
    if dice.chance(0.3):  # flowers and stones
        speck, centre = canvas.look(material(dice, NATURE) * dice.uniform(1, 3)), canvas.anywhere()
        for _ in range(dice.count(10, 70)):
            place = centre + 0.15 * complex(dice.gauss(0, 1), dice.gauss(0, 1))
            canvas.pen().styled(tones=0.3).blob(place, dice.scale(0.003, 0.012), 0.8, speck)
    if dice.chance(0.75):
        _trees(canvas, dice.scale(0.05, 0.3), dice.randint(1, 4), 14)
    canvas.uneven, canvas.mottle = dice.scale(0.03, 0.3), dice.scale(0.03, 0.2) * (0.4 if roads else 1)
    canvas.fray = dice.scale(0.001, 0.006) if roads else dice.scale(0.004, 0.025)
    canvas.darkness = 1 - dice.scale(0.06, 0.45)
    place = canvas.anywhere()
    for _ in range(0 if empty else dice.pick({1: 6, 2: 2.5, 3: 1, 5: 0.4})):
        shape = dice.pick({shapes.sheet: 5, shapes.car: 7 if roads else 1, shapes.figure: 1.6, shapes.lump: 1})
        size = dice.uniform(0.09, 0.24) if shape is shapes.car else dice.scale(0.05, 0.17)
        place, angle = canvas.anywhere(dice.choice([0.02, 0.15, 0.2])), dice.angle()
        if shape is shapes.car and roads:
            start, way, width = roads[-1]
            along = ((place - start) / way).real
            place, angle = start + way * complex(along, dice.around(width)), float(np.angle(way))
        spectrum = material(dice, MADE)
        if shape is shapes.car and dice.chance(0.5):  # most cars are as grey as the road
            spectrum = dice.scale(0.02, 0.25) * wiggle(dice, 0.1)
        if shape is not shapes.car and dice.chance(0.65):
            spectrum = lookalike(dice, ground, infrared and dice.chance(0.5))
            spectrum = spectrum + dice.choice([0, dice.uniform(0.2, 0.6)]) * (
                ground - spectrum
            )  # a net shows the ground
        other = spectrum * wiggle(dice, 0.25) * dice.scale(0.3, 2) if dice.chance(0.5) else None
        main = canvas.look(
            spectrum,
            other,
            contrast=dice.scale(0.06, 0.5),
            patterns=PATTERNED,
            grain=0.4,
            gloss=dice.scale(0.03, 0.8) if shape is shapes.car else dice.scale(0.002, 0.1),
        )
        dark = canvas.look(dice.scale(0.015, 0.1) * wiggle(dice, 0.15), gloss=0.3)
        pen = canvas.pen(place, size, angle, salient=True)
        shape(pen.styled(dice.uniform(0, 0.7), size * dice.scale(0.02, 0.35), 0.1), [main, main, dark])
    # Shade falls on objects too, and what is meant to be hidden is often put there.
    if dice.chance(0.45):  # of something tall outside the frame
        shade, way = canvas.pen().styled(height=3), canvas.sun
        for index in range(dice.count(1, 3)):
            centre = canvas.anywhere() if index or dice.chance(0.4) else place + 0.12 * np.exp(1j * dice.angle())
            shade.blob(centre - 3 * way, dice.scale(0.18, 0.5) * way, dice.uniform(0.6, 1), 0, 0.25)
    if dice.chance(0.25):
        canvas.darken(canvas.field("rough", dice.scale(3, 8)) + canvas.field("cloud", 4) > dice.uniform(0.2, 1.5))


def _town(canvas: Canvas, way: complex, unit: float) -> None:
    """Blocks of buildings. Large roofs may be of anything; small ones are of the town's own dull materials."""
    dice = canvas.dice
    common = [canvas.look(material(dice, BUILT), material(dice, BUILT), grain=0.3) for _ in range(dice.randint(2, 6))]
    pen = canvas.pen().styled(0, unit * dice.uniform(0.3, 2), 0.2)
    for _ in range(dice.count(1, 7)):
        centre, size, reach = canvas.anywhere(), unit * dice.scale(1.8, 5), dice.uniform(0.05, 0.25)
        if dice.chance(0.6):
            canvas.pen().box(centre, 1.2 * reach * way, dice.uniform(0.5, 1), dice.choice(common))
        for _ in range(dice.count(3, 35)):
            place = centre + way * complex(dice.around(reach), dice.around(reach))
            pen.box(
                place,
                size * dice.scale(0.7, 1.8) * way * dice.choice([1, 1j]),
                dice.uniform(0.45, 1),
                dice.choice(common),
            )
        for _ in range(dice.choice([0, 1, 2, 4])):
            spectrum = material(dice, CRAFT if dice.chance(0.7) else BUILT)
            roof = canvas.look(spectrum, contrast=dice.scale(0.04, 0.35), patterns=PATTERNED, grain=0.3)
            place, axis = centre + way * complex(dice.around(reach), dice.around(reach)), way * dice.choice([1, 1j])
            length = unit * dice.scale(4.5, 14)
            width = (
                dice.scale(0.8 * unit, 2.5 * unit)
                if length > 8 * unit and dice.chance(0.5)
                else length * dice.uniform(0.5, 1)
            )
            for row in range(dice.choice([1, 1, 2, 3])):
                pen.box(place + 1j * axis * row * (2 * width + 3 * unit), length * axis, width / length, roof)
                for _ in range(dice.choice([0, 0, 2])):
                    pen.box(place + length * axis * dice.around(1), 1j * axis * width * dice.uniform(1, 1.8), 0.6, roof)


def _landscape(canvas: Canvas, unit: float) -> None:
    dice = canvas.dice
    way, kinds = np.exp(1j * dice.angle()), dice.choice([NATURE, {**NATURE, "soil": 6, "paving": 4}])
    canvas.fill(_cover(canvas, kinds, 0.12, 0.6))
    for _ in range(dice.choice([0, 1, 2])):
        canvas.fill(_cover(canvas, kinds, 0.15, 0.5), canvas.field("cloud", dice.scale(1.5, 4)) > dice.uniform(0, 1))
    # The ground's make-up drifts in many small ways, which is what hides a faint object.
    canvas.drift, canvas.mottle, canvas.fray = (
        dice.scale(0.003, 0.03),
        dice.scale(0.015, 0.1),
        unit * dice.scale(0.05, 0.4),
    )
    fields = [_cover(canvas, kinds, 0.08, 0.6) for _ in range(dice.randint(2, 6))]
    for _ in range(dice.choice([0, 3, 8, 25])):
        half = way * dice.choice([1, 1j]) * dice.scale(0.08, 0.5)
        canvas.pen().styled(tones=0.15).box(canvas.anywhere(), half, dice.scale(0.25, 1), dice.choice(fields))
    paving = [canvas.look(material(dice, "paving") * dice.scale(0.8, 1.8), contrast=0.08, grain=0.5) for _ in range(2)]
    for _ in range(dice.choice([0, 1, 3, 6])):
        heading = way * dice.choice([1, 1j, 1, 1j, np.exp(1j * dice.angle())])
        own = canvas.look(material(dice, {**BUILT, "white": 1}), contrast=0.2, grain=0.4)
        paint_road(canvas, heading, unit * dice.scale(0.3, 6), dice.choice([*paving, own]))
    if dice.chance(0.75):
        _town(canvas, way, unit)
    _patches(canvas, unit)
    if dice.chance(0.5):
        _trees(canvas, unit * dice.scale(1, 3), dice.randint(2, 7), 20)
    if dice.chance(0.3):
        depth = canvas.field("cloud", dice.scale(3, 8)) - dice.uniform(-1.2, 0.6)
        canvas.fill(canvas.look(material(dice, "soil") * 1.3), depth > -dice.uniform(0, 0.2))
        water = canvas.look(material(dice, "water"), material(dice, "water"), contrast=dice.scale(0.02, 0.3), grain=0.7)
        canvas.fill(water, depth > 0)
        canvas.darken(depth > 0, 0)
        if dice.chance(0.4):  # surf
            foam = canvas.look(material(dice, "white") * 0.6, material(dice, "water"), contrast=0.4, grain=0.3)
            canvas.fill(foam, np.abs(depth) < dice.uniform(0.02, 0.15))


def _patches(canvas: Canvas, unit: float) -> None:
    """Ponds, clearings and lone halls: each is unlike the land around it, but far larger than a craft."""
    dice = canvas.dice
    for _ in range(dice.choice([0, 1, 1, 2, 3])):
        place, half = canvas.anywhere(0.05), unit * dice.scale(4, 11) * np.exp(1j * dice.angle())
        if dice.chance(0.65):
            spectrum = material(dice, {"water": 3, "soil": 2, "leaf": 1, "dry": 1}) * wiggle(dice, 0.25)
            look = canvas.look(spectrum * dice.scale(0.6, 1.6), contrast=dice.scale(0.05, 0.35), grain=0.4)
            canvas.pen().blob(place, half, dice.uniform(0.55, 1), look, 0.3)
        else:
            roof = canvas.look(material(dice, CRAFT if dice.chance(0.6) else BUILT), contrast=dice.scale(0.02, 0.2))
            canvas.pen().styled(0, unit).box(place, 1.3 * half, dice.uniform(0.4, 0.9), roof)


def paint_aerial(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Fields, towns and water, with craft of a few pixels in materials foreign to the land."""
    dice = canvas.dice
    unit = max(canvas.pixel, 0.006)
    canvas.haze, canvas.uneven, canvas.darkness = dice.scale(0.005, 0.06), 0.03, dice.uniform(0.4, 0.85)
    _landscape(canvas, unit)
    for _ in range(0 if empty else dice.choice([1, 1, 1, 2, 2, 3])):
        shape = dice.pick({shapes.aircraft: 3, shapes.sheet: 4, shapes.car: 1})
        size = unit * (dice.scale(1.5, 5.5) if shape is shapes.aircraft else dice.scale(0.45, 2.6))
        spectrum, variety = material(dice, CRAFT) * wiggle(dice, dice.scale(0.02, 0.2)), dice.scale(0.02, 0.15)
        if dice.chance(0.3):  # weathered, or thinner than a pixel
            spectrum = 0.5 * spectrum + 0.5 * material(dice, "paving")
        looks = [
            canvas.look(spectrum * wiggle(dice, variety), contrast=0.2, gloss=dice.uniform(0, 0.6)) for _ in range(4)
        ]
        centre, way = canvas.anywhere(0.08), np.exp(1j * dice.angle())
        spread, ordered, gap = dice.choice([0.07, 0.12, 0.3]), dice.chance(0.4), unit * dice.uniform(1, 6)
        count = dice.count(1, 10 if size > 3 * unit else 30)
        if dice.chance(0.35):  # an apron
            apron = canvas.look(material(dice, "paving") * dice.scale(0.8, 1.6), contrast=0.06)
            canvas.pen().box(centre, way * dice.uniform(0.2, 0.5), dice.uniform(0.3, 0.8), apron)
        for index in range(count):
            offset = spread * complex(dice.gauss(0, 1), dice.gauss(0, 1)) * bool(index)
            if ordered:
                offset = way * (2.4 * size + gap) * complex(index % 5 + dice.around(0.2), 1.5 * (index // 5))
            pen = canvas.pen(centre + offset, size * dice.scale(0.75, 1.25), dice.angle(), salient=True)
            shape(pen.styled(0.3, dice.uniform(0, 0.8) * unit, 0.2), [dice.choice(looks)])
