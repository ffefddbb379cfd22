"""Full views in a lab: packaging that touches, heaps, rows of samples, thin things, and a line scanner's belt."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from dmssn.simulator import goods, shapes
from dmssn.simulator.bench import SAMPLES, paint_stage
from dmssn.simulator.canvas import NATURAL, PATTERNED, PLAIN, Canvas, Pen
from dmssn.simulator.dice import Odds
from dmssn.simulator.ground import object_looks
from dmssn.simulator.materials import ANY, material, wiggle
from dmssn.simulator.plants import plant

Piece = Callable[[Pen, list[int], float], None]
MOST_PIECES = 1500
LEAST_CONTRAST = 0.35  # mean absolute log ratio to the stage


def _lit_stage(canvas: Canvas) -> np.ndarray:
    """A white plate, a black cloth or a table, under lamps that do not light it evenly."""
    dice = canvas.dice
    kind = dice.pick({"any": 3, "white": 2, "table": 3, "cloth": 1.5})
    if kind == "any":
        spectrum = paint_stage(canvas)
    elif kind == "cloth":  # black, and lighter where it lies flat than where it hangs
        spectrum = dice.scale(0.002, 0.02) * wiggle(dice, 0.15)
        canvas.fill(canvas.look(spectrum, contrast=dice.scale(0.03, 0.3), patterns=PLAIN))
        floor = canvas.look(spectrum * dice.scale(1, 3.5) * wiggle(dice, 0.1), contrast=0.2, patterns=PLAIN)
        canvas.pen(canvas.anywhere(), 1, dice.gauss(0, 0.1)).blob(
            0, dice.uniform(0.4, 2), dice.uniform(0.1, 0.4), floor
        )
        canvas.defocus = dice.scale(0.005, 0.04)
    else:
        spectrum = material(dice, "white" if kind == "white" else {"dry": 2, "grey": 2, "fur": 1, "soil": 1})
        patterns: Odds = PLAIN if kind == "white" else {"fibres": 3, "rough": 2, "grain": 1, "ridges": 1}
        contrast = dice.scale(0.003, 0.03) if kind == "white" else dice.scale(0.04, 0.25)
        stretch = 1 if kind == "white" else dice.scale(1, 25)
        canvas.fill(canvas.look(spectrum, contrast=contrast, patterns=patterns, grain=0.5, stretch=stretch))
        canvas.darkness = dice.uniform(0.15, 0.75)
    if kind == "table":
        stain = canvas.look(spectrum * dice.uniform(0.55, 0.9) * wiggle(dice, 0.05), contrast=0.2)
        canvas.fill(stain, canvas.field("cloud", 3) + 0.5 * canvas.field("grain", 1) > dice.uniform(2, 4))
        if dice.chance(0.25):  # the table ends in a corner of the frame
            way = np.exp(1j * dice.angle())
            beyond = canvas.look(material(dice, ANY) * dice.scale(0.1, 1))
            canvas.pen().box(canvas.centre + way * (1 + dice.uniform(0.47, 0.62) * canvas.width), way, 3, beyond)
    canvas.uneven = dice.scale(0.01, 0.2)
    canvas.spotlight = dice.choice([0, dice.uniform(0, 1.3)])
    canvas.line_light = dice.choice([0, 0, dice.uniform(0.1, 1)])
    canvas.colour_tilt = dice.choice([0, dice.scale(0.02, 0.25)])
    canvas.softness = dice.choice([0, 0, dice.uniform(0.6, 1.6) * canvas.pixel])
    return spectrum


def _unlike(canvas: Canvas, stage: np.ndarray, kinds: Odds) -> np.ndarray:
    """A material that nobody would lose on this stage."""
    for _ in range(8):
        spectrum = material(canvas.dice, kinds) * canvas.dice.scale(0.4, 1.2)
        if np.abs(np.log(spectrum / stage))[:60].mean() > LEAST_CONTRAST:
            break
    return spectrum


def _slide(discs: np.ndarray, radii: np.ndarray, others: np.ndarray, reach: np.ndarray, way: complex) -> complex:
    """How far to move some discs along `way` so that they just clear the others."""
    offsets = (others[:, None] - discs) / way
    slack = (reach[:, None] + radii) ** 2 - offsets.imag**2
    return way * float(np.where(slack > 0, offsets.real + np.sqrt(slack.clip(0)), 0).max())


def _chart_looks(canvas: Canvas) -> list[int]:
    dice = canvas.dice
    patches = [canvas.look(material(dice, {"pigment": 2, "grey": 1}), contrast=0.01) for _ in range(12)]
    return [*patches, canvas.look(dice.scale(0.02, 0.08) * wiggle(dice, 0.05), contrast=0.02)]


def paint_table(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Bottles, cans, cartons and toys, of which many touch and some leave the frame."""
    dice = canvas.dice
    _lit_stage(canvas)
    count = 0 if empty else dice.pick({1: 1, 2: 5, 3: 3, 4: 1.5, 6: 1, 9: 0.5})
    usual, toys = dice.uniform(0.2, 0.36) / max(1, count / 2.5) ** 0.4, dice.chance(0.25)
    taken, reach, angle = np.zeros(0, complex), np.zeros(0), dice.angle()
    for _ in range(count):
        shape, toy = goods.Container.random(dice), toys and dice.chance(0.8)
        size = usual * dice.uniform(0.75, 1.25) * (1 if shape.kind == "bottle" else 0.7)
        radii = size * (np.full(9, 0.5) if toy else shape.radii[6:-6:6])
        along = size * np.linspace(-0.3, 0.3, 9) if toy else np.linspace(radii[0] - size, size - radii[-1], 9)
        for _ in range(10):
            angle = angle + dice.gauss(0, 0.08) if dice.chance(0.3) else dice.angle()
            discs, place = along * np.exp(1j * angle), canvas.anywhere(dice.choice([0.1, 0.35, 0.35, 0.35]))
            if len(taken):
                way, place = np.exp(1j * dice.angle()), dice.choice(taken)
                gap = dice.uniform(-0.035, 0.006) if dice.chance(0.75) else dice.scale(0.01, 0.2)
                place += _slide(place + discs, radii, taken, reach, way) + gap * way
            if canvas.holds(place, 0.14):
                break
        taken, reach = np.append(taken, place + discs), np.append(reach, radii)
        pen = canvas.pen(place, size, angle, salient=True).styled(0.6, size * dice.uniform(0, 0.2), 0.12)
        if toy:
            form = dice.pick({shapes.creature: 3, shapes.lump: 3, shapes.device: 1, shapes.chart: 1.5})
            form(pen, _chart_looks(canvas) if form is shapes.chart else object_looks(canvas, ANY, size))
        else:
            goods.container(pen, shape)


