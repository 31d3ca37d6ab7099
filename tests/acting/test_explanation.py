import threading

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from scipy import stats
from toy_problems import UNIT, bandit, peak, random_steps

from ondemand_agent import EpsilonGreedy, Given, Known, Learned, Limits, OnDemandAgent, Step

AMOUNT = Box(0, 300, (), np.float64)
PEAK = Known(lambda _, action, __: 1 - (action - 0.7) ** 2)
SATURDAY = {"weekend": 1, "promotion": 0, "demand": 0}


def shop(**settings):
    """Demand is 100, with 60 more on one day in four and 20 more on every other day."""
    agent = OnDemandAgent(
        Dict(weekend=Discrete(2), promotion=Discrete(2), demand=AMOUNT),
        AMOUNT,
        transition={"weekend": Given(), "promotion": Given(), "demand": Learned(["weekend", "promotion"], "level")},
        reward=Known(lambda _, order, then: 3 * np.minimum(order, then["demand"]) - order),
        seed=0,
        **settings,
    )
    for day, noise in enumerate(np.random.default_rng(0).normal(0, 10, 160)):
        now = {"weekend": int(day % 8 < 2), "promotion": day % 2, "demand": 0}
        demand = 100 + 60 * now["weekend"] + 20 * now["promotion"] + noise
        agent.learn_from([Step(now, None, None, now | {"demand": demand})])
    return agent


def profit(order):
    return stats.norm(160, 10).expect(lambda demand: 3 * min(order, demand) - order)


def test_the_range_is_where_two_percent_are_lost():
    told = bandit(reward=PEAK).explain(0)
    assert (told.kind, told.gain) == ("best", None)
    assert (told.low, told.action, told.high) == pytest.approx((0.7 - 0.02**0.5, 0.7, 0.7 + 0.02**0.5), abs=0.02)


def test_the_range_keeps_to_the_limits():
    agent = bandit(reward=PEAK, limits=Limits(max_change=0.05))
    agent.observe(0, 0.68, 1, 0)
    told = agent.explain(0)
    assert (told.low, told.high) == pytest.approx((0.63, 0.73))


def test_the_drivers_are_the_true_effects_against_the_usual_day():
    drivers = shop().explain(SATURDAY).drivers
    assert list(drivers.next_observation["demand"]) == ["weekend", "promotion"]
    assert drivers.next_observation["demand"] == pytest.approx({"weekend": 45, "promotion": -10}, abs=3)
    assert next(iter(drivers.reward)) == "weekend"


def test_the_plan_follows_what_is_upcoming():
    told = shop().explain(SATURDAY, [{"weekend": 0}, {"action": 7}, {"promotion": 1}])
    assert told.plan == pytest.approx((104, 7, 124), abs=5)
    assert len(bandit(reward=PEAK).explain(0).plan) == 5
    assert len(bandit(reward=PEAK, horizon=3).explain(0).plan) == 2


def test_the_gain_over_the_baseline_is_the_true_one():
    told = shop(baseline=lambda _: 150).explain(SATURDAY)
    assert told.kind == "best"
    assert 0 < told.gain.low < profit(float(told.action)) - profit(150) < told.gain.high < 25


def test_the_gain_counts_what_the_step_earns_later():
    known = {"transition": Known(lambda o, a: o / 2 + a), "reward": Known(lambda o, a, n: o - a / 2)}
    agent = OnDemandAgent(Box(0, 2, (), np.float64), UNIT, baseline=lambda _: 0, discount=0.9, seed=0, **known)
    agent.learn_from([Step(0, 0, 0, 0)] * 3)
    told = agent.explain(0)
    assert told.action == 1
    assert told.gain.mean == pytest.approx(-1 / 2 + 0.9 / (1 - 0.9 / 2))


def test_the_baselines_action_and_trials_are_named():
    following = bandit(baseline=lambda _: 0.2).explain(0)
    assert following[:6] == (0.2, "baseline", 0.2, 0.2, None, ())
    assert bandit(baseline=lambda _: 0.7, reward=PEAK).explain(0).gain == pytest.approx((0, 0, 0), abs=1e-3)
    assert bandit().explain(0).kind == "trial"
    agent = bandit(exploration=EpsilonGreedy(decay=1))
    agent.learn_from(random_steps(0, UNIT, peak, 12))
    told = agent.explain(0)
    assert told.kind == "trial"
    assert told.plan[0] == pytest.approx(0.7, abs=0.05)


def test_a_policy_that_cannot_be_copied_is_solved_again():
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def solve(self, problem):
            return Locked()

        def __call__(self, state):
            return 0.5

    assert bandit(reward=PEAK, subsolver=Locked()).explain(0).plan == (0.5,) * 5


def test_a_capped_blocks_drivers_are_those_of_its_hidden_number():
    units = Box(0, 500, (), np.int64)
    agent = OnDemandAgent(
        Dict(busy=Discrete(2), sold=units),
        units,
        transition={"busy": Given(), "sold": Learned(["busy"], at_most=lambda _, order: order)},
        reward=Known(lambda _, order, following: 3 * following["sold"] - order),
        seed=0,
    )
    days = [{"busy": day % 2, "sold": 100 + 200 * (day % 2) + day % 5} for day in range(30)]
    agent.learn_from(Step(day | {"sold": 0}, None, None, day) for day in days)
    assert agent.explain(days[0]).drivers.next_observation["sold"]["busy"] == pytest.approx(-100, abs=10)
