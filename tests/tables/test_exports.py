"""A till's export, a pivot and a wide sheet give the rows that a tidy table would."""

import numpy as np
import pandas as pd
import pytest
from small_tables import STOCK, daily, till

from ondemand_agent.tables import advise, limits, replay
from ondemand_agent.tables.reading.rows import Rows
from ondemand_agent.tables.settings.checks import read_roles

TIDY = {
    "item": "product",
    "maximize": "3 * min(ordered, sold) - ordered",
    "decide": {"ordered": {"min": 0, "max": 99, "step": 1}},
    "learn": {"sold": {}},
}
TILL, WIDE = TIDY | {"transactions": True}, TIDY | {"wide": "sold"}
SALES = till()
COUNTS = daily(SALES).where(lambda own: own.cumsum() > 0)  # An item begins with its first sale.


def long(counts):
    return counts.melt(var_name="product", value_name="sold", ignore_index=False).dropna().reset_index()


def read(settings, table, name="sold"):
    """The column of each item that has no fault; the faults; and the notes."""
    rows = Rows(read_roles(settings), table)
    columns = {item.name: pd.Series(item.values[name], item.dates) for item in rows if not item.fault}
    faults = {item.name: item.fault for item in rows if item.fault}
    return pd.DataFrame(columns), faults, " ".join(map(str, rows.notes))


def same(found, expected):
    assert (found.index.tolist(), list(found)) == (expected.index.tolist(), list(expected))
    np.testing.assert_allclose(found, expected)


def test_every_shape_gives_the_same_advice():
    expected = advise(TIDY, long(COUNTS), ahead=2)
    pd.testing.assert_frame_equal(advise(TILL, SALES, ahead=2), expected)
    pd.testing.assert_frame_equal(advise(WIDE, COUNTS, ahead=2), expected)
    pd.testing.assert_frame_equal(advise(TIDY | {"missing": "zero"}, long(COUNTS).query("sold > 0"), ahead=2), expected)
    start = "2025-02-08"
    pd.testing.assert_frame_equal(replay(TILL, SALES, start), replay(TIDY, long(COUNTS), start))


@pytest.mark.parametrize("form", ["%H:%M:%S", "%I:%M %p", "%H"])
def test_a_date_and_a_time_in_two_columns(tmp_path, form):
    table = SALES.assign(date=SALES.date.dt.strftime("%d.%m.%Y"), clock=SALES.date.dt.strftime(form))
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "till.csv", index=False, sep=";")
    found, _, _ = read(TILL | {"date": ["date", "clock"], "period": "2 hours"}, tmp_path / "till.csv")
    counts = pd.crosstab(SALES.date.dt.floor("2h"), SALES["product"]).asfreq("2h", fill_value=0)
    counts = counts.between_time("08:00", "16:00")
    same(found, counts.where(counts.cumsum() > 0))


def test_a_row_for_tomorrow_needs_no_time_and_is_no_sale():
    sales = SALES.assign(date=SALES.date.dt.date, time=SALES.date.dt.time, sold=1, offer=0)
    sales.loc[len(sales), ["date", "product", "offer"]] = "2025-02-10", "rye", 1
    settings = TILL | {"date": ["date", "time"], "given": ["offer"]}
    same(read(settings, sales)[0], COUNTS.reindex(pd.date_range("2025-01-06", "2025-02-10")))
    assert read(settings, sales, "offer")[0].rye.iloc[-1] == 1


def test_quantities_are_summed_and_given_numbers_averaged_and_carried_on():
    sales = SALES.assign(sold=np.arange(len(SALES)) % 3 + 1, price=np.arange(len(SALES)) % 7 + 2.0)
    by_day = sales.groupby([sales.date.dt.normalize(), "product"])
    settings = TILL | {"given": ["price"]}
    same(read(settings, sales)[0], by_day.sold.sum().unstack(fill_value=0).where(COUNTS.notna()))
    same(read(settings, sales, "price")[0], by_day.price.mean().unstack().ffill())


def test_what_all_items_share_holds_for_one_without_a_sale_too():
    found, _, _ = read(TILL | {"given": ["rain"]}, SALES.assign(rain=SALES.date.dt.day % 2), "rain")
    assert (found.cake.dropna() == found.cake.dropna().index.day % 2).all()


def test_a_closed_day_is_no_day_without_sales_and_brings_no_stock():
    sales = SALES[(SALES.date.dt.day_of_week < 6) & (SALES.date.dt.day != 15)]
    found, _, notes = read(TILL, sales)
    same(found, COUNTS.loc[daily(sales).index])
    assert "closed, with no sale at all: 1 day (2025-01-15)" in notes
    advice = advise(TILL, sales)
    assert set(advice.date) == {pd.Timestamp("2025-02-10")}
    assert not any("gap" in note for note in advice.attrs["notes"])
    deliveries = pd.DataFrame({"date": pd.date_range("2025-01-06", periods=5, freq="7D"), "ordered": 200})
    stocked = pd.concat([sales.assign(sold=1), deliveries.assign(product="rye")])
    assert read(STOCK | {"item": "product", "transactions": True}, stocked, "ordered")[0].rye.sum(skipna=False) == 1000


