import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from scipy import optimize, stats
from toy_problems import UNIT, Spy, documented

from ondemand_agent import Known, Learned, OnDemandAgent, Step
from ondemand_agent.model.caps import tail_moments

AMOUNT = Box(0, 500, (), np.float64)


def shop(space=AMOUNT, at_most=lambda _, order: order, model=None, **settings):
    return OnDemandAgent(
        space,
        space,
        transition=Learned([], at_most=at_most, model=model),
        reward=Known(lambda _, order, sold: (3 * sold - order).reshape(len(sold), -1).sum(axis=1)),
        seed=0,
        **settings,
    )


def sales(orders, demands):
    return [
        Step(0 * order, order, None, np.minimum(order, demand)) for order, demand in zip(orders, demands, strict=True)
    ]


def test_a_gauge_that_saturates_is_forecast_alike_from_any_origin():
    def forecast(origin):
        rng, gauge = np.random.default_rng(0), Box(0, 1e6, (), np.float64)
        capped = Learned(["action"], at_most=lambda _, push: np.full(len(push), origin + 42))
        agent = OnDemandAgent(gauge, AMOUNT, transition=capped, reward=Known(lambda _, __, reading: reading), seed=0)
        pushes = rng.uniform(5, 15, 50)
        agent.learn_from(Step(origin, push, None, origin + min(30 + push + rng.normal(), 42)) for push in pushes)
        return np.subtract(agent.forecast(origin, 8).next_observation, origin)

    assert forecast(1e5) == pytest.approx(forecast(0), abs=0.2)


def test_tail_moments_are_those_of_a_truncated_normal():
    bounds = np.array([-20.0, 0, 3, 5, 25])
    truncated = stats.truncnorm((bounds - 3) / 2, np.inf, 3, 2)
    np.testing.assert_allclose(tail_moments(3, 2, bounds), [truncated.mean(), truncated.std()], rtol=1e-6)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_the_hidden_demand_is_that_of_a_tobit_fit(one_by_one):
    rng = np.random.default_rng(0)
    orders, demands = rng.uniform(85, 115, 150), rng.normal(100, 10, 150)

    def misfit(parameters):
        normal = stats.norm(*parameters)
        return -np.where(demands >= orders, normal.logsf(orders), normal.logpdf(demands)).sum()

    mean, sd = optimize.minimize(misfit, [100, 10], method="Nelder-Mead").x
    agent, steps = shop(), sales(orders, demands)
    for batch in [steps[:100], *([step] for step in steps[100:])] if one_by_one else [steps]:
        agent.learn_from(batch)
        expected = agent.forecast(0, 500, level=0.6827).next_observation
    assert expected.mean == pytest.approx(mean, abs=1)
    assert (expected.high - expected.low) / 2 == pytest.approx(sd, rel=0.12)


def test_each_count_of_a_wide_block_has_its_own_cap():
    rng, rates = np.random.default_rng(0), np.array([4, 6, 8, 10, 12, 14])
    agent = shop(Box(0, 99, (6,), np.int64))
    agent.learn_from(sales(rates + rng.integers(-1, 3, (200, 6)), rng.poisson(rates, (200, 6))))
    np.testing.assert_allclose(agent.forecast([0] * 6, [99] * 6).next_observation.mean, rates, rtol=0.1)


def test_a_model_of_the_users_sees_through_caps_too():
    rng, agent = np.random.default_rng(0), shop(model=documented("Ridge")())
    agent.learn_from(sales(rng.uniform(85, 115, 200), rng.normal(100, 10, 200)))
    assert agent.forecast(0, 500).next_observation.mean == pytest.approx(100, abs=2)


def test_forecasts_rewards_and_simulated_steps_get_the_capped_value():
    demands = np.random.default_rng(0).normal(100, 10, 200)
    agent = shop(subsolver=(spy := Spy(0)))
    agent.learn_from(Step(0, None, None, demand) for demand in demands)
    sold = np.minimum(demands, 100).mean()
    expected = agent.forecast(0, 100)
    assert expected.next_observation.high == 100
    assert expected.next_observation.mean == pytest.approx(sold, abs=0.6)
    assert expected.reward.mean == pytest.approx(3 * expected.next_observation.mean - 100)
    agent.act(0)
    problem = spy.problems[-1]
    assert problem.step(problem.start[None], [100])[1] == pytest.approx(3 * sold - 100, abs=2)
    assert problem.step(np.tile(problem.start, (99, 1)), [100] * 99, np.random.default_rng(0))[1].max() == 200


def test_a_shop_that_always_sold_out_raises_its_order_to_the_best():
    demands, agent, orders = np.random.default_rng(1000).normal(100, 10, 40), shop(), []
    agent.learn_from(sales([50.0] * 10, [100] * 10))
    for demand in demands:
        orders.append(order := agent.act(0))
        agent.observe(0, order, 3 * min(order, demand) - order, min(order, demand))
    assert max(orders) < 200
    assert np.mean(orders[-10:]) == pytest.approx(stats.norm(100, 10).ppf(2 / 3), abs=12)  # The sample's own is 109.


def test_an_infinite_cap_is_none():
    agent = shop(at_most=lambda _, order: np.full(len(order), np.inf))
    agent.learn_from(Step(0, 5, None, 5) for _ in range(8))
    assert agent.forecast(0, 5).next_observation.mean == pytest.approx(5, abs=0.1)


def test_a_bad_cap_is_refused():
    capped = Learned(at_most=lambda _, order: order)
    with pytest.raises(TypeError, match="at_most cannot be 5"):
        Learned(at_most=5)
    with pytest.raises(ValueError, match="Make it a Box"):
        OnDemandAgent(Discrete(3), UNIT, transition=capped)
    with pytest.raises(ValueError, match="caps one block"):
        OnDemandAgent(Dict(a=UNIT, b=UNIT), UNIT, transition=capped)
    with pytest.raises(ValueError, match="reward cannot have at_most"):
        OnDemandAgent(UNIT, UNIT, reward=capped)
    with pytest.raises(TypeError, match="known exactly"):
        shop(at_most=lambda _, order, rng: order)
    with pytest.raises(ValueError, match=r"at_most of the observation returned a bad cap.*batch axis"):
        shop(at_most=lambda _, order: 5).act(0)
