"""A table of items, lead times that differ by item, and holidays."""

import numpy as np
import pandas as pd
import pytest
from small_tables import ORDER, STOCK, items, shop, warehouse

from ondemand_agent.tables import advise
from ondemand_agent.tables.reading.rows import Rows
from ondemand_agent.tables.reading.spread import spread
from ondemand_agent.tables.settings.checks import read_roles
from ondemand_agent.tables.settings.formulas import Ref

PRODUCTS = pd.DataFrame(
    {"product": ["Rye", "7"], "cost": [1, 2.5], "pack": [1, 12], "lead": [0, 2], "kind": ["bread", "=A1"]}
)
SHOP = items(rye=shop(), **{"007": shop(seed=1)})
COSTED = ORDER | {
    "item": "product",
    "maximize": "3 * sold - cost * ordered",
    "decide": {"ordered": {"min": 0, "max": 400, "step": "pack"}},
}


def stock(lead):
    on_hand = f"stock[-1] + ordered{lead}"
    return STOCK | {
        "item": "product",
        "learn": {"sold": {"at_most": on_hand}},
        "compute": {"stock": f"{on_hand} - sold"},
    }


@pytest.mark.parametrize("given", [["promotion"], ["promotion", "cost", "pack"]], ids=["unlisted", "listed"])
def test_its_columns_serve_as_given_ones(tmp_path, given):
    PRODUCTS.to_csv(tmp_path / "products.csv", index=False, sep=";", decimal=",")
    settings = COSTED | {"learn": {"sold": {"at_most": "ordered", "from": ["promotion"]}}}
    advice = advise(settings | {"items": tmp_path / "products.csv", "given": given}, SHOP, ahead=2)
    merged = SHOP.merge(PRODUCTS.assign(product=["rye", "007"]))
    pd.testing.assert_frame_equal(advice, advise(settings | {"given": ["promotion", "cost", "pack"]}, merged, ahead=2))
    assert not any("cost" in note for note in advice.attrs["notes"])


def test_an_item_knows_its_words_and_numbers():
    seven, rye = Rows(read_roles(COSTED | {"items": PRODUCTS, "item": ["store", "product"]}), SHOP.assign(store=3))
    assert seven.words == {"store": "3", "product": "007", "kind": "=A1"}
    assert (rye.constants["cost"], rye.constants["lead"]) == (1, 0)


def test_each_item_has_its_own_lead_time():
    table = items(rye=warehouse(), **{"7": warehouse()})
    advice = advise(stock("[-lead]") | {"items": PRODUCTS, "together": False}, table)
    alone = [advise(stock(lead), table[table["product"] == name]) for name, lead in [("7", "[-2]"), ("rye", "")]]
    pd.testing.assert_frame_equal(advice, pd.concat(alone, ignore_index=True))


def test_a_lag_may_be_a_formula_of_a_given_column_and_may_open_a_window():
    settings = ORDER | {"given": ["lead"], "compute": {"a": "sold[-lead - 1] + sum(ordered[-lead:])"}}
    for lead, refs in [(0, {("sold", 1)}), (2, {("sold", 3), ("ordered", 1), ("ordered", 2)})]:
        rows = Rows(read_roles(settings), shop().assign(lead=lead))
        assert set(rows.layout_of(*rows).roles.computed["a"].refs) == {Ref(*ref) for ref in refs}


@pytest.mark.parametrize(
    ("products", "message"),
    [
        (PRODUCTS.replace("Rye", "Ryee"), r"The table, row 2, column product: items has no row for it. Did you mean"),
        (PRODUCTS.assign(cost=["cheap", 1]), 'items, row 2, column cost: "cheap" is not a number'),
        (PRODUCTS.assign(cost=[None, 1]), "items, row 2, column cost: .* is blank"),
        (PRODUCTS.assign(lead=[1.5, 1]), 'items, row 2, column lead: "1.5" is no whole number'),
        (PRODUCTS.assign(lead=[51, 1]), "items, row 2, column lead: .* the limit is 50"),
        (PRODUCTS.assign(region=["DE-XX", "US"]), 'items, row 2, column region: "DE-XX" is no country or region'),
        (pd.concat([PRODUCTS, PRODUCTS[:1].assign(cost=9)]), "items, rows 2 and 4, column cost: the same item"),
    ],
)
def test_a_bad_row_costs_only_its_own_item(products, message):
    settings = stock("[-lead]") | {"maximize": "3 * sold - cost * ordered - stock", "holidays": "region"}
    products = products if "region" in products else products.assign(region="NO")
    seven, rye = Rows(read_roles(settings | {"items": products}), SHOP)
    assert seven.fault is None
    assert pd.Series([rye.fault]).str.match(message).all(), rye.fault


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"maximize": "3 * sold - kost * ordered"}, "names kost, which has no role.*Did you mean cost"),
        ({"maximize": "kind * sold - ordered"}, "does arithmetic on text"),
        ({"holidays": "Bavaria"}, 'holidays = "Bavaria" is no country or region.*"DE-BY"'),
        ({"items": PRODUCTS[:0]}, "items has only its header"),
        ({"items": PRODUCTS.drop(columns="product")}, "items has no column product"),
    ],
)
def test_what_is_wrong_for_all_items_stops_the_run(keys, message):
    with pytest.raises(ValueError, match=message):
        advise(COSTED | {"items": PRODUCTS} | keys, SHOP)


@pytest.mark.parametrize(
    ("region", "frequency", "expected"),
    [
        ("DE-BY", "D", ["2025-01-05", "2025-01-06", "2025-01-07"]),
        ("de-by", "12h", ["2025-01-05"] * 2 + ["2025-01-06"] * 2 + ["2025-01-07"] * 2),
        ("DE-BE", "D", []),
        ("US", "W-MON", ["2025-01-13", "2025-01-20", "2025-01-06", "2025-01-27"]),
    ],
)
def test_holidays_and_the_periods_around_them_are_known_ahead(region, frequency, expected):
    table = shop(29).assign(date=pd.date_range(end="2024-12-30", periods=30, freq=frequency))
    rows = Rows(read_roles(ORDER | {"holidays": region}), table)
    own = spread(rows.layout, *rows, 1)
    january = (own.dates >= "2025-01-04") & (own.dates < "2025-02-01")
    marked = [own.dates[january & (own.recorded[name] == 1)] for name in ("before_holiday", "holiday", "after_holiday")]
    assert [f"{date:%Y-%m-%d}" for dates in marked for date in dates] == expected


def test_a_holidays_effect_is_learned_and_formulas_may_name_it():
    table = pd.DataFrame({"date": pd.date_range("2025-04-01", "2025-06-17"), "ordered": 400})
    days = pd.to_datetime(["2025-04-18", "2025-04-21", "2025-05-01", "2025-05-29", "2025-06-09"])
    table["sold"] = np.random.default_rng(0).normal(100, 4, len(table)).round() + 60 * table.date.isin(days)
    settings = ORDER | {"given": [], "holidays": "DE-BY"}
    eve, holiday = advise(settings, table, ahead=2).itertuples()
    assert (eve.ordered, holiday.ordered) == pytest.approx((102, 162), abs=10)
    assert "per day: holiday +" in holiday.why
    closed = settings | {"decide": {"ordered": {"min": 0, "max": "where(holiday, 5, 400)", "step": 1}}}
    assert advise(closed, table, ahead=2).ordered[1] == 5
