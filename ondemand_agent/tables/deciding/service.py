"""Service levels and later conditions that the advice cannot be expected to meet."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ondemand_agent import SimulatedProblem
from ondemand_agent.tables.deciding.attention import Unnoted
from ondemand_agent.tables.deciding.dynamics import Batch, Dynamics
from ondemand_agent.tables.deciding.situation import Situation

_SAMPLES = 1000
_SLACK = 1.5  # So many times the risk may still be the error of sampling it.


def shortfalls(
    situation: Situation, dynamics: Dynamics, problem: SimulatedProblem, plan: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    """Each in the period in which it is least likely to hold, from now until today's decisions have all arrived."""
    record, roles, rng = situation.record, situation.record.roles, np.random.default_rng(0)
    delay = max(roles.lags.get(name, 0) for name in roles.decisions)
    states, breaches = np.tile(problem.start, (_SAMPLES, 1)), []
    for step in plan[: delay + 1]:
        actions, before = {name: np.full(_SAMPLES, value) for name, value in step.items()}, problem.observations(states)
        states, _, _ = problem.step(states, actions, rng)
        batch = Batch(dynamics, before, actions, problem.observations(states)).likeliest()
        breaches.append([np.mean(batch.open & ~batch.meets([formula])) for formula in roles.service_levels])
    for formula, chances in zip(roles.service_levels, np.transpose(breaches), strict=True):
        if chances.max() > _SLACK * roles.settings.risk + 10 / _SAMPLES:
            date = record.layout.period.text(record.dates[situation.now + int(chances.argmax())])
            yield Unnoted(f"on {date} the chance that {formula.text} is only {1 - chances.max():.0%}")


def dead_end(
    situation: Situation, dynamics: Dynamics, problem: SimulatedProblem, plan: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    """The first period in which no decision meets the conditions, if the plan is followed and all goes as forecast."""
    record, states = situation.record, problem.start[None]
    for period, step in zip(situation.periods, plan, strict=False):
        actions = {name: np.full(1, value) for name, value in step.items()}
        allows = partial(dynamics.allowed, problem.observations(states))
        if not (allows(actions) or allows(actions := problem.permitted(states[0], actions))):
            date = record.layout.period.text(record.dates[period])
            yield Unnoted(f"the best plan that was found leaves no decision on {date} that meets require")
            return
        states, _, _ = problem.step(states, actions)
