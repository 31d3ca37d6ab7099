"""A subsolver that searches schedules: a position for each decision in each period of the plan.

The default planner improves its plan from step to step. A table is advised afresh each day, so its plan must be good
at once; and it has few decisions, which makes a pattern search over all of them affordable.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ondemand_agent import Planner, SimulatedProblem
from ondemand_agent.tables.deciding.bounds import Bounds
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.limits import PLAN
from ondemand_agent.tables.reading.periods import Array

_SCENARIOS, _FINE_SCENARIOS = 12, 96  # For the whole schedule, and then for its first period.
_LEVELS = np.array([0, 0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.3, 0.5, 0.75, 1])  # Shares of the range.
# Every so many periods, and from which, since an order may have a fixed cost or come in large packs.
_RHYTHMS = ((1, 0), (3, 0), (3, 2), (7, 0), (7, 3), (PLAN, 0))
_SINGLY = 8  # After so many periods, they move in twos, and later in threes.
_COMBINED = (2, 3, 5, 8, 12)
_PRECISION, _FINE_PRECISION = 0.08, 0.04  # The smallest move, as a share of a typical position.
_MOST_ROUNDS = 24
_RESOLVED, _ZOOM = 2000, 16  # The positions that the planner tells apart, and the moves that are tried each way.


def searched(problem: SimulatedProblem, situation: Situation) -> dict[str, Bounds]:
    """The bounds, with each lever's kept to the agent's trust region."""
    bounds = dict(situation.bounds)
    for name, low, high in zip(sorted(bounds), *problem.action_range, strict=True):
        if name in situation.record.roles.levers and not (grid := bounds[name].grid).is_text:
            bounds[name] = bounds[name].within(np.floor(low / grid.parts), np.ceil(high / grid.parts))
    return bounds


def single(problem: SimulatedProblem, situation: Situation) -> Callable[[Array], dict[str, Any]]:
    """The policy for a period that touches no other. An order with a wide range is refined, ever more finely."""
    best = dict(Planner(1).solve(problem)(problem.start))
    for name, (grid, low, high, *_) in situation.bounds.items():
        reach = (high[0] - low[0]) / _RESOLVED
        while name not in situation.record.roles.levers and not grid.choices and reach > 1:
            moves = np.rint(np.geomspace(1, _ZOOM * reach, _ZOOM))
            values = np.clip(best[name] + np.concatenate([[0], -moves, moves]), low[0], high[0]).astype(int)
            plans = {own: np.full((len(values), 1), value) for own, value in best.items()} | {name: values[:, None]}
            best[name] = values[problem.rollout(problem.start, plans, scenarios=_FINE_SCENARIOS).argmax()]
            reach /= _ZOOM**0.5
    return lambda _: best


class Schedules:
    """Schedules are arrays (depth, decisions). The open-loop return stands in for the policy's."""

    def __init__(self, problem: SimulatedProblem, situation: Situation) -> None:
        self._problem, self._situation, bounds = problem, situation, list(searched(problem, situation).values())
        self._low, self._high = np.array([(own.low, np.maximum(own.low, own.high)) for own in bounds]).transpose(
            1, 2, 0
        )
        self._parts = np.array([own.grid.parts for own in bounds])
        self._is_text = [own.grid.is_text for own in bounds]
        self._free = situation.track.open[situation.periods, None] & np.isnan([own.fixed for own in bounds]).T

    def policy(self) -> Callable[[Array], dict[str, Any]]:
        starts = np.array(list(self._starts()))
        best = starts[self._returns(starts, _SCENARIOS).argmax()]
        typical = np.maximum((best - self._low).mean(axis=0), 0.01 * (self._high - self._low).max(axis=0))
        best = self._improved(best, typical, _PRECISION, _SCENARIOS, first_only=False)
        actions = self._actions(self._improved(best, typical / 2, _FINE_PRECISION, _FINE_SCENARIOS, first_only=True))
        now, observations = self._situation.now, self._problem.observations

        def act(state: Array) -> dict[str, Any]:
            step = observations(state[None])["period"][0] - now
            return {name: schedule[step] for name, schedule in actions.items()}

        return act

    def _starts(self) -> Iterator[Array]:
        """Steady and rhythmic schedules at many levels, and the usual decisions kept up."""
        steps = np.arange(len(self._low))[:, None]
        for every, first in _RHYTHMS:
            for level in _LEVELS:
                yield np.rint(self._low + level * (self._high - self._low) * (steps % every == first))
        if usual := self._situation.usual:
            positions = [self._situation.bounds[name].grid.position(value) for name, value in usual.items()]
            yield np.rint(positions).clip(self._low, self._high)

    def _improved(self, best: Array, sizes: Array, precision: float, scenarios: int, first_only: bool) -> Array:
        """Take the moves that pay, several at once if that pays more. When none does, halve them."""
        share = 1.0
        for _ in range(_MOST_ROUNDS):
            lengths = np.ceil(share * sizes).clip(1)
            moves = np.array([np.zeros_like(best), *self._moves(best, lengths, first_only)])
            plans = np.unique((best + moves).clip(self._low, self._high), axis=0)
            returns = self._returns(plans, scenarios)
            gains = returns - returns[(plans == best).all(axis=(1, 2))]
            better = np.argsort(-gains, kind="stable")[: (gains > 1e-9 * np.abs(returns).max()).sum()]
            if len(better) > 1:
                sums = np.cumsum(plans[better] - best, axis=0)[[0, *(n - 1 for n in _COMBINED if n <= len(better))]]
                plans = (best + sums).clip(self._low, self._high)
                best = plans[self._returns(plans, scenarios).argmax()]
            elif len(better):
                best = plans[better[0]]
            if len(better) <= (lengths.max() > 1):
                if share <= precision or lengths.max() == 1:
                    break
                share /= 2
        return best

    def _moves(self, plan: Array, lengths: Array, first_only: bool) -> Iterator[Array]:
        """More or less in one block of periods, or some of it shifted to the next. The first tries more shifts."""
        spare = plan - self._low
        for column, length in enumerate(lengths):
            blocks = [np.zeros_like(plan) for _ in _blocks(self._free[:, column])]
            for block, periods in zip(blocks, _blocks(self._free[:, column]), strict=True):
                block[periods, column] = 1
            for index, block in enumerate(blocks[:1] if first_only else blocks):
                if self._is_text[column]:
                    yield from (block * (choice - plan) for choice in range(int(self._high[0, column]) + 1))
                    continue
                yield from (length * block, -length * block, -spare * block)
                partners = blocks[index + 1 : index + 2]
                if not index:
                    partners += [later for later in blocks[2:] if (spare * later).any()][:2]
                for later in partners:
                    yield from (length * (block - later), length * (later - block))
                    for source, target in ((block, later), (later, block))[: 0 if index else 2]:
                        yield (spare * source).sum() * target // target.sum() - spare * source

    def _returns(self, plans: Array, scenarios: int) -> Array:
        rewards = self._problem.rollout(self._problem.start, self._actions(plans), scenarios=scenarios)
        return rewards @ self._problem.discount ** np.arange(rewards.shape[1])

    def _actions(self, plans: Array) -> dict[str, Array]:
        actions = (plans * self._parts).astype(int)
        return {name: actions[..., column] for column, name in enumerate(self._situation.bounds)}


def _blocks(free: Array) -> Iterator[Array]:
    periods, start = np.flatnonzero(free), 0
    while start < len(periods):
        yield periods[start : (start := start + 1 + start // _SINGLY)]
