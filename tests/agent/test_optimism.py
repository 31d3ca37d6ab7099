"""Small problems on which a careless model locks onto a bad action."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict

from ondemand_agent import Known, OnDemandAgent, Planner


@pytest.mark.parametrize("seed", range(2))
def test_the_bottom_of_a_bowl_is_found_among_idle_inputs(seed):
    rng, best = np.random.default_rng(seed), np.array([0.3, 0.7, 0.5])
    context, dose = Box(0, 1, (5,), np.float64), Box(0, 1, (3,), np.float64)
    agent = OnDemandAgent(context, dose, transition=Known(lambda o, a: o), subsolver=Planner(1), seed=seed)
    observation = rng.random(5)
    for _ in range(45):
        action, following = agent.act(observation), rng.random(5)
        agent.observe(observation, action, -((action - best) ** 2).sum() + rng.normal(0, 0.03), following)
        observation = following
    assert np.median([step.action for step in agent.steps[-10:]], axis=0) == pytest.approx(best, abs=0.15)


@pytest.mark.parametrize("seed", range(2))
def test_a_best_action_that_moves_with_the_date_is_followed(seed):
    rng, days = np.random.default_rng(seed), 70
    space = Dict(day=Box(0, days, (), np.int64), sales=Box(-50, 100, (), np.float64))
    agent = OnDemandAgent(space, Box(0, 1, (), np.float64), reward=Known(lambda o, a, n: n["sales"]), seed=seed)
    observation = {"day": 0, "sales": 0.0}
    for day, best in enumerate(np.linspace(0.2, 0.8, days), 1):
        action = agent.act(observation)
        following = {"day": day, "sales": 30 * np.exp(-(((action - best) / 0.25) ** 2)) + rng.normal(0, 2)}
        agent.observe(observation, action, following["sales"], following)
        observation = following
    assert np.median([step.action for step in agent.steps[-10:]]) == pytest.approx(0.76, abs=0.12)
