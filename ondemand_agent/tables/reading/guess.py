"""A guess at each column's role, from its name and its values. The user reads it before anything rests on it."""

from enum import StrEnum
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.hints import named, suggests
from ondemand_agent.tables.reading.survey import Survey
from ondemand_agent.tables.settings.keys import FILL_IN


class Kind(StrEnum):
    ORDER = "order"
    STOCK = "stock"
    PRICE = "price"
    CONTROL = "control"
    BATTERY = "battery"


_LEAD_TIMES = range(15)
_ITEMS_TO_TELL = 100
_STEPS = (1, 0.5, 0.1, 0.05, 0.01)


class Guess:
    """What the template of a settings file reads. A role that no column has gets a name to be filled in."""

    def __init__(self, table: Path, kind: Kind | None) -> None:
        self.survey = survey = Survey(table)
        self._free = free = [name for name in survey.numbers if not suggests(name, "afterwards")]
        self._amounts = amounts = [
            name for name in free if not survey.numbers[name].dropna().isin((0, 1)).all()
        ] or free
        sales = [name for name in amounts if suggests(name, "sales") and not suggests(name, "price")]
        units = [name for name in sales if not suggests(name, "order", "stock")]  # Beside them, "sales" are money.
        self._sales = survey.sales or named(units, "quantity") or named(sales, "sales")
        self._order, self._control = named(amounts, "order"), named([*free, *survey.words], "control")
        self.stock, self.cost = named(free, "stock"), named(free, "cost")
        self.price = named([name for name in free if not suggests(name, "cost")], "price")
        self.kind = kind or self._kind()
        self.decision, self.outcome = self._decision_and_outcome(table)
        taken = [survey.date, survey.time, *survey.items, self.decision, self.outcome]
        taken += [self.stock] * (self.kind is Kind.STOCK)
        self.given = [name for name in survey.columns if name not in taken and self._is_given(name)]
        self.given = [self.outcome] if self.kind is Kind.BATTERY else self.given
        self.unused = [name for name in survey.columns if name not in (*taken, *self.given)]
        self.known_ahead = [name for name in self.given if survey.pending and name not in survey.pending]
        self.known_ahead = self.given if self.kind is Kind.BATTERY else self.known_ahead
        is_sales = not (suggests(self.outcome, "demand") or survey.sales)
        self.is_capped = self.kind is Kind.STOCK or (self.kind is Kind.ORDER and is_sales)
        self.asks_missing = self.kind is not Kind.BATTERY and survey.lacks_zeros(self.outcome)

    @property
    def constants(self) -> dict[str, str]:
        """The numbers that the table cannot tell, with what they mean."""
        noun, asked = self.survey.period.noun, {}
        if self.kind is Kind.BATTERY:
            return {"efficiency": "the share that comes back out, such as 0.9"}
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
        if self.kind is Kind.BATTERY:
            noun = self.survey.period.noun
            return f"{FILL_IN}  # minus the most that it gives in one {noun}", f"{FILL_IN}  # the most it takes", None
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
        """The delay under which orders and sales explain the stock counts, if one does and no item has another."""
        if self.stock is None or self.decision not in self.survey.numbers or self.survey.date_formats:
            return FILL_IN
        items = islice(self.survey.by_item([self.stock, self.decision, self.outcome]), _ITEMS_TO_TELL)
        delays = [own for table in items if (own := _delays(*(column for _, column in table.items())))]
        return min(set.intersection(*delays), default=FILL_IN) if delays else FILL_IN

    def _kind(self) -> Kind:
        if self.survey.sales:
            return Kind.ORDER
        if self.stock:
            return Kind.STOCK
        if self._amounts in ([self.price], [self.cost]):
            return Kind.BATTERY
        varied = [name for name in self._amounts if self.survey.numbers[name].nunique() > 2]
        if self.price in (self.survey.pending or varied) and not self._order:
            return Kind.PRICE
        return Kind.CONTROL if self._control and not (self._sales or self._order) else Kind.ORDER

    def _decision_and_outcome(self, table: Path) -> tuple[str, str]:
        """By name or else by place: of the columns that are blank in the latest row, the outcome comes last."""
        if self.kind is Kind.BATTERY and (tariff := self.price or self.cost or next(iter(self._amounts), None)):
            return "charged", tariff
        chosen = {Kind.PRICE: self.price or "price", Kind.CONTROL: self._control}.get(self.kind, self._order)
        others = [name for name in self._amounts if name not in (chosen, self.stock, self.price, self.cost)]
        if not (likely := [name for name in others if name in self.survey.pending] or others):
            raise TableError(f"{table} has no column of numbers to forecast. Add one, such as sold.")
        outcome = (named(likely, "level") if self.kind is Kind.CONTROL else self._sales) or likely[-1]
        rest, numbers = [name for name in reversed(likely) if name != outcome], self.survey.numbers
        if self.kind is Kind.CONTROL:
            return chosen or next(iter(rest), "setting"), outcome
        caps = (name for name in rest if name in self.survey.pending and not (numbers[name] < numbers[outcome]).any())
        return chosen or next(caps, "ordered"), outcome

    def _is_given(self, name: str) -> bool:
        if name in (self.price, self.cost):
            return True
        is_late = name in (*self.survey.pending, self.stock, self._order) or suggests(name, "afterwards")
        return name in (*self._free, *self.survey.words) and not is_late


def _delays(stock: pd.Series, ordered: pd.Series, sold: pd.Series) -> set[int]:
    """The lead times that explain one item's counts best, and most of them. Steady orders leave several."""
    ordered, sold = ordered.fillna(0).cumsum(), sold.fillna(0).cumsum()
    misses = {delay: (stock - ordered.shift(delay) + sold).dropna().diff().dropna() for delay in _LEAD_TIMES}
    explained = {delay: np.isclose(own, 0).mean() for delay, own in misses.items() if len(own) > 2}
    return {delay for delay, share in explained.items() if 0.5 < share == max(explained.values())}
