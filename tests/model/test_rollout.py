"""A compiled rollout takes the same steps as one that goes step by step."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from toy_problems import Spy

from ondemand_agent import Given, Known, Limits, OnDemandAgent, Step
from ondemand_agent.agent import internals
from ondemand_agent.model.program import Program
from ondemand_envs import Multiset

SEEN = Dict(
    hour=Box(0, 4, (), np.int64), level=Box(-9, 9, (2,), np.float64), sold=Multiset((3,), 40), tariff=Discrete(3)
)
DONE = Dict(flow=Box(0, 1, (), np.float64), mode=Discrete(3), units=Box(0, 5, (), np.int64))


def profit(before, action, after):
    sold = after["sold"] @ [0.1, 0.3, 0.2]
    return (after["level"][..., 0] - before["level"][..., 0]) * (1 + action["flow"]) - (action["mode"] == 2) + sold


def history():
    rng, steps, flows = np.random.default_rng(0), [], [0.5, 0.5]
    before = {"hour": 0, "level": np.zeros(2), "sold": np.zeros(3, int), "tariff": 1}
    for t in range(1, 80):
        action = {"flow": rng.random(), "mode": rng.integers(3), "units": rng.integers(6)}
        flows.append(action["flow"])
        push = np.array([flows[-3] + (action["mode"] == 1), action["units"] / 5 - before["tariff"] / 2])
        after = {
            "hour": t % 5,
            "level": 0.6 * before["level"] + push + rng.normal(0, 0.05, 2),
            "sold": rng.multinomial(before["sold"][0] + 4 * action["units"] // 3, [flows[-1] ** 4, 0, 0]),
            "tariff": rng.integers(3),
        }
        steps.append(Step(before, action, profit(before, action, after), before := after))
    return steps


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"reward": Known(profit), "termination": Known(lambda o, a, n: n["level"][:, 0] > 2.5)},
        {"limits": Limits(max_change={"flow": 0.2, "units": 1})},
    ],
    ids=["learned", "known", "limited"],
)
def test_both_give_the_same_rewards(settings, monkeypatch):
    rng, steps, spy = np.random.default_rng(1), history(), Spy({"flow": 0.5, "mode": 0, "units": 0})
    agent = OnDemandAgent(
        SEEN, DONE, transition={"tariff": Given()}, subsolver=spy, exploration=None, seed=0, **settings
    )
    agent.learn_from(steps)
    agent.act(steps[-1].next_observation)
    problem, gains = spy.problems[0], rng.normal(0, 0.2, (5, 3, 7))
    plans = {"flow": rng.random((5, 9)), "mode": rng.integers(3, size=(5, 9)), "units": rng.integers(6, size=(5, 9))}
    world = internals(agent).controller.latest(internals(agent).record.experience()).world
    runs, run = [], Program.run
    monkeypatch.setattr(Program, "run", lambda *arguments: runs.append(1) or run(*arguments))

    def rewards():
        # A faint shift takes the first step by the formulas in both.
        shifted = problem.optimistic(shifts=np.full(7, 1e-12), fade=0)
        return shifted.rollout(problem.start, plans, scenarios=8, gains=gains)

    compiled = rewards()
    monkeypatch.setattr(Program, "of", lambda *arguments: None)
    world.programs.clear()
    assert compiled == pytest.approx(rewards(), abs=1e-6)
    assert runs == [1]
