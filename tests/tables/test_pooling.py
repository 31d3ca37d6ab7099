"""Items that learn from one another."""

import numpy as np
import pandas as pd
import pytest

from ondemand_agent.tables import advise, replay
from ondemand_agent.tables.deciding.prior import Term
from ondemand_agent.tables.together.evidence import Evidence, _likelihood
from ondemand_agent.tables.together.hierarchy import priors

SATURDAY = pd.Timestamp("2025-05-03")
ORDERS = {
    "item": "product",
    "given": ["promotion", "price"],
    "maximize": "3 * sold - ordered",
    "decide": {"ordered": {"min": 0, "max": 2000, "step": 1}},
    "learn": {"sold": {"at_most": "ordered"}},
}
TERM = Term("promotion", "slope")


def product(name, days, saturday=2.0, season=0.0, level=100, **today):
    """Its rows up to a Saturday, which is to be advised. A promotion adds half, and the price's elasticity is -2."""
    rng, dates = np.random.default_rng(list(name.encode())), pd.date_range(end=SATURDAY, periods=days + 1)
    varies = days > 7
    table = pd.DataFrame({"date": dates, "product": name, "promotion": 1 * varies * (rng.random(days + 1) < 0.2)})
    table["price"] = np.round(2 * np.exp(varies * rng.normal(0, 0.1, days + 1)), 2)
    mean = level * 1.5 ** table["promotion"] * (table["price"] / 2) ** -2
    mean *= np.where(dates.day_of_week == 5, saturday, 1)
    mean *= np.exp(season * np.sin(2 * np.pi * (dates - SATURDAY).days.to_numpy() / 365.25))
    table["sold"] = rng.poisson(mean) * 1.0
    table["ordered"] = table["sold"] + 5
    table.loc[days, ["promotion", "price", "sold", "ordered"]] = [
        today.get("promotion", 0),
        today.get("price", 2),
        np.nan,
        np.nan,
    ]
    return table


def of_new(*tables, ahead=1, **keys):
    advice = advise(ORDERS | keys, pd.concat(tables), ahead)
    assert not advice.attrs["errors"]
    return advice[advice["product"] == "new"].iloc[-1]


def others(count=4, **keys):
    return [product(f"old {index}", 56, level=30 * (1 + index), **keys) for index in range(count)]


@pytest.mark.parametrize(("today", "ratio"), [({}, 2), ({"promotion": 1}, 3), ({"price": 2.5}, 1.28)])
def test_a_new_item_starts_from_the_others(today, ratio):
    new = product("new", 4, **today)
    assert of_new(*others(), new)["ordered"] == pytest.approx(ratio * new["sold"].mean(), rel=0.12)


def test_apart_an_item_gets_the_advice_that_it_would_alone():
    apart = of_new(*others(2), product("new", 4), together=False)
    assert apart.equals(of_new(product("new", 4)).rename(apart.name))
    assert apart["ordered"] < 140


def test_an_items_own_rows_win_in_the_end():
    assert of_new(*others(), product("new", 56, saturday=0.5))["sold_mean"] == pytest.approx(50, rel=0.15)


def test_an_item_whose_rows_refute_the_others_is_not_ordered_for_like_them():
    new = product("new", 21, saturday=0.1)
    alone = of_new(new)["ordered"]
    assert of_new(*others(12), new)["ordered"] == pytest.approx(alone, abs=8)


def test_one_rush_among_a_few_rows_does_not_pass_for_the_promotions_effect():
    new = product("new", 6, saturday=1, promotion=1)
    new.loc[2, ["promotion", "sold", "ordered"]] = 1, 1500, 1505
    assert of_new(*others(saturday=1), new)["sold_mean"] < 400


@pytest.mark.parametrize(("kind", "mean"), [("Cake", 200), ("lunch", 50)])
def test_those_that_share_a_word_count_most(kind, mean):
    lunches = [product(f"roll {index}", 56, saturday=0.5) for index in range(3)]
    names = [table["product"][0] for table in [*others(3), *lunches]]
    items = pd.DataFrame({"product": [*names, "new"], "kind": ["cake"] * 3 + ["lunch"] * 3 + [kind]})
    assert of_new(*others(3), *lunches, product("new", 4), items=items)["sold_mean"] == pytest.approx(mean, rel=0.2)


