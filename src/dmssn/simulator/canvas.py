"""A scene as flat shapes. Painting records only which part covers each point; `render` adds spectra and light."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from PIL import Image, ImageDraw

from dmssn.simulator import textures
from dmssn.simulator.dice import Dice, Odds
from dmssn.simulator.materials import wiggle

OVERSAMPLE = 2
CIRCLE = np.exp(2j * np.pi * np.arange(28) / 28)
HARMONICS = CIRCLE ** np.arange(2, 8)[:, None] / np.arange(2, 8)[:, None] ** 0.8
NATURAL: Odds = {"cloud": 2, "rough": 4, "grain": 2, "leaves": 2, "cells": 1, "fibres": 1.5, "ridges": 1}
FOLIAGE: Odds = {"leaves": 3, "rough": 1.5, "cells": 1.5, "grain": 1}
PLAIN: Odds = {"cloud": 3, "rough": 2, "grain": 1}
PATTERNED: Odds = {"cloud": 4, "rough": 3, "blotch": 2, "spots": 1, "stripes": 1, "grid": 0.5, "fibres": 1, "ridges": 1}


class Canvas:
    """Places are complex numbers x + iy, in units of the frame's shorter side.

    There are two layers, so that the back one can be out of focus. In the front one, part 0 is clear.
    """

    def __init__(self, dice: Dice, rows: int, cols: int) -> None:
        self.dice, self.rows, self.cols = dice, rows, cols
        self.pixel = 1 / min(rows, cols)
        self.width, self.height = cols * self.pixel, rows * self.pixel
        self.centre = complex(self.width, self.height) / 2
        self.unit = OVERSAMPLE / self.pixel
        size = cols * OVERSAMPLE, rows * OVERSAMPLE
        self.back, self.front, self.shadow = Image.new("I", size), Image.new("I", size), Image.new("L", size)
        self.draw = [ImageDraw.Draw(image) for image in (self.back, self.front, self.shadow)]
        self.spectra: list[list[np.ndarray]] = []
        self.looks: list[list[float]] = []
        self.parts: list[tuple[float, ...]] = [(0,) * 9]
        self.objects = 0
        self.sun = np.exp(1j * dice.angle())  # the way that shadows fall
        self.sun_height = dice.uniform(0.3, 0.95)
        self.defocus = 0.0
        self.softness = 0.0  # blurs objects too
        self.darkness = dice.uniform(0.45, 0.92)
        self.uneven = dice.uniform(0, 0.2)
        self.haze = 0.0
        self.drift = 0.0
        self.mottle = 0.0
        self.fray = 0.0
        self.spotlight = 0.0
        self.line_light = 0.0  # the fall of a line scanner's lamp towards the ends of its line
        self.colour_tilt = 0.0  # filters shift with the angle of view
        self.shade_colour = 0.0  # shade is lit by the sky and by what stands near, and its colour varies with them
        self.black_ground = False

    def look(
        self,
        spectrum: np.ndarray,
        other: np.ndarray | None = None,
        *,
        contrast: float = 0.15,
        patterns: Odds = NATURAL,
        grain: float = 1,
        gloss: float = 0,
        horizon: float | None = None,
        opacity: float = 1,
        stretch: float | None = None,
    ) -> int:
        """Define a surface, and return its number.

        Args:
            spectrum: The main material.
            other: A second one, mixed in by a pattern; by default a slight variation of the first.
            contrast: The spread of log brightness.
            patterns: The kinds of pattern to draw from.
            grain: The size of the patterns; at 1 the bank's tile spans about two frames.
            gloss: The strength of highlights.
            horizon: The height at which a ground plane seen in perspective vanishes.
            opacity: Below 1, the back layer shows through a part in the front one.
            stretch: How much longer than wide the patterns are; by default, now and then a little.
        """
        dice = self.dice
        variety = min(0.25, 0.02 + contrast * dice.uniform(0.1, 0.7))
        second = spectrum * wiggle(dice, variety) if other is None else other
        self.spectra.append([spectrum, second, spectrum * wiggle(dice, variety)])
        stretch = stretch or (dice.scale(1, 4) if dice.chance(0.3) else 1)
        turn = np.exp(1j * dice.angle()) if horizon is None else 1
        look = [contrast, gloss, dice.uniform(-0.2, 0.6), dice.scale(0.15, 1.2), -9 if horizon is None else horizon]
        look += [turn.real, turn.imag, stretch]
        first = dice.pick(patterns), dice.scale(0.5, 2), dice.randrange(textures.VARIANTS), dice.uniform(0, 256)
        for again in True, dice.chance(0.35), dice.chance(0.4):
            fresh = dice.pick(patterns), dice.scale(0.4, 2.5), dice.randrange(textures.VARIANTS), dice.uniform(0, 256)
            kind, size, variant, shift = first if again else fresh
            look += [textures.KINDS.index(kind) * textures.VARIANTS + variant, 128 / (grain * size), shift]
        self.looks.append([*look, opacity])
        return len(self.looks) - 1

    def pen(
        self, at: complex = 0, size: float = 1, angle: float = 0, *, salient: bool = False, front: bool = False
    ) -> Pen:
        """A pen whose unit circle is `size` wide in radius at `at`; a salient one starts a new object."""
        self.objects += salient
        return Pen(self, at, size * np.exp(1j * angle), self.objects if salient else 0, front or salient)

    def anywhere(self, margin: float = 0) -> complex:
        """A uniform place; a negative margin reaches outside the frame."""
        dice = self.dice
        return complex(dice.uniform(margin, self.width - margin), dice.uniform(margin, self.height - margin))

    def holds(self, place: complex, margin: float = 0) -> bool:
        """Whether a place is at least `margin` inside the frame."""
        return margin <= place.real < self.width - margin and margin <= place.imag < self.height - margin

    def part_at(self, place: complex) -> int:
        """The part of the back layer at a place in the frame."""
        return cast(int, self.back.getpixel((int(place.real * self.unit), int(place.imag * self.unit))))

    def field(self, kind: str, size: float, points: int = OVERSAMPLE) -> np.ndarray:
        """A pattern whose tile spans `size` frames, over the whole frame at this many points along a pixel."""
        tile = textures.bank()[textures.KINDS.index(kind) * textures.VARIANTS + self.dice.randrange(textures.VARIANTS)]
        step = textures.SIDE * self.pixel / (size * points) * np.exp(1j * self.dice.angle())
        origin = complex(*(textures.SIDE * self.dice.uniform(1, 2) for _ in "xy"))
        return textures.spread(tile, origin, step, self.rows * points, self.cols * points)

    def fill(self, look: int, where: np.ndarray | None = None) -> None:
        """Cover the back layer, or a mask of it."""
        self.parts.append((look, 0, 0, 0, 0, 0, 1, 0, 1))
        mask = None if where is None else Image.fromarray(where)
        self.back.paste(len(self.parts) - 1, (0, 0, *self.back.size), mask)

    def darken(self, where: np.ndarray, level: int = 255) -> None:
        """Put a mask in shadow, or with level 0 take it out."""
        self.shadow.paste(level, (0, 0, *self.back.size), Image.fromarray(where))


@dataclass(frozen=True)
class Pen:
    """Paints parts in its own coordinates.

    Attributes:
        roundness: 0 shades a part as flat, 1 as an ellipsoid.
        height: How far a part's shadow falls, in frame units.
        tones: The spread of log brightness between parts.
    """

    canvas: Canvas
    at: complex
    axis: complex
    object: int
    front: bool
    roundness: float = 0
    height: float = 0
    tones: float = 0

    def styled(self, roundness: float = 0, height: float = 0, tones: float = 0) -> Pen:
        """The same place with other relief."""
        return replace(self, roundness=roundness, height=height, tones=tones)

    def moved(self, at: complex, size: float = 1, angle: float = 0) -> Pen:
        """A pen for the same object, placed in this one's coordinates."""
        return replace(self, at=self.at + self.axis * at, axis=self.axis * size * np.exp(1j * angle))

    def stroke(self, path: np.ndarray, radius: float, look: int) -> None:
        """A flat line through these points."""
        along = np.concatenate([path[1:2] - path[:1], path[1:] - path[:-1]])
        across = 1j * radius * along / (np.abs(along) + 1e-12)
        self.polygon(np.concatenate([path + across, (path - across)[::-1]]), look, path[0], 9)

    def polygon(
        self,
        points: Sequence[complex] | np.ndarray,
        look: int,
        centre: complex = 0,
        axis: complex = 1,
        aspect: float = 1,
    ) -> None:
        """A polygon, shaded as the ellipsoid with this centre, half axis and ratio of the other axis to it."""
        canvas = self.canvas
        points = (self.at + self.axis * np.asarray(points, complex)) * canvas.unit - (0.5 + 0.5j)
        outline = points.view(float).tolist()
        if self.height:
            canvas.draw[2].polygon((points + self.height * canvas.unit * canvas.sun).view(float).tolist(), 255)
            canvas.draw[2].polygon(outline, 0)
        canvas.draw[self.front].polygon(outline, len(canvas.parts))
        centre, inverse = self.at + self.axis * centre, 1 / (self.axis * axis)
        tone = math.exp(canvas.dice.gauss(0, self.tones))
        canvas.parts.append(
            (look, self.object, centre.real, centre.imag, inverse.real, inverse.imag, 1 / aspect, self.roundness, tone)
        )

    def blob(self, centre: complex, axis: complex, aspect: float, look: int, ragged: float = 0.1) -> None:
        """An ellipse with a wavy outline."""
        weights = self.canvas.dice.arrays.standard_normal(2 * len(HARMONICS)).view(complex)
        ring = CIRCLE * np.exp(ragged * (weights @ HARMONICS).real)
        self.polygon(centre + axis * (ring.real + 1j * aspect * ring.imag), look, centre, axis, aspect)

    def box(self, centre: complex, axis: complex, aspect: float, look: int, taper: float = 1) -> None:
        """A rectangle, or a trapezoid whose far end is `taper` times as wide."""
        side = 1j * aspect
        corners = np.array([-1 - side, -1 + side, 1 + taper * side, 1 - taper * side])
        self.polygon(centre + axis * corners, look, centre, 1.3 * axis, aspect)

    def limb(
        self, start: complex, step: complex, radius: float, look: int, joints: int = 2, bend: float = 0.5
    ) -> complex:
        """A jointed, tapering tube; returns its far end."""
        for _ in range(joints):
            across, thinner = 1j * step / abs(step) * radius, self.canvas.dice.uniform(0.65, 1)
            cap = CIRCLE[:15:3]
            outline = np.concatenate([start + across * cap, start + step - thinner * across * cap])
            self.polygon(outline, look, start + step / 2, step, radius / abs(step))
            start, radius = start + step, radius * thinner
            step *= np.exp(1j * self.canvas.dice.around(bend))
        return start
