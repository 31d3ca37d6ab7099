"""One item's columns with a value for every calendar period, whether or not the table has one."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.wholes import Case, Wholes
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.estimates import filled
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Item, Layout
from ondemand_agent.tables.reading.spread import spread
from ondemand_agent.tables.settings.formulas import Formula, Ref

_EPOCH = pd.Timestamp("1970-01-01")


class Odd(NamedTuple):
    """A cell that the model takes for a mistake."""

    name: str
    period: int
    value: float
    expected: float


class Timeline:
    """Periods are numbered from before the `first` row, where `[start]` stands, to well after the `last`.

    `recorded` has what the table says, and NaN elsewhere. `values` has estimates for the rest, each made from earlier
    periods alone, so that a replay can read them. Both leave out the `wild` cells, which only `typed` has.
    """

    def __init__(self, layout: Layout, item: Item, ahead: int) -> None:
        self.layout, self.roles, self.priors = layout, layout.roles, item.priors
        self.dates, self.first, self.last, self.rows, self.open, self.recorded = spread(layout, item, ahead)
        self.days = ((self.dates - _EPOCH) / pd.Timedelta(days=1)).to_numpy()
        self.seen = np.any([~np.isnan(self.recorded[name]) for name in self.roles.traces], axis=0) & self.open
        self.has_levers = np.all([self.open, *(~np.isnan(self.recorded[name]) for name in self.roles.levers)], axis=0)
        self.future = int(np.flatnonzero(self.seen).max(initial=self.first - 1)) + 1
        self.odd, self.wild = list[Odd](), list[Odd]()
        self.original: Self | None = None
        self.wholes = Wholes.of(layout, self.recorded)
        self.estimate()

    @property
    def typed(self) -> Self:
        return self.original or self

    def without(self, wild: Sequence[Odd]) -> Self:
        other = copy(self)
        other.original, other.wild = self, list(wild)
        other.recorded = {name: column.copy() for name, column in self.recorded.items()}
        for odd in wild:
            other.recorded[odd.name][odd.period] = np.nan
        other.estimate()
        return other

    def estimate(self) -> None:
        closed = ~self.open & (np.arange(len(self.dates)) >= self.first)
        self.values = {name: filled(self.layout, name, column, closed) for name, column in self.recorded.items()}
        for name, period, _, expected in self.wild:
            if name not in self.roles.decisions or self.roles.decisions[name].max_change:
                self.values[name][period] = expected
        periods = np.arange(self.first, self.future)
        carried = any(ref.lag and ref.name in self.roles.made for ref in self.roles.behind(map(Ref, self.roles.made)))
        for now in periods if carried else [periods]:
            self.settle(now)
        self.caps = {name: self._recorded_caps(name) for name in self.roles.outcomes}
        above = (
            (self.recorded[name] > caps) & ~np.isclose(self.recorded[name], caps) for name, caps in self.caps.items()
        )
        self.impossible = np.any([np.zeros_like(self.open), *above], axis=0)  # Where an outcome is above its cap.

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
        capped = {}
        for name in self.roles.outcomes:
            value = self.values[name][now]
            capped[name] = np.minimum(value, _known(self.cap(name, now)))
            self.values[name][now] = np.where(np.isnan(self.recorded[name][now]) | (not counts), capped[name], value)
        for name, formula in self.roles.computed.items():
            # A sale above the stock shows that there was more, and not that less than nothing is left.
            count, value = (
                self.recorded[name][now],
                self.mean(formula, now, counts, capped if name in self.roles.stocks else {}),
            )
            self.values[name][now] = np.where(np.isnan(count) | (not counts), value, count)

    def mean(self, formula: Formula, now: Any, counts: bool = False, instead: Mapping[str, Any] | None = None) -> Any:
        """A formula's value, where a whole outcome may be an estimate or a forecast. `counts` is as in `settle`."""
        stands = self.at(now, **instead or {})

        def value(case: Case) -> Any:
            @cache
            def read(ref: Ref) -> Any:
                if case and ref.name in self.roles.computed and not ref.lag:
                    count = self.recorded[ref.name][now]
                    return np.where(np.isnan(count) | (not counts), self.roles.computed[ref.name](read), count)
                return case[ref] if ref in case else stands(ref)

            return formula(read)

        return self.wholes.mean(value, stands, partial(self.cap, now=now))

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

    def as_of(self, now: int) -> Self:
        """A branch that has only what was known when `now` was decided."""
        other, roles = copy(self), self.roles
        other.recorded, other.values = dict(self.recorded), dict(self.values)
        for name in {*roles.given, *roles.made} - roles.known_ahead:
            is_known = np.arange(len(self.dates)) < now + (name in roles.given)
            other.recorded[name] = np.where(is_known, self.recorded[name], np.nan)
            estimates = filled(self.layout, name, other.recorded[name], ~self.open & ~is_known)
            other.values[name] = np.where(is_known, self.values[name], estimates)
        return other

    def certain(self, now: int, decisions: Mapping[str, Any]) -> dict[str, Any]:
        """The `decisions`, and the computed columns that follow from them whatever the outcomes."""
        values = dict(decisions)
        for name, formula in self.roles.computed.items():
            if name not in self.roles.uncertain:
                values[name] = formula(self.at(now, **values))
        return values

    def previous(self, name: str, now: int) -> float:
        """The decision of the last open period before `now`, or its start."""
        earlier = np.flatnonzero(self.open[:now])
        return float(self.values[name][earlier[-1] if len(earlier) else self.first - 1])

    def next_filled(self, name: str, now: int) -> tuple[int, float]:
        """In how many open periods from `now` a decision is filled in, and its value. NaN if it never is."""
        coming = np.append(self.recorded[name][now:][self.open[now:]], np.nan)
        return (away := int(np.isfinite(coming).argmax())), float(coming[away])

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

    def _recorded_caps(self, name: str) -> Array:
        """Infinite where there was none, or where the decision that set it was not recorded."""
        caps, periods = np.full(len(self.dates), np.inf), np.arange(self.first, self.future)
        if formula := self.roles.outcomes[name].cap:
            known = {own: np.where(self.open, self.recorded[own], self.values[own]) for own in self.roles.decisions}
            caps[periods] = _known(formula(lambda ref: (self.values | known)[ref.name][periods - ref.lag]))
        return caps


def _known(caps: Any) -> Any:
    return np.where(np.isnan(caps), np.inf, caps)
