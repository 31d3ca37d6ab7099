from dataclasses import replace

import numpy as np
import pytest
from made_up import cells

from benchmarks.harness.measured import Measured
from benchmarks.harness.trials import run
from benchmarks.problems.records import RESTAURANT, read
from benchmarks.problems.warehouse import Shelf, trade
from benchmarks.rivals import ordering
from benchmarks.suites.records import command, orders


@pytest.mark.parametrize(("shop", "rule"), [(RESTAURANT, 201.9), ("store 2", 393.3)])
def test_the_gap_runs_from_the_weekday_rule_to_knowing_the_demand(shop, rule):
    days = ordering.scored_days(record := read(shop))
    score = ordering.score(record, days, record.demand[days])
    assert (len(days), round(score["rule"], 1), score["closed"]) == (732, rule, pytest.approx(1))


@pytest.mark.parametrize(("module", "play"), [(ordering, "play_lightgbm"), (orders, "play_orders")])
def test_no_order_rests_on_its_own_days_demand_or_a_later_one(module, play, monkeypatch):
    record, placed = read("store 2"), []
    monkeypatch.setattr(module, "score", lambda _, __, orders: placed.append(orders) or {})
    for extra in (0, 40):
        demand = record.demand + extra * (np.arange(len(record.demand)) >= 58)[:, None]
        monkeypatch.setattr(module, "read", lambda _, demand=demand: record._replace(demand=demand))
        getattr(module, play)("store 2", 1000, days=40)
    assert (placed[0][:31] == placed[1][:31]).all()
    assert (placed[0][31:] != placed[1][31:]).any()


def test_an_order_arrives_after_the_lead_time_and_what_is_not_sold_keeps():
    days = list(trade(lambda day, _: 10 * (day == 0), np.full(5, 4), range(5), Shelf(1, np.zeros(2))))
    assert [(day.sold, day.after.stock) for day in days] == [(1, 0), (0, 0), (4, 6), (4, 2), (2, 0)]


def test_a_base_stock_rule_meets_a_weekly_demand_exactly():
    weekdays = np.arange(70) % 7
    demand = 10 + 5 * weekdays
    days = list(trade(ordering.base_stock(demand, weekdays, 2, 0.9, 4), demand, range(35, 60), Shelf(0, np.zeros(2))))
    assert all(day.sold == demand[day.day] for day in days[2:])
    assert days[-1].after.stock == 0


def test_rows_run_at_a_tiny_size_and_fill_their_cells(tmp_path):
    rows = [row for row in command.ROWS if "store 4" in row.name or "prices" in row.name]
    rows = [replace(row, settings={**row.settings, "weeks" if "prices" in row.name else "days": 2}) for row in rows]
    measured = Measured({row.name: run(row.trials([1000]), 1, tmp_path) for row in rows})
    assert not measured.failures
    targets, shops = (make(measured) for make in command.SECTION.tables.values())
    assert all(cells(shops, "store 4"))
    assert not any(cells(shops, "store 2"))
    assert cells(targets, "prices: weeks below cost, in all") == ["0", "≤ 0 ✓"]
