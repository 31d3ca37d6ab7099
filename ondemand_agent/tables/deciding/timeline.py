"""One item's columns with a value for every calendar period, whether or not the table has one."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from ondemand_agent.tables import limits
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.periods import Array, lay_out
from ondemand_agent.tables.reading.rows import Item, Layout
from ondemand_agent.tables.settings.formulas import Ref

_ESTIMATE_SPAN = 7  # About how many earlier values, of the same weekday or hour, an estimate averages.
_FAR_DAYS, _FAR_PERIODS = 730, 20  # A lone last row that is further ahead than both has a mistyped year.
_EPOCH = pd.Timestamp("1970-01-01")


class Timeline:
    """Periods are numbered from before the `first` row, where `[start]` stands, to well after the `last`.

    `recorded` has what the table says, and NaN elsewhere. `values` has estimates for the rest, each made from earlier
    periods alone, so that a replay can read them.
    """

    def __init__(self, layout: Layout, item: Item, ahead: int) -> None:
        self.layout, self.roles, period = layout, layout.roles, layout.period
        span = period.count(item.dates.min(), item.dates.max())
        remedy = f"Check the dates of rows {item.rows[0]} and {item.rows[-1]}."
        limits.check(span, limits.PERIODS, layout.source, f"{period.noun}s from first to last", remedy)
        if len(item.dates) > 2 and period.count(*item.dates[-2:]) > max(
            _FAR_DAYS * 86400 / period.seconds, _FAR_PERIODS
        ):
            date = period.text(item.dates[-1])
            raise TableError(f"{layout.source}, row {item.rows[-1]}: {date} is years after all other rows. Check it.")
        slots = layout.slots if (own := period.slots(item.dates)) is None else own
        before = 1 + max((ref.lag for ref in self.roles.refs), default=0)
        after = int(ahead / slots.mean()) + 7 * period.cycle + limits.PLAN
        self.dates, places = lay_out(period, item.dates, before, after)
        self.days = ((self.dates - _EPOCH) / pd.Timedelta(days=1)).to_numpy()
        self.first, self.last = before, int(places.max())
        self.repeated = item.rows[np.isin(places, np.flatnonzero(np.bincount(places) > 1))]
        self.rows = np.zeros(len(self.dates), dtype=int)  # As the spreadsheet numbers them, and 0 for none.
        np.maximum.at(self.rows, places, item.rows)
        self.open = slots[self.dates.day_of_week, self.dates.hour] | (self.rows > 0)
        self.open[:before] = False

        kept = self.rows[places] == item.rows
        calendar = {"hour": self.dates.hour, "weekday": self.dates.day_of_week}
        self.recorded = {name: calendar[name].to_numpy(float) for name in self.roles.calendar}
        for name in [*self.roles.given, *self.roles.made]:
            column = self.recorded[name] = np.full(len(self.dates), np.nan)
            column[places[kept]] = item.values[name][kept] if name in item.values else np.nan
            start = self.roles.start.get(name, [np.nan])[-before:]
            column[before - len(start) if len(start) > 1 else 0 : before] = start
        self.seen = np.any([~np.isnan(self.recorded[name]) for name in self.roles.outcomes], axis=0) & self.open
        self.has_levers = np.all([self.open, *(~np.isnan(self.recorded[name]) for name in self.roles.levers)], axis=0)
        self.future = int(np.flatnonzero(self.seen).max(initial=before - 1)) + 1

        self.values = {name: self._filled(name, column) for name, column in self.recorded.items()}
        periods = np.arange(before, self.future)
        carried = any(ref.lag and ref.name in self.roles.made for ref in self.roles.behind(map(Ref, self.roles.made)))
        for now in periods if carried else [periods]:
            self.settle(now)
        self.caps = {name: self._recorded_caps(name) for name in self.roles.outcomes}

    def at(self, periods: Any, **instead: Any) -> Callable[[Ref], Any]:
        """What a formula reads in those periods."""
        return lambda ref: (
            instead[ref.name] if not ref.lag and ref.name in instead else self.values[ref.name][periods - ref.lag]
        )

    def foreseen(self, ref: Ref, periods: Array, now: int) -> Array:
        """The values as they are known `now`: a later one is today's, unless its column is known ahead."""
        periods = np.maximum(periods - ref.lag, 0)
        return self.values[ref.name][periods if ref.name in self.roles.known_ahead else np.minimum(periods, now)]

    def cap(self, name: str, now: Any) -> Any:
        formula = self.roles.outcomes[name].cap
        return np.inf if formula is None else np.maximum(formula(self.at(now)), 0)

    def settle(self, now: Any, counts: bool = True) -> None:
        """Finish periods whose decisions and outcomes stand. With `counts`, a recorded value wins over its formula."""
        for name in self.roles.outcomes:
            value = self.values[name][now]
            self.values[name][now] = np.where(
                np.isnan(self.recorded[name][now]) | (not counts), np.minimum(value, _known(self.cap(name, now))), value
            )
        for name, formula in self.roles.computed.items():
            count, value = self.recorded[name][now], formula(self.at(now))
            self.values[name][now] = np.where(np.isnan(count) | (not counts), value, count)

    def put(self, now: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.values[name][now] = value

    def carry_over(self, now: int) -> None:
        """Keep each level as it was, over a period that is closed or missing."""
        self.put(now, {name: self.values[name][now - 1] for name in self.roles.levels})

    def branch(self) -> Self:
        """A copy in which other decisions can be played out."""
        other = copy(self)
        other.values = self.values | {name: self.values[name].copy() for name in self.roles.made}
        return other

    def previous(self, name: str, now: int) -> float:
        """The decision of the last open period before `now`, or its start."""
        earlier = np.flatnonzero(self.open[:now])
        return float(self.values[name][earlier[-1] if len(earlier) else self.first - 1])

    def usual(self, now: int) -> dict[str, float] | None:
        """What the present rule decides, if it has its inputs. A decision that has no rule stays as it was."""
        decided: dict[str, float] = {}
        for name, decision in self.roles.decisions.items():
            decided[name] = (
                float(decision.usual(self.at(now, **decided))) if decision.usual else self.previous(name, now)
            )
        return decided if self.roles.has_usual and np.isfinite(list(decided.values())).all() else None

    def periods_left(self, now: int) -> float:
        until = self.roles.settings.until
        return np.inf if until is None else self.layout.period.count(self.dates[now], pd.Timestamp(until))

    def error(self, now: int, fault: str) -> TableError:
        place = f"row {self.rows[now]}" if self.rows[now] else self.layout.period.text(self.dates[now])
        return TableError(f"{self.layout.source}, {place}: {fault}")

    def _filled(self, name: str, column: Array) -> Array:
        roles, blank = self.roles, np.isnan(column)
        if name in roles.computed or name in roles.calendar:
            return column.copy()
        latest = column[np.maximum.accumulate(np.where(blank, 0, np.arange(len(column))))]
        if name in roles.given:
            is_flag = np.maximum.accumulate(column == 0) & np.minimum.accumulate(blank | np.isin(column, (0, 1)))
            return np.where(blank & is_flag, 0, latest)
        if name in roles.levels:
            return latest
        if name not in roles.decisions or not roles.decisions[name].choices:
            cycle = self.layout.period.cycle
            by_cycle = np.pad(column, (0, -len(column) % cycle), constant_values=np.nan).reshape(-1, cycle)
            typical = pd.DataFrame(by_cycle).ewm(span=_ESTIMATE_SPAN).mean().to_numpy().ravel()[: len(column)]
            # A price stays until it is changed. A quantity follows the weekday.
            latest = latest if name in roles.levers else np.where(np.isnan(typical), latest, typical)
        closed = ~self.open & (np.arange(len(column)) >= self.first)
        return np.where(closed, 0, np.where(blank, latest, column))

    def _recorded_caps(self, name: str) -> Array:
        """Infinite where there was none, or where the decision that set it was not recorded."""
        caps, periods = np.full(len(self.dates), np.inf), np.arange(self.first, self.future)
        if formula := self.roles.outcomes[name].cap:
            known = {own: np.where(self.open, self.recorded[own], self.values[own]) for own in self.roles.decisions}
            caps[periods] = _known(formula(lambda ref: (self.values | known)[ref.name][periods - ref.lag]))
        return caps


def _known(caps: Any) -> Any:
    return np.where(np.isnan(caps), np.inf, caps)
