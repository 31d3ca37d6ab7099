"""A column that is written only where there is something to write."""

import numpy as np
import pytest
from small_tables import ORDER, STOCK, shop, warehouse

from ondemand_agent.tables.reading.rows import Rows
from ondemand_agent.tables.settings.checks import read_roles


def column(settings, table, name):
    (item,) = Rows(read_roles(settings), table)
    return item.values[name]


def test_days_without_an_order_bring_no_stock_unless_the_settings_say_unknown():
    table = warehouse(28).assign(ordered=np.tile([140] + [np.nan] * 6, 4))
    np.testing.assert_array_equal(column(STOCK, table, "ordered"), table.ordered.fillna(0))
    np.testing.assert_array_equal(column(STOCK | {"blank": {"ordered": "unknown"}}, table, "ordered"), table.ordered)


def test_one_forgotten_order_is_unknown():
    table = warehouse(28)
    table.loc[9, "ordered"] = np.nan
    np.testing.assert_array_equal(column(STOCK, table, "ordered"), table.ordered)


def test_an_occasional_amount_in_a_formula_needs_its_key():
    table = shop().assign(discount=lambda own: own.promotion.map({1: 0.5}))
    settings = ORDER | {"given": ["discount"], "maximize": "(3 - discount) * sold - ordered"}
    with pytest.raises(ValueError, match=r'row 5, column discount.*blank = \{ "discount" = "zero" \}'):
        column(settings, table, "discount")
    settled = column(settings | {"blank": {"Discount": "zero"}}, table, "discount")
    np.testing.assert_array_equal(settled, table.promotion / 2)
