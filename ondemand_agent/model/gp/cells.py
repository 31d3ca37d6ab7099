"""A table of categories: what its cells have in common, and each cell's own departure from that.

No evidence on other cells makes an unvisited one certain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.mixture import Mixture
from ondemand_agent.model.protocol import Data

_LEAST_DEPARTURE = 0.5  # A variance.
_LEAST_CATEGORY_NOISE = 0.02  # What came out the same way once or twice may still be a matter of chance.


@dataclass(frozen=True, eq=False)
class Cells:
    shared: Mixture
    keys: Array  # (c,), sorted. The last stands for every cell that has not been visited.
    visits: Array  # (c,)
    totals: Array  # (c, k): of the errors that the shared part leaves
    noise: float  # The variance within a cell, as a multiple of the `departure`.
    departure: float  # The variance between cells.

    @classmethod
    def of(cls, shared: Mixture) -> Self:
        data = shared.data
        errors = data.y - shared.mean_at(data.inputs)
        keys, cells = np.unique(np.append(_keys(data, data.inputs), np.inf), return_inverse=True)
        visits, totals = np.bincount(cells[:-1], data.weights, len(keys)), np.zeros((len(keys), errors.shape[1]))
        np.add.at(totals, cells[:-1], data.weights[:, None] * errors)
        within = data.weights @ ((errors - totals[cells[:-1]] / visits[cells[:-1], None]) ** 2).mean(axis=1)
        freedom = len(data) - len(keys) + 2
        noise = max((within + 0.1 / freedom) / freedom, _LEAST_CATEGORY_NOISE * (data.output == "indicators"))
        departure = max(shared.structure.noise - noise, _LEAST_DEPARTURE)
        return cls(shared, keys, visits, totals, noise / departure, departure)

    def predict(self, x: Array) -> tuple[Array, Array]:
        cells = self._cells(x)
        return self._given(x, self.visits[cells], self.totals[cells])

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        recent = self.shared.data[len(self.shared.data) - count :]
        cells, own = self._cells(recent.x), recent.weights[:, None] * (recent.y - self.shared.mean(recent.x))
        means, sds = self._given(recent.x, self.visits[cells] - recent.weights, self.totals[cells] - own)
        return means, sds, np.full(means.shape[1], (self.noise * self.departure) ** 0.5)

    def _given(self, x: Array, visits: Array, totals: Array) -> tuple[Array, Array]:
        (mean, sd), unknown = self.shared.predict(x), (self.noise / (self.noise + visits))[:, None]
        return mean + totals * unknown / self.noise, np.sqrt(unknown * (self.departure + unknown * sd**2))

    def _cells(self, x: Array) -> Array:
        cells = np.searchsorted(self.keys, keys := _keys(self.shared.data, self.shared.data.unscaled(x)))
        return np.where(self.keys[cells] == keys, cells, -1)


def _keys(data: Data, inputs: Array) -> Array:
    """A whole number (n,) for each row's cell, which two cells share only by a chance in a million million."""
    indicators = np.rint(inputs[:, data.roles.categorical])
    return indicators @ np.random.default_rng(0).integers(2**40, size=indicators.shape[1]).astype(float)
