"""Plans with nothing to learn, decisions made ahead, computed columns, service levels and the manual's recipes."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from small_tables import EXAMPLES, ORDER, STOCK, deciding, shop, warehouse

from ondemand_agent.tables import advise, replay
from ondemand_agent.tables.writing.starter import write_settings

BATTERY = EXAMPLES / "battery.toml"


def hours(prices, **columns):
    return pd.DataFrame({"time": pd.date_range("2025-01-13", periods=len(prices), freq="h"), "price": prices} | columns)


def test_a_battery_buys_low_and_sells_high_with_no_past():
    plan = advise(BATTERY, hours([1, 9, 2, 8, 0, 0]), ahead=4)
    assert plan["charged"].tolist() == [1, -1, 1, -1]
    assert plan["stored_mean"].tolist() == plan["stored_high"].tolist() == [1, 0, 1, 0]
    assert plan["objective_mean"].tolist() == pytest.approx([-1, 8.1, -2, 7.2])
    assert set(plan["kind"]) == {"best"}
    assert not plan["why"].str.contains("unsure").any()


def test_a_plan_makes_room_for_a_condition_that_binds_later():
    settings = tomllib.loads(BATTERY.read_text()) | {"require": ["0 <= stored <= 4", "hour != 5 or stored >= 3"]}
    settings |= {"maximize": "-price * charged", "decide": {"charged": {"min": 0, "max": 1, "step": 1}}}
    plan = advise(settings, hours([5, 1, 6, 2, 7, 3]), ahead=6)
    assert plan["charged"].tolist() == [0, 1, 0, 1, 0, 1]
    assert not plan["attention"].str.contains("require").any()


def test_a_later_condition_that_no_plan_meets_needs_attention_now():
    settings = tomllib.loads(BATTERY.read_text()) | {"require": ["hour != 5 or stored >= 7"]}
    (reasons,) = advise(settings, hours([5, 1, 6, 2, 7, 3, 4, 4]))["attention"]
    assert "no decision on 2025-01-13 05:00 that meets require" in reasons


@pytest.mark.parametrize(
    ("condition", "days"), [("stock[-1] + ordered <= 45", 40), ("weekday != 5 or ordered == 0", 5)]
)
def test_a_later_order_that_can_be_changed_on_the_day_is_no_dead_end(condition, days):
    plan = advise(STOCK | {"require": [condition]}, warehouse(days), ahead=3)
    assert not plan["attention"].str.contains("require").any()


def test_with_nothing_to_learn_the_future_begins_after_the_last_record():
    table = hours([1, 1, 9, 2, 0], charged=[1, np.nan, np.nan, np.nan, np.nan], stored=[np.nan, 3, *[np.nan] * 3])
    (row,) = advise(BATTERY, table).to_dict("records")
    assert (row["time"].hour, row["charged"], row["stored_mean"]) == (2, -1, 2)


def test_with_nothing_to_learn_a_replay_covers_every_row():
    played = replay(BATTERY, hours([1, 9, 2, 8]))
    assert played["charged"].tolist()[:2] == [1, -1]
    assert len(played) == 4
    assert played.attrs["objective"] == pytest.approx(played["objective_mean"].mean())


def test_init_takes_a_batterys_prices_as_known(tmp_path):
    hours([1.5, 9, 2, 8, 0, 0]).to_csv(tmp_path / "power.csv", index=False)
    path, _ = write_settings(tmp_path / "power.csv", None)
    text = path.read_text()
    for value in ("4", "-1", "1", "0.9"):
        text = text.replace("FILL_IN", value, 1)
    path.write_text(text)
    assert "[learn" not in text
    assert advise(path, ahead=2)["charged"].tolist() == [1, -1]


def test_a_decision_that_nothing_holds_back_is_refused():
    with pytest.raises(ValueError, match=r"Nothing holds ordered back.*\[learn.sold\]"):
        advise({"maximize": "-ordered", "decide": ORDER["decide"]}, shop())


def test_a_replay_ahead_gives_the_advice_of_its_first_day():
    table, settings = shop(), ORDER | {"known_ahead": ["promotion"]}
    played = replay(settings, table, table["date"][29], ahead=3)
    for first in (29, 32):
        known = table[: first + 3].copy()
        known.loc[first:, ["ordered", "sold"]] = np.nan
        advised = advise(settings, known, ahead=3)
        assert played["ordered"][first - 29 :][:3].tolist() == pytest.approx(advised["ordered"].tolist(), abs=1)


def test_a_replay_ahead_reads_nothing_that_came_in_between():
    table, settings = shop(32), deciding(ORDER, usual="sold[-1]")
    other = table.copy()
    other.loc[29, "sold"], other.loc[30, "promotion"] = 60, 1
    one, two = (replay(settings, own, table["date"][29], ahead=3) for own in (table, other))
    pd.testing.assert_frame_equal(one, two)
    # The rule orders the 100 that were expected, and not the 60 that were sold.
    lost = one.attrs["comparisons"][0]["theirs"] - two.attrs["comparisons"][0]["theirs"]
    assert 3 * lost == pytest.approx(3 * (min(table["sold"][28:30]) - 60))


def test_computed_columns_are_forecast():
    computed = {
        "waste": "ordered - sold",
        "outlay": "2 * ordered",
        "Earned": "3 * sold - ordered",
        "void": "log(-sold)",
    }
    (row,) = advise(ORDER | {"maximize": "earned", "compute": computed}, shop()).to_dict("records")
    assert row["waste_mean"] == pytest.approx(row["ordered"] - row["sold_mean"], abs=1e-3)
    assert row["waste_high"] == pytest.approx(row["ordered"] - row["sold_low"], abs=1e-3)
    assert row["outlay_low"] == row["outlay_mean"] == row["outlay_high"] == 2 * row["ordered"]
    assert row["Earned_mean"] == pytest.approx(row["objective_mean"])
    assert np.isnan(row["void_mean"])


def test_a_stocks_range_widens_with_the_distance():
    plan = advise(STOCK | {"start": {"stock": 90, "ordered": 20}}, warehouse(), ahead=3)
    assert (np.diff(plan["stock_high"] - plan["stock_low"]) > 0).all()
    assert ((plan["stock_low"] < plan["stock_mean"]) & (plan["stock_mean"] < plan["stock_high"])).all()


def test_a_computed_column_gives_way_to_one_of_its_name():
    settings = ORDER | {"maximize": "objective", "compute": {"objective": ORDER["maximize"]}}
    assert list(advise(settings, shop())) == list(advise(ORDER, shop()))


def test_a_weekday_may_have_hours_of_its_own():
    times = pd.date_range("2025-01-06", periods=24 * 7 * 5, freq="h")
    times = times[(times.day_of_week < 5) & times.hour.isin(range(9, 15))]
    is_quiet = (times.day_of_week == 4) & (times.hour >= 13)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"date": times, "ordered": 400, "sold": rng.normal(200 - 60 * is_quiet, 8).round()})
    plan = advise(ORDER | {"given": []}, table[:-12], ahead=12)
    assert plan["sold_mean"].tolist() == pytest.approx(200 - 60 * is_quiet[-12:], abs=15)


def demand(days=120):
    values = 100 + 15 * np.random.default_rng(0).permutation(norm.ppf((np.arange(days) + 0.5) / days))
    return pd.DataFrame({"date": pd.date_range("2025-01-06", periods=days), "demand": values.round()})


SERVICE = {"minimize": "ordered", "decide": ORDER["decide"], "learn": {"demand": {}}, "require": "demand <= ordered"}


@pytest.mark.parametrize("keys", [{}, {"risk": 0.3}])
def test_a_service_level_orders_its_quantile(keys):
    (row,) = advise(SERVICE | keys, demand()).to_dict("records")
    assert row["ordered"] == pytest.approx(100 + 15 * norm.isf(keys.get("risk", 0.05)), abs=5)
    assert "chance" not in row["attention"]


def test_a_service_level_that_is_out_of_reach_needs_attention():
    (row,) = advise(deciding(SERVICE, max=100), demand()).to_dict("records")
    assert row["ordered"] >= 98
    assert re.search(r"the chance that demand <= ordered is only [45]\d%", row["attention"])


@pytest.mark.parametrize("seed", range(3))
def test_a_service_level_covers_the_lead_time(seed):
    settings = SERVICE | {
        "minimize": "0.1 * stock",
        "require": "demand <= stock[-1] + ordered[-2]",
        "compute": {"stock": "max(stock[-1] + ordered[-2] - demand, 0)"},
        "start": {"stock": 0, "ordered": 100},
    }
    table = demand().assign(ordered=100, stock=[*[np.nan] * 119, 60])
    needed = 300 - 260 + 15 * 3**0.5 * norm.isf(0.05)
    assert advise(settings, table, seed=seed)["ordered"][0] == pytest.approx(needed, abs=12)


@pytest.mark.parametrize("fraction", [0, 0.3])
def test_a_stock_runs_out_no_more_often_than_its_risk_allows(fraction):
    sold = demand()["demand"]
    table = demand().assign(sold=sold, ordered=sold.shift(-1, fill_value=100))
    settings = deciding(STOCK, max=400) | {"minimize": "stock", "require": "stock > 0", "risk": 0.2}
    del settings["maximize"]
    settings["start"] = {"stock": 45 + fraction, "ordered": sold[0]}
    orders = np.array([advise(settings, table, seed=seed)["ordered"][0] for seed in range(6)])
    chances = norm.sf(145 + orders, 200, 15 * 2**0.5)
    assert 0.2 / 3 < chances.min() <= chances.max() < 0.2 * 1.2


def test_a_replay_says_how_often_a_service_level_held():
    played, later = replay(SERVICE | {"risk": 0.3}, demand(48)), demand(48)["demand"][28:].to_numpy()
    assert f"held {(later <= played['ordered']).mean():.0%} of the time. The aim is 70%." in played.attrs["verdict"]


def by_recipe(purpose, ahead=1, stock=45):
    """The advice for a Monday, with 20 a day on their way, under the manual's line for that purpose."""
    manual = (EXAMPLES.parent.parent / "docs" / "tables.md").read_text(encoding="utf-8")
    line = tomllib.loads(re.search(rf"^\| {purpose}[^|]*\| `([^`]*)`", manual, re.MULTILINE)[1])
    settings = deciding(tomllib.loads((EXAMPLES / "stock.toml").read_text()), step=1, max=500, usual=None)
    settings |= {"item": [], "given": [], "known_ahead": [], "start": {"stock": 40, "ordered": 20}}
    if "max" in line:
        settings = deciding(settings, **line)
    else:
        settings |= {"compute": line} if "stock" in line else line
    return advise(settings, warehouse().assign(stock=[*[np.nan] * 20, stock]), ahead)


