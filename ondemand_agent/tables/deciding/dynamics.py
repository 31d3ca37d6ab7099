"""The user's formulas as the batched functions that an agent is given. They read nothing but their arguments.

Beside the model's inputs, an observation has the `past` that plans carry, and a `row` with all else about its period.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from ondemand_agent.tables.deciding.grid import Grid
from ondemand_agent.tables.deciding.leftover import unit_worth, valued_stock
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.deciding.wholes import Case, Wholes
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Formula, Ref
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import exact

Blocks = Mapping[str, Array]
# A row begins with the number of a recorded period, or else one of these. The first is a period before any row.
UNCAPPED, TODAY, LATER = 0, -1, -2
# Then come whether it is open; the worth of a unit that is left; the fine for a broken condition; each decision's
# least, most and usual value; and columns.
_OPEN, _WORTH, _FINE, _LIMITS = 1, 2, 3, 4
_DEAD_END = 100  # That fine, in whole plans' objectives.
_DIGITS = 9  # Numbers come back from the agent's scaling with rounding errors, which a comparison must not see.


def outcome_block(name: str) -> str:
    return f"learned {name}"


class Dynamics:
    """With `plans`, earlier rows of the columns that we make are simulated. Otherwise they are in the row."""

    def __init__(self, record: Timeline, grids: Mapping[str, Grid], plans: bool, wholes: Wholes) -> None:
        self._record, self.roles, self.grids, self.plans = record, record.roles, grids, plans
        self.wholes = wholes
        self._stock = valued_stock(self.roles) if plans else None
        self.places = {ref: place for place, ref in enumerate(_carried(self.roles, plans))}
        self.limits = {name: _LIMITS + 3 * place for place, name in enumerate(grids)}
        self.columns = {ref: place for place, ref in enumerate(self._given(), _LIMITS + 3 * len(grids))}
        self.width = _LIMITS + 3 * len(grids) + len(self.columns)

    def rows(self, situation: Situation, track: Timeline) -> Array:
        """Those (depth, width) of the plan's periods."""
        periods, usual = situation.periods, situation.baseline or {}
        columns: list[Any] = [np.where(periods == situation.now, TODAY, LATER), track.open[periods]]
        columns.append((periods == periods[-1]) * unit_worth(situation))
        columns.append((periods > situation.now) * track.open[periods] * _fine(situation))
        for name, (grid, low, high, fixed, _) in situation.bounds.items():
            ends = (min(grid.choices), max(grid.choices)) if grid.is_text else (grid.value(low), grid.value(high))
            columns += [*(np.where(np.isnan(fixed), end, fixed) for end in ends), usual.get(name, 0)]
        columns += [track.foreseen(ref, periods, situation.now) for ref in self.columns]
        return _finite(np.column_stack(np.broadcast_arrays(*columns)))

    def recorded_rows(self, periods: Array) -> Array:
        """They have only their numbers, since their caps are on record and their rewards are given."""
        rows = np.zeros((len(periods), self.width))
        rows[:, 0], rows[:, _OPEN] = periods, 1
        for name, grid in self.grids.items():
            values = grid.choices or grid.value(np.array([grid.low, grid.high]) / grid.parts)
            rows[:, self.limits[name] : self.limits[name] + 2] = min(values), max(values)
        return rows

    def reward(self, observation: Blocks, action: Blocks, following: Blocks) -> Array:
        batch, worth = Batch(self, observation, action, following), observation["row"][:, _WORTH]
        rewards = self.roles.sign * batch.mean(lambda case: case.checked(self.roles.objective))
        if (fines := observation["row"][:, _FINE]).any():
            rewards = rewards - fines * ~batch.meets(self.roles.conditions)
        return rewards + _finite(worth * batch.expected(Ref(self._stock))) if self._stock and worth.any() else rewards

    def cap(self, name: str, observation: Blocks, action: Blocks) -> Array:
        batch, formula = Batch(self, observation, action), self.roles.outcomes[name].cap
        assert formula is not None
        recorded = self._record.caps[name].take(batch.periods.astype(int), mode="clip")
        return np.where(batch.periods < UNCAPPED, batch.checked(formula) * batch.open, recorded)

    def past(self, observation: Blocks, action: Blocks, *, outcome: Blocks) -> Array:
        batch, columns = Batch(self, observation, action, outcome), np.empty(observation["past"].shape[::-1])
        for (name, lag), place in self.places.items():
            value = batch.expected(Ref(name, max(lag - 1, 0)))
            columns[place] = value if lag else np.where(batch.open, value, observation["past"][:, place])
        return _finite(columns.T)

    def lagged(
        self, ref: Ref, coded: Callable[[Array], Array], observation: Blocks, action: Blocks, *, outcome: Blocks
    ) -> Array:
        """The next value of an input that is an earlier row of a column that we make."""
        batch = Batch(self, observation, action, outcome)
        return coded(_finite(batch.expected(Ref(ref.name, ref.lag - 1)) + np.zeros(len(batch.periods))))

    def allowed(self, observation: Blocks, action: Blocks) -> Array:
        batch = Batch(self, observation, action)
        allowed = batch.meets(self.roles.conditions)
        # Formulas get each decision clipped to its bounds. A model gets the action itself, which must then be the same.
        for name in self.roles.levers:
            allowed &= self.grids[name].action(batch(Ref(name))) == action[name]
        return allowed | ~batch.open

    def safe(self, observation: Blocks, action: Blocks, following: Blocks) -> Array:
        batch = Batch(self, observation, action, following)
        return batch.likeliest().meets(self.roles.service_levels) | ~batch.open

    def baseline(self, observation: Mapping[str, Any]) -> dict[str, Array]:
        row, record = observation["row"], self._record
        usual = {name: row[place + 2] for name, place in self.limits.items()}
        if (period := int(row[0])) > UNCAPPED:
            usual = record.usual(period) or {name: np.nan_to_num(record.values[name][period]) for name in usual}
        return {name: self.grids[name].action(value) for name, value in usual.items()}

    def _given(self) -> list[Ref]:
        """What the functions read, and neither work out nor carry."""
        roles = self.roles
        formulas = [roles.objective, *roles.conditions, *roles.service_levels]
        formulas += [outcome.cap for outcome in roles.outcomes.values() if outcome.cap]
        pending = [ref for formula in formulas for ref in formula.refs] + [Ref(name, 1) for name in roles.levels]
        pending += self.wholes.split
        pending += [Ref(name, max(lag - 1, 0)) for name, lag in self.places]
        found = set[Ref]()
        while pending:
            if (ref := pending.pop()) not in found:
                found.add(ref)
                pending += roles.computed[ref.name].refs if ref.name in roles.computed and not ref.lag else ()
        carried = self.places if self.plans else ()
        return sorted(ref for ref in found if ref.name not in roles.made or (ref.lag and ref not in carried))


