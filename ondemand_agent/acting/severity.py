"""How bad a breach of `Limits.safe` is. It only says yes or no, so probes show what it reads and where it holds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import AVERAGE
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_RECENT = 256  # Observations.
_MOVES = np.outer([1, -1], 4.0 ** np.arange(-2, 6)).ravel()  # In a number's own scale.
_WEIGHT = 0.1  # With more, an agent that is in breach while idle is slow to try a way out.


@dataclass(frozen=True, eq=False)
class Severity:
    """It grows from 1 with the distance from safety, so a breach that is certain can still be made better or worse."""

    read: Array  # The columns of the observation that alone can change what `safe` says or, if none can, all of them.
    refuge: Array  # Their values in the nearest observation that is safe, as far as one is found.
    scales: Array  # How much each has varied.

    @classmethod
    def of(cls, simulator: Simulator, situation: DecisionPoint, action: Array) -> Self:
        here, seen = situation.observation, simulator.world.experience.next_observations[-_RECENT:]
        scales = np.vstack([here, seen]).std(axis=0)
        scales = np.where(scales > 0, scales, np.abs(here) + 1)
        moved = here + (_MOVES[:, None, None] * np.diag(scales)).reshape(-1, len(here))
        probes = simulator.layout.observation.clip(np.vstack([moved, here, seen]))
        rows = (np.tile(here, (len(probes), 1)), np.tile(action, (len(probes), 1)), probes)
        broken = simulator.constraints.breaches(rows, AVERAGE)
        matters = (broken[: len(moved)].reshape(len(_MOVES), -1) != broken[len(moved)]).any(axis=0)
        read = np.flatnonzero(matters | ~matters.any())
        distances = np.square((probes - here) / scales)[:, read].sum(axis=1)
        return cls(read, probes[np.lexsort([distances, broken])[0], read], scales[read])

    def __call__(self, following: Array) -> Array:
        squares = np.square((following[:, self.read] - self.refuge) / self.scales).sum(axis=1)
        return 1 + _WEIGHT * np.log1p(squares)
