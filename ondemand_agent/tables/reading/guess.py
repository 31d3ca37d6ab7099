"""A guess at each column's role, from its name and its values. The user reads it before anything rests on it."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

import numpy as np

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


class Guess:
    """What the template of a settings file reads. A role that no column has gets a name to be filled in."""

    def __init__(self, table: Path, kind: Kind | None) -> None:
        self.survey = survey = Survey(table)
        self._free = free = [name for name in survey.numbers if not _named([name], "afterwards")]
        self._amounts = amounts = [
            name for name in free if not survey.numbers[name].dropna().isin((0, 1)).all()
        ] or free
        self._sales = _named([name for name in amounts if not _named([name], "price")], "sales")
        self._order, self._control = _named(amounts, "order"), _named([*free, *survey.words], "control")
        self.stock, self.cost = _named(free, "stock"), _named(free, "cost")
        self.price = _named([name for name in free if not _named([name], "cost")], "price")
        self.kind = kind or self._kind()
        self.decision, self.outcome = self._decision_and_outcome(table)
        taken = survey.date, *survey.items, self.decision, self.outcome, self.stock if self.kind is Kind.STOCK else None
        self.given = [name for name in survey.columns if name not in taken and self._is_given(name)]
        self.unused = [name for name in survey.columns if name not in (*taken, *self.given)]
        self.known_ahead = [name for name in self.given if survey.pending and name not in survey.pending]
        self.is_capped = self.kind is Kind.STOCK or (self.kind is Kind.ORDER and not _named([self.outcome], "demand"))

    @property
    def constants(self) -> dict[str, str]:
        """The numbers that the table cannot tell, with what they mean."""
        noun, asked = self.survey.period.noun, {}
        if not self.price and self.kind in (Kind.ORDER, Kind.STOCK):
            asked["price"] = "what one unit sells for"
        if not self.cost:
            asked["cost"] = "what one unit costs you"
        if self.kind is Kind.STOCK:
            asked["holding_cost"] = f"what it costs to keep one unit for one {noun}"
        if self.kind is Kind.CONTROL:
            asked |= {"lowest": "the least that is comfortable", "highest": "the most that is comfortable"}
            asked["penalty"] = f"what you would pay to avoid one {noun} at 1 outside those"
        return asked

    @property
    def limits(self) -> tuple[str, str, float | None]:
        """The min, max and step. A price or a setting stays within its record, and an order has room above it."""
        decided, is_order = self.survey.numbers.get(self.decision), self.kind in (Kind.ORDER, Kind.STOCK)
        if decided is None and not is_order:
            return f"{FILL_IN}  # the least", f"{FILL_IN}  # the most", None
        values = (self.survey.numbers[self.outcome] if decided is None else decided).dropna()
        step = next((step for step in _STEPS if np.allclose(values / step, np.rint(values / step), 0, 1e-6)), None)
        if step == 1 and decided is not None and values.nunique() > 3:
            step = int(np.gcd.reduce(values.astype(int)))
        low, high = (0, float(f"{1.5 * values.max():.2g}")) if is_order else (values.min(), values.max())
        return f"{low:.10g}", f"{high:.10g}", step

    @property
    def lead_time(self) -> int | str:
        """The delay under which orders and sales explain the stock counts, if one does."""
        if self.stock is None or self.decision not in self.survey.numbers or self.survey.date_formats:
            return FILL_IN
        own = self.survey.first_item([self.stock, self.decision, self.outcome])
        ordered, sold = (own[name].fillna(0).cumsum() for name in (self.decision, self.outcome))

        def explained(delay: int) -> float:
            unexplained = (own[self.stock] - ordered.shift(delay) + sold).dropna().diff().dropna()
            return float(np.isclose(unexplained, 0).mean()) if len(unexplained) > 2 else 0

        best = max(_LEAD_TIMES, key=explained)
        return best if explained(best) > 0.5 else FILL_IN

    def _kind(self) -> Kind:
        if self.stock:
            return Kind.STOCK
        varied = [name for name in self._amounts if self.survey.numbers[name].nunique() > 2]
        if self.price in (self.survey.pending or varied) and not self._order:
            return Kind.PRICE
        return Kind.CONTROL if self._control and not (self._sales or self._order) else Kind.ORDER

    def _decision_and_outcome(self, table: Path) -> tuple[str, str]:
        """By name or else by place: of the columns that are blank in the latest row, the outcome comes last."""
        named = {Kind.PRICE: self.price or "price", Kind.CONTROL: self._control}.get(self.kind, self._order)
        others = [name for name in self._amounts if name not in (named, self.stock, self.price, self.cost)]
        if not (likely := [name for name in others if name in self.survey.pending] or others):
            raise TableError(f"{table} has no column of numbers to forecast. Add one, such as sold.")
        outcome = (_named(likely, "level") if self.kind is Kind.CONTROL else self._sales) or likely[-1]
        rest, numbers = [name for name in reversed(likely) if name != outcome], self.survey.numbers
        if self.kind is Kind.CONTROL:
            return named or next(iter(rest), "setting"), outcome
        caps = (name for name in rest if name in self.survey.pending and not (numbers[name] < numbers[outcome]).any())
        return named or next(caps, "ordered"), outcome

    def _is_given(self, name: str) -> bool:
        if name in (self.price, self.cost):
            return True
        is_late = name in (*self.survey.pending, self.stock, self._order) or _named([name], "afterwards")
        return name in (*self._free, *self.survey.words) and not is_late


def _named(names: Iterable[str], role: str) -> str | None:
    """The shortest of the names that suggest the role."""
    return min((name for name in names if re.search(_HINTS[role], folded(name))), key=len, default=None)