class Batch:
    """The columns of some simulated periods, each worked out when a formula first reads it."""

    def __init__(
        self,
        dynamics: Dynamics,
        observation: Blocks,
        action: Blocks,
        outcome: Blocks | None = None,
        case: Case | None = None,
    ) -> None:
        self._dynamics, self._row = dynamics, observation["row"]
        self._observation, self._action, self._outcome = observation, action, outcome or {}
        self._values: dict[Ref, Array] = dict(case or {})
        self.periods, self.open = np.rint(self._row[:, 0]), self._row[:, _OPEN] > 0.5

    def __call__(self, ref: Ref) -> Array:
        if ref not in self._values:
            self._values[ref] = self._read(ref)
        return self._values[ref]

    def mean(self, value: Callable[[Self], Array]) -> Array:
        """Over the whole numbers that the outcomes stand for."""
        return self._dynamics.wholes.mean(lambda case: value(self._in(case)), self, self._cap)

    def expected(self, ref: Ref) -> Array:
        return self.mean(lambda case: case(ref)) if ref.name in self._dynamics.roles.computed else self(ref)

    def likeliest(self) -> Self:
        """With flags as yes or no. Sales come rounded, which must not hide that they reached a cap with a fraction."""
        caps = {Ref(name): self._cap(name) for name in self._dynamics.roles.outcomes}
        sold = {ref: np.where((self(ref) == np.rint(cap)) & self.open, cap, self(ref)) for ref, cap in caps.items()}
        return self._in({**sold, **self._dynamics.wholes.nearest(self)})

    def meets(self, conditions: list[Formula]) -> Array:
        met = np.ones(len(self.periods), dtype=bool)
        for formula in conditions:
            met &= np.abs(formula(self)) > 0
        return met

    def checked(self, formula: Formula) -> Array:
        """The formula's values, which must exist wherever something is to be decided."""
        values = formula(self) + np.zeros(len(self.periods))
        if np.isfinite(values).all():
            return values
        if len(bad := np.flatnonzero(~np.isfinite(values) & self.open & (self.periods < UNCAPPED))):
            read = {ref: np.broadcast_to(self(ref), values.shape)[bad[0]] for ref in formula.refs}
            inputs = ", ".join(f"{ref} is {exact(value)}" for ref, value in read.items())
            raise formula.error(f"has no value where {inputs}. Keep it from dividing by 0, or taking the log of 0.")
        return _finite(values)

    def _in(self, case: Case) -> Self:
        return type(self)(self._dynamics, self._observation, self._action, self._outcome, case) if case else self

    def _cap(self, name: str) -> Any:
        formula = self._dynamics.roles.outcomes[name].cap
        return formula(self) if formula else np.inf

    def _read(self, ref: Ref) -> Array:
        dynamics, roles = self._dynamics, self._dynamics.roles
        if ref in dynamics.columns:
            return self._row[:, dynamics.columns[ref]]
        if ref.lag:
            return self._carried(ref)
        if ref.name in roles.decisions:
            return self._decided(ref.name) * self.open
        if ref.name in roles.outcomes:
            closed = self(Ref(ref.name, 1)) if ref.name in roles.levels else 0
            return np.where(self.open, self._outcome[outcome_block(ref.name)], closed)
        return roles.computed[ref.name](self)

    def _carried(self, ref: Ref) -> Array:
        return self._observation["past"][:, self._dynamics.places[ref]].round(_DIGITS)

    def _decided(self, name: str) -> Array:
        grid, place = self._dynamics.grids[name], self._dynamics.limits[name]
        positions = np.rint(self._action[name] / grid.parts)
        if self._dynamics.plans and (change := self._dynamics.roles.decisions[name].max_change):
            # Today's bounds hold it already.
            first, last = grid.around(self._carried(Ref(name)), np.where(self.periods == LATER, change, np.inf))
            positions = np.minimum(np.maximum(positions, first), last)
        return np.minimum(np.maximum(grid.value(positions), self._row[:, place]), self._row[:, place + 1])


def _fine(situation: Situation) -> float:
    """For a later period in which no decision meets the conditions. Without it, a plan would not make room for them."""
    track, roles, now = situation.track, situation.track.roles, situation.now
    if not (situation.plans and roles.conditions):
        return 0.0
    ends = {name: own.grid.value(np.array([own.low.min(), own.high.max()])) for name, own in situation.bounds.items()}
    values = track.certain(now, ends) | {name: track.values[name][now - 1] for name in roles.uncertain}
    at_stake = float(np.abs(_finite(roles.objective(track.at(now, **values)))).max()) or 1
    return _DEAD_END * len(situation.periods) * at_stake


def _carried(roles: Roles, plans: bool) -> list[Ref]:
    """The entries of the `past` block. At lag 0 stands the last open period's decision, for max_change.

    Each uncertain computed column is among them, so that the agent forecasts it.
    """
    refs = [Ref(name, lag) for name, most in roles.lags.items() for lag in range(1, most + 1)]
    refs += [Ref(name) for name, decision in roles.decisions.items() if decision.max_change]
    return list(dict.fromkeys(refs * plans + [Ref(name, 1) for name in roles.computed if name in roles.uncertain]))


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)