def test_an_order_day_covers_the_week():
    first, second = by_recipe("orders on Mondays", 2)["ordered"]
    assert (first, second) == (pytest.approx(9 * 20 - 85, abs=15), 0)


def test_a_minimum_order_is_kept():
    assert 60 <= by_recipe("a minimum order", stock=5)["ordered"][0] < 80


def test_a_weekly_order_covers_the_textbooks_quantile():
    dates, last = pd.date_range(end="2025-03-02", periods=200), np.append(np.full(199, np.nan), 0)
    demand = np.random.default_rng(1000).negative_binomial(3, 0.2, len(dates))
    settings = {
        "maximize": "2 * sold - ordered - 0.02 * stock",
        "decide": {"ordered": {"min": 0, "max": "where(weekday == 0, 900, 0)", "step": 1}},
        "learn": {"demand": {}},
        "compute": {"sold": "min(demand, stock[-1] + ordered[-3])", "stock": "stock[-1] + ordered[-3] - sold"},
        "start": {"stock": 0, "ordered": 0},
    }
    advice = advise(settings, pd.DataFrame({"date": dates, "demand": demand, "ordered": 0, "stock": last}))
    best = norm.ppf(1 / (1 + 7 * 0.02), 7 * demand.mean(), 7**0.5 * demand.std())
    assert advice["ordered"][0] == pytest.approx(best, rel=0.08)


def test_a_fixed_cost_gives_the_economic_order_quantity():
    assert by_recipe("a fixed cost", stock=0)["ordered"][0] == pytest.approx((2 * 40 * 20 / 0.05) ** 0.5, rel=0.3)
    assert by_recipe("a fixed cost", stock=100)["ordered"][0] == 0


def test_what_is_past_its_shelf_life_is_not_counted_on():
    (row,) = by_recipe("goods that keep", stock=200).to_dict("records")
    assert row["stock_mean"] == warehouse()["ordered"][-3:-1].sum()


@pytest.mark.parametrize("stock", [5, 15])
def test_a_stock_that_must_not_run_out_is_ordered_for(stock):
    (row,) = by_recipe("a service level", stock=stock).to_dict("records")
    margin = 3**0.5 * (row["sold_high"] - row["sold_mean"])  # Three days' demand passes it once in 20 times.
    covered = np.ceil(3 * row["sold_mean"] + margin + 0.5)  # Whole sales that just reach the stock leave none.
    needed = covered - stock - warehouse()["ordered"][-2:].sum()
    assert [row["ordered_low"], row["ordered"], row["ordered_high"]] == pytest.approx([needed] * 3, abs=3)
