"""Things that lie on a bench: packaging that is printed, shiny or clear, and small pieces that come in numbers."""

from dataclasses import dataclass

import numpy as np

from dmssn.simulator.canvas import CIRCLE, PLAIN, Canvas, Pen
from dmssn.simulator.dice import Dice, Odds
from dmssn.simulator.materials import material, wiggle

PACKAGING: Odds = {"white": 4, "pigment": 4, "grey": 3, "metal": 2}
STREAKED: Odds = {"ridges": 2, "fibres": 1, "cloud": 2, "blotch": 1, "rough": 1}


@dataclass(frozen=True)
class Container:
    """A bottle, can, cup or carton on its side: its half width `radii` at each of `stations`, from -1 to 1."""

    kind: str
    stations: np.ndarray
    radii: np.ndarray

    @classmethod
    def random(cls, dice: Dice) -> Container:
        """One of any kind and build."""
        kind = dice.pick({"bottle": 5, "can": 2.5, "cup": 1, "carton": 1.7})
        x = np.linspace(-1, 1, 61)
        if kind == "bottle":
            girth, neck = dice.uniform(0.24, 0.45), dice.uniform(0.3, 0.6)
            shoulder = np.clip((0.8 - x) / dice.uniform(0.15, 0.8), 0, 1)
            waist = 1 - dice.choice([0, dice.uniform(0, 0.18)]) * np.exp(-(((x - dice.uniform(-0.7, 0)) / 0.2) ** 2))
            radii = girth * waist * (neck + (1 - neck) * np.sin(shoulder * np.pi / 2) ** dice.uniform(0.8, 2))
            radii[0] *= 0.75
        elif kind == "cup":
            radii = dice.uniform(0.42, 0.65) * (1 + dice.uniform(0.1, 0.25) * x)
            radii[-4:] *= 1.06
        else:
            radii = np.full(len(x), dice.uniform(0.3, 0.75))
            radii[[0, -1]] *= 0.85 if kind == "can" else 1
        return cls(kind, x, radii)

    def radius(self, x: float) -> float:
        """The half width at a station."""
        return float(np.interp(x, self.stations, self.radii))

    def section(self, pen: Pen, look: int, start: float, stop: float, low: float = -1, high: float = 1) -> None:
        """Paint between two stations, and between two shares of the half width, shaded as one cylinder."""
        inner = self.stations[(self.stations > start) & (self.stations < stop)]
        x = np.concatenate([[start], inner, [stop]])
        radii = np.interp(x, self.stations, self.radii)
        outline = np.concatenate([x + 1j * high * radii, (x + 1j * low * radii)[::-1]])
        pen.polygon(outline, look, 0, 4, self.radii.max() / 3.9)


def _plain(canvas: Canvas, spectrum: np.ndarray, gloss: float = 0) -> int:
    return canvas.look(spectrum, contrast=canvas.dice.scale(0.01, 0.15), patterns=PLAIN, gloss=gloss)


