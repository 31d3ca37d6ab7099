import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_tables import ORDER, PRICE, STOCK, deciding, items, market, shop, warehouse

from ondemand_agent.tables import replay
from ondemand_agent.tables.deciding.verdict import standard_error

USUAL = deciding(ORDER, usual="1.5 * sold[-7]")


def rivals(rows):
    return {own["rival"]: own for own in rows.attrs["comparisons"]}


def test_the_scores_are_the_tables_own_where_it_can_tell():
    table = shop(42)
    rows = replay(ORDER, table)
    assert rows.date.tolist() == table.date[28:42].tolist()
    earned = 3 * np.minimum(rows.ordered, table.sold[28:42].to_numpy()) - rows.ordered
    recorded = rivals(rows)["the recorded decisions"]
    assert recorded["advice"] == pytest.approx(earned.mean()) == rows.attrs["objective"]
    assert recorded["theirs"] == pytest.approx(3 * table.sold[28:42].mean() - 220)
    assert recorded["estimated"] == 0
    assert rows.attrs["verdict"].startswith("The advice does better than the recorded decisions")


def test_the_usual_rule_is_scored_and_items_add_up():
    table = shop(31)
    rows = replay(USUAL | {"item": "product"}, items(rye=table, wheat=table))
    sold = table.sold.to_numpy()
    usual = np.rint(1.5 * sold[21:24])
    assert rivals(rows)["the usual rule"]["theirs"] == pytest.approx(
        2 * (3 * np.minimum(usual, sold[28:31]) - usual).mean()
    )
    assert "3 days cannot tell" in rows.attrs["verdict"]


def test_a_gain_on_sold_out_days_is_marked_as_an_estimate():
    table = shop(37)
    table.loc[28:36, ["ordered", "sold"]] = 60
    rows = replay(ORDER, table)
    recorded = rivals(rows)["the recorded decisions"]
    assert (recorded["theirs"], recorded["estimated"]) == (120, 1)
    assert rows.attrs["verdict"].startswith("By the model’s estimate, the advice does better")
    assert "an outcome was capped" in rows.attrs["verdict"]


def test_a_gain_from_other_prices_is_marked_as_an_estimate_and_the_forecasts_are_scored():
    table = market(36)
    rows = replay(PRICE | {"trials": False}, table)
    recorded = rivals(rows)["the recorded decisions"]
    assert recorded["theirs"] == pytest.approx(((table.price - 2) * table.sold)[28:].mean())
    assert recorded["advice"] == pytest.approx(320, abs=12)
    assert "an outcome depends on the decision" in rows.attrs["verdict"]
    assert "Forecasts of sold were off by" in rows.attrs["verdict"]


def test_each_policy_carries_its_own_stock_and_ignores_later_counts():
    table = warehouse(18)
    rows = replay(STOCK, table, "2025-01-21")
    table.loc[16, "stock"] = 200
    counted = replay(STOCK, table, "2025-01-21")
    assert counted.ordered.max() < 30 > 10 < counted.ordered.min()
    assert rivals(counted)["the recorded decisions"]["theirs"] == rivals(rows)["the recorded decisions"]["theirs"]


def test_the_usual_rule_keeps_to_the_conditions_as_the_advice_does():
    table = shop(31)
    rows = replay(deciding(ORDER, usual="150") | {"require": ["ordered <= 80"]}, table)
    assert rivals(rows)["the usual rule"]["theirs"] == pytest.approx(3 * 80 - 80)


def test_orders_that_made_good_a_loss_of_stock_are_not_compared_with_advice_that_loses_none():
    table = warehouse(24).assign(stock=10.0)
    table["ordered"] = table.sold.shift(-1).fillna(20)
    settings = STOCK | {"start": {"stock": 10, "ordered": table.sold[0]}}
    assert "the recorded decisions" in rivals(replay(settings, table, "2025-01-21"))
    rows = replay(settings, table.assign(ordered=table.ordered + 3), "2025-01-21")
    assert not rivals(rows)
    assert "fall short of its formula" in str(rows.attrs["notes"])


def test_a_blank_sale_does_not_spare_a_stock_the_cost_of_that_days_order():
    table = warehouse(24)
    table.loc[16:, "ordered"] = [80, 0, 0, 0, 80, 0, 0, 0]
    table.loc[15, "ordered"] = 40
    whole = rivals(replay(STOCK, table, "2025-01-21"))["the recorded decisions"]
    table.loc[[16, 20], "sold"] = np.nan
    blank = rivals(replay(STOCK, table, "2025-01-21"))["the recorded decisions"]
    assert blank["theirs"] == pytest.approx(whole["theirs"], abs=2)
    assert blank["estimated"] > 0


CASES = {
    "order": (deciding(USUAL, max_change=60), shop(20)[:20]),
    "price": (
        PRICE | {"given": ["leaflet"], "learn": {"sold": {"from": ["price", "leaflet"]}}},
        market(20).assign(leaflet=0),
    ),
    "stock": (STOCK | {"given": ["rain"]}, warehouse(20).assign(rain=0, stock=np.nan)),
}


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=3)
@given(st.lists(st.sampled_from([-5, 0, 0.37, 1, 9000, np.nan]), min_size=4, max_size=4))
def test_later_rows_change_no_earlier_advice(case, values):
    own, table = CASES[case]
    changed = table.astype(dict.fromkeys(table.columns[1:], float))
    for name, value in zip(table.columns[1:], values, strict=False):
        changed.loc[19 if name in own["given"] else 18 :, name] = value
    changed.loc[19, "sold"] = 1
    ours, whole = replay(own, table[:19], table.date[18]), replay(own, changed, table.date[18])
    pd.testing.assert_frame_equal(whole[:1], ours, check_dtype=False)


@pytest.mark.parametrize(("start", "message"), [(None, "Start it earlier"), ("03/04/2025", "such as 2025-03-31")])
def test_a_start_that_leaves_nothing_or_is_unclear_is_refused(start, message):
    with pytest.raises(ValueError, match=message):
        replay(ORDER, shop(20), start)


def test_the_standard_error_counts_neighbouring_days_together():
    noise = np.random.default_rng(0).normal(size=2001)
    assert standard_error(noise) == pytest.approx(1 / 2001**0.5, rel=0.2)
    assert standard_error(noise[1:] + noise[:-1]) == pytest.approx(2 / 2000**0.5, rel=0.2)
