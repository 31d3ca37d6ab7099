import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_tables import ORDER, PRICE, deciding, items, market, shop

from ondemand_agent.tables import advise

BY_PRODUCT = ORDER | {"item": "product"}


def first(settings, table, **options):
    return advise(settings, table, **options).iloc[0]


def test_the_output_has_the_promised_columns_and_leaves_the_table_alone():
    table = items(rye=shop())
    before, advice = table.copy(), advise(BY_PRODUCT, table)
    pd.testing.assert_frame_equal(table, before)
    forecasts = [f"{name}_{part}" for name in ("sold", "objective") for part in ("mean", "low", "high")]
    words = ["kind", "why", "attention"]
    assert list(advice) == ["date", "product", "ordered", "ordered_low", "ordered_high", *forecasts, *words]
    (row,) = advice.itertuples()
    assert (row.date, row.product, row.kind) == (pd.Timestamp("2025-02-10"), "rye", "best")
    assert row.ordered_low <= row.ordered <= row.ordered_high
    assert 95 < row.sold_mean <= row.sold_high <= row.ordered < 112
    assert row.objective_mean == pytest.approx(3 * row.sold_mean - row.ordered, rel=1e-4)


def test_the_weekday_and_a_given_column_move_the_order_and_are_named():
    table = shop(40)
    table.loc[40, "promotion"] = 1
    row = first(ORDER, table)
    assert 180 < row.ordered < 205
    assert "Saturday +" in row.why
    assert "promotion +" in row.why


def test_a_sold_out_day_means_at_least():
    table = shop().assign(promotion=0, ordered=100.0)
    table["sold"] = (100 + np.random.default_rng(0).normal(8, 10, 36).round()).clip(max=100)
    table.loc[35, ["ordered", "sold"]] = np.nan
    assert first(ORDER, table).ordered > 104


def test_minimizing_the_opposite_gives_the_same_advice():
    loss = {key: value for key, value in ORDER.items() if key != "maximize"} | {"minimize": "ordered - 3 * sold"}
    best, least = first(ORDER, shop()), first(loss, shop())
    assert (least.ordered, least.objective_low) == (best.ordered, -best.objective_high)


@settings(max_examples=12)
@given(st.integers(0, 150), st.integers(24, 250), st.sampled_from([0.5, 1, 12]), st.sampled_from([None, 15, 90]))
def test_the_advice_keeps_every_limit(low, width, step, change):
    limits = deciding(ORDER, min=low, max=low + width, step=step, max_change=change)
    row = first(limits, shop(20))
    for value in (row.ordered, row.ordered_low, row.ordered_high):
        assert low <= value <= low + width
        assert value % step == 0
        assert change is None or abs(value - 220) <= change or value > low + width - step


@pytest.mark.parametrize(("away", "least"), [(1, 210), (2, 190), (5, 180)])
def test_max_change_keeps_a_later_decision_that_is_filled_in_within_reach(away, least):
    table = shop(35 + away)
    table.loc[34, "ordered"] = 200
    table.loc[35:, ["ordered", "sold"]] = np.nan
    table.loc[35 + away, "ordered"] = 230
    advice = advise(deciding(ORDER, max_change=20), table)
    assert advice.ordered[0] == least
    assert ("the 230 filled in later" in advice.why[0]) == (least > 180)


def test_max_change_runs_from_the_last_decision_through_later_advice():
    table = shop()
    table.loc[34, "ordered"] = 230
    advice = advise(deciding(ORDER, max_change=40), table, 3)
    assert advice.ordered.tolist() == [190, 150, 110]
    assert advice.why[0].endswith("ordered may move by only 40 from 230")


@pytest.mark.parametrize("most", [1e6, 1e9, 1e20])
def test_a_max_that_stands_for_none_changes_nothing(most):
    assert first(deciding(ORDER, max=most), shop()).ordered == pytest.approx(first(ORDER, shop()).ordered, abs=2)


def test_each_item_can_have_its_own_limits():
    table = items(rye=shop().assign(pack=7, shelf=70), wheat=shop().assign(pack=25, shelf=400))
    own = deciding(BY_PRODUCT, step="pack", max="shelf") | {"given": ["promotion", "pack", "shelf"]}
    advice = advise(own, table)
    assert advice.ordered.tolist() == [70, 100]
    assert "ordered is at its max" in advice.why[0]


def kitchen(**keys):
    table = shop().rename(columns={"ordered": "soup", "sold": "soup sold"})
    table["stew"], table["stew sold"] = table["soup"], table["soup sold"]
    return {
        "maximize": "3 * `soup sold` - soup + 5 * `stew sold` - stew",
        "given": ["promotion"],
        "decide": {name: {"min": 0, "max": 300, "step": 1} for name in ("soup", "stew")},
        "learn": {f"{name} sold": {"at_most": name} for name in ("soup", "stew")},
        **keys,
    }, table


