"""The user's formulas as the batched functions that an agent is given.

An observation has the model's inputs, the `past` that plans carry, and the number of its period. All else about a
period is looked up by that number, in the situation that is being decided.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ondemand_agent.tables.deciding.bounds import narrowed
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Formula, Ref
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import exact

Blocks = Mapping[str, Array]
UNCAPPED = 0  # The number of a period before the first row, in which nothing is capped.
_DIGITS = 9  # The past comes back from the agent's scaling with rounding errors, which a comparison must not see.


def carried(roles: Roles) -> list[Ref]:
    """The entries of the `past` block. At lag 0 stands the last open period's decision, for max_change.

    Each uncertain computed column is among them, so that the agent forecasts it.
    """
    lags = [Ref(name, lag) for name, most in roles.lags.items() for lag in range(1, most + 1)]
    lags += [Ref(name, 1) for name in roles.computed if name in roles.uncertain and name not in roles.lags]
    return lags + [Ref(name) for name, decision in roles.decisions.items() if decision.max_change]


def outcome_block(name: str) -> str:
    return f"learned {name}"


class Dynamics:
    """The adviser sets `situation` before it asks the agent anything."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self._roles = situation, situation.record.roles
        self.places = {ref: place for place, ref in enumerate(carried(self._roles))}

    def reward(self, observation: Blocks, action: Blocks, following: Blocks) -> Array:
        batch = Batch(self, observation, action, following)
        return self._roles.sign * batch.checked(self._roles.objective)

    def cap(self, name: str, observation: Blocks, action: Blocks) -> Array:
        batch, formula = Batch(self, observation, action), self._roles.outcomes[name].cap
        recorded = self.situation.record.caps[name][batch.periods]
        assert formula is not None
        return np.where(batch.periods < self.situation.known, recorded, batch.checked(formula) * batch.open)

    def past(self, observation: Blocks, action: Blocks, *, outcome: Blocks) -> Array:
        batch, columns = Batch(self, observation, action, outcome), []
        for (name, lag), place in self.places.items():
            value = batch(Ref(name, max(lag - 1, 0)))
            columns.append(value if lag else np.where(batch.open, value, observation["past"][:, place]))
        return _finite(np.column_stack(np.broadcast_arrays(batch.periods, *columns)[1:]))

    def lagged(
        self, ref: Ref, coded: Callable[[Array], Array], observation: Blocks, action: Blocks, *, outcome: Blocks
    ) -> Array:
        """The next value of an input that is an earlier row of a column that we make."""
        batch = Batch(self, observation, action, outcome)
        return coded(_finite(batch(Ref(ref.name, ref.lag - 1)) + np.zeros(len(batch.periods))))

    def allowed(self, observation: Blocks, action: Blocks) -> Array:
        batch = Batch(self, observation, action)
        allowed = np.ones(len(batch.periods), dtype=bool)
        for formula in self._roles.conditions:
            allowed &= np.nan_to_num(formula(batch)) != 0
        # Formulas get each decision clipped to its bounds. A model gets the action itself, which must then be the same.
        for name in self._roles.levers:
            grid = self.situation.bounds[name].grid
            allowed &= grid.action(batch(Ref(name))) == action[name]
        return allowed | ~batch.open

    def baseline(self, observation: Mapping[str, Any]) -> dict[str, Array]:
        situation, period = self.situation, int(observation["period"])
        usual = (situation.record.usual(period) if period < situation.known else None) or situation.baseline
        assert usual is not None
        return {name: situation.bounds[name].grid.action(value) for name, value in usual.items()}


class Batch:
    """The columns of some simulated periods, each worked out when a formula first reads it."""

    def __init__(self, dynamics: Dynamics, observation: Blocks, action: Blocks, outcome: Blocks | None = None) -> None:
        self._situation, self._places = dynamics.situation, dynamics.places
        self._observation, self._action, self._outcome = observation, action, outcome or {}
        self._values: dict[Ref, Array] = {}
        self.periods = np.minimum(observation["period"], self._situation.periods[-1])  # The agent probes others too.
        self.open = self._situation.track.open[self.periods]

    def __call__(self, ref: Ref) -> Array:
        if ref not in self._values:
            self._values[ref] = self._read(ref)
        return self._values[ref]

    def checked(self, formula: Formula) -> Array:
        """The formula's values, which must exist wherever something is to be decided."""
        values = formula(self) + np.zeros(len(self.periods))
        if np.isfinite(values).all():
            return values
        if len(bad := np.flatnonzero(~np.isfinite(values) & self.open & (self.periods >= self._situation.known))):
            read = {ref: np.broadcast_to(self(ref), values.shape)[bad[0]] for ref in formula.refs}
            inputs = ", ".join(f"{ref} is {exact(value)}" for ref, value in read.items())
            raise formula.error(f"has no value where {inputs}. Keep it from dividing by 0, or taking the log of 0.")
        return _finite(values)

    def _read(self, ref: Ref) -> Array:
        situation, roles = self._situation, self._situation.record.roles
        if ref.lag and situation.plans and ref in self._places:
            return self._carried(ref)
        if ref.lag or ref.name not in roles.made:
            return situation.track.foreseen(ref, self.periods, situation.now)
        if ref.name in roles.decisions:
            return self._decided(ref.name) * self.open
        if ref.name in roles.outcomes:
            closed = self(Ref(ref.name, 1)) if ref.name in roles.levels else 0
            return np.where(self.open, self._outcome[outcome_block(ref.name)], closed)
        return roles.computed[ref.name](self)

    def _carried(self, ref: Ref) -> Array:
        return self._observation["past"][:, self._places[ref]].round(_DIGITS)

    def _decided(self, name: str) -> Array:
        situation = self._situation
        grid, low, high, fixed, _ = situation.bounds[name]
        steps = np.maximum(self.periods - situation.now, 0)
        low, high, fixed = low[steps], high[steps], fixed[steps]
        if situation.plans and (change := situation.record.roles.decisions[name].max_change):
            # Today's bounds hold it already.
            last, reach = self._carried(Ref(name)), np.where(steps, change, np.inf)
            low, high = narrowed(low, high, grid.around(last, reach))
        positions = np.minimum(np.maximum(np.rint(self._action[name] / grid.parts), low), high)
        return np.where(np.isnan(fixed), grid.value(positions), fixed)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)
