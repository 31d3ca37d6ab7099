import math

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from toy_problems import Spy, bandit, peak, play

from ondemand_agent import EpsilonGreedy, Known, Step, TrustFactor
from ondemand_agent.acting.replanning import steps_served

FREE = Known(lambda observation, action, following: np.zeros(len(action)))


def scheduled(steps, **settings):
    """The actions of an agent whose every policy takes 0, and each time t at which it made one."""
    spy = Spy(0)
    agent = bandit(Discrete(2), horizon=steps, reward=FREE, subsolver=spy, **settings)
    return play(agent, 0, peak, steps), [steps - problem.steps_left + 1 for problem in spy.problems]


@pytest.mark.parametrize(("longest", "times"), [(None, [1, 2, 4, 9]), (3, [1, 2, 4, 7, 10, 13])])
def test_a_policy_serves_its_term(longest, times):
    assert scheduled(15, replan=TrustFactor(1.5, longest))[1] == times


def test_the_papers_terms():
    assert all(steps_served(TrustFactor(), t) == math.floor(1.02**t) for t in range(1, 1000))


@pytest.mark.parametrize("t", [35_842, 35_843, 35_844, 10**9])
def test_a_long_episode_overflows_nothing(t):
    assert steps_served(TrustFactor(longest=7), t) == 7
    assert steps_served(TrustFactor(), t) > t
    assert steps_served(TrustFactor(growth=1), t) == 1


def test_exploratory_steps_count_against_a_policys_term():
    actions, times = scheduled(80, replan=TrustFactor(10, 4), exploration=EpsilonGreedy(0.98, lambda rng: 1))
    expected = []
    for t, explored in enumerate(actions, start=1):
        if not explored and (not expected or t >= expected[-1] + 4):
            expected.append(t)
    assert 20 < sum(actions) < 60
    assert times == expected


def test_new_history_ends_a_term_early():
    spy = Spy(0)
    agent = bandit(reward=FREE, subsolver=spy, replan=TrustFactor(100))
    play(agent, 0, peak, 3)
    assert len(spy.problems) == 1
    agent.learn_from([Step(0, 0, 0, 0)])
    agent.act(0)
    assert len(spy.problems) == 2


def test_the_chance_of_exploring_is_decay_to_the_power_t():
    runs = [scheduled(3, exploration=EpsilonGreedy(0.6, lambda rng: 1), seed=seed)[0] for seed in range(200)]
    assert np.mean(runs, axis=0) == pytest.approx([0.6, 0.36, 0.216], abs=0.09)


def test_exploring_is_uniform_by_default_ends_included():
    actions = play(bandit(Box(3, 5, (), np.int64), reward=FREE, exploration=EpsilonGreedy(1)), 0, peak, 450)
    assert np.bincount(actions)[3:] == pytest.approx([150] * 3, abs=30)
