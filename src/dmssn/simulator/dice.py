"""The random draws that the simulator is written in."""

import math
import random

import numpy as np

Odds = dict[str, float]  # kinds, and how often each is drawn


class Dice(random.Random):
    """Python's generator, which is quick for single numbers, with numpy's beside it for arrays."""

    def __init__(self, seed: int, index: int = 0) -> None:
        super().__init__(f"{seed}/{index}")
        self.arrays = np.random.default_rng(self.getrandbits(64))

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """A log-uniform number."""
        return low * (high / low) ** self.random()

    def count(self, low: int, high: int) -> int:
        """A log-uniform whole number, ends included."""
        return int(self.scale(low, high + 0.999))

    def around(self, spread: float) -> float:
        """A uniform number within `spread` of zero."""
        return self.uniform(-spread, spread)

    def angle(self) -> float:
        """Any direction, in radians."""
        return self.uniform(0, 2 * math.pi)

    def pick[T](self, weights: dict[T, float]) -> T:
        """One key, by weight."""
        return self.choices(list(weights), list(weights.values()))[0]
