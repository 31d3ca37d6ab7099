"""One item's agent, kept up to date with the record and asked about one period at a time."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ondemand_agent import NoActionError, OnDemandAgent, SimulatedProblem, Step
from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.alternatives import Alternatives
from ondemand_agent.tables.deciding.attention import attention
from ondemand_agent.tables.deciding.bounds import SURE_AFTER, nearest
from ondemand_agent.tables.deciding.declarations import Observation, Spaces, by_row
from ondemand_agent.tables.deciding.dynamics import UNCAPPED, Batch, Dynamics, outcome_block
from ondemand_agent.tables.deciding.foresight import changes
from ondemand_agent.tables.deciding.intermittent import unless_it_loses
from ondemand_agent.tables.deciding.reasons import Driver, Option, drivers, why
from ondemand_agent.tables.deciding.service import dead_end, shortfalls
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref

_NEARLY, _MOST_SPREADS = 0.02, 3  # As for the range that is nearly as good.
_DRAWS = 2000
_NORMALS = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS) / ndtri(0.95)  # 1 at the end of a 90% range.


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def draws(self, rng: np.random.Generator) -> Array:
        """From a normal on either side of the mean."""
        normals = rng.permutation(_NORMALS)
        return self.mean + normals * np.where(normals > 0, self.high - self.mean, self.mean - self.low)


def tosses(chance: Any, rng: np.random.Generator) -> Array:
    """As many draws of yes or no."""
    return 1.0 * (rng.permutation(_DRAWS) + 0.5 < _DRAWS * chance)


_UNKNOWN = Interval(np.nan, np.nan, np.nan)


def _exactly(value: Any) -> Interval:
    return Interval(*[float(value)] * 3)


@dataclass(frozen=True)
class Advice:
    """For one period. Columns go by their folded names."""

    decisions: dict[str, float]
    ranges: dict[str, tuple[float, float]]  # What is nearly as good.
    forecasts: dict[str, Interval]
    objective: Interval
    kind: str
    why: str
    attention: list[str]
    drivers: dict[str, list[Driver]]  # Of each outcome.


class Adviser:
    def __init__(self, record: Timeline, seed: int) -> None:
        self._record, self._roles, self._seed = record, record.roles, seed
        self._built_for: tuple[Spaces, int, int | None] | None = None
        self._plan: tuple[Any, ...] = ()

    def advise(self, track: Timeline, known: int, now: int, keeps: bool) -> Advice:
        """The advice in that `Situation`, for which the other methods then answer."""
        for cautious in (True, False):  # The user's conditions come first. The agent's trust region holds either way.
            with suppress(NoActionError):
                return self._advise(Situation.of(self._record, track, known, now, keeps, cautious))
        raise track.error(now, "no decision meets require, within its min, max and max_change. Loosen one of them.")

    def _advise(self, situation: Situation) -> Advice:
        self.turn_to(situation)
        least = {name: float(own.grid.value(own.low[0])) for name, own in situation.bounds.items()}
        situation = unless_it_loses(situation, lambda name: self.forecast(situation.track, least, False)[0][name].mean)
        self.situation, observation = situation, self._observation(situation, situation.track)
        has_choice = any(own.low[0] < own.high[0] for own in situation.bounds.values())
        if situation.plans and not (situation.keeps or has_choice or self._roles.conditions):
            return self._only(least)
        with warnings.catch_warnings():
            if self._roles.service_levels:  # The attention column says so, in the table's words.
                warnings.simplefilter("ignore", UserWarning)
            upcoming = self._spaces.upcoming(self._dynamics, situation)
            self.agent.act(observation, upcoming)  # It is no what-if, so the next period's search starts from it.
            explanation = self.agent.explain(observation, upcoming)
        self._adopt([explanation.action, *explanation.plan])
        decisions, low, high = (
            self._decisions(observation, action) for action in (explanation.action, explanation.low, explanation.high)
        )
        forecasts, objective = self.forecast(situation.track, decisions)
        advised = Option(decisions, forecasts, objective)
        reasons = drivers(situation, explanation.drivers.next_observation, advised)
        is_trial = explanation.kind == "trial" or situation.lacking
        ranges = {name: (low[name], high[name]) for name in decisions}
        # What the forecast alone would choose, if the usual rule kept the advice clearly short of that.
        margin = _NEARLY * min(abs(objective.mean), _MOST_SPREADS * (objective.high - objective.low))
        may_be_held = situation.baseline and situation.usual and not is_trial
        better = self.alternatives.better(decisions, ranges, margin) if may_be_held else None
        kind = "baseline" if better or decisions == situation.usual else "trial" if is_trial else "best"
        is_planned = not situation.lacking and situation.plans and kind != "baseline"
        ahead = (
            list(changes(situation, self.alternatives.plans(1), ranges, self.alternatives.returns))
            if is_planned
            else []
        )
        because = why(situation, advised, reasons, ahead, self._unchanged(decisions), better)
        words = because, self.attention(decisions)
        return Advice(decisions, ranges, forecasts, objective, kind, *words, reasons)

    def _unchanged(self, decisions: Mapping[str, float]) -> Option | None:
        """The last period's levers, where the advice moves them and they touch no later period."""
        situation, track = self.situation, self.situation.track
        last = {name: track.previous(name, situation.now) for name in self._roles.levers}
        if self._roles.has_state or situation.lacking or np.isnan(list(last.values())).any():
            return None
        kept = {**decisions, **nearest(situation.bounds, last)}
        return None if kept == decisions else Option(kept, *self.forecast(track, kept))

    def planned(self) -> Iterator[tuple[int, dict[str, float]]]:
        """The later periods of the latest advice's plan, each with its decisions."""
        situation = self.situation
        for step, actions in enumerate(self._plan[1:], 1):
            decisions = {}
            for name, (grid, low, high, fixed, _) in situation.bounds.items():
                position = np.clip(np.rint(actions[name] / grid.parts), low[step], high[step])
                decisions[name] = float(grid.value(position) if np.isnan(fixed[step]) else fixed[step])
            yield situation.now + step, decisions

    def attention(self, decisions: Mapping[str, float]) -> list[str]:
        """Why to check these decisions, which the rest of the latest plan follows."""
        situation, reasons = self.situation, list(attention(self.situation, decisions))
        if situation.lacking:
            return reasons
        first = {name: situation.bounds[name].grid.action(value) for name, value in decisions.items()}
        plan = [first, *self._plan[1:]]
        if self._roles.service_levels:
            reasons += shortfalls(situation, self._dynamics, self.alternatives.problem, plan)
        # A replay meets its dead ends itself. A new item's narrow bounds make false ones, as they give way on the day.
        if self._roles.conditions and situation.plans and situation.keeps and situation.history >= SURE_AFTER:
            reasons += dead_end(situation, self._dynamics, self.alternatives.problem, plan)
        return reasons

    def _only(self, decisions: dict[str, float]) -> Advice:
        """Where the bounds leave no choice, as between order days, a replay need not plan."""
        situation, ranges = self.situation, {name: (value, value) for name, value in decisions.items()}
        self._adopt([{name: situation.bounds[name].grid.action(value) for name, value in decisions.items()}])
        words = "best", "its limits leave no choice", self.attention(decisions)
        reasons = {name: list[Driver]() for name in self._roles.outcomes}
        forecasts, objective = self.forecast(situation.track, decisions)
        return Advice(decisions, ranges, forecasts, objective, *words, reasons)

    def _adopt(self, plan: list[Any]) -> None:
        self._plan = tuple(plan[: len(self.situation.periods)])
        self.alternatives = Alternatives(self.situation, self._plan, self._problem_of)

    def turn_to(self, situation: Situation) -> None:
        """Bring the agent to a situation: with the steps that it has not seen, or anew if its spaces have changed."""
        spaces, left = Spaces.of(situation), self._record.periods_left(situation.now)
        lookahead, horizon = len(situation.periods), None
        if not self._counts_steps(situation):
            horizon = len(situation.periods)
        elif left <= limits.PLAN:
            lookahead = limits.PLAN if situation.plans else 1
            horizon = int(left + (self._record.seen & self._record.has_levers)[: situation.known].sum())
        if self._built_for != (spaces, lookahead, horizon):
            self._built_for, self._spaces = (spaces, lookahead, horizon), spaces
            grids = dict(zip(self._roles.decisions, spaces.grids, strict=True))
            self._dynamics = Dynamics(self._record, grids, spaces.plans, spaces.wholes)
            self.agent: OnDemandAgent = spaces.agent(self._dynamics, lookahead, horizon, self._seed)
            self._taught = 0
        self.situation, self.alternatives = situation, Alternatives(situation, self._plan, self._problem_of)
        periods = np.flatnonzero(self._record.seen[: situation.known])[self._taught :]
        if len(periods) and self._roles.outcomes:
            self._teach(periods, self._counts_steps(situation))

    def forecast(
        self, track: Timeline, decisions: Mapping[str, float], capped: bool = True
    ) -> tuple[dict[str, Interval], Interval]:
        """The learned and computed columns and the objective, if a `track`'s present period has these decisions."""
        situation, roles = self.situation, self._roles
        values = track.certain(situation.now, decisions)
        columns = {name: _exactly(values.get(name, np.nan)) for name in [*roles.outcomes, *roles.computed]}
        if situation.lacking or not roles.outcomes:
            return columns, _UNKNOWN if roles.outcomes else _exactly(roles.objective(track.at(situation.now, **values)))
        observation = self._observation(situation, track)
        observation["row"][0] = observation["row"][0] if capped else UNCAPPED
        action = {name: own.grid.action(np.nan_to_num(decisions[name])) for name, own in situation.bounds.items()}
        reward, following = self.agent.forecast(observation, action)
        for name in roles.outcomes:
            columns[name] = Interval(*(float(end[outcome_block(name)]) for end in following))
            values[name] = columns[name].mean
        for name, formula in roles.computed.items():
            # The agent has 0 for a column that has no value.
            if name in roles.uncertain and np.isfinite(value := formula(track.at(situation.now, **values))):
                place, values[name] = self._dynamics.places[Ref(name, 1)], value
                columns[name] = Interval(*(float(end["past"][place]) for end in following))
        objective = Interval(roles.sign * reward.mean, *sorted([roles.sign * reward.low, roles.sign * reward.high]))
        return self._tossed(track, decisions, columns, objective) if track.layout.flags else (columns, objective)

    def _tossed(
        self, track: Timeline, decisions: Mapping[str, float], columns: dict[str, Interval], objective: Interval
    ) -> tuple[dict[str, Interval], Interval]:
        """The forecasts with each flag drawn as yes or no. The agent's ranges have fractions, and go past 1."""
        roles, flags, now, rng = self._roles, track.layout.flags, self.situation.now, np.random.default_rng(0)
        values = track.certain(now, decisions)
        for name in roles.outcomes:
            values[name] = tosses(columns[name].mean, rng) if name in flags else columns[name].draws(rng)
        # An earlier flag may be only a forecast, too.
        earlier = {ref: tosses(track.at(now)(ref), rng) for ref in track.wholes.split if ref.lag and ref.name in flags}

        def read(ref: Ref) -> Any:
            return earlier[ref] if ref in earlier else track.at(now, **values)(ref)

        for name, formula in roles.computed.items():
            values[name] = formula(read)

        def ranged(forecast: Interval, draws: Array) -> Interval:
            if not len(draws := np.ravel(draws)[np.isfinite(np.ravel(draws))]):
                return forecast
            low, high = np.quantile(draws, [0.05, 0.95], method="nearest").tolist()
            return Interval(float(np.clip(forecast.mean, draws.min(), draws.max())), low, high)

        tossed = [*flags, *(name for name in roles.computed if name in roles.uncertain)]
        columns = columns | {name: ranged(columns[name], values[name]) for name in tossed}
        return columns, ranged(objective, roles.objective(read))

    def _problem_of(self, situation: Situation) -> SimulatedProblem:
        upcoming = self._spaces.upcoming(self._dynamics, situation)
        return self.agent.problem(self._observation(situation, situation.track), upcoming)

    def _observation(self, situation: Situation, track: Timeline) -> Observation:
        return self._spaces.observations(self._dynamics, track, situation.periods[:1], situation)[0]

    def _decisions(self, observation: Observation, action: Mapping[str, Any]) -> dict[str, float]:
        """An action as the formulas get it: in the user's units, and within its bounds."""
        observations, actions = (
            {key: np.array([value]) for key, value in own.items()} for own in (observation, action)
        )
        batch = Batch(self._dynamics, observations, actions)
        return {name: float(batch(Ref(name))[0]) for name in self._roles.decisions}

    def _counts_steps(self, situation: Situation) -> bool:
        """Trials are spaced, and an end is placed, by the steps observed. Otherwise history does, which is quicker."""
        roles = self._roles
        return bool(roles.levers or (roles.outcomes and situation.plans and roles.settings.until))

    def _teach(self, periods: Array, observes: bool) -> None:
        # The agent gets the cells as they were typed, and judges each by those that it has so far.
        record, bounds = self._record.typed, self.situation.bounds
        # Caps are looked up, so an estimate can stand in for any decision but a lever.
        actions = {name: own.grid.action(np.nan_to_num(record.values[name][periods])) for name, own in bounds.items()}
        outcomes = {outcome_block(name): record.recorded[name][periods] for name in self._roles.outcomes}
        rewards = self._roles.sign * self._roles.objective(self._record.at(periods)) + np.zeros(len(periods))
        steps = [
            Step(observation, action if has_action else None, reward, observation | outcome)
            for observation, action, has_action, reward, outcome in zip(
                self._spaces.observations(self._dynamics, record, periods),
                by_row(actions),
                record.has_levers[periods],
                np.where(np.isfinite(rewards), rewards, np.nan).tolist(),
                by_row(outcomes),
                strict=True,
            )
        ]
        self.agent.learn_from([step for step in steps if step.action is None or not observes])
        for step in steps if observes else ():
            if step.action is not None:
                self.agent.observe(*step)
        self._taught += len(periods)
