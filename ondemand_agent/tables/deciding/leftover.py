"""What the stock at a plan's end is worth: it spares a later order.

Were it worth nothing, a plan would let the stock run low toward its end, and today's order would then look as if it
only sold sooner what is sold anyway.
"""

from typing import Any

import numpy as np

from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.settings.roles import Roles

_SHARE = 0.99  # Of its cost, so that ordering only to leave it never pays.


def valued_stock(roles: Roles) -> str | None:
    """The column, if one order fills one stock and plans end only because they must end somewhere."""
    stocks = [name for name in roles.states if name in roles.uncertain]
    is_plain = len(stocks) == len(roles.stocked) == 1 and not roles.levers and roles.settings.until is None
    return stocks[0] if is_plain else None


def unit_worth(situation: Situation) -> float:
    """By the least that one more unit costs to buy and keep, in any of the plan's periods and at any size of order."""
    roles = situation.record.roles
    if not (situation.plans and (stock := valued_stock(roles))):
        return 0.0
    grid, _, high, *_ = situation.bounds[order := roles.stocked[0]]
    amounts = grid.value(np.unique(np.rint(np.geomspace(1, max(high.max(), 1), 8))))

    def read(ref: Ref) -> Any:
        """A period with nothing but this order."""
        if ref.name in roles.computed and not ref.lag:
            return roles.computed[ref.name](read)
        if ref.name in roles.made:
            return amounts * (ref.name == order)
        return situation.track.foreseen(ref, situation.periods, situation.now)[:, None]

    zeros = np.zeros((len(situation.periods), len(amounts)))
    gains, units = (np.diff(formula(read) + zeros) for formula in (roles.objective, roles.computed[stock]))
    costs = -roles.sign * gains[units > 0] / units[units > 0]
    return _SHARE * max(float(costs.min()), 0) if len(costs) and np.isfinite(costs).all() else 0.0
