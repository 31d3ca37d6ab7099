"""Items that share a budget or a capacity."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from ondemand_agent.tables import advise, replay
from ondemand_agent.tables.together.knapsack import pack

DATES = pd.date_range("2025-03-03", periods=61)
MEANS, PRICES = {"rye": 100, "bun": 60, "tart": 40}, {"rye": 2.0, "bun": 3.0, "tart": 8.0}
ORDERS = {
    "item": "product",
    "given": ["price"],
    "maximize": "price * min(ordered, demand) - ordered",
    "decide": {"ordered": {"min": 0, "max": 500, "step": 1}},
    "learn": {"demand": {"from": []}},
}
STOCK = ORDERS | {
    "maximize": "price * sold - ordered - 0.05 * stock",
    "learn": {"sold": {"from": [], "at_most": "stock[-1] + ordered"}},
    "compute": {"stock": "stock[-1] + ordered - sold"},
    "start": {"stock": 0},
}


def shop():
    rng, rows = np.random.default_rng(0), []
    for name, mean in MEANS.items():
        demand = np.append(rng.normal(mean, 10, len(DATES) - 1).round(), np.nan)
        rows.append(pd.DataFrame({"date": DATES, "product": name, "price": PRICES[name], "demand": demand}))
    return pd.concat(rows, ignore_index=True)


def within(*conditions, keys=ORDERS):
    return keys | {"require": list(conditions)}


def profit(orders):
    """The expected one, under the true demand."""
    z = {name: (orders[name] - mean) / 10 for name, mean in MEANS.items()}
    short = {name: 10 * (norm.pdf(own) - own * norm.sf(own)) for name, own in z.items()}
    return sum(PRICES[name] * (MEANS[name] - short[name]) - orders[name] for name in MEANS)


def best_profit(budget):
    bun, tart = np.meshgrid(np.arange(100), np.arange(100))
    rye = budget - bun - tart
    return profit({"rye": rye, "bun": bun, "tart": tart})[rye >= 0].max()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 2))
def test_the_knapsack_finds_what_trying_everything_does(seed, budgets):
    rng = np.random.default_rng(seed)
    losses = [np.append(0, rng.random(rng.integers(4))) for _ in range(4)]
    uses = [rng.integers(-2, 9, (len(own), budgets)) / 10 for own in losses]
    capacities = rng.integers(2, 15, budgets) / 10

    def loss(choices):
        fits = (sum(own[choice] for own, choice in zip(uses, choices, strict=True)) <= capacities + 1e-9).all()
        return sum(own[choice] for own, choice in zip(losses, choices, strict=True)) if fits else np.inf

    least = min(map(loss, itertools.product(*(range(len(own)) for own in losses))))
    packing = pack(losses, uses, capacities)
    assert (np.inf if packing is None else loss(packing.choices)) == pytest.approx(least, rel=1e-3)


def test_a_large_knapsack_matches_the_greedy_rule_that_is_best_for_convex_losses():
    steps = np.sort(np.random.default_rng(0).random((2000, 20)), axis=1)
    losses = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    choices, prices = pack(list(losses), [np.arange(20.0, -1, -1)[:, None]] * 2000, np.array([25_000.0]))
    cheapest = np.sort(steps, axis=None)[:15_000]
    assert choices.sum() == 15_000
    assert losses[np.arange(2000), choices].sum() == pytest.approx(cheapest.sum())
    assert prices == pytest.approx([cheapest[-1]], rel=0.01)


def test_a_budget_goes_where_it_earns_most_and_says_what_more_would_earn():
    advice = advise(within("total(ordered) <= 150"), shop())
    orders = advice.set_index("product")["ordered"]
    assert orders.sum() == 150
    assert profit(orders) > 0.99 * best_profit(150) > profit({name: 0.75 * mean for name, mean in MEANS.items()})
    (total,) = advice.attrs["totals"]
    assert (total["used"], total["limit"]) == (150, 150)
    assert total["worth"] == pytest.approx(best_profit(151) - best_profit(150), abs=0.1)
    assert any("would earn about" in note for note in advice.attrs["notes"])
    assert "a total is at its limit" in advice["why"][0]


def test_a_budget_with_room_changes_nothing():
    advice = advise(within("1000 >= TOTAL( price * ordered )"), shop())
    assert advice.equals(advise(ORDERS, shop()))
    assert advice.attrs["totals"][0]["worth"] == 0


def test_two_totals_hold_at_once_in_every_period_whatever_the_jobs():
    keys = within("total(ordered) <= oven", 'total(ordered * (product == "rye")) >= 80') | {"given": ["price", "oven"]}
    advice = advise(keys, shop().assign(oven=150), ahead=2)
    assert list(advice.groupby("date")["ordered"].sum()) == [150, 150]
    assert list(advice.query("product == 'rye'")["ordered"]) == [80, 80]
    assert advice.equals(advise(keys, shop().assign(oven=150), ahead=2, jobs=2))


def test_what_is_filled_in_counts_and_no_item_has_a_later_period_to_itself():
    table = shop()
    table.loc[(table["product"] == "rye") & table["demand"].isna(), "ordered"] = 100
    totals = advise(within("total(ordered) <= 150"), table).groupby("date")["ordered"].agg(["sum", "size"])
    assert totals.to_numpy().tolist() == [[50, 2], [150, 3]]


@pytest.mark.parametrize(("spent", "left"), [(100, 50), (170, 0)])
def test_an_order_counts_after_its_sales_are_in_too(spent, left):
    table = shop()
    table.loc[(table["product"] == "rye") & table["demand"].isna(), ["ordered", "demand"]] = spent, 98
    totals = advise(within("total(ordered) <= 150"), table).groupby("date")["ordered"].agg(["sum", "size"])
    assert totals.to_numpy().tolist() == [[left, 2], [150, 3]]


def test_a_new_item_gives_way_too():
    table = shop()[lambda own: own["date"] > DATES[-6]]
    assert advise(within("total(ordered) <= 50"), table)["ordered"].sum() == 50


def test_stock_carries_each_share_into_the_next_period_of_a_replay():
    table = shop().rename(columns={"demand": "sold"}).dropna().assign(ordered=lambda own: own["sold"] + 1)
    played = replay(within("total(stock[-1] + ordered) <= 180", keys=STOCK), table, DATES[-4])
    wanted = table.set_index(["date", "product"])["sold"]
    stock = pd.Series(57.0, list(MEANS))
    for date, rows in played.groupby("date"):
        held = stock + rows.set_index("product")["ordered"]
        assert 170 < held.sum() <= 180
        stock = (held - wanted[date]).clip(lower=0)


def test_a_budget_that_cannot_be_met_says_why():
    keys = within("total(ordered) <= 50") | {"decide": {"ordered": {"min": 20, "max": 500, "step": 1}}}
    with pytest.raises(ValueError, match=r"2025-05-02: no advice meets total\(ordered\) <= 50.*at least 60 \(\w+ 20"):
        advise(keys, shop())
    with pytest.raises(ValueError, match="at once"):
        advise(within("total(ordered) <= 50", "total(ordered) >= 60"), shop())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (within("total(ordered) == 5"), "Write one total"),
        (within("total(ordered) + total(price) <= 5"), "Write one total"),
        (within("total(ordered) * (2) <= 5"), "Write one total"),
        (within("total(demand) <= 5"), "not known by then"),
        (within("total(price) <= ordered"), "only given columns"),
        (ORDERS | {"maximize": "total(ordered)"}, "only a condition in require"),
    ],
)
def test_a_total_that_cannot_be_shared_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        advise(keys, shop())
