"""Numbers that were not recorded."""

from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind, SpaceLayout


class Gaps(NamedTuple):
    """What a step may lack."""

    blocks: frozenset[str] = frozenset()
    reward: bool = False


NO_GAPS = Gaps()


def filled(layout: SpaceLayout, observations: Array) -> tuple[Array, Array]:
    """Observations (n, width) with each NaN replaced by the last value recorded, and a mask of those replaced.

    Before the first record it is that first one, and with none at all the space's value nearest 0.
    """
    missing = np.isnan(observations)
    for block in layout.blocks.values():
        if block.kind is Kind.MULTISET:  # Without one of its counts, neither its size nor any share is known.
            missing[:, block.columns] = missing[:, block.columns].any(axis=1, keepdims=True)
    rows = np.where(missing, (~missing).argmax(axis=0), np.arange(len(observations))[:, None])
    values = np.take_along_axis(observations, np.maximum.accumulate(rows), axis=0)
    return np.where(missing.all(axis=0), np.clip(0, layout.low, layout.high), values), missing
