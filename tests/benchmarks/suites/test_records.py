from dataclasses import replace

import numpy as np
import pytest
from made_up import cells

from benchmarks.problems.records import RESTAURANT, read
from benchmarks.problems.warehouse import Shelf, trade
from benchmarks.rivals import ordering
from benchmarks.suites.records import command, orders, plans, short
from benchmarks.suites.records.spreadsheets import advise_many, replay_orders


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


def test_rows_run_at_a_tiny_size_and_fill_their_cells(tmp_path, monkeypatch, capsys):
    def tiny(row):
        return replace(row, settings={**row.settings, "weeks" if "prices" in row.name else "days": 2})

    monkeypatch.setattr(command, "SECTIONS", [replace(own, rows=list(map(tiny, own.rows))) for own in command.SECTIONS])
    flags = ["--only=store 4", "--only=prices", "--seeds=1", "--first-seed=1000", "--jobs=1", f"--store={tmp_path}"]
    command.main(flags, tmp_path)
    _, ordered, stock, prices, tables, *_ = capsys.readouterr().out.split("## ")
    assert all([*cells(ordered, "store 4"), *cells(prices, "agent"), *cells(tables, "store 4")])
    assert not any(cells(ordered, "store 2"))
    assert list(map(bool, cells(stock, "profit over the short rule's"))) == [0, 1, 0, 0, 0, 0]


def test_a_replay_is_scored_on_the_days_of_the_python_agent_and_earns_about_the_same():
    ours, theirs = (play("store 2", 1000, days=10) for play in (replay_orders, orders.play_orders))
    assert ours["rule"] == theirs["rule"]
    assert ours["profit"] == pytest.approx(theirs["profit"], rel=0.03)


def test_short_histories_are_scored_alike_with_and_without_a_model():
    shares = [short.replay_short(True, 1000, days=1), short.play_pooled_regression(1000, days=1)]
    assert all(0 < own["share"] < 1 for own in shares)


def test_plans_are_scored_alike_with_their_rules():
    mondays = plans.play_ordering(1000, fixed_cost=False, days=14)
    assert 0.9 < mondays["advice"] / mondays["rule"] < 1.02
    staffing = plans.play_staffing(1000, days=1)
    assert staffing["advice"] == pytest.approx(staffing["rule"], rel=0.25)


@pytest.mark.slow
def test_the_command_is_measured_at_two_sizes():
    values = advise_many(1000, counts=(1, 3), days=30)
    assert 0 < values["few report"] < values["many report"]
    assert 20 < values["many memory"] < 2000
