"""Random cameras: their bands, their light, their units and their faults."""

from dataclasses import dataclass

import numpy as np

from dmssn.simulator.dice import Dice
from dmssn.simulator.materials import GRID, library, wiggle
from dmssn.simulator.render import blurred
from dmssn.spectral.resample import interpolation_matrix

RANGES: dict[tuple[float, float], float] = {
    (400, 700): 1.5,
    (400, 1000): 4,
    (400, 2450): 3,
    (900, 1700): 1,
    (1000, 2450): 0.4,
}
# The odds of a colour, a multispectral and a hyperspectral camera, by view.
CAMERAS = {
    "ground": (6.5, 0.4, 2.3),
    "portrait": (6.5, 0.4, 2.3),
    "drone": (0.7, 6.5, 2.3),
    "aerial": (0.3, 1, 8),
    "hidden": (0, 1, 3),
    "flight": (0.4, 8, 1.6),
    "street": (3, 4, 2),
    "field": (1.5, 5, 2),
    "table": (2, 4, 4),
}
# How often a camera has only a red and a near-infrared band.
TWO_BANDS = {"field": 0.35, "flight": 0.03, "table": 0.04, "heap": 0.05, "rows": 0.05, "thin": 0.05, "belt": 0.05}
KNOTS = 48  # scenes are painted in at most this many bands, and interpolated to the sensor's


@dataclass(frozen=True)
class Sensor:
    """Band centres in nm; `colour` marks an RGB camera, with its tone curve."""

    wavelengths: np.ndarray
    colour: bool = False

    @classmethod
    def random(cls, dice: Dice, view: str, most_bands: int) -> Sensor:
        """A camera of the kind that is used for this view."""
        if view in TWO_BANDS and dice.chance(TWO_BANDS[view]):
            return cls(np.array([dice.uniform(620, 680), dice.uniform(760, 860)]))
        odds = CAMERAS.get(view, (1.5, 1.5, 7))
        kind = dice.choices(["colour", "multispectral", "hyperspectral"], odds)[0]
        if kind == "colour":
            centres = np.array([610.0, 540, 460]) + dice.around(10)
            return cls(centres if dice.chance(0.9) else centres[::-1].copy(), colour=True)
        if kind == "multispectral" and dice.chance(0.7):
            centres = [470, 555, 660, 840, 720, 440, 530, 740, 950][: dice.choice([4, 5, 5, 5, 6, 9])]
            return cls(np.sort(centres + dice.arrays.uniform(-12, 12, len(centres))))
        low, high = (400, 2450) if view == "aerial" and dice.chance(0.5) else dice.pick(RANGES)
        if view in ("field", "flight"):  # plants are told from soil at the red edge
            low, high = dice.uniform(400, 550), dice.uniform(850, 1000)
        elif view == "table" and dice.chance(0.3):  # a mosaic sensor's narrow range
            low = dice.uniform(450, 750)
            high = low + dice.uniform(120, 300)
        elif dice.chance(0.15):
            low = dice.uniform(400, 1500)
            high = dice.uniform(low + 250, 2450)
        bands = dice.count(3, 12) if kind == "multispectral" else dice.count(min(16, most_bands), most_bands)
        return cls(np.linspace(low, high, bands))

    @property
    def infrared(self) -> bool:
        """Whether it sees past the red edge."""
        return bool(self.wavelengths.max() > 800)

    @property
    def knots(self) -> np.ndarray:
        """The wavelengths at which the scene is painted."""
        centres = self.wavelengths
        return centres if len(centres) <= KNOTS else np.geomspace(centres[0], centres[-1], KNOTS)

    def response(self) -> np.ndarray:
        """(grid, knots) weights."""
        width = 28 if self.colour else np.clip(0.4 * np.abs(np.gradient(self.knots)), 5, 16)
        weights = np.exp(-np.minimum(0.5 * ((GRID[:, None] - self.knots) / width) ** 2, 30))
        return (weights / weights.sum(0)).astype(np.float32)

    def capture(self, dice: Dice, image: np.ndarray, outdoors: bool, steady: bool) -> np.ndarray:
        """Record apparent reflectance (rows, cols, knots), using it up. A `steady` camera keeps its light and units."""
        if not self.colour and len(self.wavelengths) < 10 and dice.chance(0.5):
            image = _misregistered(dice, image)
        if not self.colour and len(self.wavelengths) < 10 and not steady and dice.chance(0.4):
            # Broad or leaky filters let each band see some of the others.
            image = image + np.float32(dice.uniform(0.1, 0.7)) * (image.mean(2, keepdims=True) - image)
        if dice.chance(0.7):
            image = blurred(image, dice.uniform(0.3, 0.75) if dice.chance(0.9) else dice.uniform(0.8, 1.5))
        if self.colour:
            return _photograph(dice, image)
        if len(self.wavelengths) > KNOTS:
            image = image @ interpolation_matrix(self.knots, self.wavelengths)
        light = self._light(dice, outdoors, steady)
        signal = np.multiply(image, light, out=image)
        exposure = dice.uniform(0.9, 2.5) if dice.chance(0.15) else dice.uniform(0.3, 0.9)
        gain = exposure / max(np.quantile(signal[::3, ::3].max(2), 0.99), 1e-4)
        signal *= np.float32(gain)
        _add_noise(dice, signal)
        signal.clip(None, 1, out=signal)
        units = "counts" if steady else dice.pick({"counts": 4, "reflectance": 3.5, "stretched": 2.5})
        if units == "counts":
            offset = 0.01 if steady else dice.choice([0, 0, dice.scale(0.005, 0.08)])
            signal += offset
            signal *= 4000
            return np.rint(signal, out=signal).clip(0, out=signal).astype(np.uint16)
        if units == "reflectance":
            return np.divide(signal, np.float32(gain) * np.maximum(light, 0.02), out=signal)
        # Each band scaled on its own, as multi-lens cameras and 8-bit exports do.
        low, high = np.quantile(signal[::3, ::3], [0.002, 0.998], axis=(0, 1)).astype(np.float32)
        low, high = low * dice.uniform(-1, 1), high * dice.arrays.uniform(0.9, 1.8, len(high)).astype(np.float32)
        signal = ((signal - low) / np.maximum(high - low, 1e-3)).clip(0, 1)
        return np.rint(255 * signal ** dice.choice([1, 0.7, 0.45])).astype(np.uint8)

    def _light(self, dice: Dice, outdoors: bool, steady: bool) -> np.ndarray:
        """Illuminant times sensitivity at each band, peaking at 1."""
        if outdoors or steady:
            spectrum = library()["daylight"] * (GRID / 550) ** (
                dice.around(0.2) + (0 if steady else dice.uniform(0, 2))
            )
        else:
            spectrum = (GRID / 1000) ** -5 / np.expm1(1.4388e7 / (GRID * dice.uniform(2700, 6000)))
        light = np.interp(self.wavelengths, GRID, spectrum * wiggle(dice, 0.02 if steady else 0.15))
        position = np.linspace(-1, 1, len(light))
        light = light * np.exp(-(1 if steady else dice.uniform(0, 1.8)) * position**2) + 0.004 * light.max()
        return (light / light.max()).astype(np.float32)