def _pieces(canvas: Canvas, stage: np.ndarray, piece: Piece, size: float) -> list[list[list[int]]]:
    """For each kind of sample, the looks of a few of its pieces."""
    dice = canvas.dice
    coloured = piece is not goods.grain and dice.chance(0.6)
    contrast, variety, marked = dice.scale(0.02, 0.3), dice.scale(0.01, 0.12), dice.chance(0.3) or piece is goods.bead
    gloss = dice.choice([0, dice.scale(0.03, 0.8)])
    kinds = []
    for _ in range(dice.randint(3, 8) if coloured else dice.pick({1: 5, 2: 2, 4: 1.5})):
        spectrum = _unlike(canvas, stage, {"pigment": 6, "grey": 1} if coloured else SAMPLES)
        mark = [canvas.look(spectrum * dice.scale(0.1, 0.7 if piece is goods.bead else 1.8))] * marked
        shades = (spectrum * wiggle(dice, variety) for _ in range(3))
        kinds.append([[canvas.look(x, contrast=contrast, gloss=gloss, grain=8 * size), *mark] for x in shades])
    return kinds


def _spread_out(places: np.ndarray, distance: float) -> np.ndarray:
    """Push apart the places that are nearer than this, as pieces do that settle in one layer."""
    for _ in range(12):
        first, second = KDTree(places.view(float).reshape(-1, 2)).query_pairs(distance, output_type="ndarray").T
        apart = places[first] - places[second]
        push = 0.45 * apart * (distance / (np.abs(apart) + 1e-9) - 1)
        np.add.at(places, first, push)
        np.add.at(places, second, -push)
    return places


