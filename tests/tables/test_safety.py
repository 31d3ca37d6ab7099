"""Advice stays where the evidence is, a wild value is wild everywhere, and a row says what needs attention."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ondemand_agent.tables import advise, replay
from tests.small_tables import EXAMPLES, ORDER, PRICE, STOCK, deciding, items, market, shop, warehouse

PLAIN = {key: value for key, value in ORDER.items() if key != "given"}
SEEDS = st.integers(0, 1000)


def daily(**columns):
    table = pd.DataFrame(columns, dtype=float)
    return table.assign(date=pd.date_range("2025-01-06", periods=len(table)))


def steady(days=50):
    return daily(ordered=130, sold=np.random.default_rng(0).normal(100, 8, days).round())


def priced(low, high, elasticity=-2.5, seed=0, days=40):
    rng = np.random.default_rng(seed)
    price = rng.uniform(low, high, days).round(2)
    return daily(price=price, sold=rng.poisson(160 * (price / low) ** elasticity))


def first(keys, table):
    return advise(keys, table, jobs=1).iloc[0]


@settings(max_examples=16)
@given(st.sampled_from(["order", "stock", "price"]), st.data(), st.sampled_from([10, 0.1, 100, -1]))
def test_one_wrong_cell_moves_no_advice_far_without_attention(kind, data, factor):
    keys, table, name = {
        "order": (deciding(PLAIN, max_change=40), steady(30), "ordered"),
        "stock": (STOCK, warehouse(), "ordered"),
        "price": (PRICE, market(), "price"),
    }[kind]
    clean, wrong = first(keys, table), table.copy()
    wrong.loc[data.draw(st.integers(0, len(table) - 1)), data.draw(st.sampled_from([name, "sold"]))] *= factor
    row = first(keys, wrong)
    assert not clean["attention"]
    assert row["attention"] or row[name] == pytest.approx(clean[name], rel=0.2)


@settings(max_examples=20)
@given(SEEDS, st.floats(2.2, 6), st.floats(0, 0.5), st.floats(-4, 1), st.booleans())
def test_no_best_lies_outside_the_record_and_no_trial_far_outside(seed, low, width, elasticity, trials):
    table = priced(low, low * (1 + width), elasticity, seed)
    row = first(deciding(PRICE, step=0.01) | {"trials": trials}, table)
    reach = 0.1 * (row["kind"] == "trial") + 1e-9
    assert table["price"].min() * (1 - reach) <= row["price"] <= table["price"].max() * (1 + reach)
    assert trials or row["kind"] == "best"


@settings(max_examples=8)
@given(st.sampled_from([0.001, 0.5, 12, 1000]), st.sampled_from([0.01, 1, 7.5, 1e4]))
def test_a_change_of_units_changes_no_decision(unit, money):
    table = shop()
    table["sold"] += 0.25  # A weight, since a count has no other unit.
    keys = deciding(ORDER, max=400 * unit, step=unit) | {"maximize": f"{money} * (3 * sold - ordered)"}
    scaled = table.assign(ordered=table["ordered"] * unit, sold=table["sold"] * unit * (1 + 1e-7))
    assert first(keys, scaled)["ordered"] / unit == pytest.approx(first(ORDER, table)["ordered"], abs=1.01)

    keys = deciding(PRICE, min=2 * money, max=12 * money, step=money / 4) | {
        "maximize": f"(price - {2 * money}) * sold"
    }
    row = first(keys, market().assign(price=market()["price"] * money))
    assert row["price"] / money == pytest.approx(first(PRICE, market())["price"])


def test_an_offset_changes_no_decision():
    table = steady()
    moved = table.assign(ordered=table["ordered"] + 1e6, sold=table["sold"] + 1e6)
    plain, row = first(PLAIN, table), first(deciding(PLAIN, max=2e6), moved)
    for name in ("ordered", "sold_mean", "sold_low"):
        assert row[name] - 1e6 == pytest.approx(plain[name], abs=3)


def test_a_condition_outside_the_record_gets_the_nearest_allowed_value():
    row = first(PRICE | {"require": "price >= 6"}, priced(3, 4, -0.5))
    assert (row["price"], row["kind"]) == (6, "trial")
    assert "far from any recorded" in row["attention"]


def test_a_price_that_rose_once_with_its_sales_stays():
    row = first(PRICE, daily(price=[4] * 10 + [4.5] * 10, sold=[50, 54] * 5 + [58, 63] * 5))
    assert row["price"] == 4.5
    assert "cannot show the effect of price" in row["attention"]


def test_sales_fall_with_a_price_unless_the_settings_differ():
    def sold_at(price, **keys):
        learn = {"sold": {"from": ["price"], **keys}}
        return first(PRICE | {"learn": learn, "require": f"price == {price}"}, priced(3, 5, 1))["sold_mean"]

    assert sold_at(5) <= sold_at(3) + 1
    assert sold_at(5, rises_with="price") > 1.5 * sold_at(3, rises_with="price")


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"falls_with": "prize"}, "Did you mean price"), ({"falls_with": "price", "rises_with": "price"}, "in both")],
)
def test_a_wrong_direction_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        advise(PRICE | {"learn": {"sold": {"from": ["price"], **keys}}}, market())


@pytest.mark.parametrize("column", ["sold", "ordered"])
def test_a_wild_cell_enters_no_stock(column):
    table = warehouse()
    clean = first(STOCK, table)
    table.loc[8, column] *= 10
    row = first(STOCK, table)
    assert row["ordered"] == pytest.approx(clean["ordered"], abs=4)
    assert f"on 2025-01-14 {column} is" in row["attention"]


def test_a_large_order_that_was_advised_is_no_typo():
    keys = deciding(STOCK, max=500) | {"maximize": "3 * sold - ordered - 0.02 * stock - 60 * (ordered > 0)"}
    table = warehouse(30)
    lump = first(keys, table[:28])["ordered"]
    assert lump > 10 * table["ordered"].max()
    table.loc[28:, "ordered"] = lump, 0
    row = first(keys, table)
    assert (row["ordered"], row["stock_mean"]) == (0, pytest.approx(lump - 30, abs=10))
    table.loc[28, "ordered"] = 10 * lump
    assert first(keys, table)["stock_mean"] < 20


@pytest.mark.parametrize(("dearer", "expected"), [([5.99, 6.49], [5.99, 5.49]), ([9.99, 49.99], [5.49, 5.49])])
def test_a_new_choice_is_tried_once_and_not_past_a_leap(dearer, expected):
    rng, tried = np.random.default_rng(0), [3.99, 4.49, 4.99, 5.49]
    price = rng.choice(tried, 30)
    table = daily(price=price, sold=rng.poisson(100 - 3 * price))
    advice = advise(PRICE | {"decide": {"price": {"choices": tried + dearer}}}, table, ahead=2)
    assert advice["price"].tolist() == expected


def test_one_special_sunday_sells_nothing_on_the_others():
    table = warehouse(70)
    usual = table[table["date"].dt.day_of_week < 6]
    special = advise(STOCK, pd.concat([usual, table[62:63].assign(ordered=20, sold=20)]))
    assert special["stock_mean"][0] == pytest.approx(first(STOCK, usual)["stock_mean"], abs=2)
    assert not any("estimate" in note for note in special.attrs["notes"])


def test_max_change_counts_from_the_last_credible_order():
    table = steady()
    table.loc[49, "ordered"] = 1300
    assert first(deciding(PLAIN, max_change=20), table)["ordered"] == 110


def test_a_step_that_cannot_keep_max_change_is_said_not_to():
    row = first(deciding(PLAIN, step=50, max_change=10), steady())
    assert row["ordered"] == 150
    assert "more than its max_change" in row["attention"]
    assert "may move by only" not in row["why"]


def test_a_wild_day_is_not_scored():
    keys, table = PLAIN | {"maximize": "3 * min(sold, ordered) - ordered - sold", "learn": {"sold": {}}}, steady()
    (clean,) = replay(keys, table).attrs["comparisons"]
    table.loc[40, "sold"] = 900
    (wild,) = replay(keys, table).attrs["comparisons"]
    assert wild["periods"] == clean["periods"] - 1
    assert wild["theirs"] == pytest.approx(clean["theirs"], abs=2)


def test_a_spike_in_widely_scattered_demand_is_not_scored():
    keys = PLAIN | {"maximize": "3 * min(sold, ordered) - ordered", "learn": {"sold": {}}}
    table = daily(ordered=130, sold=np.random.default_rng(0).lognormal(4.5, 0.7, 50).round())
    table.loc[40, "sold"] = 2.4 * table["sold"].max()
    assert replay(keys, table).attrs["comparisons"][0]["periods"] == 50 - 28 - 1


def test_orders_are_back_the_day_after_a_closure_of_zeros():
    table = steady()
    table.loc[47:, "sold"] = 0
    row = first(PLAIN, table)
    assert "has been 0 for 3 days" in row["attention"]
    reopened = daily(ordered=[*table["ordered"], row["ordered"]], sold=[*table["sold"], row["ordered"]])
    assert first(PLAIN, reopened)["ordered"] > 85


@pytest.mark.parametrize("seed", range(3))
def test_rare_demand_is_stocked_only_where_that_pays(seed):
    rng = np.random.default_rng(seed)
    table = daily(ordered=20, sold=rng.permutation(np.arange(55) % 5 == 0) * rng.poisson(10, 55))
    assert first(PLAIN, table)["ordered"] == 0
    assert first(PLAIN | {"maximize": "20 * sold - ordered"}, table)["ordered"] >= 5


def test_a_gain_is_claimed_only_where_the_price_has_varied_enough():
    keys = deciding(PRICE, step=0.01)
    assert "table cannot tell" in replay(keys, priced(3.32, 3.34, days=45)).attrs["verdict"]
    assert "does better" in replay(keys, priced(2.2, 4, days=45)).attrs["verdict"]


def test_ranges_hold_at_each_distance():
    rng, sold = np.random.default_rng(0), [100.0]
    for _ in range(149):
        sold.append(100 + 0.9 * (sold[-1] - 100) + rng.normal(0, 5))
    keys = PLAIN | {"maximize": "3 * min(sold, ordered) - ordered", "learn": {"sold": {"from": ["sold[-1]"]}}}
    futures = np.full(5000, sold[-1])
    for row in advise(keys, daily(sold=sold), ahead=8).itertuples():
        futures = 100 + 0.9 * (futures - 100) + rng.normal(0, 5, len(futures))
        assert np.mean((row.sold_low <= futures) & (futures <= row.sold_high)) == pytest.approx(0.9, abs=0.06)


def test_items_that_stopped_or_are_misspelt_need_attention():
    table = items(ale=steady(20), rye=steady(), spelt=steady())
    table.loc[69, "product"] = "rey"
    advice = advise(PLAIN | {"item": "product"}, table).set_index("product")["attention"]
    assert advice.index[-1] == "ale"
    assert "its record ends on 2025-01-25" in advice["ale"]
    assert "its record ends" in advice["rye"]
    assert "Did you mean rye?" in advice["rey"]
    assert not advice["spelt"]


@pytest.mark.parametrize(("today", "is_stale"), [("2025-02-26", False), ("2025-04-01", True)])
def test_advice_for_a_day_long_past_needs_attention(monkeypatch, today, is_stale):
    monkeypatch.setattr("ondemand_agent.tables.deciding.staleness.today", lambda: pd.Timestamp(today))
    assert ("long past" in first(PLAIN, steady())["attention"]) == is_stale


def test_advice_that_the_usual_rule_held_back_is_not_called_best():
    rows = advise(EXAMPLES / "stock.toml", ahead=4, jobs=1)
    held = rows[rows["why"].str.contains("held back by your usual rule")]
    assert set(held["kind"]) == {"baseline"}
