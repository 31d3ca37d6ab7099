"""Decisions from real records, beside rules and LightGBM.

  orders  Next-day orders at five bakery stores and a restaurant.
  stock   Stock that keeps, and has a lead time.
  prices  Weekly prices, on made-up demand.
  tables  The bakery's orders from a spreadsheet, and advice for 100 and 1,000 items.
  short   The bakery's orders from a few days of history, with and without pooling.
  plans   Staffing, order days, a fixed cost and a battery, from simulated tables.

Choose between designs on stores 2 and 4, and on seeds from 1000, only.
"""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.command import run_sections, sections_parser
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.problems.records import RESTAURANT, STORES
from benchmarks.rivals.ordering import play_lightgbm
from benchmarks.suites.records import report
from benchmarks.suites.records.orders import play_orders
from benchmarks.suites.records.plans import play_battery, play_ordering, play_staffing
from benchmarks.suites.records.prices import play_prices, play_regression
from benchmarks.suites.records.short import play_pooled_regression, replay_short
from benchmarks.suites.records.spreadsheets import advise_many, replay_orders
from benchmarks.suites.records.stock import play_from_short_rule, play_stock

_ORDERS = [
    row
    for shop in (*STORES, RESTAURANT)
    for row in (
        Row(f"orders/{shop}/agent", play_orders, {"shop": shop}),
        Row(f"orders/{shop}/sales only", play_orders, {"shop": shop, "sales_only": True}),
        Row(f"orders/{shop}/LightGBM", play_lightgbm, {"shop": shop}),
    )
]
_STOCK = [
    *(Row(f"stock/{shop}/lead {lead}", play_stock, {"shop": shop, "lead": lead}) for shop in STORES for lead in (2, 3)),
    *(Row(f"stock/{shop}/short rule", play_from_short_rule, {"shop": shop, "lead": 2}) for shop in STORES),
]
_PRICES = [Row("prices/agent", play_prices, {}), Row("prices/regression", play_regression, {})]
_TABLES = [
    *(Row(f"bakery/{shop}/Python", play_orders, {"shop": shop}) for shop in STORES),
    *(Row(f"bakery/{shop}/replay", replay_orders, {"shop": shop}) for shop in STORES),
    Row("scale", advise_many, {}),
]
_SHORT = [
    Row("short/apart", replay_short, {"together": False}),
    Row("short/together", replay_short, {"together": True}),
    Row("short/one regression", play_pooled_regression, {}),
]
_PLANS = [
    Row("plans/staffing", play_staffing, {}),
    Row("plans/Mondays", play_ordering, {"fixed_cost": False}),
    Row("plans/fixed cost", play_ordering, {"fixed_cost": True}),
    Row("plans/battery", play_battery, {}),
]
SECTIONS = [
    Section("orders", _ORDERS, 1, report.orders),
    Section("stock", _STOCK, 1, report.stock),
    Section("prices", _PRICES, 40, report.prices),
    Section("tables", _TABLES, 1, report.spreadsheets),
    Section("short", _SHORT, 6, report.short),
    Section("plans", _PLANS, 3, report.plans),
]


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = sections_parser("records", __doc__)
    run_sections(parser, parser.parse_args(arguments), SECTIONS, root)
