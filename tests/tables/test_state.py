"""Stock, lead times and plans."""

import numpy as np
import pandas as pd
import pytest
from small_tables import STOCK, deciding, warehouse

from ondemand_agent.tables import advise


def test_a_count_wins_over_the_formula():
    table = warehouse()
    assert 12 <= advise(STOCK, table).ordered[0] <= 24
    table.loc[20, "stock"] = 90
    row = advise(STOCK, table).iloc[0]
    assert row.ordered <= 2
    assert row.why.startswith("stock at 90")


def test_a_missing_sale_is_estimated_until_the_next_count():
    table = warehouse()
    table.loc[15, "sold"] = np.nan
    assert "Row 17: stock rests on an estimate of sold" in advise(STOCK, table).attrs["notes"][-1]
    table.loc[18, "stock"] = 10
    assert not any("estimate" in note for note in advise(STOCK, table).attrs["notes"])


def test_a_start_that_is_needed_and_missing_is_an_error():
    with pytest.raises(ValueError, match=r"stock\[-1\] is needed, and is not known.*\[start\]"):
        advise(STOCK | {"start": {}}, warehouse())


def test_stock_carries_over_a_closed_day():
    table = warehouse(27).query("date.dt.day_of_week < 6")
    row = advise(STOCK, table).iloc[0]
    assert row.date == pd.Timestamp("2025-02-03")
    assert row.why.startswith("stock at 30")  # The 10 in stock and the 20 on their way, as it ordered what it sold.


def later(table, **columns):
    length = len(next(iter(columns.values())))
    return pd.concat([table, pd.DataFrame({"date": table.date[-length:] + pd.Timedelta(days=length), **columns})])


def test_a_filled_future_decision_is_planned_around():
    nothing_tomorrow = later(warehouse(), ordered=[np.nan, 0, np.nan])
    advice = advise(STOCK, nothing_tomorrow, 2)
    assert advice.date.dt.day.tolist() == [27, 29]
    assert advice.ordered[0] > 30


def test_plans_read_only_the_columns_that_are_known_ahead():
    table = later(warehouse().assign(cost=1.0), cost=[1, 2.5, 2.5, 2.5])
    costed = STOCK | {"given": ["cost"], "maximize": "3 * sold - cost * ordered - 0.2 * stock"}
    assert advise(costed, table).ordered[0] < 25
    assert advise(costed | {"known_ahead": ["cost"]}, table).ordered[0] > 50


def test_nothing_is_ordered_that_would_arrive_after_the_end():
    advice = advise(STOCK | {"until": "2025-01-29"}, warehouse(), 5)
    assert advice.date.dt.day.tolist() == [27, 28, 29]
    assert advice.ordered[2] == 0 < advice.ordered[1]
    with pytest.raises(ValueError, match="nothing is left to decide"):
        advise(STOCK | {"until": "2025-01-26"}, warehouse())


def test_a_steep_discount_makes_a_later_sale_not_worth_its_cost():
    assert advise(STOCK | {"discount": 0.2}, warehouse()).ordered[0] == 0


def test_a_pack_that_takes_weeks_to_sell_is_still_reordered():
    table = warehouse(60).assign(ordered=0.0, sold=[0, 0, 1.0] * 20)
    table.loc[20, "ordered"] = 12
    slow = deciding(STOCK, step=12) | {
        "maximize": "2 * sold - ordered - 0.001 * stock",
        "start": {"stock": 8, "ordered": 0},
    }
    assert advise(slow, table).ordered[0] == 12


def test_a_fixed_cost_makes_orders_rare_and_large():
    costly = deciding(STOCK, max=300) | {"maximize": "3 * sold - ordered - 0.05 * stock - where(ordered > 0, 40, 0)"}
    first, second = advise(costly, warehouse(), 2).ordered
    assert first > 80
    assert second == 0
