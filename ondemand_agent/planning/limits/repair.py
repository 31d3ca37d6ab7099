"""From forbidden actions to allowed ones near them, in a fixed and small number of calls to the rule.

Each starts from the nearest action known to be allowed, and gives it up only for a better one that the rule has passed.
"""

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.limits.moves import in_packs, pack_sizes, scatter, summable, tiebreaks, with_total
from ondemand_agent.planning.limits.region import Region

_LANDMARKS = (8, 128, 1024)  # How many actions each ever wider search for an allowed one tries.
_BISECTIONS = 8
_MOST_PROBES = 16
_MOST_TOTALS = 16


def repaired(region: Region, actions: Array, feasible: Array) -> Array:
    """Allowed actions (n, width) near these, which are within reach. `feasible` (a, width) may help to find them."""
    packs = pack_sizes(region.layout, feasible)
    wanted = in_packs(actions, feasible[:1], packs, *region.box())
    start = _start(region, wanted, feasible, packs)
    edge = _bisect(region, start, wanted, packs)
    if region.layout.width == 1:
        return edge
    return region.nearest(region.rounded(_slides(region, edge, wanted, feasible, packs)), actions)[0]


def at_observed_totals(region: Region, actions: Array, box: tuple[Array, Array], packs: Array) -> Array:
    """Candidates (n, k, width): each action, with its total moved to each of its observation's first numbers."""
    layout, totals = region.layout, region.observations.T[:_MOST_TOTALS]
    moved = [with_total(layout, actions, total, summable(layout), box, packs) for total in totals]
    return region.rounded(np.stack(moved, axis=1))


def _start(region: Region, wanted: Array, feasible: Array, packs: Array) -> Array:
    """The nearest allowed action known or, where there is none, a feasible point of the real situation."""
    layout = region.layout

    def best(rows: Array, pool: Array) -> tuple[Array, Array]:
        return region[rows].nearest(np.concatenate([start[rows, None], pool], axis=1), wanted[rows])

    def landmarks(rows: Array, count: int) -> Array:
        fixed = scatter(layout, layout.low, layout.high, count, np.random.default_rng(0))
        pool = np.tile(layout.clip(np.vstack([feasible, layout.low, layout.high, fixed])), (len(rows), 1, 1))
        if np.isinf(region.reach).all() and region.trust is None:
            return pool
        low, high = region[rows].box()
        return np.concatenate([pool, region.rounded(pool.clip(low[:, None], high[:, None]))], axis=1)

    known = np.tile(feasible, (len(wanted), 1, 1))
    if layout.categorical.any():  # Categories are often equally far away, and the first of equals wins.
        known = feasible[tiebreaks(wanted, len(feasible)).argsort(axis=1)]
    last = np.where(np.isnan(region.last), wanted, region.last)
    start, found = region.nearest(np.concatenate([known, region.rounded(np.stack([last, wanted], axis=1))], 1), wanted)
    # A simulated state may allow none of the real one's feasible points, or be too far from them.
    if len(rows := np.flatnonzero(~found | (region.out_of_reach(start[:, None])[:, 0] > 0))):
        totals = at_observed_totals(region[rows], wanted[rows], region[rows].box(), packs)
        start[rows], found[rows] = best(rows, np.concatenate([totals, landmarks(rows, _LANDMARKS[0])], axis=1))
    for count in _LANDMARKS[1:]:
        if len(rows := np.flatnonzero(~found)):
            start[rows], found[rows] = best(rows, landmarks(rows, count))
    return start


def _bisect(region: Region, start: Array, wanted: Array, packs: Array) -> Array:
    """The edge of what is allowed, on the way from `start` to `wanted`."""
    layout, way = region.layout, wanted - start
    if layout.whole.all() and (np.abs(way / packs).sum(axis=1) <= 1).all():  # Nothing lies between.
        return start
    # Whole coordinates take their steps at different times, so that the path passes no total by.
    steps = np.where(layout.categorical, np.maximum(np.abs(way), 1), packs)
    delays = tiebreaks(wanted, layout.width) if layout.whole.any() else 0
    inside, share = start, np.zeros((len(start), 1))
    for halving in range(1, _BISECTIONS + 1):
        moves = (share + 0.5**halving) * way
        if layout.whole.any():
            taken = np.minimum(np.floor(np.abs(moves) / steps + delays), np.abs(way) // steps)
            moves = np.where(layout.whole, np.sign(way) * steps * taken, moves)
        middle = layout.clip(start + moves)
        allowed = region.allows(middle[:, None])
        inside, share = np.where(allowed, middle, inside), share + allowed * 0.5**halving
    return inside


def _slides(region: Region, edge: Array, wanted: Array, feasible: Array, packs: Array) -> Array:
    """Candidates (n, k, width) that go on from the `edge` towards `wanted`, without crossing it if the rule is common.

    Bisection alone cannot move along an edge, and under an equality everything is edge.
    """
    layout, (low, high) = region.layout, region.box()
    box = np.minimum(low, edge), np.maximum(high, edge)  # The edge is out of reach where the limits conflict.

    def keeping_total(actions: Array, members: Array) -> Array:
        return with_total(layout, actions, (edge * members).sum(axis=1), members, box, packs)

    # A coordinate is free if it may take its wanted value alone. In a wide action they are tried in groups.
    groups = np.arange(layout.width) % _MOST_PROBES
    alone = np.where(groups == np.unique(groups)[:, None], wanted[:, None], edge[:, None])
    free = region.allows(alone)[:, groups] & (wanted != edge)
    candidates = [
        keeping_total(wanted, summable(layout)),
        keeping_total(wanted, summable(layout) & ~free),
        np.where(free, wanted, edge),
    ]
    if len(totals := feasible @ summable(layout)):  # The edge may be just short of a cap, or out of reach.
        nearest = (wanted @ summable(layout)).clip(totals.min(), totals.max())
        candidates.append(with_total(layout, wanted, nearest, summable(layout), (low, high), packs))
    if 0 < len(vectors := _vectors(layout)) <= _MOST_PROBES:
        candidates.append(wanted)
        for members in vectors:
            candidates[-1] = keeping_total(candidates[-1], members)
    return np.stack([*candidates, edge], axis=1)


def _vectors(layout: ActionLayout) -> list[Array]:
    """Masks (width,) of the parts that may have a total of their own: blocks, and the rows of a matrix."""
    columns = np.arange(layout.width)
    return [
        (columns >= first) & (columns < first + block.shape[-1]) & summable(layout)
        for block in layout.blocks.values()
        if block.shape and 1 < block.shape[-1] < layout.width
        for first in columns[block.columns][:: block.shape[-1]]
    ]