def _print(pen: Pen, shape: Container, start: float, stop: float, paper: np.ndarray) -> None:
    """Panels, lettering and a bar code between two stations."""
    canvas, dice = pen.canvas, pen.canvas.dice
    dark, light = dice.scale(0.01, 0.08) * wiggle(dice, 0.1), material(dice, "white")
    contrary = _plain(canvas, dark if paper.mean() > 0.25 else light)
    inks = [contrary, contrary, _plain(canvas, material(dice, PACKAGING)), _plain(canvas, paper * dice.scale(0.4, 1.2))]
    for _ in range(dice.choice([0, 1, 2, 3, 5])):
        ends, sides = sorted(dice.uniform(start, stop) for _ in "ab"), sorted(dice.around(1.4) for _ in "ab")
        shape.section(pen, dice.choice(inks), ends[0], ends[1], *np.clip(sides, -1, 1))
    for _ in range(dice.choice([0, 1, 2, 3, 4])):
        ink, letter = dice.choice(inks), dice.scale(0.015, 0.14)
        corner = complex(dice.uniform(start, stop), dice.around(0.7) * shape.radius(start))
        way, across, bars = dice.choice([1, -1, 1j, -1j]), dice.randint(3, 10), dice.chance(0.2)
        for index in range(across * (1 if letter > 0.06 or bars else dice.randint(1, 5))):
            centre = corner + way * letter * complex((0.7 if bars else 1.7) * (index % across), 2.4 * (index // across))
            reach = 1.1 * letter
            if start + reach < centre.real < stop - reach and abs(centre.imag) + reach < shape.radius(centre.real):
                for _ in range(1 if bars or letter < 0.04 else 3):
                    turn = 1j if bars else dice.choice([1, 1j, 1j, np.exp(1j * dice.angle())])
                    nudge = 0 if bars else 0.4 * letter * complex(dice.around(1), dice.around(1))
                    pen.box(centre + nudge, 0.7 * letter * way * turn, dice.uniform(0.15, 0.4), ink)
    if dice.chance(0.3):
        middle = (start + stop) / 2
        reach = 0.7 * min(shape.radius(middle), stop - middle)
        pen.blob(middle, reach * np.exp(1j * dice.angle()), dice.uniform(0.3, 1), dice.choice(inks), 0.2)


def _clear_body(pen: Pen, shape: Container) -> None:
    """Walls through which the bench shows, but at the rim and the ribs."""
    canvas, dice = pen.canvas, pen.canvas.dice
    tint = dice.scale(0.02, 0.6) * wiggle(dice, dice.scale(0.03, 0.3))

    def wall(level: float, opacity: float) -> int:
        contrast, grain = dice.uniform(0.3, 0.9), dice.scale(0.4, 2)
        return canvas.look(tint * level, contrast=contrast, patterns=STREAKED, grain=grain, opacity=opacity)

    shape.section(pen, wall(dice.scale(0.2, 2.5), dice.uniform(0.12, 0.8)), -1, 1)
    flat, inner = pen.styled(pen.roundness, 0, 0.3), dice.uniform(0.75, 0.95)
    shape.section(flat, wall(1, dice.scale(0.04, 0.5)), -0.95, 1, -inner, inner)
    rib, first, step = wall(dice.scale(0.3, 4), dice.uniform(0.3, 0.8)), dice.uniform(-1, 0), dice.uniform(0.05, 0.15)
    for index in range(dice.choice([0, 2, 4, 6])):
        at = first + index * step
        shape.section(flat, rib, at, at + step * dice.uniform(0.1, 0.4), dice.uniform(-1, 0), dice.uniform(0, 1))


def container(pen: Pen, shape: Container) -> None:
    """Paint a container, with its label, its cap and the lamps that it mirrors."""
    canvas, dice = pen.canvas, pen.canvas.dice
    boxy = shape.kind == "carton"
    pen = pen.styled(0 if boxy else dice.uniform(0.1, 0.9), pen.height)
    flat, gloss = pen.styled(pen.roundness, 0, 0.1), dice.choice([0, dice.scale(0.05, 1)])
    body = material(dice, PACKAGING) if dice.chance(0.7) else dice.scale(0.005, 0.05) * wiggle(dice, 0.2)
    clear = dice.chance({"bottle": 0.6, "cup": 0.15}.get(shape.kind, 0))
    if clear:
        _clear_body(pen, shape)
    else:
        shape.section(pen, _plain(canvas, body, gloss), -1, 1)
    start, stop = -0.92, 0.92
    if shape.kind == "bottle":
        start = dice.uniform(-0.9, -0.1)
        stop, body = min(0.55, start + dice.uniform(0.35, 1.2)), material(dice, PACKAGING)
        shape.section(flat, _plain(canvas, material(dice, PACKAGING)), dice.uniform(0.78, 0.88), 1, -1.1, 1.1)
    if dice.chance(0.85):
        if shape.kind == "bottle":
            shape.section(flat, _plain(canvas, body, gloss / 2), start, stop)
        _print(flat, shape, start, stop, body)
    if boxy:  # a side, seen in perspective
        shape.section(flat, _plain(canvas, body * dice.uniform(0.2, 0.9)), -1, 1, dice.uniform(0.6, 1), 1)
        return
    if not clear and dice.chance(0.5):  # at a grazing angle a smooth side mirrors the bench
        mirror = canvas.look(body * dice.scale(0.1, 1), contrast=0.3, patterns=STREAKED, opacity=dice.uniform(0.2, 0.7))
        for side in dice.sample([-1.0, 1.0], dice.randint(1, 2)):
            shape.section(flat, mirror, -1, 1, side * dice.uniform(0.65, 0.92), side)
    if shape.kind != "bottle":
        lid = _plain(canvas, material(dice, {"metal": 2, "grey": 2}), 0.5)
        shape.section(flat, lid, 1 - dice.scale(0.03, 0.4 if shape.kind == "cup" else 0.12), 1)
    glint = canvas.look(dice.scale(0.5, 2.5) * wiggle(dice, 0.03), contrast=0.8, patterns=STREAKED, grain=0.3)
    for _ in range(dice.count(2, 16) if clear else dice.choice([0, 1, 2, 4])):
        at, side = dice.uniform(-0.97, 0.9), dice.around(0.85)
        shape.section(flat, glint, at, min(1, at + dice.scale(0.02, 0.6)), side, side + dice.scale(0.02, 0.12))


def grain(pen: Pen, looks: list[int], aspect: float) -> None:
    """A seed, a bean or a pill; with a second look, it has a crease or a germ."""
    dice = pen.canvas.dice
    taper = dice.choice([0, dice.uniform(0, 0.3)])
    ring = CIRCLE * (1 + 0.03 * np.cos(3 * np.angle(CIRCLE) + dice.angle()))
    pen.polygon(ring.real + 1j * aspect * ring.imag * (1 + taper * ring.real), looks[0], 0, 1, aspect)
    if len(looks) > 1:
        crease = aspect < 0.8
        pen.styled().blob(0 if crease else 0.4, 0.85 if crease else 0.35, 0.08 if crease else 0.8, looks[1])


def bead(pen: Pen, looks: list[int], aspect: float) -> None:
    """A ring or a short tube, by the way it fell."""
    dice = pen.canvas.dice
    pen.blob(0, 1, dice.uniform(0.75, 1), looks[0], 0.01)
    if dice.chance(0.6):
        pen.styled(tones=0.4).blob(dice.around(0.3), 0.42, dice.uniform(0.5, 1), looks[-1], 0)


def flake(pen: Pen, looks: list[int], aspect: float) -> None:
    """A flat shard with corners."""
    dice = pen.canvas.dice
    count = dice.randint(4, 7)
    corners = np.exp(2j * np.pi * (np.arange(count) + dice.arrays.uniform(-0.35, 0.35, count)) / count)
    pen.styled(pen.roundness / 4, pen.height, pen.tones).polygon(
        1.15 * (corners.real + 1j * aspect * corners.imag), looks[0]
    )


def blade(pen: Pen, looks: list[int], aspect: float) -> None:
    """A feather or a long leaf, with a midrib that runs out into a stalk."""
    dice = pen.canvas.dice
    x = np.linspace(-0.75, 1, 40)
    spine = x + 1j * dice.around(0.15) * x**2
    width = aspect * np.sin(np.linspace(0.1, np.pi - 0.05, 40)) ** dice.uniform(0.3, 0.9)
    ragged = 1 - dice.uniform(0, 0.5) * dice.arrays.random((2, 40)) ** 6
    outline = np.concatenate([spine + 1j * width * ragged[0], (spine - 1j * width * ragged[1])[::-1]])
    pen.polygon(outline, looks[0], 0, 1.3, aspect)
    pen.styled(0, 0, 0.4).stroke(np.concatenate([[spine[0] - 0.3], spine[:-3]]), 0.06 * aspect, looks[0])