@pytest.mark.parametrize(
    ("counts", "note"),
    [
        ({"19:00": [7]}, None),
        ({"19:00": [7, 7]}, None),
        ({"19:00": [7, 70]}, "stock differs between rows of the same time"),
        ({"07:00": [7]}, "stock is taken as at the day's end, though sales follow"),
        ({"07:00": [40], "19:00": [7]}, None),
    ],
)
def test_a_count_that_may_not_be_the_last_of_its_day_gets_a_note(counts, note):
    rows = [{"date": pd.Timestamp(f"2025-01-20 {time}"), "stock": n} for time, own in counts.items() for n in own]
    sales = pd.concat([SALES[SALES["product"] == "rye"].assign(sold=1, ordered=0), pd.DataFrame(rows)])
    notes = read(STOCK | {"item": "product", "transactions": True}, sales.assign(product="rye"))[2]
    assert note in notes if note else "stock" not in notes


def test_a_slow_till_sold_nothing_on_its_empty_days():
    cakes = SALES[SALES["product"] == "cake"]
    same(read(TILL, cakes)[0], COUNTS[["cake"]].dropna()[: cakes.date.max()])


def test_unfinished_periods_are_left_out():
    found, _, notes = read(TILL, SALES[SALES.date < "2025-02-09 12:00"])
    same(found, COUNTS[:-1])
    assert "the day of 2025-02-09 looks unfinished" in notes
    days = SALES.assign(date=SALES.date.dt.normalize()).query("'2025-01-09' <= date <= '2025-02-05'")
    found, _, notes = read(TILL | {"period": "week"}, days)
    same(found, COUNTS.resample("W-MON", label="left", closed="left").sum()[1:-1])
    assert "the week of 2025-01-06 looks cut off" in notes


def test_whole_days_are_kept():
    assert not [seed for seed in range(20) if read(TILL, till(seed=seed))[2]]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("date", "2052-01-20 10:00", "column date: 2052-01-20 is far from all other rows"),
        ("date", "2015-01-20 10:00", "column date: 2015-01-20 is far from all other rows"),
        ("date", "2025-01-20 29:00", 'column date: "2025-01-20 29:00" is not a date'),
        ("sold", "two", 'column sold: "two" is not a number'),
    ],
)
def test_a_bad_sale_costs_only_its_own_item(column, cell, message):
    sales, row = SALES.assign(sold=1).astype(object), SALES.index[SALES["product"] == "spelt"][50]
    sales.loc[row, column] = cell
    found, faults, _ = read(TILL, sales)
    assert f"The table, row {row + 2}, {message}" in faults["spelt"]
    same(found, COUNTS.drop(columns="spelt"))


@pytest.mark.parametrize("dates", [SALES.date, SALES.date.dt.normalize()], ids=["times", "days"])
def test_a_till_without_its_key_is_asked_for_it(dates):
    with pytest.raises(ValueError, match="add transactions = true"):
        read(TIDY, SALES.assign(date=dates, sold=1))


def test_a_pivot_without_its_zeros_is_asked_about():
    for settings, table in [(TIDY, long(COUNTS).query("sold > 0")), (WIDE, COUNTS.replace(0, np.nan))]:
        with pytest.raises(ValueError, match=r'never 0.*missing = "zero".*missing = "unknown"'):
            read(settings, table)
        same(read(settings | {"missing": "zero"}, table)[0], COUNTS)
        same(read(settings | {"missing": "unknown"}, table)[0], COUNTS.replace(0, np.nan))
    read(TIDY, long(COUNTS * 50).query("sold > 0"))  # Large counts seldom fall to nothing.


def test_a_wide_sheet_keeps_its_other_columns_apart_and_its_names_as_text(tmp_path):
    table = COUNTS.rename(columns={"cake": "007"}).astype(object).assign(Total=9, note="wet", rain=1)
    table.iloc[4, 2] = "lots"
    (tmp_path / "wide.csv").write_text(table.to_csv() + "Printed on 2025-02-10 by the till\n")
    found, faults, notes = read(WIDE | {"item": [], "given": ["rain"]}, tmp_path / "wide.csv")
    same(found, COUNTS[["cake", "rye"]].rename(columns={"cake": "007"}))
    assert 'wide.csv, row 6, column spelt: "lots" is not a number' in faults["spelt"]
    assert "not taken for items: Total, note." in notes


@pytest.mark.parametrize(("limit", "settings", "table"), [("ROWS", WIDE, COUNTS), ("PERIODS", TILL, SALES)])
def test_limits_count_the_rows_that_are_made(monkeypatch, limit, settings, table):
    monkeypatch.setattr(limits, limit, 35 if limit == "ROWS" else 34)
    with pytest.raises(ValueError, match="and the limit is 3"):
        read(settings, table)
