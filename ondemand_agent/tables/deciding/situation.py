"""Everything that is known when one period is decided."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ondemand_agent.tables.deciding.bounds import SURE_AFTER, Bounds, nearest
from ondemand_agent.tables.deciding.depth import plan_depth
from ondemand_agent.tables.deciding.prior import ratios
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref


@dataclass(frozen=True)
class Situation:
    """Models learn from the `record` before the period `known`. The `track` has the decisions that led to `now`."""

    record: Timeline
    track: Timeline
    known: int
    periods: Array  # Those of the plan, from now on.
    bounds: dict[str, Bounds]
    unproven: list[str]  # The prices whose effect the record cannot show.
    keeps: bool  # Whether the decisions that the table has from now on are settled.

    @classmethod
    def of(cls, record: Timeline, track: Timeline, known: int, now: int, keeps: bool, cautious: bool = True) -> Self:
        periods = np.arange(now, now + plan_depth(record, known, now))
        roles, bounds, unproven = record.roles, {}, list(_unproven(record, known))
        for name in roles.decisions:
            fixed = record.recorded[name][periods] if keeps else np.full(len(periods), np.nan)
            bounds[name] = Bounds.of(name, record, track, periods, known, fixed)
            if keeps and (change := roles.decisions[name].max_change):
                away, value = record.next_filled(name, now)
                bounds[name] = bounds[name].in_reach(value, away * change) if away else bounds[name]
            if cautious and name in unproven:
                last = record.recorded[name][record.first : known]
                position = np.rint(bounds[name].grid.position(last[~np.isnan(last)][-1]))
                bounds[name] = bounds[name].within(position, position)
            elif cautious and name in roles.levers:
                bounds[name] = bounds[name].short_of_leaps(record.recorded[name][record.first : known])
            elif cautious and _history(record, known) < SURE_AFTER:
                tried = np.append(_tried(record, track, name, known, now), (track.usual(now) or {}).get(name, []))
                bounds[name] = bounds[name].near(tried[~np.isnan(tried)])
        situation = cls(record, track, known, periods, bounds, unproven, keeps)
        situation.check_inputs()
        return situation

    @property
    def now(self) -> int:
        return int(self.periods[0])

    @property
    def plans(self) -> bool:
        """Whether later periods count."""
        return len(self.periods) > 1

    @cached_property
    def history(self) -> int:
        return _history(self.record, self.known)

    @cached_property
    def usual(self) -> dict[str, float] | None:
        return (decided := self.track.usual(self.now)) and nearest(self.bounds, decided)

    @property
    def awaits_a_trial(self) -> bool:
        """Whether a coming period before this one has a choice that the record lacks. Its outcome may be any."""
        record, roles, coming = self.record, self.record.roles, slice(self.known, self.now)
        return any(
            np.setdiff1d(self.track.values[name][coming][record.open[coming]], record.recorded[name][: self.known]).size
            for name in roles.levers
            if roles.decisions[name].choices
        )

    @cached_property
    def lacking(self) -> str | None:
        """An outcome that has no row to be learned from."""
        record, roles = self.record, self.record.roles
        usable = record.has_levers[: self.known]
        return next(
            (name for name in roles.outcomes if np.isnan(record.recorded[name][: self.known][usable]).all()), None
        )

    @cached_property
    def baseline(self) -> dict[str, float] | None:
        """The usual decisions. With none and no model, the last ones; or for a lever a first trial in mid-range."""
        roles, guesses = self.record.roles, {}
        if not roles.outcomes or (self.history >= SURE_AFTER and not (self.lacking or roles.levers or roles.has_state)):
            # An order that lasts one period risks nothing that the forecast does not show, and caution only costs.
            return None
        if self.usual or not self.lacking:
            return self.usual
        for name, (grid, low, high, fixed, _) in self.bounds.items():
            guesses[name] = self.track.previous(name, self.now) if np.isnan(fixed[0]) else fixed[0]
            if np.isnan(guesses[name]) and name in roles.levers and roles.settings.trials:
                guesses[name] = grid.value((low[0] + high[0]) // 2)
            if np.isnan(guesses[name]):
                spelled, outcome = roles.spelling[name], roles.spelling[self.lacking]
                raise self.track.error(
                    self.now, f"no {outcome} is recorded yet to learn from. Fill in the first {spelled} yourself."
                )
        return nearest(self.bounds, guesses)

    def check_inputs(self) -> None:
        """Refuse to decide if a formula lacks a value from before the decision."""
        roles, track = self.record.roles, self.track
        for name, lag in sorted(roles.needed):
            spelled = roles.spelling.get(name, name)
            for earlier in range(1, lag + 1) if name in roles.made and self.plans else [lag]:
                if (earlier or name in roles.given) and not np.isfinite(track.values[name][self.now - earlier]):
                    remedy = f"Fill it in, or give its value before the first row, as {spelled} = 0 under [start]."
                    if name in roles.computed and name in roles.start:
                        remedy = f"Record {spelled} in a recent row, or give all that its formula needs under [start]."
                    raise track.error(self.now, f"{Ref(spelled, earlier)} is needed, and is not known. {remedy}")


def _history(record: Timeline, known: int) -> int:
    """The periods to learn from. With nothing to learn, there are always enough."""
    return int(record.seen[:known].sum()) if record.roles.outcomes else SURE_AFTER


def _tried(record: Timeline, track: Timeline, name: str, known: int, now: int) -> Array:
    """An order's recorded values, and the sales that it capped: as they were, and under the others' effects now."""
    roles = record.roles
    capped = [own for own, outcome in roles.outcomes.items() if outcome.cap and outcome.cap.lone_ref == Ref(name)]
    past = {own: record.recorded[own][record.first : known] for own in [name, *capped]}
    return np.concatenate([*past.values(), *(past[own] * ratios(track, own, known, now) for own in capped)])


def _unproven(record: Timeline, known: int) -> Iterator[str]:
    """The prices that changed just once, as their sales moved the same way. Something else must have moved those."""
    for lever, outcome in record.roles.prices:
        pairs = np.array([record.recorded[name][record.first : known] for name in (lever, outcome)])
        prices, sales = pairs[:, ~np.isnan(pairs).any(axis=0)]
        if np.count_nonzero(np.diff(prices)) == 1 and record.roles.directions(outcome)[Ref(lever)] < 0:
            after = prices == prices[-1]
            if (prices[-1] - prices[0]) * (sales[after].mean() - sales[~after].mean()) > 0:
                yield lever
