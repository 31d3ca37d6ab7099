"""The multiple-choice knapsack: one option from each item, with the least loss, within some capacities.

Prices for the capacities come from the Lagrangian dual, by Kelley's cutting planes. An integer programme then settles
the options that are closest calls at those prices. Its size is fixed, so the cost grows as the number of items does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import csr_array

from ondemand_agent.tables.reading.periods import Array

_CUTS = 200
_CORE = 400  # The options that the integer programme may choose from, besides each item's favourite.
_NODES, _GAP = 200, 1e-6
_DEAREST = 1e6  # A price, in the largest loss for the largest use.
_ROUNDING = 1e-9


class Packing(NamedTuple):
    choices: Array  # (items,)
    prices: Array  # (k,): the loss that one more unit of each capacity would save


def pack(losses: Sequence[Array], uses: Sequence[Array], capacities: Array) -> Packing | None:
    """For each item's `losses` (n,), of which the first is 0, and `uses` (n, k). `None` if no choice fits."""
    sizes = np.array(list(map(len, losses)))
    starts, owners = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
    loss, use = np.concatenate(losses), np.concatenate(uses)
    room = capacities + _ROUNDING * np.abs(capacities) - use[starts].sum(axis=0)
    if (room >= 0).all():
        return Packing(np.zeros(len(sizes), int), np.zeros(len(room)))
    use = use - use[starts][owners]
    if (np.minimum.reduceat(use, starts).sum(axis=0) > room).any():
        return None
    unit, units = loss.max() or 1, np.where(use.any(axis=0), np.abs(use).max(axis=0), 1)
    loss, scaled = loss / unit, use / units

    def favourites(prices: Array) -> tuple[Array, Array]:
        """Each item's best option at these prices, and how much worse each option is than that."""
        costs = loss + scaled @ prices
        regrets = costs - np.minimum.reduceat(costs, starts)[owners]
        return np.minimum.reduceat(np.where(regrets > 0, len(loss), np.arange(len(loss))), starts), regrets

    prices, cuts, upper = np.zeros(len(room)), [], np.inf
    for _ in range(_CUTS):
        best, regrets = favourites(prices)
        excess = scaled[best].sum(axis=0) - room / units
        if loss[best].sum() + excess @ prices >= upper - _GAP * abs(upper) - _ROUNDING:
            break
        cuts.append([*-excess, 1, loss[best].sum()])
        planes, bounds = np.array(cuts), [(0, _DEAREST)] * len(room) + [(None, None)]
        solved = linprog([0] * len(room) + [-1], planes[:, :-1], planes[:, -1], bounds=bounds)
        prices, upper = solved.x[:-1], solved.x[-1]
    if upper > len(sizes) + 1:  # No choice that fits could lose so much.
        return None
    order, size = np.argsort(regrets, kind="stable"), _CORE
    order = order[~np.isin(order, best)]
    while True:
        core = order[:size]
        swaps = _swaps(regrets[core], scaled[core] - scaled[best[owners[core]]], owners[core], -excess, prices)
        if swaps is not None:
            chosen = best.copy()
            chosen[owners[core[swaps]]] = core[swaps]
            if (use[chosen].sum(axis=0) <= room).all():
                return Packing(chosen - starts, prices * unit / units)
        if size >= len(order):
            return None
        size *= 4


def _swaps(regrets: Array, changes: Array, owners: Array, room: Array, prices: Array) -> Array | None:
    """Which options (n,) to take in place of their owners' favourites, whose uses they alter by `changes` (n, k)."""
    rows, fine = np.unique(owners, return_inverse=True)[1], 1 / _GAP  # The solver's tolerances are absolute.
    once = LinearConstraint(csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))), ub=1)
    solved = milp(
        fine * (regrets - changes @ prices),
        constraints=[once, LinearConstraint(fine * changes.T, ub=fine * room)],
        integrality=1,
        bounds=Bounds(0, 1),
        options={"node_limit": _NODES},
    )
    return None if solved.x is None else solved.x > 0.5
