"""One item's agent, kept up to date with the record and asked about one period at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent import OnDemandAgent, SimulatedProblem, Step
from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.attention import attention
from ondemand_agent.tables.deciding.bounds import nearest
from ondemand_agent.tables.deciding.declarations import Observation, Spaces
from ondemand_agent.tables.deciding.dynamics import UNCAPPED, Batch, Dynamics, outcome_block
from ondemand_agent.tables.deciding.foresight import changes
from ondemand_agent.tables.deciding.intermittent import unless_it_loses
from ondemand_agent.tables.deciding.reasons import Driver, Option, drivers, why
from ondemand_agent.tables.deciding.schedule import Schedules, searched, single
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref

_CURVE_POINTS = 25
_NEARBY = np.array([0.96, 0.98, 1, 1.02, 1.04])  # The curve bends most at the advice.
_CURVE_SCENARIOS, _REASON_SCENARIOS = 256, 12
_NEARLY, _MOST_SPREADS = 0.02, 3  # As for the range that is nearly as good.


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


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
        self._built_for: tuple[Spaces, int | None] | None = None
        self._problem: SimulatedProblem | None = None
        self._plan: tuple[Any, ...] = ()

    @property
    def situation(self) -> Situation:
        return self._dynamics.situation

    def advise(self, track: Timeline, known: int, now: int, keeps: bool) -> Advice:
        """The advice in that `Situation`, for which the other methods then answer."""
        for cautious in (True, False):  # The user's conditions come first. The agent's trust region holds either way.
            try:
                return self._advise(Situation.of(self._record, track, known, now, keeps, cautious))
            except ValueError as error:
                if not str(error).startswith("No action was found"):
                    raise
        raise track.error(now, "no decision meets require, within its min, max and max_change. Loosen one of them.")

    def _advise(self, situation: Situation) -> Advice:
        self.turn_to(situation)
        least = {name: float(own.grid.value(own.low[0])) for name, own in situation.bounds.items()}
        situation = unless_it_loses(situation, lambda name: self.forecast(situation.track, least, False)[0][name].mean)
        self._dynamics.situation, self._problem = situation, None
        (observation,) = self._spaces.observations(situation.track, situation.periods[:1], situation.now)
        explanation = self.agent.explain(observation, self._spaces.upcoming(situation))
        self._plan = (explanation.action, *explanation.plan)[: len(situation.periods)]
        decisions, low, high = (
            self._decisions(observation, action) for action in (explanation.action, explanation.low, explanation.high)
        )
        forecasts, objective = self.forecast(situation.track, decisions)
        advised = Option(decisions, forecasts, objective)
        reasons = drivers(situation, explanation.drivers.next_observation, advised)
        is_trial = explanation.kind == "trial" or situation.lacking
        better = None if is_trial else self._held_back_from(observation, objective)
        kind = "baseline" if better or decisions == situation.usual else "trial" if is_trial else "best"
        ranges = {name: (low[name], high[name]) for name in decisions}
        is_planned = self._problem is not None and situation.plans and kind != "baseline"
        ahead = list(changes(situation, self._plans(1), ranges, self._returns_in)) if is_planned else []
        because = why(situation, advised, reasons, ahead, self._unchanged(decisions), better)
        words = because, list(attention(situation, decisions))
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

    def _held_back_from(self, observation: Observation, objective: Interval) -> dict[str, float] | None:
        """What the forecast alone would choose, if the usual rule kept the advice clearly short of that."""
        situation, problem = self.situation, self._problem
        if problem is None or not (situation.baseline and situation.usual):
            return None
        wanted = self._policy(problem.start)
        wanted = problem.permitted(problem.start, {name: np.array([value]) for name, value in wanted.items()})
        plans = self._plans(2)
        for name, plan in plans.items():
            plan[1, 0] = wanted[name][0]
        gain = np.diff(self._returns(plans)).item()
        if gain > _NEARLY * min(abs(objective.mean), _MOST_SPREADS * (objective.high - objective.low)):
            return self._decisions(observation, {name: value[0] for name, value in wanted.items()})
        return None

    def solve(self, problem: SimulatedProblem) -> Any:
        """It is its agent's subsolver, so as to keep the problem and try other decisions on it."""
        self._problem = problem
        situation = self.situation
        self._policy = Schedules(problem, situation).policy() if situation.plans else single(problem, situation)
        return self._policy

    def turn_to(self, situation: Situation) -> None:
        """Bring the agent to a situation: with the steps that it has not seen, or anew if its spaces have changed."""
        spaces, left = Spaces.of(situation), self._record.periods_left(situation.now)
        horizon = None
        if not self._counts_steps(situation):
            horizon = len(situation.periods)
        elif left <= limits.PLAN:
            horizon = int(left + (self._record.seen & self._record.has_levers)[: situation.known].sum())
        if self._built_for != (spaces, horizon):
            self._built_for, self._spaces, self._dynamics = (spaces, horizon), spaces, Dynamics(situation)
            self.agent: OnDemandAgent = spaces.agent(self._dynamics, self, horizon, self._seed)
            self._taught = 0
        self._dynamics.situation = situation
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
        (observation,) = self._spaces.observations(track, situation.periods[:1], situation.now)
        action = {name: own.grid.action(np.nan_to_num(decisions[name])) for name, own in situation.bounds.items()}
        reward, following = self.agent.forecast(observation | ({} if capped else {"period": UNCAPPED}), action)
        for name in roles.outcomes:
            columns[name] = Interval(*(float(end[outcome_block(name)]) for end in following))
            values[name] = columns[name].mean
        for name, formula in roles.computed.items():
            # The agent has 0 for a column that has no value.
            if name in roles.uncertain and np.isfinite(value := formula(track.at(situation.now, **values))):
                place, values[name] = self._dynamics.places[Ref(name, 1)], value
                columns[name] = Interval(*(float(end["past"][place]) for end in following))
        return columns, Interval(roles.sign * reward.mean, *sorted([roles.sign * reward.low, roles.sign * reward.high]))

    def curve(self, name: str) -> tuple[Array, Array]:
        """Values of one decision, and the objective to expect of each over the plan, with the rest as advised."""
        situation, problem = self.situation, self._problem
        if problem is None or not np.isnan(situation.bounds[name].fixed[0]):
            return np.zeros(0), np.zeros(0)
        grid, low, high, *_ = searched(problem, situation)[name]
        low, high, best = low[0], high[0], np.clip(np.rint(self._plan[0][name] / grid.parts), low[0], high[0])
        if not grid.choices and best > 0:  # The range that is permitted may dwarf the one that matters.
            high = min(high, best + max(best, _CURVE_POINTS // 2))
        spread = np.linspace(low, high, max(_CURVE_POINTS, len(grid.choices)))
        positions = np.unique(np.rint([*spread, *best * _NEARBY]).clip(low, high))
        kept, returns = self.weigh({name: grid.value(positions)})
        return grid.value(positions[kept]), self._roles.sign * returns[kept]

    def weigh(self, options: Mapping[str, Array]) -> tuple[Array, Array]:
        """Which of today's options (n,) are permitted, and the plan's return with each; NaN without a model."""
        problem, count = self._problem, len(next(iter(options.values())))
        if problem is None:
            return np.ones(count, bool), np.full(count, np.nan)
        plans, bounds, kept = self._plans(count), searched(problem, self.situation), np.ones(count, bool)
        for name, values in options.items():
            grid, low, high, fixed, _ = bounds[name]
            plans[name][:, 0], positions = grid.action(values), np.rint(grid.position(values))
            kept &= ((low[0] <= positions) & (positions <= high[0])) | (values == fixed[0])
        firsts = {name: plan[:, 0] for name, plan in plans.items()}
        for name, action in problem.permitted(problem.start, firsts).items():
            kept &= firsts[name] == action
        return kept, self._returns(plans)

    def _plans(self, count: int) -> dict[str, Array]:
        """Copies of the advised plan."""
        return {name: np.tile([step[name] for step in self._plan], (count, 1)) for name in self._roles.decisions}

    def _returns_in(self, plans: Mapping[str, Array], situation: Situation) -> Array:
        """Rough ones, with the formulas reading another situation's columns."""
        real, self._dynamics.situation = self.situation, situation
        try:
            return self._returns(plans, _REASON_SCENARIOS)
        finally:
            self._dynamics.situation = real

    def _returns(self, plans: Mapping[str, Array], scenarios: int = _CURVE_SCENARIOS) -> Array:
        problem = self._problem
        assert problem is not None
        rewards = problem.rollout(problem.start, plans, scenarios=scenarios, optimism=False)
        return rewards @ problem.discount ** np.arange(rewards.shape[1])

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
            Step(
                observation,
                {name: column[index] for name, column in actions.items()} if has_action else None,
                rewards[index] if np.isfinite(rewards[index]) else None,
                observation | {name: column[index] for name, column in outcomes.items()},
            )
            for index, (observation, has_action) in enumerate(
                zip(self._spaces.observations(record, periods), record.has_levers[periods], strict=True)
            )
        ]
        self.agent.learn_from([step for step in steps if step.action is None or not observes])
        for step in steps if observes else ():
            if step.action is not None:
                self.agent.observe(*step)
        self._taught += len(periods)
