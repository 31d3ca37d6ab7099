"""The two sources of chance: the draw of a problem, and the luck of an episode."""

import numpy as np
from numpy.typing import NDArray


class Draw:
    """Draws one problem, and lists the `complications` that it got."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.complications = rng, set[str]()
        self.horizon = round(self.between(40, 200))
        # Most real problems have a complication or two, and only a few have many.
        self._severity = self.uniform(0.1, 1) ** 2

    def has(self, complication: str, chance: float, always_as_likely: bool = False) -> bool:
        """The `chance` is that in the most severe problems. In the others, its odds are lower."""
        weight = chance * (1 if always_as_likely else self._severity)
        if found := self.flip(weight / (weight + 1 - chance)):
            self.complications.add(complication)
        return found

    def flip(self, chance: float = 0.5) -> bool:
        return bool(self.rng.random() < chance)

    def whole(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def size(self, least: int, most: int) -> int:
        """Each is half as likely as the one before."""
        weights = 0.5 ** np.arange(most - least + 1)
        return least + int(self.rng.choice(len(weights), p=weights / weights.sum()))

    def uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def between(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return self.column(low, high, 1).item()

    def column(self, low: float, high: float, size: int) -> NDArray:
        """Likewise for each of `size` coordinates."""
        return low * (high / low) ** self.rng.random((size, 1))

    def signs(self, size: int) -> NDArray:
        return self.rng.choice([-1.0, 1.0], (size, 1))


class Luck:
    """The luck of several `episodes`, repeated for each of the `players`, so that all of them meet the same."""

    def __init__(self, seed: int | list[int], episodes: int = 1, players: int = 1) -> None:
        self._rng, self._episodes = np.random.default_rng(seed), episodes
        self._columns = np.tile(np.arange(episodes), players)
        self.n = episodes * players

    def normal(self, size: int = 1) -> NDArray:
        return self._rng.standard_normal((size, self._episodes)).take(self._columns, axis=1)

    def uniform(self, size: int = 1) -> NDArray:
        return self._rng.random((size, self._episodes)).take(self._columns, axis=1)

    def factor(self, spread: float, size: int = 1) -> NDArray:
        """Log-normal, with a mean of 1."""
        return np.exp(spread * self.normal(size) - spread**2 / 2)

    def count(self, mean: NDArray, size: int = 1) -> NDArray:
        """Nearly Poisson, by Cornish and Fisher's expansion: a true sampler uses more numbers for some means."""
        z = self.normal(size)
        return np.rint(np.maximum(mean + np.sqrt(mean) * z + np.minimum(mean, 1) * (z * z - 1) / 6, 0))
