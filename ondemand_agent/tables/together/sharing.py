"""One period's budgets, shared out among the items."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.menu import Menu
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.together.knapsack import pack
from ondemand_agent.tables.words import exact, shown

_NAMED = 3


class Total(NamedTuple):
    """How a condition on a total stands in one period."""

    date: pd.Timestamp
    condition: str
    used: float
    limit: float
    worth: float  # What the objective would gain if the limit were one unit looser.

    def __str__(self) -> str:
        worth = f"One more unit of room would earn about {shown(self.worth, digits=2)}" * (self.worth > 0)
        return f"{self.condition} comes to {shown(self.used, digits=6)}. {worth or 'More room would earn nothing'}."


def share(layout: Layout, names: list[str], menus: list[Menu]) -> tuple[list[int], list[Total]]:
    """Each item's option. Where their rows give different limits, the tightest holds."""
    budgets, date = layout.roles.budgets, menus[0].date
    if all(menu.is_settled for menu in menus):
        return [0] * len(menus), []
    signs, place = np.array([budget.sign for budget in budgets]), f"{layout.source}, {layout.period.text(date)}"
    uses, limits = [menu.uses * signs for menu in menus], np.fmin.reduce([menu.limits * signs for menu in menus])
    for budget, limit in zip(budgets, limits, strict=True):
        if not np.isfinite(limit):
            raise TableError(f"{place}: the limit of {budget.text} has no value. Fill in its columns.")
    room = limits
    if any(menu.is_spent for menu in menus):  # If that went past a limit, the others add as little as they can.
        room = np.maximum(limits, sum(own.min(axis=0) for own in uses))
    # An item that has no model yet gives way last.
    most = 1 + sum(np.nan_to_num(menu.losses).max() for menu in menus)
    losses = [np.where(np.isnan(menu.losses), most * _moved(menu.uses), menu.losses) for menu in menus]
    if (packing := pack(losses, uses, room)) is None:
        raise TableError(f"{place}: {_cause(layout, dict(zip(names, uses, strict=True)), limits)}")
    used = np.sum([menu.uses[choice] for menu, choice in zip(menus, packing.choices, strict=True)], axis=0)
    figures = np.column_stack([used, limits * signs, packing.prices]).tolist()
    return packing.choices.tolist(), [Total(date, own.text, *row) for own, row in zip(budgets, figures, strict=True)]


def _moved(uses: Array) -> Array:
    distances = np.abs(uses - uses[0]).sum(axis=1)
    return distances / (distances.max() or 1)


def _cause(layout: Layout, uses: Mapping[str, Array], limits: Array) -> str:
    for index, (budget, limit) in enumerate(zip(layout.roles.budgets, limits, strict=True)):
        least = pd.Series({name: own[:, index].min() for name, own in uses.items()})
        if least.sum() > limit:
            largest = least.abs().nlargest(_NAMED)
            listed = ", ".join(f"{name or 'it'} {exact(budget.sign * least[name])}" for name in largest.index)
            return (
                f"no advice meets {budget.text}. The total is at {'least' if budget.sign > 0 else 'most'} "
                f"{exact(budget.sign * least.sum())} ({listed}{', …' * (len(least) > _NAMED)}), given each item's min, "
                "max, max_change and require, the prices tried so far, and what is filled in already. Loosen one."
            )
    return f"no advice meets {' and '.join(own.text for own in layout.roles.budgets)} at once. Loosen one of them."