def test_one_items_bad_data_does_not_move_the_rest():
    clean = of_new(*others(), product("new", 4))["sold_mean"]
    wild, unreadable = product("wild", 56, saturday=0.01, level=10**5), product("text", 56).assign(sold="many")
    wild.loc[3, "promotion"] = 10**14
    advice = advise(ORDERS, pd.concat([*others(), wild, unreadable, product("new", 4)]))
    assert len(advice.attrs["errors"]) == 1
    assert advice.set_index("product")["sold_mean"]["new"] == pytest.approx(clean, rel=0.05)


@pytest.mark.parametrize("decision", [{"min": 1, "max": 3, "step": 0.05}, {"choices": [1.8, 2.0, 2.2]}])
def test_the_effect_of_a_price_that_is_decided_is_pooled_in_its_own_units(decision):
    table = pd.concat([*others(3), product("new", 3)]).drop(columns="ordered")
    is_new = table["product"] == "new"
    table.loc[is_new, ["price", "sold"]] = [[1.98, 102], [2.02, 98], [2, 100], [np.nan, np.nan]]
    keys = {"maximize": "(price - 1.5) * sold", "given": ["promotion"], "decide": {"price": decision}}
    keys |= {"learn": {"sold": {"from": ["price", "promotion"]}}}
    table.loc[table["sold"].isna(), "price"] = np.nan
    advice = of_new(table, **keys)
    assert advice["price"] >= 2
    assert advice["sold_mean"] == pytest.approx(200 * (advice["price"] / 2) ** -2, rel=0.12)


def test_a_young_item_takes_the_season_from_old_ones():
    table = pd.concat([product(name, days, 1, 1.0) for name, days in (("a", 735), ("b", 735), ("new", 28))])
    weekly = table[table["date"].dt.day_of_week == 5]
    advice = advise(ORDERS, weekly, ahead=8).set_index("product")
    assert advice["sold_mean"]["new"].iloc[-1] == pytest.approx(100 * np.exp(np.sin(2 * np.pi * 49 / 365.25)), rel=0.2)


def test_a_replay_pools_no_later_row_whatever_the_jobs():
    table = pd.concat([*others(2), product("new", 12)]).dropna()
    start, end = (SATURDAY - pd.Timedelta(days=days) for days in (9, 5))
    changed = table.assign(sold=table["sold"].mask(table["date"] >= end, 1))
    whole = replay(ORDERS, table, start).query("date <= @end").reset_index(drop=True)
    assert whole.equals(replay(ORDERS, changed[changed["date"] <= end], start, jobs=2))
    assert whole.query("product == 'new' and date.dt.day_of_week == 5")["sold_mean"].item() > 130


def test_an_items_evidence_is_a_regressions_even_where_it_sold_out():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 1)) - 0.5
    demand = rng.poisson(50 * np.exp(0.6 * x[:, 0]))
    for cap in (np.inf, 55):
        precision, shift = _likelihood(x, np.minimum(demand, cap), demand >= cap)
        assert (shift / precision).item() == pytest.approx(0.6, abs=0.05)
        assert precision.item() == pytest.approx(np.sum(demand * x[:, 0] ** 2), rel=0.5)


def test_the_hierarchy_finds_the_mean_and_spread_of_effects_and_leaves_an_items_own_out():
    rng = np.random.default_rng(0)
    estimates = rng.normal(0.4, 0.2, 500) + rng.normal(0, 0.1, 500)
    evidence = [Evidence([TERM], np.ones(1), np.array([[100.0]]), np.array([100 * own])) for own in estimates]
    mean, sd = priors([None, *evidence], [{}] * 501)[0][TERM]
    assert mean == pytest.approx(0.4, abs=0.03)
    assert sd == pytest.approx(0.2, rel=0.2)
    alone, newcomer = priors([evidence[0], None], [{}, {}])
    assert TERM in newcomer
    assert not alone
