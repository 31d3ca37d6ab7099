import numpy as np
import pytest
from shops import Shop, profit

from benchmarks.suites.records.prices import play_prices
from ondemand_agent import GaussianProcess, Step
from ondemand_agent.agent import internals

WEEK = np.array([20, 20, 20, 25, 30, 60, 40])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_lasting_shift_is_followed_within_two_weeks(rng):
    demands = np.vstack([rng.poisson([24, 36], (56, 2)), rng.poisson([8, 12], (50, 2))])
    shop = Shop(demands, 70)
    assert profit(shop.play(), demands[70:]).mean() > 0.9 * profit(np.array([9, 13]), demands[70:]).mean()
    assert not shop.agent.odd_steps()


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("watched_from", [98, 115])
def test_the_usual_order_is_back_by_the_second_day_after_a_closure(rng, dated, watched_from):
    demands = rng.poisson(24, 120)
    demands[100:114] = 0
    orders, usual = Shop(demands, watched_from, dated=dated, target="level").play()[-5:], rng.poisson(24, (9999, 1))
    assert min(profit(order, usual).mean() for order in orders) > 0.95 * profit(np.array([26]), usual).mean()


def test_the_weekday_comes_from_the_date_though_days_are_missing(rng):
    days = 739_000 + np.sort(rng.choice(200, 141, replace=False))
    shop = Shop(rng.poisson(WEEK[days[:-1] % 7]), days=days)
    week = days[-1] + np.arange(7)
    assert [shop.expected(day=day) for day in week] == pytest.approx(WEEK[week % 7], rel=0.15)


def test_the_hour_comes_from_the_date(rng):
    hours = np.arange(24 * 14 + 1)
    shop = Shop(rng.poisson(np.where(hours[:-1] % 24 == 12, 80, 20)), days=739_000 + hours / 24)
    assert [shop.expected(day=739_014 + hour / 24) for hour in (11, 12, 13)] == pytest.approx([20, 80, 20], rel=0.2)


def test_a_yearly_season_is_foreseen(rng):
    def mean(days):
        return 100 + 50 * np.sin(2 * np.pi * days / 365.25)

    shop, ahead = Shop(rng.poisson(mean(np.arange(800)))), np.array([830, 900, 1000])
    assert [shop.expected(day=day) for day in ahead] == pytest.approx(mean(ahead), rel=0.1)


@pytest.mark.parametrize(("hours", "later"), [(4, 100), (72, 160)])
def test_a_rush_of_some_hours_is_told_from_a_new_level(rng, hours, later):
    demand = rng.normal(np.where(np.arange(24 * 21) < 24 * 21 - hours, 100, 160), 5).round()
    shop = Shop(demand, days=739_000 + np.arange(len(demand) + 1) / 24)
    assert shop.expected(day=739_025) == pytest.approx(later, rel=0.15)


def test_a_payday_is_foreseen(rng):
    def mean(days):
        return 100 + 15 * np.cos(np.pi * days / 30.44) ** 4

    shop, ahead = Shop(rng.normal(mean(np.arange(290)), 4).round()), np.array([297, 304, 312])
    assert [shop.expected(day=day) for day in ahead] == pytest.approx(mean(ahead), abs=4)


def test_the_mean_of_rare_demand_is_not_overstated(rng):
    demands = rng.negative_binomial(0.5, 0.6, (40, 12))
    forecasts = [Shop(own).expected() for own in demands.T]
    assert np.mean(forecasts) == pytest.approx(demands.mean(), rel=0.1)


