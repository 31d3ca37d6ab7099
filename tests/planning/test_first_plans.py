"""Plans that are good at once, beside the exact optimum."""

import numpy as np
import pytest
from gymnasium import spaces
from scipy.stats import poisson

from ondemand_agent import Given, Known, Learned, Limits, NoActionError, OnDemandAgent, Step

UNITS = spaces.Box(0, 500, (), np.int64)


def battery(steps, capacity=3):
    return OnDemandAgent(
        spaces.Dict(price=spaces.Box(0, 100, ()), stored=UNITS),
        spaces.Box(-1, 1, (), np.int64),
        horizon=steps,
        transition={"price": Given(), "stored": Known(lambda seen, charged: seen["stored"] + charged)},
        reward=Known(lambda seen, charged, _: -seen["price"] * np.where(charged > 0, charged, 0.9 * charged)),
        limits=Limits(allowed=lambda seen, charged: np.abs(seen["stored"] + charged - capacity / 2) <= capacity / 2),
        seed=0,
    )


def most_from_battery(prices):
    best = np.array([0, *[-np.inf] * 3])
    for price in prices:
        best = np.max([best, np.append(-np.inf, best[:-1] - price), np.append(best[1:] + 0.9 * price, -np.inf)], axis=0)
    return best.max()


@pytest.mark.parametrize("seed", [0, 1])
def test_a_first_plan_under_known_prices_earns_what_dynamic_programming_does(seed):
    prices = np.random.default_rng(seed).integers(10, 60, 16)
    agent, now, upcoming = battery(16), {"price": prices[0], "stored": 0}, [{"price": own} for own in prices[1:]]
    explanation, problem = agent.explain(now, upcoming), agent.problem(now, upcoming)
    plan = np.array([explanation.action, *explanation.plan])
    assert -prices @ np.where(plan > 0, plan, 0.9 * plan) >= 0.98 * most_from_battery(prices)
    assert problem.rollout(problem.start, plan[None])[0] == pytest.approx(-prices * np.where(plan > 0, 1, 0.9) * plan)


def test_a_peak_forty_upcoming_steps_away_is_built_up_for():
    stock, amount = spaces.Box(0, 100, (), np.float64), spaces.Box(0, 1, (), np.float64)
    agent = OnDemandAgent(
        spaces.Dict(price=stock, stock=stock),
        amount,
        horizon=100,
        transition={"price": Given(), "stock": Known(lambda seen, made: seen["stock"] * (seen["price"] == 0) + made)},
        reward=Known(lambda seen, made, _: (seen["price"] - 0.5) * seen["stock"] - made),
        seed=0,
    )
    now, quiet = {"price": 0, "stock": 0}, [{"price": 0}] * 39
    assert agent.act(now, [*quiet, {"price": 40}, {"price": 0}]) == pytest.approx(1, abs=0.02)
    assert agent.act(now, [*quiet, {"price": 15}, {"price": 0}]) == pytest.approx(0, abs=0.02)


def test_a_level_that_is_dear_to_change_rises_evenly_toward_an_upcoming_need():
    level = spaces.Box(0, 100, (), np.float64)
    agent = OnDemandAgent(
        spaces.Dict(need=level, level=level),
        level,
        horizon=11,
        transition={"need": Given(), "level": Known(lambda _, chosen: chosen)},
        reward=Known(
            lambda seen, chosen, _: -50 * (seen["need"] - seen["level"]).clip(0) - (chosen - seen["level"]) ** 2
        ),
        seed=0,
    )
    upcoming = [{"need": 0}] * 9 + [{"need": 80}]
    assert agent.act({"need": 0, "level": 0}, upcoming) == pytest.approx(80 / 10, abs=2)


@pytest.mark.parametrize(("days", "most"), [(3, 20), (6, 100)])
def test_stock_is_bought_ahead_of_a_price_rise_however_much_could_be_ordered(days, most):
    amount = spaces.Box(0, most, (), np.float64)
    agent = OnDemandAgent(
        spaces.Dict(price=amount, stock=amount),
        amount,
        horizon=days,
        transition={"price": Given(), "stock": Known(lambda seen, bought: (seen["stock"] + bought - 3).clip(0, most))},
        reward=Known(lambda seen, bought, _: 10 * np.minimum(seen["stock"] + bought, 3) - seen["price"] * bought),
        seed=0,
    )
    assert agent.act({"price": 1, "stock": 0}, [{"price": 8}] * (days - 1)) == pytest.approx(3 * days, abs=0.5)


def test_limits_that_allow_nothing_raise_an_error_of_their_own():
    with pytest.raises(NoActionError):
        battery(4).act({"price": 10, "stored": 9})


@pytest.mark.parametrize("upcoming", [None, [{"promotion": 0}]])
def test_a_first_order_with_a_lead_time_is_that_of_value_iteration(upcoming):
    stocks, demands, orders = np.arange(110), np.arange(50), np.arange(40)
    left = np.array([np.bincount((x - demands).clip(0), poisson.pmf(demands, 20), 110) for x in stocks])
    values, earned = np.zeros((110, 40)), 3 * stocks - 3.1 * left @ stocks  # By what is on hand, and on its way.
    for _ in range(80):
        later = values[(stocks[:, None] + orders).clip(max=109)].reshape(110, -1)
        worth = earned[:, None, None] - orders + 0.95 * (left @ later).reshape(110, 40, 40)
        values = worth.max(axis=2)

    def on_hand(seen, _):
        return seen["stock"] + seen["due"]

    agent = OnDemandAgent(
        spaces.Dict(promotion=spaces.Discrete(2), sold=UNITS, stock=UNITS, due=UNITS, sent=UNITS),
        spaces.Box(0, 99, (), np.int64),
        transition={
            "promotion": Given(),
            "sold": Learned(["promotion"], at_most=on_hand),
            "stock": Known(lambda seen, order, *, outcome: on_hand(seen, order) - outcome["sold"]),
            "due": Known(lambda seen, _: seen["sent"]),
            "sent": Known(lambda _, order: order),
        },
        reward=Known(lambda _, order, after: 3 * after["sold"] - order - 0.1 * after["stock"]),
        seed=0,
    )
    now = {"promotion": 0, "sold": 20, "stock": 5, "due": 20, "sent": 20}
    sales = np.random.default_rng(0).permutation(poisson.ppf((np.arange(60) + 0.5) / 60, 20))
    agent.learn_from(Step(now | {"stock": 99}, None, None, now | {"sold": sold}) for sold in sales)
    assert agent.act(now, upcoming) == pytest.approx(worth[25, 20].argmax(), abs=2)


def test_schedules_that_start_from_the_last_one_earn_what_dynamic_programming_does():
    prices = np.random.default_rng(2).integers(10, 60, 16)
    agent, now, earned = battery(16), {"price": prices[0], "stored": 0}, 0
    for step, price in enumerate(prices):
        charged = agent.act(now, [{"price": own} for own in prices[step + 1 : step + 9]])
        reward = -price * charged * (1 if charged > 0 else 0.9)
        following = {"price": prices[min(step + 1, 15)], "stored": now["stored"] + charged}
        agent.observe(now, charged, reward, following)
        now, earned = following, earned + reward
    assert earned >= 0.95 * most_from_battery(prices)
