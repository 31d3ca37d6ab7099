"""Where `Limits.safe` holds. It only says yes or no, so probes show what it reads and how far away safety is."""

from functools import partial
from operator import is_
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import AVERAGE
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_RECENT = 256  # Observations.
_NEAREST, _FARTHEST = 0.1, 1000  # Probes, in a number's own scale.
_RUNGS, _LEAST_RUNGS = 1024, 8  # A narrow band takes many to hit. A wide observation gets fewer.
_WEIGHT = 0.1  # Of a breach's depth. With more, an agent that is in breach while idle is slow to try a way out.


class Refuge(NamedTuple):
    """The nearest next observation that is safe, as far as one is found."""

    read: Array  # The columns that alone can make it unsafe or, if none can, all of them.
    values: Array  # In those columns.
    scales: Array  # How much each has varied. Where nothing is found it is infinite, so all places are alike.

    @classmethod
    def of(cls, simulator: Simulator, situation: DecisionPoint, action: Array) -> Self:
        here, space = situation.observation, simulator.layout.observation
        seen = np.vstack([here, simulator.world.experience.next_observations[-_RECENT:]])
        scales = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.abs(here) + 1)
        rungs = np.geomspace(_NEAREST, _FARTHEST, max(_RUNGS // len(here), _LEAST_RUNGS))
        rungs = np.append(rungs, -rungs)[:, None]
        moves = (rungs[:, None] * np.diag(scales)).reshape(-1, len(here))
        # Several numbers of a block may be out at once, and are likely to share a limit.
        blocks = [space.per_column(partial(is_, block)) for block in space.blocks.values() if block.width > 1]
        levels = [np.where(own, here[own].mean() + rungs * scales[own].mean(), here) for own in blocks]

        def breaks(following: Array) -> Array:
            rows = (np.tile(here, (len(following), 1)), np.tile(action, (len(following), 1)), following)
            with np.errstate(all="ignore"):  # A probe may go where the user's formula was never meant to.
                return simulator.constraints.breaches(rows, AVERAGE)

        probes = space.clip(np.vstack([seen, here + moves, *levels]))
        broken = breaks(probes)
        nearest = np.lexsort([np.square((probes - here) / scales).sum(axis=1), broken])[0]
        flips = breaks(space.clip(probes[nearest] + moves)) != broken[nearest]
        matters = flips.reshape(-1, len(here)).any(axis=0)
        read = np.flatnonzero(matters | ~matters.any())
        return cls(read, probes[nearest, read], np.where(broken[nearest], np.inf, scales[read]))

    def offsets(self, observations: Array) -> Array:
        """Where observations (..., width) lie from it, in its scales: (..., read)."""
        return (observations[..., self.read] - self.values) / self.scales

    def severity(self, observations: Array) -> Array:
        """Of a breach that ends there. It grows from 1, so one that is certain can still be made better or worse."""
        return 1 + _WEIGHT * np.log1p(np.square(self.offsets(observations)).sum(axis=-1))

    def blend(self, observations: Array) -> Array:
        """The nearest to it (n, width) that each row's observations (n, k, width) span, number by number."""
        blend, read = observations[:, 0].copy(), observations[..., self.read]
        blend[:, self.read] = self.values.clip(read.min(axis=1), read.max(axis=1))
        return blend
