"""Whatever happens, the remedy is an edit of the table."""

import numpy as np
import pandas as pd
import pytest
from small_tables import ORDER, PRICE, deciding, items, market, shop

from ondemand_agent.tables import advise

BY_PRODUCT = ORDER | {"item": "product"}


def notes(advice):
    return "\n".join(advice.attrs["notes"])


def test_a_late_figure_moves_the_advice_on_to_the_next_undecided_day():
    table = shop()
    table.loc[34, "sold"] = np.nan
    assert advise(ORDER, table).date.tolist() == [pd.Timestamp("2025-02-10")]
    table.loc[35, "ordered"] = 500  # Overruled, and past the max.
    assert advise(ORDER, table).date.tolist() == [pd.Timestamp("2025-02-11")]


def test_blank_cells_and_a_closed_week_are_noted_and_change_little():
    table = shop(49).astype({"promotion": float})
    clean = advise(ORDER, table).ordered[0]
    table.loc[3, "sold"] = table.loc[8, "ordered"] = table.loc[11, "promotion"] = np.nan
    advice = advise(ORDER, table.drop(range(21, 28)))
    assert advice.ordered[0] == pytest.approx(clean, abs=5)
    assert "Row 5: sold is blank" in notes(advice)
    assert "Row 10: ordered is not recorded" in notes(advice)
    assert "Row 23: a gap comes before. There is no row for 7 days (2025-01-27 to 2025-02-02)" in notes(advice)


def test_a_blank_in_the_future_is_no_for_a_flag_and_else_as_last_known():
    table = shop(33).assign(cost=1.0).astype({"promotion": float})
    assert table.promotion[32] == 1
    costed = ORDER | {"given": ["promotion", "cost"], "maximize": "3 * sold - cost * ordered"}
    filled = advise(costed, table)
    table.loc[33, ["promotion", "cost"]] = np.nan
    advice = advise(costed, table)
    pd.testing.assert_frame_equal(advice, filled)
    assert "Row 35: promotion is not filled in for 2025-02-08, and is taken as 0." in notes(advice)
    assert "cost is not filled in for 2025-02-08, and is taken as 1." in notes(advice)


def test_a_flag_that_is_only_ever_ticked_is_no_where_blank():
    ticked = shop().assign(promotion=lambda own: own.promotion.map({0: "", 1: "x"}))
    pd.testing.assert_frame_equal(advise(ORDER, ticked), advise(ORDER, shop()))


def test_a_cost_that_was_once_nothing_is_no_flag():
    table = shop().assign(cost=[1, 1, 0] + [1] * 32 + [np.nan])
    costed = ORDER | {"given": ["promotion", "cost"], "maximize": "3 * sold - cost * ordered"}
    assert "cost is not filled in for 2025-02-10, and is taken as 1." in notes(advise(costed, table))


def test_rows_of_one_date_must_agree():
    table = shop()
    again = pd.concat([table[5:8], table[9:10].assign(sold=np.nan), table])
    pd.testing.assert_frame_equal(advise(ORDER, again), advise(ORDER, table))
    with pytest.raises(
        ValueError, match=r"rows 2, 8: the same day, 2025-01-11, has different values of sold.*add them"
    ):
        advise(ORDER, pd.concat([table[5:6].assign(sold=3), table]))


def test_a_forgotten_item_column_is_an_error():
    with pytest.raises(ValueError, match=r"most dates have several rows.*item ="):
        advise(ORDER, items(rye=shop(), wheat=shop(seed=1)))


@pytest.mark.parametrize("days", [1, 3])
def test_a_new_product_gets_advice_near_its_own_record_and_says_that_it_is_unsure(days):
    new = shop()[-1 - days :].assign(ordered=[12] * days + [np.nan], sold=[12] * days + [np.nan])
    row = advise(BY_PRODUCT, items(new=new, rye=shop())).iloc[0]
    assert 12 <= row.ordered <= 15
    assert row.why.startswith(f"unsure: only {days} day")


def test_with_no_history_a_product_follows_the_usual_rule_or_asks_for_a_first_decision():
    table = items(new=shop()[-1:], rye=shop())
    assert advise(deciding(BY_PRODUCT, usual=30), table).iloc[0][["ordered", "kind"]].tolist() == [30, "baseline"]
    advice = advise(BY_PRODUCT, table)
    assert advice["product"].tolist() == ["rye"]
    assert "Fill in the first ordered yourself" in advice.attrs["errors"][0]


def test_one_items_bad_cell_costs_no_other_its_advice(caplog):
    bad = shop().astype({"sold": object})
    bad.loc[4, "sold"] = "1o2"
    advice = advise(BY_PRODUCT, items(rye=bad, wheat=shop()))
    assert advice["product"].tolist() == ["wheat"]
    assert 'rye gets no advice. The table, row 6, column sold: "1o2" is not a number' in caplog.text


def test_a_typo_is_noted_and_spoils_nothing():
    table = shop(49)
    clean = advise(ORDER, table).ordered[0]
    table.loc[45, "sold"] = 1030
    advice = advise(ORDER, table)
    assert advice.ordered[0] == pytest.approx(clean, abs=4)
    assert "Row 47: sold is 1,030, where about" in notes(advice)


def test_a_mistyped_name_is_noted():
    table = items(rye=shop(), wheat=shop())
    table.loc[2, "product"] = "ryee"
    assert "Row 4: ryee ends on 2025-01-08, well before the other items" in notes(advise(BY_PRODUCT, table))


def test_a_mistyped_year_does_not_move_the_advice_there():
    table = shop()
    table.loc[10, "date"] = pd.Timestamp("2052-01-16")
    with pytest.raises(ValueError, match="row 12: 2052-01-16 is years after"):
        advise(ORDER, table)


def test_a_decision_that_is_spelled_otherwise_in_the_table_is_noted():
    assert "no column ordered. Did you mean orders?" in notes(
        advise(ORDER, shop().rename(columns={"ordered": "orders"}))
    )


def test_sales_above_their_cap_are_noted():
    table = shop()
    table.loc[6, "ordered"] = 22
    assert "Row 8: sold is more than ordered" in notes(advise(ORDER, table))


def test_a_price_that_moved_with_a_column_that_is_not_listed_is_noted():
    table = market().assign(leaflet=lambda own: (own.price < 5.5).astype(int))
    assert "price has moved together with leaflet" in notes(advise(PRICE | {"given": ["leaflet"]}, table))
    listed = PRICE | {"given": ["leaflet"], "learn": {"sold": {"from": ["price", "leaflet"]}}}
    assert "moved together" not in notes(advise(listed, table))