def _reference(canvas: Canvas) -> None:
    """A white tile or a colour chart at the frame's edge."""
    dice = canvas.dice
    place = canvas.centre + 0.45 * dice.choice([1, -1, 1j, -1j]) * complex(1, dice.around(0.8))
    pen = canvas.pen(place, dice.uniform(0.12, 0.35), dice.choice([0, np.pi / 2]) + dice.around(0.06), salient=True)
    if dice.chance(0.4):
        pen.box(0, 0.7, dice.uniform(0.4, 1), canvas.look(material(dice, "white"), contrast=0.01))
    else:
        shapes.chart(pen, _chart_looks(canvas))


def paint_heap(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Pieces that were poured: scattered, in piles, or in one heap that may cover nearly all the frame."""
    dice = canvas.dice
    stage = _lit_stage(canvas)
    if empty:
        return
    piece = dice.pick({goods.grain: 5, goods.bead: 1.5, goods.flake: 2})
    size, aspect = max(dice.scale(0.012, 0.09), 3 * canvas.pixel), dice.uniform(0.4, 1)
    aspect = 0.9 if piece is goods.bead else aspect
    kinds, area = _pieces(canvas, stage, piece, size), np.pi * size**2 * aspect
    layout = dice.pick({"scattered": 2, "piles": 3, "heap": 3.5})
    piled = layout != "scattered" and dice.chance(0.45)
    style = dice.uniform(0.1, 0.9), size * dice.choice([0, dice.uniform(0.05, 0.5)]), dice.scale(0.03, 0.25)
    if dice.chance(0.15):
        _reference(canvas)
    groups, owners = [], []
    for index in range(dice.randint(2, 8) if layout == "piles" else 1):
        if layout == "scattered":
            count = int(dice.scale(0.02, 0.7) * canvas.width * canvas.height / area) + 2
            group = np.array([canvas.anywhere(-size) for _ in range(min(count, MOST_PIECES))])
        else:
            radius = dice.uniform(0.07, 0.22) if layout == "piles" else dice.uniform(0.33, 0.8)
            count = min(int((dice.uniform(1.2, 2.2) if piled else 0.85) * np.pi * radius**2 / area) + 2, MOST_PIECES)
            turn = np.exp(2j * np.pi * dice.arrays.random(count))
            lobes = 1 + 0.15 * (turn**2 * dice.gauss(0, 1) + turn**3 * dice.gauss(0, 1) * 1j).real
            strays = np.where(dice.arrays.random(count) < 0.04, 1.4, 1)
            group = radius * turn * lobes * strays * np.sqrt(dice.arrays.random(count))
            group += canvas.anywhere(0.12 if layout == "piles" else 0.35)
        groups.append(group)
        owners += [index] * len(group)
    distance = 2 * size * np.sqrt(aspect) * (0.6 if piled else dice.uniform(0.9, 1.15))
    for place, owner in zip(_spread_out(np.concatenate(groups), distance), owners):
        if canvas.holds(place, -size):
            kind = kinds[owner % len(kinds)] if layout == "piles" else dice.choice(kinds)
            pen = canvas.pen(place, size * dice.uniform(0.85, 1.15), dice.angle(), salient=True)
            piece(pen.styled(*style), dice.choice(kind), aspect)


def paint_rows(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Samples laid out in rows, from a few long ones to a thousand kernels, often from edge to edge."""
    dice = canvas.dice
    stage = _lit_stage(canvas) if dice.chance(0.6) else paint_stage(canvas)
    if empty:
        return
    margin, long = dice.choice([0, 0, -0.02, dice.uniform(0.02, 0.2)]), dice.chance(0.2)
    wide, tall = canvas.width - 2 * margin, canvas.height - 2 * margin
    pitch = max(dice.scale(0.025, 0.25), 7 * canvas.pixel)
    rows, cols = max(1, round(tall / pitch)), max(1, round(wide / (pitch * dice.uniform(0.8, 1.25))))
    piece: Piece = dice.pick({goods.grain: 8, goods.flake: 1, goods.bead: 0.5})
    size, aspect = 0.5 * min(tall / rows, wide / cols) * dice.uniform(0.45, 1.12), dice.uniform(0.45, 1)
    aligned, heading = dice.chance(0.5), dice.choice([0, np.pi / 2])
    if long:
        rows, cols, piece = 1, round(wide * dice.uniform(3, 8)), goods.blade
        size, aligned, heading = tall * dice.uniform(0.35, 0.55), True, np.pi / 2
        aspect = 0.5 * wide / cols / size * dice.uniform(0.6, 1.15)
    kinds, jitter = _pieces(canvas, stage, piece, min(size, 0.1)), dice.choice([0, dice.uniform(0, 0.15)])
    style = dice.choice([0, dice.uniform(0.1, 0.9)]), dice.choice([0, 0.3 * size * aspect]), dice.scale(0.005, 0.2)
    missing, own_kinds = dice.choice([0, 0, 0.1]), dice.chance(0.1)
    if dice.chance(0.5 if long else 0.1):
        _reference(canvas)
    for row, col in np.ndindex(rows, cols):
        if not dice.chance(missing):
            x, y = (col + 0.5 + dice.around(jitter)) * wide / cols, (row + 0.5 + dice.around(jitter)) * tall / rows
            angle = heading + dice.around(jitter) if aligned else dice.angle()
            pen = canvas.pen(complex(margin + x, margin + y), size * (1 - jitter * dice.random()), angle, salient=True)
            looks = [canvas.look(_unlike(canvas, stage, ANY), contrast=0.03)] if own_kinds else None
            piece(pen.styled(*style), looks or dice.choice(dice.choice(kinds)), aspect)


def _large_thing(pen: Pen, aspect: float) -> None:
    """A white reference, a colour chart or one large sample, within a box of this aspect."""
    canvas, dice = pen.canvas, pen.canvas.dice
    kind = dice.pick({"white": 4, "chart": 1, "sample": 1.5})
    if kind == "white" or aspect < 0.4:
        pen.box(0, 1, aspect, canvas.look(material(dice, "white"), contrast=0.01, patterns=PLAIN))
    elif kind == "chart":
        shapes.chart(pen.moved(0, aspect), _chart_looks(canvas))
    else:
        pen.styled(dice.random()).blob(0, 1, aspect, object_looks(canvas, ANY, 0.3)[0], 0.05)


def paint_scan(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Up to thousands of small samples beside one large thing that outshines them; now and then, that thing alone."""
    dice = canvas.dice
    stage = _lit_stage(canvas) if dice.chance(0.4) else paint_stage(canvas)
    if empty:
        return
    inwards, is_strip = dice.choice([1, -1, 1j, -1j]), dice.chance(0.15)
    length = 0.6 if is_strip else dice.uniform(0.06, 0.3)
    breadth = dice.uniform(0.02, 0.08) if is_strip else min(length * dice.uniform(0.4, 1), 0.15)
    offset = complex(breadth * dice.uniform(0.3, 2.2) - 0.5, 0 if is_strip else dice.around(0.35))
    place, angle = canvas.centre + inwards * offset, float(np.angle(1j * inwards)) + dice.around(0.03)
    # A strip along a whole edge is part of the stage, as a rail is.
    _large_thing(canvas.pen(place, length, angle, salient=not is_strip), breadth / length)
    if dice.chance(0.15):
        return
    pitch, reach = max(dice.scale(0.016, dice.choice([0.035, 0.035, 0.09])), 6 * canvas.pixel), dice.uniform(0.35, 0.52)
    size, aspect = 0.5 * pitch * dice.uniform(0.45, 1), dice.uniform(0.45, 1)
    steps = np.arange(pitch / 2 - reach, reach, pitch)
    spots = (steps + 1j * steps[:, None]).ravel()
    spots = spots[dice.arrays.random(len(spots)) < dice.choice([1, 0.9, dice.uniform(0.6, 1), dice.scale(0.03, 0.8)])]
    jitter = pitch * dice.choice([0.03, 0.06, 0.06, 0.15, 1])
    spots = _spread_out(spots + jitter * dice.arrays.uniform(-1, 1, (len(spots), 2)).view(complex)[:, 0], 2 * size)
    is_clear = spots.real > offset.real + breadth + size + dice.uniform(0.01, 0.12)
    if dice.chance(0.3):  # they lie around it too
        is_clear |= abs(spots.imag - offset.imag) > length + size + 0.02
    piece: Piece = dice.pick({goods.grain: 8, goods.flake: 1, goods.bead: 0.5})
    kinds = _pieces(canvas, stage, piece, size)
    style = dice.uniform(0, 0.9), dice.choice([0, 0.3 * size * aspect]), dice.scale(0.005, 0.2)
    for spot in canvas.centre + inwards * spots[is_clear]:
        pen = canvas.pen(spot, size * dice.uniform(0.8, 1), dice.angle(), salient=True)
        piece(pen.styled(*style), dice.choice(dice.choice(kinds)), aspect)


def _curve(canvas: Canvas, points: int, step: float, bend: float) -> np.ndarray:
    """A smooth random walk from 0."""
    turning = np.convolve(canvas.dice.arrays.standard_normal(points + 4), np.ones(5) / 2, "valid")
    return step * np.exp(1j * np.cumsum(bend * turning)).cumsum()


def paint_thin(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """Wires, fibres, handwriting or sprigs on a stage."""
    dice = canvas.dice
    stage = _lit_stage(canvas)
    if empty:
        return
    looks = [canvas.look(_unlike(canvas, stage, ANY), contrast=0.1) for _ in range(dice.count(1, 3))]
    width, kind = canvas.pixel * dice.scale(0.6, 4), dice.pick({"strands": 3, "writing": 2, "sprigs": 2})
    pen = canvas.pen(salient=True)  # what crosses cannot be told apart, so it is one object
    if kind == "writing":
        letter, width = dice.scale(0.025, 0.07), min(width, 1.6 * canvas.pixel)
        for y in np.arange(dice.uniform(0.05, 0.3), canvas.height * dice.uniform(0.5, 1), 2.2 * letter):
            look = dice.choice(looks)
            for x in np.arange(0.08, canvas.width * dice.uniform(0.5, 0.95), 0.8 * letter):
                if dice.chance(0.85):
                    path = _curve(canvas, 16, letter / 7, 0.55) * np.exp(1j * dice.angle())
                    pen.stroke(complex(x, y) + path - path.mean(), width, look)
        return
    for _ in range(dice.count(1, 14)):
        there = pen.moved(canvas.anywhere(0.05), 1, dice.angle()).styled(0, dice.choice([0, 2 * width]), 0.1)
        if kind == "strands":
            path = _curve(canvas, 40, dice.scale(0.003, 0.025), dice.scale(0.01, 0.2))
            there.stroke(path - path.mean(), width * dice.scale(0.7, 1.4), dice.choice(looks))
        else:
            plant(there.moved(0, dice.scale(0.08, 0.3)), looks)


def paint_belt(canvas: Canvas, empty: bool, infrared: bool) -> None:
    """A line scan: slabs, boards and cores, of which some run the whole length."""
    dice = canvas.dice
    stage = _lit_stage(canvas)
    way, length = (1, canvas.width) if canvas.width >= canvas.height else (1j, canvas.height)
    lanes = 0 if empty else dice.pick({1: 3, 2: 1, 3: 1})
    for lane in range(lanes):
        spectrum = _unlike(canvas, stage, {**SAMPLES, "paving": 2})
        half, at = dice.uniform(0.08, 0.4) / lanes, dice.uniform(-0.2, 0.3) * length
        across = (lane + 0.5) / lanes - 0.5 + dice.around(0.45 / lanes - half)
        while at < length:
            reach = max(half, length * dice.scale(0.04, 0.7))
            other = spectrum * wiggle(dice, 0.2) * dice.scale(0.5, 1.5)
            patterns = dice.choice([NATURAL, PATTERNED, PLAIN])
            look = canvas.look(spectrum, other, contrast=dice.scale(0.005, 0.3), patterns=patterns)
            place = canvas.centre + way * complex(at + reach - length / 2, across)
            pen = canvas.pen(place, 1, float(np.angle(way)) + dice.choice([0, dice.around(0.02)]), salient=True)
            pen = pen.styled(dice.choice([0, dice.random()]), dice.choice([0, 0.2 * half]), 0.15)
            if dice.chance(0.65):
                pen.box(0, reach, half / reach, look)
            else:
                pen.blob(0, reach, half / reach, look, 0.03)
            at += 2 * reach + dice.scale(0.02, 0.5 * length)
