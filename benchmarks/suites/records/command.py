"""Decisions from real records: next-day orders, stock with a lead time, and weekly prices.

Choose between designs on stores 2 and 4, and on seeds from 1000, only.
"""

from functools import partial

from benchmarks.harness.command import run_section
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.problems.records import RESTAURANT, STORES
from benchmarks.rivals.ordering import play_lightgbm
from benchmarks.suites.records.orders import play_orders
from benchmarks.suites.records.prices import play_prices, play_regression
from benchmarks.suites.records.stock import play_from_short_rule, play_stock
from benchmarks.suites.records.tables import TABLES

_LEADS = (2, 3)
ROWS = [
    *(
        row
        for shop in (*STORES, RESTAURANT)
        for row in (
            Row(f"orders/{shop}/agent", play_orders, {"shop": shop}, seeds=1),
            Row(f"orders/{shop}/sales only", play_orders, {"shop": shop, "sales_only": True}, seeds=1),
            Row(f"orders/{shop}/LightGBM", play_lightgbm, {"shop": shop}, seeds=1),
        )
    ),
    *(
        Row(f"stock/{shop}/lead {lead}", play_stock, {"shop": shop, "lead": lead}, seeds=1)
        for shop in STORES
        for lead in _LEADS
    ),
    *(Row(f"stock/{shop}/short rule", play_from_short_rule, {"shop": shop, "lead": 2}, seeds=1) for shop in STORES),
    Row("prices/agent", play_prices, {}, seeds=40),
    Row("prices/regression", play_regression, {}, seeds=40),
]
SECTION = Section("records", "python -m benchmarks records", ROWS, TABLES)
main = partial(run_section, __doc__, SECTION)