def _misregistered(dice: Dice, image: np.ndarray) -> np.ndarray:
    """Shift each band by a fraction of a pixel."""
    for axis in 0, 1:
        shift = dice.arrays.uniform(-1, 1, size=int(image.shape[2])).astype(np.float32) * dice.uniform(0.1, 0.7)
        image = image + shift * np.gradient(image, axis=axis)
    return image.clip(0)


def _add_noise(dice: Dice, signal: np.ndarray) -> None:
    """Shot and read noise, stripes, and noisy or dead bands, in place."""
    rows, cols, bands = signal.shape
    level = dice.scale(0.0003, 0.015) * max(1, bands / 32) ** 0.3
    levels = np.full(bands, level, np.float32)
    if bands > 12 and dice.chance(0.25):
        levels[dice.arrays.random(bands) < 0.08] *= dice.uniform(3, 12)
    dark = np.float32(dice.scale(0.01, 0.3))
    for part in np.array_split(signal, 1 + signal.size // 1_000_000):
        part += dice.arrays.standard_normal(part.shape, np.float32) * levels * np.sqrt(part + dark)
    if bands > 12 and dice.chance(0.25):
        shape = dice.choice([(1, cols, bands), (rows, 1, bands), (1, cols, 1)])
        signal *= 1 + dice.scale(0.002, 0.025) * dice.arrays.standard_normal(shape, np.float32)
    if bands > 12 and dice.chance(0.08):
        signal[..., dice.arrays.random(bands) < 0.05] = 0


def _photograph(dice: Dice, image: np.ndarray) -> np.ndarray:
    """White balance, exposure, saturation, a tone curve and sharpening."""
    image = image * np.exp(dice.arrays.normal(0, 0.1, 3)).astype(np.float32)
    image *= np.float32(dice.scale(0.45, 1.5) / max(np.quantile(image.mean(2), 0.98), 1e-3))
    grey = image.mean(2, keepdims=True)
    saturation = dice.uniform(0.6, 1.6) if dice.chance(0.85) else dice.uniform(0, 0.4)
    tint = np.exp(dice.arrays.normal(0, dice.choice([0.02, 0.15]), 3)).astype(np.float32)
    image = (tint * (grey + saturation * (image - grey))).clip(0, 1) ** dice.uniform(0.42, 0.8)
    image += dice.uniform(0, 0.7) * (image - blurred(image, 1))
    image += dice.scale(0.002, 0.015) * dice.arrays.standard_normal(image.shape, np.float32)
    black = dice.uniform(-0.03, 0.12)
    return np.rint(255 * ((image - black) / (1 - black)).clip(0, 1)).astype(np.uint8)