def test_effects_that_multiply_carry_over_to_a_new_combination(rng):
    first, second = (np.arange(150) % 3 == each for each in (0, 1))
    shop = Shop(rng.lognormal(np.log(50 * 3**first * 4**second), 0.1).round(), given={"a": first, "b": second})
    assert shop.expected(a=1, b=1) == pytest.approx(600, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_one_dead_holiday_brings_no_wild_order_on_the_next(seed):
    rng, days = np.random.default_rng(seed), np.arange(91)
    demands, holiday = rng.lognormal(np.log(WEEK[days % 7]), 0.25).round(), np.isin(days, [28, 90])
    demands[28] = 0
    assert Shop(demands, 90, given={"holiday": holiday}).order() <= demands.max()


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_flood_after_nothing_but_drizzle_brings_no_wild_order(seed, dated):
    rng = np.random.default_rng(seed)
    rain = np.append(rng.random(30), 300)
    demands = rng.poisson(20 + 8 * rain[:30])
    assert Shop(demands, dated=dated, given={"rain": rain}).order() <= 2 * demands.max()


def test_a_price_is_told_apart_from_the_promotions_that_came_with_it():
    played = [play_prices(seed, weeks=6) for seed in range(1000, 1004)]
    assert np.mean([each["ratio"] for each in played]) > 0.9
    assert not any(each["below cost"] for each in played)


def test_a_feature_function_drifts_too_and_a_model_that_is_named_is_used_as_it_is(rng):
    demands = rng.poisson([20] * 100 + [40] * 30)
    assert Shop(demands, inputs=lambda seen, _: np.ones((len(seen["day"]), 1))).expected() == pytest.approx(40, abs=4)
    assert Shop(demands, model=GaussianProcess(), target="level").expected() == pytest.approx(demands.mean(), abs=1)


def test_rows_may_come_in_any_order(rng):
    demands = rng.poisson(np.linspace(20, 60, 80))
    ordered, shuffled = Shop(demands), Shop(demands, 0)
    for days in np.split(rng.permutation(80), [79]):
        shuffled.agent.learn_from(Step(shuffled.on(day), None, None, shuffled.on(day + 1)) for day in days)
        shuffled.order()
    shuffled.today = 80
    assert shuffled.expected() == pytest.approx(ordered.expected(), rel=0.01)


def test_adding_rows_one_by_one_is_adding_them_at_once(rng):
    demands = rng.poisson(WEEK[np.arange(110) % 7])
    daily, once = Shop(demands, 100), Shop(demands, 100)
    once.order()
    daily.play()
    for step in daily.agent.steps:
        once.agent.observe(*step)
    once.today = 110
    assert once.expected() == pytest.approx(daily.expected(), rel=1e-9)


def test_a_typo_that_only_the_weekday_shows_is_named(rng):
    demands = rng.poisson(10 * WEEK[np.arange(140) % 7])
    demands[70] = 600
    ((step, *_, value, expected),) = Shop(demands).agent.odd_steps()
    assert (step, value, expected) == (70, 600, pytest.approx(200, rel=0.1))


def sell(shop, orders):
    for order in orders:
        order = shop.order() if order is None else np.array([order])
        shop.demands[shop.today] = np.minimum(shop.demands[shop.today], order)
        shop.agent.observe(shop.on(shop.today), order, 0, shop.on(shop.today + 1))
        shop.today += 1


def test_demand_is_seen_through_sold_out_days(rng):
    shop = Shop(rng.normal(100, 10, 300).round(), 0, at_most=lambda _, order: order)
    sell(shop, rng.integers(85, 115, 300))
    assert shop.expected() == pytest.approx(100, abs=2.5)
    assert shop.order() == pytest.approx(104, abs=3)


@pytest.mark.parametrize("days", [10, 200])
def test_a_shop_that_always_sold_out_finds_its_demand_in_three_weeks(rng, days):
    shop = Shop(rng.normal(100, 10, days + 30).round(), 0, at_most=lambda _, order: order)
    sell(shop, [50] * days + [None] * 30)
    orders = internals(shop.agent).record.experience().actions[days:, 0]
    assert orders.max() < 200
    assert orders[21:] == pytest.approx(104, abs=12)


def test_a_weekday_that_always_sold_out_keeps_a_wide_interval(rng):
    shop = Shop(rng.poisson(np.where(np.arange(141) % 7, 100, 200)), 0, at_most=lambda _, order: order)
    sell(shop, [130] * 140)
    blind, seen = (shop.agent.forecast(shop.on(day), [1000]).next_observation for day in (140, 141))
    assert blind.mean["demand"] > 150
    assert blind.high["demand"] - blind.low["demand"] > 1.5 * (seen.high["demand"] - seen.low["demand"])


@pytest.mark.parametrize("demands", [[7], [7, 7], [7] * 40, [0] * 40])
def test_a_short_or_constant_record_is_forecast_as_it_is(demands):
    assert Shop(demands).expected() == pytest.approx(demands[0], abs=0.5)


def test_the_order_of_a_history_does_not_change_the_intervals(rng):
    shop = Shop(rng.normal(200, np.repeat([1, 10], [200, 40])).round().astype(int), today=0)
    steps, forecasts = [Step(shop.on(day), None, None, shop.on(day + 1)) for day in range(240)], []
    for history in (steps, steps[::-1]):
        (agent := Shop(shop.demands, today=0).agent).learn_from(history)
        forecasts.append([part["demand"][0] for part in agent.forecast(shop.on(240), [0]).next_observation])
    assert forecasts[0] == pytest.approx(forecasts[1])
