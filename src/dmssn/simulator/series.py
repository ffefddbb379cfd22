"""Series of scans by one camera of the same few materials, on which teaching by clicks is tried and shown."""

from dataclasses import dataclass

import numpy as np

from dmssn.cube import Cube
from dmssn.simulator.canvas import PLAIN, Canvas
from dmssn.simulator.dice import Dice
from dmssn.simulator.materials import material, wiggle
from dmssn.simulator.render import object_ids, render
from dmssn.simulator.sensor import Sensor

EXPOSURES = (0.4, 2.5)  # the darkest and the brightest scan of a series


@dataclass(frozen=True)
class Scan:
    """A cube, each pixel's object (0 for none), and the kind of each object by its id."""

    cube: Cube
    ids: np.ndarray
    kinds: dict[int, str]

    def mask(self, *kinds: str) -> np.ndarray:
        """Where the objects of these kinds are."""
        return np.isin(self.ids, [number for number, kind in self.kinds.items() if kind in kinds])


def _scanned(canvas: Canvas, kinds: dict[int, str], seed: int, bands: int) -> Scan:
    sensor = Sensor(np.linspace(400, 1000, bands))
    # The camera's own dice are the same for every scan of a series.
    counts = sensor.capture(Dice(seed, 0), render(canvas, sensor.response()), outdoors=False, steady=True)
    values = counts * np.float32(canvas.dice.scale(*EXPOSURES))
    return Scan(Cube(values, sensor.wavelengths), object_ids(canvas), kinds)


def tray_scan(
    seed: int, index: int, size: tuple[int, int] = (240, 320), bands: int = 60, rows: int = 6, tile: bool = True
) -> Scan:
    """A tray with a white `tile` and rows of kernels of two kinds, `wheat` and `barley`, that look much alike."""
    series, dice = Dice(seed, 0), Dice(seed, index + 1)
    stage, wheat = series.scale(0.02, 0.08) * wiggle(series, 0.1), material(series, "dry")
    spectra = {"wheat": wheat, "barley": wheat * wiggle(series, 0.3)}
    white = material(series, "white")
    canvas, kinds = Canvas(dice, *size), {}
    canvas.darkness = 0.4
    canvas.fill(canvas.look(stage, contrast=0.05, patterns=PLAIN))
    if tile:
        pen = canvas.pen(complex(0.13, dice.uniform(0.25, 0.75)), 0.17, np.pi / 2 + dice.around(0.05), salient=True)
        pen.box(0, 1, 0.45, canvas.look(white, contrast=0.01, patterns=PLAIN))
        kinds[canvas.objects] = "tile"
    looks = {
        kind: [canvas.look(spectrum * wiggle(dice, 0.02), contrast=0.06, gloss=0.05, grain=0.5) for _ in range(5)]
        for kind, spectrum in spectra.items()
    }
    step = 0.9 / rows
    for y in np.arange(0.05 + step / 2, 0.95, step):
        for x in np.arange(0.28 + step / 2, canvas.width - step / 2, step):
            if dice.chance(0.9):
                place = complex(x + dice.around(0.06 * step), y + dice.around(0.06 * step))
                pen = canvas.pen(place, step * dice.uniform(0.28, 0.36), dice.angle(), salient=True)
                kinds[canvas.objects] = kind = dice.choice(list(spectra))
                pen.styled(0.4, 0.05 * step, 0.1).blob(0, 1, 0.6, dice.choice(looks[kind]), 0.04)
    return _scanned(canvas, kinds, seed, bands)


def page_scan(seed: int, index: int, size: tuple[int, int] = (256, 320), bands: int = 60) -> Scan:
    """A page of thin handwriting in two inks, `first` and `second`, whose words sometimes cross."""
    series, dice = Dice(seed, 0), Dice(seed, index + 1)
    paper = material(series, "white")
    inks = {kind: paper * series.uniform(0.3, 0.6) * material(series, "pigment") for kind in ("first", "second")}
    canvas, kinds = Canvas(dice, *size), {}
    canvas.fill(canvas.look(paper, contrast=0.03, patterns=PLAIN, grain=0.3))
    looks = {kind: canvas.look(spectrum, contrast=0.1, patterns=PLAIN) for kind, spectrum in inks.items()}
    for y in np.arange(0.12, 0.92, 0.095):
        x = dice.uniform(0.05, 0.15)
        while x < canvas.width - 0.3:
            length, letters = dice.uniform(0.1, 0.25), dice.uniform(25, 35)
            along = np.linspace(0, length, 200)
            loops = np.exp(2j * np.pi * letters * along) * (0.016 + 0.008 * np.sin(dice.uniform(30, 90) * along))
            pen = canvas.pen(complex(x, y), 1, dice.gauss(0, 0.12), salient=True)
            kinds[canvas.objects] = kind = dice.choice(list(inks))
            path = along + 0.6 * loops.real + 1.4j * loops.imag
            for start in range(0, len(path) - 4, 4):  # in short pieces, or a loop would be filled
                pen.stroke(path[start : start + 6], 0.8 * canvas.pixel, looks[kind])
            x += length + dice.uniform(0, 0.07)
    return _scanned(canvas, kinds, seed, bands)
