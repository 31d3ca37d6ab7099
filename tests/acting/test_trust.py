"""With a date, advice stays where the evidence is."""

import warnings

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict
from scipy.optimize import isotonic_regression

from ondemand_agent import Given, Known, Learned, Limits, OnDemandAgent, Step
from ondemand_agent.model.shape import isotonic

COUNT = Box(0, 10**6, (), np.int64)
TODAY = {"day": 60, "sold": 150}
PRICES = np.random.default_rng(0).uniform(1.8, 2.2, 60).round(2)


def seller(prices=PRICES, elasticity=-2.5, learned=None, order=range(60), unit=1, **options):
    agent = OnDemandAgent(
        Dict(day=COUNT, sold=COUNT),
        Box(1, 25, (), np.float64),
        transition={"day": Given(time=True), "sold": learned or Learned(inputs=["action"])},
        reward=Known(lambda _, price, following: (price - 1) * following["sold"]),
        seed=0,
        **options,
    )
    sold = np.random.default_rng(1).poisson(160 * (PRICES / 2) ** elasticity)
    agent.learn_from(
        Step({"day": day * unit, "sold": 0}, prices[day], None, {"day": day * unit + 1, "sold": sold[day]})
        for day in order
    )
    return agent


def test_beyond_the_record_is_a_trial_of_at_most_a_tenth():
    why = seller(elasticity=-0.5).explain(TODAY)
    assert PRICES.max() < why.action <= 1.1 * PRICES.max() + 1e-9
    assert why.kind == "trial"


def test_without_exploration_the_action_stays_within_the_record():
    why = seller(elasticity=-0.5, exploration=None).explain(TODAY)
    assert (why.action, why.kind) == (pytest.approx(PRICES.max()), "best")


def test_a_rule_outside_the_record_gets_the_nearest_allowed_action():
    agent = seller(elasticity=-0.5, limits=Limits(allowed=lambda _, price: price >= 3))
    assert agent.act(TODAY) == pytest.approx(3, abs=0.05)


def test_a_mistyped_action_is_listed_and_stretches_nothing():
    agent = seller(np.where(np.arange(60) == 20, 10, 1) * PRICES, elasticity=-0.5)
    assert agent.act(TODAY) <= 1.1 * PRICES.max() + 1e-9
    assert [(odd.step, odd.field) for odd in agent.odd_steps()] == [(20, "action")]


def test_max_change_counts_from_the_latest_date_whatever_the_order_of_the_history():
    agent = seller(np.linspace(1.5, 4, 60), order=reversed(range(60)), limits=Limits(max_change=0.1))
    assert abs(agent.act(TODAY) - 4) <= 0.1 + 1e-9


def test_moves_that_kept_to_max_change_are_no_typos():
    prices = np.append(PRICES[:58], PRICES[57] + [1.9, 3.8])
    assert seller(prices, limits=Limits(max_change=2)).act(TODAY) == pytest.approx(prices[-1] - 2)


def test_a_typo_that_is_made_twice_is_still_one():
    with pytest.warns(UserWarning, match="looks mistyped"):
        assert seller(np.append(PRICES[:58], [20, 20]), limits=Limits(max_change=0.1)).act(TODAY) < 2.3


def test_max_change_counts_from_an_action_that_the_rule_forced():
    limits = Limits(max_change=0.5, allowed=lambda seen, price: (seen["day"] != 59) | (price >= 9))
    assert seller(np.append(PRICES[:59], 9), limits=limits).act(TODAY) == pytest.approx(8.5)


def test_a_far_baseline_is_approached_as_fast_as_max_change_allows():
    agent = seller(elasticity=-0.5, baseline=lambda _: 5, limits=Limits(max_change=1), exploration=None)
    assert agent.act(TODAY | {"sold": 0}) == pytest.approx(PRICES[-1] + 1)


@pytest.mark.parametrize(("direction", "sign"), [("falls_with", -1), ("rises_with", 1)])
def test_a_declared_direction_holds_against_the_record(direction, sign):
    agent = seller(elasticity=-2 * sign, learned=Learned(inputs=["action"], **{direction: ["action"]}))
    means = [agent.forecast(TODAY, price).next_observation.mean["sold"] for price in np.linspace(1, 5, 17)]
    assert (sign * np.diff(means) > -0.005 * means[0]).all()  # Means are of draws that are cut off at 0.


def test_a_direction_must_name_an_input():
    with pytest.raises(ValueError, match="names 'price'"):
        seller(learned=Learned(inputs=["action"], falls_with=["price"]))


def test_the_monotone_fit_is_scipys():
    rng = np.random.default_rng(0)
    curves, weights = rng.normal(size=(20, 9)), rng.uniform(0.1, 3, 9)
    expected = [isotonic_regression(curve, weights=weights).x for curve in curves]
    np.testing.assert_allclose(isotonic(curves, weights), expected)


def test_a_date_in_seconds_is_warned_of():
    with pytest.warns(UserWarning, match="does not seem to count days"):
        seller(unit=3600).act(TODAY | {"day": 60 * 3600})


def test_hours_that_a_float32_date_rounds_away_are_warned_of():
    def act(dtype, per_day):
        agent = OnDemandAgent(Box(0, 1e6, (), dtype), Box(0, 1, ()), transition=Given(time=True), seed=0)
        agent.learn_from(Step(739000 + row / per_day, 0, 0, 739000 + (row + 1) / per_day) for row in range(12))
        agent.act(739000 + 12 / per_day)

    with warnings.catch_warnings(action="error"):
        act(np.float64, 24)
        act(np.float32, 1)
    with pytest.warns(UserWarning, match="hours are lost"):
        act(np.float32, 24)


def shop(most):
    """The reward reads the sales off the stock, so that it gains by what the space clips away."""
    units = Box(0, 99, (), np.int64)
    agent = OnDemandAgent(
        Dict(demand=units, stock=Box(0, most, (), np.int64)),
        units,
        transition={
            "demand": Learned(inputs=[]),
            "stock": Known(lambda now, order, *, outcome: np.maximum(now["stock"] + order - outcome["demand"], 0)),
        },
        reward=Known(lambda now, order, after: 3.0 * (now["stock"] + order - after["stock"]) - order - after["stock"]),
        seed=0,
    )
    now = {"demand": 20, "stock": 5}
    agent.learn_from(Step(now, None, None, now | {"demand": n}) for n in np.random.default_rng(0).poisson(20, 30))
    return agent, now


def test_a_plan_that_gains_by_clipping_is_warned_of():
    agent, now = shop(most=30)
    with pytest.warns(UserWarning, match="stock.* leaves its space"):
        agent.act(now)


def test_an_empty_upcoming_says_nothing():
    (first, now), (second, _) = shop(most=5000), shop(most=5000)
    assert first.act(now) == second.act(now, [{}])
