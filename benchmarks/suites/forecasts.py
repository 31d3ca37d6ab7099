"""How often a 90% interval holds the outcome, for the items of the next observation and for the reward.

Each step from the tenth on is forecast before it is observed, along the agent's own episode. The agent is told no
transition on fishing and tariffs. "sizeable" items are those whose forecast mean is above 1, since a count that is
always 0 is covered by any interval.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.harness.command import run_section
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import rows_section
from benchmarks.harness.trials import Values
from benchmarks.problems import PROBLEMS
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.problems.problem import Problem
from benchmarks.suites.arms import agent_for
from examples import restaurant
from ondemand_agent import OnDemandAgent, Step

_WARM_UP = 10
_ROUNDING = 1e-9  # A reward that is certain has an interval of no width.


def cover_problem(problem: str, seed: int, known_reward: bool, **keywords: object) -> Values:
    task = PROBLEMS[problem](seed, **keywords)
    agent = agent_for(task, seed, reward=task.reward if known_reward else None)
    items = [name for name in task.transition or {} if name != "day"]
    return _coverage(agent, _play(agent, task, seed), items)


def cover_restaurant(seed: int, days: int | None = None) -> Values:
    agent = restaurant.new_agent(restaurant.SCORED.start, seed=seed)
    return _coverage(agent, restaurant.replay(agent, restaurant.SCORED[:days]), ["demand"])


def _play(agent: OnDemandAgent, task: Problem, seed: int) -> Iterator[Step]:
    """Yield each step, and only then let the agent see it."""
    observation, _ = task.env.reset(seed=seed)
    for _ in range(task.horizon):
        action = agent.act(observation)
        following, reward, *_ = task.env.step(action)
        step = Step(observation, action, float(reward), following)
        yield step
        agent.observe(*step)
        observation = following


def _coverage(agent: OnDemandAgent, unseen: Iterable[Step], blocks: Sequence[str]) -> Values:
    items, sizeable, rewards = [], [], []
    for index, step in enumerate(unseen):
        if index >= _WARM_UP:
            reward, following = agent.forecast(step.observation, step.action)
            rewards.append(reward.low - _ROUNDING <= step.reward <= reward.high + _ROUNDING)
            for name in blocks:
                actual = step.next_observation[name]
                held = (following.low[name] <= actual) & (actual <= following.high[name])
                items += held.tolist()
                sizeable += held[following.mean[name] > 1].tolist()
    return {"items": fmean(items), "sizeable": fmean(sizeable), "reward": fmean(rewards)}


def _items(runs: Sequence[Values]) -> str:
    return "; ".join(f"{name} {np.mean([run[name] for run in runs]):.3f}" for name in ("items", "sizeable"))


def _rows(problem: str, seeds: int, variants: Sequence[dict] = ({},)) -> list[Row]:
    settings = {"problem": problem, "days": 200}
    return [
        Row(
            f"{problem}/reward-{name}",
            cover_problem,
            {**settings, "known_reward": name == "known"},
            seeds=seeds,
            variants=variants,
            measure="reward",
            note=_items,
        )
        for name in ("known", "learned")
    ]


ROWS = [
    *_rows("fishing", 3, FISHING_VARIANTS),
    *_rows("tariff", 2),
    Row("restaurant", cover_restaurant, {}, seeds=1, measure="reward", note=_items),
]
SECTION = rows_section("forecasts", ROWS)
main = partial(run_section, __doc__, SECTION)
