"""The tables of the records suite. A figure whose rows were not run is left blank."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from benchmarks.harness.measured import Measured
from benchmarks.harness.report import mean_interval, table
from benchmarks.problems.records import RESTAURANT, STORES

_NORMAL = 1.96


def _value(measured: Measured, row: str, measure: str) -> float:
    sample = measured.sample(row, measure)
    return fmean(sample.values()) if sample else math.nan


def _shown(value: float, spec: str, margin: float = math.nan) -> str:
    if math.isnan(value):
        return ""
    return f"{value:{spec}}" + (f" ± {margin:{spec.lstrip('+')}}" if math.isfinite(margin) else "")


def _shops(measured: Measured) -> str:
    def line(shop: str) -> list[str]:
        def value(arm: str, measure: str) -> float:
            return _value(measured, f"orders/{shop}/{arm}", measure)

        return [
            shop,
            *(_shown(value(*cell), ",.1f") for cell in [("agent", "rule"), *((arm, "profit") for arm in arms)]),
            *(_shown(value(arm, "closed"), ".3f", _NORMAL * value(arm, "error")) for arm in arms[:2]),
        ]

    arms = ("LightGBM", "agent", "sales only")
    header = ["shop", "rule", *arms, *(f"gap closed, {arm}" for arm in arms[:2])]
    return table(header, map(line, (*STORES, RESTAURANT)))


def _targets(measured: Measured) -> str:
    def stores(row: str, measure: str, shops: Sequence[str] = STORES) -> list[float]:
        return [_value(measured, row.format(shop), measure) for shop in shops]

    def versus(arm: str, rival: str, measure: str, combine: Callable[[float, float], float]) -> list[float]:
        return list(map(combine, *(stores(f"orders/{{}}/{each}", measure) for each in (arm, rival))))

    def seeds(row: str, measure: str) -> list[float]:
        return list(measured.sample(row, measure).values()) or [math.nan]

    def one(pick: Callable[[list[float]], float], values: list[float]) -> list[float]:
        return [math.nan if any(map(math.isnan, values)) else pick(values)]

    closed, short, everywhere = stores("orders/{}/agent", "closed"), "stock/{}/short rule", (*STORES, RESTAURANT)
    covering = {
        "orders": stores("orders/{}/agent", "covered", everywhere),
        "orders from sales only": stores("orders/{}/sales only", "covered", everywhere),
        "stock": stores("stock/{}/lead 2", "covered"),
        "stock from the short rule": stores(short, "covered"),
        "prices": seeds("prices/agent", "covered"),
    }
    lines: list[tuple[str, list[float], str, float | None, float | None]] = [
        ("orders: gap closed", closed, ".3f", 0.1, None),
        ("orders: gap closed in the worst store", one(min, closed), ".3f", 0, None),
        ("orders: gap closed, less LightGBM's", versus("agent", "LightGBM", "closed", float.__sub__), ".3f", 0, None),
        ("orders: the restaurant's profit", stores("orders/{}/agent", "profit", [RESTAURANT]), ".1f", 204, None),
        (
            "orders: sales only, over full",
            versus("sales only", "agent", "profit", float.__truediv__),
            ".3f",
            0.99,
            None,
        ),
        ("stock: over the best rule, lead time 2", stores("stock/{}/lead 2", "ratio"), ".3f", 1, None),
        ("stock: over the best rule, lead time 3", stores("stock/{}/lead 3", "ratio"), ".3f", 1, None),
        ("short rule: day it is left, in the slowest store", one(max, stores(short, "left on day")), ".0f", None, 30),
        ("short rule: profit over the rule's", stores(short, "ratio"), ".3f", None, None),
        ("short rule: days run out, from day 31", stores(short, "runs out"), ".2f", None, None),
        ("short rule: the same under the rule", stores(short, "rule runs out"), ".2f", None, None),
        ("prices: over the best price", seeds("prices/agent", "ratio"), ".3f", 0.95, None),
        ("prices: the same for least squares", seeds("prices/regression", "ratio"), ".3f", None, None),
        ("prices: weeks below cost, in all", one(sum, seeds("prices/agent", "below cost")), ".0f", None, 0),
        *((f"90% intervals: {job}", shares, ".3f", 0.87, 0.95) for job, shares in covering.items()),
    ]
    return table(["measure", "mean ± 95%", "target"], (_line(*line) for line in lines))


def _line(name: str, values: list[float], spec: str, least: float | None, most: float | None) -> list[str]:
    mean, margin = (math.nan, math.nan) if any(map(math.isnan, values)) else mean_interval(values)
    wanted = ", ".join(f"{sign} {bound:g}" for sign, bound in (("≥", least), ("≤", most)) if bound is not None)
    met = (least is None or mean >= least) and (most is None or mean <= most)
    return [
        name,
        _shown(mean, spec, margin),
        f"{wanted} {'✓' if met else '✗'}" if wanted and not math.isnan(mean) else wanted,
    ]


TABLES = {"records": _targets, "records-shops": _shops}
