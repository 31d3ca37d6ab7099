"""Why a decision is advised, and what is expected to follow."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from small_tables import EXAMPLES, ORDER, PRICE, STOCK, market, shop, warehouse

from ondemand_agent.tables import advise
from ondemand_agent.tables.run import Run
from ondemand_agent.tables.settings.checks import read_roles


@pytest.mark.parametrize(
    ("margin", "reason"),
    [
        (3, "ordered leans high, as one too few costs 2, and one too many 1"),
        (1.25, "ordered leans low, as one too few costs 0.25, and one too many 1.00"),
    ],
)
def test_an_order_is_explained_by_the_cost_of_a_miss_and_by_effects_from_the_average(margin, reason):
    table = shop(40)
    why = advise(ORDER | {"maximize": f"{margin} * sold - ordered"}, table).why[0]
    assert why.startswith(f"{reason}; sold averages {table.sold.mean():.0f} per day: Saturday +")


def test_a_price_is_explained_against_the_last_one():
    table = market()
    table.loc[29, ["price", "sold"]] = 7.5, 50
    why = advise(PRICE, table).why[0]
    said = re.match(r"at price (\S+) rather than 7.50, sold goes from (\S+) to (\S+), .* from (\S+) to ([\d.]+)", why)
    assert list(map(float, said.groups())) == pytest.approx([6, 50, 80, 275, 320], rel=0.07)


@pytest.mark.parametrize("is_dearer", [True, False])
def test_heating_before_a_dearer_tariff_names_it_and_nothing_else(is_dearer):
    table = pd.read_csv(EXAMPLES / "heater.csv", parse_dates=["time"])
    table.loc[table.time.between("2025-01-20 14:00", "2025-01-20 15:00"), "heating"] = 0, 0.5
    if not is_dearer:  # It changes, but too little and too late to matter.
        table["tariff"] = np.where(table.time < "2025-01-20 22:00", 0.25, 0.26)
    why = advise(EXAMPLES / "heater.toml", table).why[0]
    assert ("more heating now, as tariff rises from 0.25 to 0.60 at 17:00" in why) == is_dearer
    assert ("tariff" in why) == is_dearer
    assert "outside" not in why


def test_a_battery_says_which_way_the_price_goes():
    plan = advise(EXAMPLES / "battery.toml", ahead=7)
    assert plan.why.str.contains("price").sum() > 3
    for charged, why in zip(plan.charged, plan.why, strict=True):
        if "price" in why:
            assert {1: "more charged now, as price rises", 0: "is 0 for now", -1: "less charged now, as price falls"}[
                charged
            ] in why


@pytest.mark.parametrize(
    ("prices", "stored", "reason"),
    [
        ([0.11, 0.10, 0.3, 0.4], 0, "more charged now, as price rises"),
        ([0.3, 0.45, 0.2, 0.1], 10, "less charged now, as price falls"),
    ],
)
def test_a_full_next_hour_is_not_given_as_the_reason(prices, stored, reason):
    settings = {
        "given": ["price"],
        "known_ahead": ["price"],
        "maximize": "-price * where(charged > 0, charged, 0.9 * charged)",
        "require": ["0 <= stored <= 10"],
        "decide": {"charged": {"min": -5, "max": 5, "step": 5}},
        "compute": {"stored": "stored[-1] + charged"},
        "start": {"stored": stored},
        "until": date(2025, 6, 2),
    }
    table = pd.DataFrame({"date": pd.date_range("2025-06-02 20:00", periods=4, freq="h"), "price": prices})
    assert reason in advise(settings, table).why[0]


def test_the_stock_to_expect_adds_up_and_keeps_its_doubt_over_a_closed_day():
    table = warehouse(25).query("date.dt.day_of_week < 6")
    run = Run(read_roles(STOCK), table, seed=0, jobs=1, detailed=True)
    (item,) = run.advise(1).items
    assert f"{table.ordered.iloc[-1]:.0f} on its way" in item.rows.why[0]
    pd.testing.assert_frame_equal(item.rows, advise(STOCK, table)[item.rows.columns], check_dtype=False)
    days = item.details.projection
    assert days.arrivals["ordered"].tolist() == [table.ordered.iloc[-1], *days.values["ordered"][:-1]]
    (stock, low, high), flow = days.bands["stock"].T, days.arrivals["ordered"] - days.bands["sold"][:, 0]
    assert np.diff(stock) == pytest.approx(flow[1:], abs=1)
    saturday, sunday = (high - low)[days.dates.day_of_week >= 5][:2]
    assert sunday == pytest.approx(saturday) != 0
