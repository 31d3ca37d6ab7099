"""A guess at each column's role, from its name and its values. The user reads it before anything rests on it."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.survey import Survey
from ondemand_agent.tables.settings.keys import FILL_IN
from ondemand_agent.tables.words import folded


class Kind(StrEnum):
    ORDER = "order"
    STOCK = "stock"
    PRICE = "price"
    CONTROL = "control"


_HINTS = {
    "demand": r"demand|nachfrage|wanted",
    "sales": r"sold(?!.?out)|sales|demand|units|quantity|qty|verkauf|absatz|vend|venta",
    "order": r"order|baked|made|produced|prepared|bought|bestell|command|pedido",
    "stock": r"stock(?!.?out)|inventory|on.hand|bestand",
    "price": r"price|preis|prix|precio",
    "cost": r"cost|tariff|kosten|co[uû]t",
    "control": r"heat|cool|power|setting|valve|dose|speed",
    "level": r"inside|indoor|room|level|temp",
    "afterwards": r"revenue|profit|margin|turnover|waste|left|return|total|sold.?out|stock.?out|umsatz|note|comment",
}
_LEAD_TIMES = range(15)
_STEPS = (1, 0.5, 0.1, 0.05, 0.01)


def guess(table: Path, kind: Kind | None) -> dict[str, Any]:
    """What the template of a settings file needs."""
    survey = Survey(table)
    numbers, free = survey.numbers, [name for name in survey.numbers if not _named([name], "afterwards")]
    pending = [name for name in free if name in survey.pending]
    quantities = [name for name in free if numbers[name].nunique() > 2] or free
    sales = _named([name for name in quantities if not _named([name], "price")], "sales")
    order, stock = _named(quantities, "order"), _named(free, "stock")
    price, cost = _named([name for name in free if not _named([name], "cost")], "price"), _named(free, "cost")
    control = _named([*free, *survey.words], "control")
    if kind is None:
        is_priced = price and not order and (price in pending or (not pending and price in quantities))
        is_control = control and not (sales or order)
        kind = Kind.STOCK if stock else Kind.PRICE if is_priced else Kind.CONTROL if is_control else Kind.ORDER
    decision = {Kind.PRICE: price or "price", Kind.CONTROL: control}.get(kind, order or "ordered")
    others = [name for name in quantities if name not in (decision, stock, price, cost)]
    likely = [name for name in others if name in pending] or others
    outcome = (_named(likely, "level") if kind is Kind.CONTROL else sales) or (likely or [None])[-1]
    if outcome is None:
        raise TableError(
            f"{table} has no column of numbers to forecast. Add one, such as sold, with what each period saw."
        )
    decision = decision or next((name for name in [*pending, *others][::-1] if name != outcome), "setting")

    left = [name for name in survey.columns if name not in (survey.date, *survey.items, decision, outcome)]
    given = [name for name in left if name in (*free, *survey.words) and name not in (stock, order)]
    given = [
        name for name in given if name in (price, cost) or not (name in survey.pending or _named([name], "afterwards"))
    ]
    inputs = {
        Kind.PRICE: [decision],
        Kind.CONTROL: [f"`{outcome}`[-1]".replace("`", "" if outcome.isidentifier() else "`"), decision],
    }
    constants = {} if price or kind in (Kind.PRICE, Kind.CONTROL) else {"price": "what one unit sells for"}
    constants |= {} if cost else {"cost": "what one unit costs you"}
    if kind is Kind.STOCK:
        constants["holding_cost"] = f"what it costs to keep one unit for one {survey.period.noun}"
    if kind is Kind.CONTROL:
        constants |= {"lowest": "the least that is comfortable", "highest": "the most that is comfortable"}
        constants["penalty"] = f"what you would pay to avoid one {survey.period.noun} at 1 outside those"
    return {
        **{"kind": kind, "sheet": survey.sheet, "date": survey.date, "unclear_dates": survey.unclear_dates},
        **{"items": survey.items, "noun": survey.period.noun, "cycle": survey.period.cycle},
        **{"decision": decision, "outcome": outcome, "price": price or "price", "cost": cost or "cost"},
        **{"stock": stock or "stock", "is_counted": bool(stock), "constants": constants, "given": given},
        "unused": [name for name in left if name not in given and (name != stock or kind is not Kind.STOCK)],
        "known_ahead": [name for name in given if survey.pending and name not in survey.pending],
        "inputs": inputs.get(kind, []) + [name for name in given if name != cost],
        "is_capped": kind is Kind.STOCK or (kind is Kind.ORDER and not _named([outcome], "demand")),
        "lead_time": _lead_time(survey, stock, decision, outcome) if kind is Kind.STOCK else 0,
        "choices": survey.words.get(decision),
        **_limits(kind, numbers.get(decision), numbers[outcome]),
    }


def _named(names: Iterable[str], role: str) -> str | None:
    """The shortest of the names that suggest the role."""
    return min((name for name in names if re.search(_HINTS[role], folded(name))), key=len, default=None)


def _limits(kind: Kind, decided: pd.Series | None, outcome: pd.Series) -> dict[str, Any]:
    """A price or a setting stays within its record. An order has room above it."""
    is_order = kind in (Kind.ORDER, Kind.STOCK)
    if decided is None and not is_order:
        return {"low": f"{FILL_IN}  # the least", "high": f"{FILL_IN}  # the most", "step": None}
    values = (outcome if decided is None else decided).dropna()
    step: Any = next((step for step in _STEPS if np.allclose(values / step, np.rint(values / step), 0, 1e-6)), None)
    if step == 1 and decided is not None and values.nunique() > 3:
        step = int(np.gcd.reduce(values.astype(int)))
    low, high = (0, float(f"{1.5 * values.max():.2g}")) if is_order else (values.min(), values.max())
    return {"low": f"{low:.10g}", "high": f"{high:.10g}", "step": step}


def _lead_time(survey: Survey, stock: str | None, order: str, sold: str) -> int | str:
    """The delay under which orders and sales explain the stock counts, if one does."""
    if stock is None or order not in survey.numbers or survey.unclear_dates:
        return FILL_IN
    own = survey.first_item([stock, order, sold])
    flows = own[[order, sold]].fillna(0).cumsum()

    def explained(delay: int) -> float:
        unexplained = (own[stock] - flows[order].shift(delay) + flows[sold]).dropna().diff().dropna()
        return float(np.isclose(unexplained, 0).mean()) if len(unexplained) > 2 else 0

    best = max(_LEAD_TIMES, key=explained)
    return best if explained(best) > 0.5 else FILL_IN