def test_a_condition_binds_several_decisions_and_one_that_is_filled_in_is_planned_around():
    limited, table = kitchen(require=["soup + stew <= 150"])
    row = first(limited, table)
    assert 145 <= row.soup + row.stew <= 150
    assert row.stew > 90
    table.loc[35, "soup"] = 120
    assert first(limited, table)[["soup", "stew"]].tolist() == [120, 30]


def test_a_condition_that_nothing_meets_is_an_error():
    with pytest.raises(ValueError, match="row 37: no decision meets require"):
        advise(*kitchen(require="soup + stew > 700"))


def test_the_usual_rule_is_kept_until_there_is_a_reason():
    row = first(deciding(ORDER, usual="1.5 * sold[-1]"), shop(2))
    assert (row.kind, row.ordered) == ("baseline", round(1.5 * shop(2).sold[1]))
    row = first(deciding(ORDER, usual="2 * sold[-7]"), shop())
    assert row.kind == "best"
    assert row.ordered < 130


def test_a_price_goes_to_its_best():
    row = first(PRICE | {"trials": False}, market())
    assert 5.5 <= row.price <= 6.5
    assert row.kind == "best"


def test_a_price_that_never_varied_is_tried_only_nearby():
    advice = advise(PRICE, market().assign(price=4.99, sold=100))
    assert 3.9 < advice.price[0] < 6.1
    assert advice.price[0] % 0.25 == 0
    assert advise(deciding(PRICE, max=1000), market().assign(price=4.99, sold=100)).price[0] < 6.3
    assert "price has never varied" in advice.attrs["notes"][0]


def test_choices_of_numbers_and_of_words():
    listed = PRICE | {"decide": {"price": {"choices": [7.99, 3.99, 5.99]}}, "trials": False}
    assert first(listed, market()).price == 5.99
    table = market().assign(shelf=["Low", "eye level", "top"] * 10)
    table["sold"] = table["shelf"].map({"Low": 50, "eye level": 90, "top": 95}) + np.arange(30) % 4
    worded = {
        "maximize": 'sold - where(shelf == "top", 20, 0)',
        "decide": {"shelf": {"choices": ["low", "Eye level", "top"]}},
        "learn": {"sold": {"from": ["shelf"]}},
        "trials": False,
    }
    assert first(worded, table).shelf == "Eye level"


def test_a_given_column_of_text_is_learned_from():
    table = shop().assign(promotion=lambda own: own.promotion.map({0: "none", 1: "Leaflet"}))
    table.loc[35, "promotion"] = "leaflet"
    row = first(ORDER, table)
    assert 130 < row.ordered < 152
    assert "promotion leaflet +" in row.why.lower()


def test_items_apart_are_independent_of_each_other_and_of_the_order_of_rows():
    table = items(wheat=shop(seed=1), rye=shop()).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        advise(BY_PRODUCT | {"together": False}, table)[:1], advise(BY_PRODUCT, items(rye=shop()))
    )


@pytest.mark.parametrize(
    ("frequency", "last", "following"),
    [("MS", "2024-12-01", "2025-01-01"), ("ME", "2025-01-31", "2025-02-28"), ("B", "2025-03-07", "2025-03-10")],
)
def test_the_period_and_the_closed_days_are_read_from_the_dates(frequency, last, following):
    table = shop(20)[:-1].assign(date=pd.date_range(end=last, periods=20, freq=frequency))
    advice = advise(ORDER | {"given": []}, table)
    assert advice.date.tolist() == [pd.Timestamp(following)]
    assert not advice.attrs["notes"]


@pytest.mark.parametrize("day", ["2024-10-26", "2024-03-30"])
def test_a_clock_change_is_no_repeated_date_and_no_gap(day):
    hours = pd.date_range(day, periods=40, freq="h", tz="Europe/Berlin")
    for dates in (hours, hours.tz_localize(None)):
        advice = advise(ORDER | {"given": []}, shop(40)[:-1].assign(date=dates))
        assert advice.date[0] == hours[-1].tz_localize(None) + pd.Timedelta(hours=1)
        assert not [note for note in advice.attrs["notes"] if "gap" in note or "same hour" in note]


def test_a_week_that_is_fixed_ahead_tries_a_new_supplier_once():
    rng, table = np.random.default_rng(0), pd.DataFrame({"date": pd.date_range("2025-01-06", periods=70)})
    table["supplier"] = rng.choice(["old", "other"], 70)
    table["sold"] = np.rint(np.where(table.supplier == "old", 100, 80) + rng.normal(0, 10, 70))
    settings = {
        "maximize": 'sold * where(supplier == "new", 3, 2)',
        "decide": {"supplier": {"choices": ["old", "other", "new"], "usual": '"old"'}},
        "learn": {"sold": {"from": ["supplier"]}},
    }
    assert advise(settings, table, ahead=7).supplier.tolist() == ["new"] + ["old"] * 6


def test_a_learned_column_is_not_compared_with_a_word():
    table = market().assign(sold=["lost", "won"] * 15)
    with pytest.raises(ValueError, match="write sold for yes"):
        advise(PRICE | {"maximize": 'price * (sold == "won")'}, table)
