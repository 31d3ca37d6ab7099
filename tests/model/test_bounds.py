"""Numbers that often lie on a bound of their space."""

import numpy as np
import pytest
from gymnasium.spaces import Box
from scipy import stats
from toy_problems import UNIT, documented

from ondemand_agent import Known, Learned, OnDemandAgent, Step

pytestmark = pytest.mark.filterwarnings("error")


def taught(space, steps, **settings):
    agent = OnDemandAgent(space, UNIT, reward=Known(lambda o, a, n: np.zeros(len(a))), seed=0, **settings)
    agent.learn_from(Step(before, action, None, after) for before, action, after in steps)
    return agent


def mean_step(agent, observation, action):
    problem = agent.problem(observation)
    return problem.observations(problem.step(problem.start[None], np.array([action]))[0])[0]


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_mean_of_a_number_that_is_cut_off_at_a_bound_is_that_of_a_censored_normal(sign, one_by_one):
    rng, tried, means = np.random.default_rng(1000), [0.1, 0.5, 0.9], []
    space, first = Box(*sorted([0, sign * 50]), (), np.float64), 100 if one_by_one else 300
    for actions in rng.random((8, 300)):
        values = sign * np.maximum(rng.normal(6 * actions - 4, 2), 0)
        steps = list(zip(0 * values, actions, values, strict=True))
        agent = taught(space, steps[:first], transition=Learned(["action"]), memory=0)
        for start in range(first, 300, 4):
            agent.forecast(0, 0.5)
            agent.learn_from(Step(before, action, None, after) for before, action, after in steps[start : start + 4])
        means.append([(agent.forecast(0, a).next_observation.mean, mean_step(agent, 0, a)) for a in tried])
    expected = [stats.norm(6 * action - 4, 2).expect(lambda value: value, lb=0) for action in tried]
    for found in sign * np.mean(means, axis=0).T:
        assert found == pytest.approx(expected, rel=0.12, abs=0.1)


def test_a_model_of_the_users_gets_the_values_as_recorded():
    class Recording(documented("Ridge")):
        def fit(self, data, previous):
            outputs.append(data.y[:, 0])
            return super().fit(data, previous)

    values, outputs = np.maximum(np.random.default_rng(1000).normal(0, 1, 40), 0), []
    steps = zip(0 * values, np.linspace(0, 1, 40), values, strict=True)
    taught(Box(0, 9, (), np.float64), steps, transition=Learned(model=Recording())).forecast(0, 0.5)
    assert np.isin(np.concatenate(outputs), outputs[0]).all()
    assert outputs[0] == pytest.approx((values - values.mean()) / values.std())


def test_an_empty_store_stays_empty_without_an_order():
    rng = np.random.default_rng(1000)
    phantoms = []
    for _ in range(4):
        steps, stock = [], 0.0
        for order in rng.random(100):
            steps.append((stock, order, stock := max(stock + 8 * order - rng.normal(5, 2), 0)))
        phantoms.append(taught(Box(0, 100, (), np.float64), steps).forecast(0, 0).next_observation.mean)
    assert np.mean(phantoms) < 0.15


@pytest.mark.parametrize("at_most", [None, lambda _, action: np.full(len(action), 5)])
def test_the_mean_step_of_a_slow_seller_is_its_rate(at_most):
    rng = np.random.default_rng(1000)
    sales = rng.poisson(0.4, 400)
    steps = zip(0 * sales, rng.random(400), sales, strict=True)
    agent = taught(Box(0, 99, (), np.int64), steps, transition=Learned([], at_most=at_most))
    assert mean_step(agent, 0, 0.5) == pytest.approx(sales.mean(), rel=0.2)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_a_wide_block_may_have_numbers_that_never_leave_their_bound(unit):
    rng = np.random.default_rng(1000)
    values = unit * np.maximum(rng.normal([0] * 13 + [-99], 1, (150, 14)), 0)
    steps = zip(0 * values, rng.random(150), values, strict=True)
    agent = taught(Box(0, np.inf, (14,), np.float64), steps, transition=Learned([]))
    means = agent.forecast(np.zeros(14), 0.5).next_observation.mean
    assert means[:-1] / unit == pytest.approx(values.mean(axis=0)[:-1] / unit, abs=0.1)
