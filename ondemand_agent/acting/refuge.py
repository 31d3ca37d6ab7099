"""Where `Limits.safe` holds. It only says yes or no, so probes show what it reads and how far away safety is."""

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
        moves = (np.append(rungs, -rungs)[:, None, None] * np.diag(scales)).reshape(-1, len(here))

        def breaks(following: Array) -> Array:
            rows = (np.tile(here, (len(following), 1)), np.tile(action, (len(following), 1)), following)
            with np.errstate(all="ignore"):  # A probe may go where the user's formula was never meant to.
                return simulator.constraints.breaches(rows, AVERAGE)

        probes = space.clip(np.vstack([seen, here + moves]))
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
        """A weighted mean (n, width) of each row's observations (n, k, width), as near as Gilbert's steps get to it."""
        blend = observations[:, 0]
        for other in observations.swapaxes(0, 1)[1:]:
            start = self.offsets(blend)
            way = self.offsets(other) - start
            share = -(start * way).sum(axis=1) / np.maximum(np.square(way).sum(axis=1), 1e-300)
            blend = blend + share.clip(0, 1)[:, None] * (other - blend)
        return blend
