"""Gains that lie more than a few dozen steps ahead, beside the exact optimum."""

import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_problems import UNIT, play

from ondemand_agent import Known, OnDemandAgent, Step

STORE = Box(0, 200, (), np.float64)


def builder(cost, horizon, **settings):
    """Each unit built earns 1 in every later step."""
    return OnDemandAgent(STORE, UNIT, horizon=horizon, reward=Known(lambda o, a, n: o - cost * a), seed=0, **settings)


@pytest.mark.parametrize("cost", [30, 80])
@pytest.mark.parametrize(("steps_to_spare", "built"), [(30, 1), (-5, 0)])
def test_a_slow_investment_is_made_if_there_is_time_to_repay_it(cost, steps_to_spare, built):
    agent = builder(cost, cost + steps_to_spare, transition=Known(lambda o, a: o + a))
    assert agent.act(0) == pytest.approx(built, abs=0.05)


def test_a_slow_investment_is_learned_from_history():
    agent = builder(30, 100)
    agent.learn_from(Step(o, a, None, o + a) for o, a in np.random.default_rng(0).random((200, 2)) * [100, 1])
    assert agent.act(0) == pytest.approx(1, abs=0.05)


def test_an_investment_that_is_paid_for_on_delivery_is_made():
    agent = OnDemandAgent(
        Box(0, 100, (2,), np.float64),
        UNIT,
        horizon=100,
        transition=Known(lambda o, a: np.column_stack([o.sum(axis=1), a])),
        reward=Known(lambda o, a, n: o[:, 0] - 30 * o[:, 1]),
        seed=0,
    )
    assert agent.act([0, 0]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_seats_are_kept_for_a_higher_fare(seed):
    agent = OnDemandAgent(
        Box(0, 100, (2,), np.float64),  # Seats, and the day.
        Box(0, 10, (), np.int64),
        horizon=60,
        transition=Known(lambda o, a: np.column_stack([(o[:, 0] - a).clip(0), o[:, 1] + 1])),
        reward=Known(lambda o, a, n: np.where(o[:, 1] < 45, 100, 300) * (o - n)[:, 0]),
        seed=seed,
    )
    assert sum(play(agent, np.array([100.0, 0]), lambda o, a: (0, [max(o[0] - a, 0), o[1] + 1]), 20)) <= 5


@pytest.mark.parametrize("seed", range(6))
def test_a_budget_with_falling_returns_is_spread_over_the_episode(seed):
    known = {"transition": Known(lambda o, a: (o - a).clip(0)), "reward": Known(lambda o, a, n: np.sqrt(o - n))}
    agent = OnDemandAgent(STORE, STORE, horizon=50, seed=seed, **known)
    spent = np.cumsum(play(agent, 100.0, lambda o, a: (0, max(o - a, 0)), 50)).clip(max=100)
    assert np.sqrt(np.diff(spent, prepend=0)).sum() > 0.9 * 50 * np.sqrt(100 / 50)


def test_a_far_payback_is_not_believed_of_a_young_model():
    agent = builder(30, 100, exploration=None)
    agent.learn_from(Step(o, a, None, o + a) for o, a in np.random.default_rng(0).random((20, 2)) * [100, 1])
    assert agent.act(0) == pytest.approx(0, abs=0.05)
