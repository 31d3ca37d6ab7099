"""Mistakes that would otherwise turn into a confident, wrong action."""

import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from stable_baselines3 import DQN

from ondemand_agent import Known, Learned, Limits, OnDemandAgent, SB3Subsolver, Step

LEVEL = Box(0, 100, (1,), np.float64)
DOSE = Box(0, 10, (1,))


@pytest.mark.parametrize(
    "settings",
    [{"limits": Limits(allowed=lambda o, a: 3 - a[:, 0])}, {"termination": Known(lambda o, a, n: 3 - a[:, 0])}],
)
def test_a_margin_is_not_taken_for_a_boolean(settings):
    with pytest.raises(ValueError, match="Return booleans"):
        OnDemandAgent(LEVEL, DOSE, **settings).act([0])


@pytest.mark.parametrize("answer", [7, 1.6])
def test_a_baseline_must_name_a_category_that_exists(answer):
    with pytest.raises(ValueError, match="baseline returned a bad action"):
        OnDemandAgent(LEVEL, Discrete(3), baseline=lambda _: answer).act([0])


def test_a_baseline_is_rounded_quietly_but_clipped_with_a_warning():
    assert OnDemandAgent(LEVEL, Box(0, 10, (1,), np.int64), baseline=lambda _: 10.4).act([0]) == 10
    with pytest.warns(UserWarning, match="clipped"):
        assert OnDemandAgent(LEVEL, DOSE, baseline=lambda _: 500).act([0]) == 10


def test_a_max_change_that_binds_nothing_gets_a_warning():
    with pytest.warns(UserWarning, match="integer Box"):
        OnDemandAgent(LEVEL, Discrete(20), limits=Limits(max_change=1))


def test_a_missing_batch_axis_is_found_before_the_first_action_whatever_its_width():
    with pytest.raises(ValueError, match="batch axis"):
        OnDemandAgent(LEVEL, Box(0, 1, (2,)), reward=Known(lambda o, a, n: a[0])).act([0])


def test_an_error_inside_a_function_names_it():
    with pytest.raises(ValueError, match="Known reward raised this on a batch"):
        OnDemandAgent(LEVEL, DOSE, reward=Known(lambda o, a, n: 1 if a > 1 else 0)).act([0])


@pytest.mark.parametrize("steps", [2, 3])
def test_forecasts_from_very_few_steps_are_wide(steps):
    covered = []
    for seed in range(20):
        outcomes = np.random.default_rng(seed).poisson(30, steps + 50)
        agent = OnDemandAgent(LEVEL, DOSE, transition=Learned(["action"], target="level"))
        agent.learn_from(Step([0], [1], 0, [outcome]) for outcome in outcomes[:steps])
        _, low, high = agent.forecast([0], [1]).next_observation
        covered.append((low <= outcomes[steps:]) & (outcomes[steps:] <= high))
    assert np.mean(covered) > 0.7


@pytest.mark.parametrize("subsolver", [None, SB3Subsolver(DQN)], ids=["planner", "DQN"])
def test_a_pickled_agent_goes_on_as_the_original_does(subsolver):
    agent = OnDemandAgent(LEVEL, DOSE, subsolver=subsolver, seed=0)
    for _ in range(6):
        dose = agent.act([0])
        agent.observe([0], dose, -abs(dose[0] - 3), [0])
    assert pickle.loads(pickle.dumps(agent)).act([0]) == agent.act([0])


def test_arguments_of_the_wrong_type_are_named():
    with pytest.raises(TypeError, match="inputs must be names"):
        Learned(inputs=5)
    with pytest.raises(ValueError, match="level must be between 0 and 1"):
        OnDemandAgent(LEVEL, DOSE).forecast([0], [1], level="0.9")
