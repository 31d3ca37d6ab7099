"""The tables of each section of the records."""

from collections.abc import Mapping

import numpy as np

from benchmarks.harness.measured import Measured
from benchmarks.harness.report import cell, table
from benchmarks.problems.records import RESTAURANT, STORES

_NORMAL = 1.96


def orders(measured: Measured) -> dict[str, str]:
    def stores(arm: str, measure: str) -> np.ndarray:
        return _stores(measured, f"orders/{{}}/{arm}", measure)

    def line(shop: str) -> list[str]:
        def value(arm: str, measure: str) -> float:
            return measured.sample(f"orders/{shop}/{arm}", measure).mean()

        profits = [value("agent", "rule"), *(value(arm, "profit") for arm in arms)]
        gaps = [(cell(value(arm, "closed"), ".3f"), _NORMAL * value(arm, "error")) for arm in arms[:2]]
        return [
            shop,
            *(cell(own, ",.1f") for own in profits),
            *(gap and f"{gap} ± {margin:.3f}" for gap, margin in gaps),
        ]

    arms = ("LightGBM", "agent", "sales only")
    header = ["profit a day", "rule", *arms, *(f"gap closed, {arm}" for arm in arms[:2])]
    figures = {
        "gap closed": stores("agent", "closed"),
        "gap closed, less LightGBM's": stores("agent", "closed") - stores("LightGBM", "closed"),
        "profit from sales only, over full": stores("sales only", "profit") / stores("agent", "profit"),
        "demand inside the 90% interval": stores("agent", "covered"),
        "the same from sales only": stores("sales only", "covered"),
    }
    return {"orders": table(header, map(line, (*STORES, RESTAURANT))), "orders-stores": _by_store(figures)}


def stock(measured: Measured) -> dict[str, str]:
    ratios = {
        "profit over the best rule's, lead time 2": ("lead 2", "ratio"),
        "profit over the best rule's, lead time 3": ("lead 3", "ratio"),
        "profit over the short rule's": ("short rule", "ratio"),
    }
    details = {
        "demand inside the 90% interval, lead time 2": ("lead 2", "covered"),
        "the same from the short rule": ("short rule", "covered"),
        "first order a tenth above the short rule's level, day": ("short rule", "left on day"),
        "days run out from the short rule, from day 31": ("short rule", "runs out"),
        "the same under that rule": ("short rule", "rule runs out"),
    }
    return {
        name: _by_store({label: _stores(measured, f"stock/{{}}/{row}", key) for label, (row, key) in lines.items()})
        for name, lines in {"stock": ratios, "stock-details": details}.items()
    }


def prices(measured: Measured) -> dict[str, str]:
    def line(arm: str) -> list[str]:
        ratio, losses, covered = (measured.sample(f"prices/{arm}", key) for key in ("ratio", "below cost", "covered"))
        return [arm, cell(ratio, ".3f"), cell(losses.sum(), ".0f"), cell(covered, ".3f")]

    header = ["prices", "profit over the best price's", "weeks below cost", "sales inside the 90% interval"]
    return {"prices": table(header, map(line, ("agent", "regression")))}


def spreadsheets(measured: Measured) -> dict[str, str]:
    def bakery(shop: str) -> list[str]:
        columns = [("Python", "rule"), *((arm, key) for key in ("profit", "seconds") for arm in ("Python", "replay"))]
        return [shop, *(cell(measured.sample(f"bakery/{shop}/{arm}", key).mean(), ",.1f") for arm, key in columns)]

    def scale(size: str) -> list[str]:
        specs = {"items": ",.0f", "seconds": ",.0f", "memory": ",.0f", "report": ".1f"}
        return [cell(measured.sample("scale", f"{size} {key}").mean(), spec) for key, spec in specs.items()]

    header = ["profit a day", "rule", "Python", "replay", "CPU s, Python", "CPU s, replay"]
    return {
        "tables-bakery": table(header, map(bakery, STORES)),
        "tables-scale": table(["items", "CPU s", "peak memory, MB", "report, MB"], map(scale, ("few", "many"))),
    }


def short(measured: Measured) -> dict[str, str]:
    shares = {arm: measured.sample(f"short/{arm}", "share") for arm in ("apart", "together", "one regression")}
    lines = [[arm, cell(own, ".3f"), cell(own - shares["apart"], "+.3f")] for arm, own in shares.items()]
    return {"short": table(["items", "profit over that of knowing the demand", "gain on apart"], lines)}


def plans(measured: Measured) -> dict[str, str]:
    def line(job: str, label: str, rival: str) -> list[str]:
        advice, rule, seconds = (measured.sample(f"plans/{job}", key) for key in ("advice", "rule", "seconds"))
        return [label, rival, cell(advice / rule, ".3f"), cell(seconds.mean(), ".2f")]

    jobs = [
        ("staffing", "cost of staff, fixed a week ahead", "the weekday and hour's quantile"),
        ("Mondays", "profit of Monday orders", "the best order-up-to rule in hindsight"),
        ("fixed cost", "profit with a fixed cost for each order", "the best (s, S) rule in hindsight"),
        ("battery", "profit of a battery", "dynamic programming"),
    ]
    return {
        "plans": table(["simulated", "rival", "ours over the rival's", "CPU s a period"], (line(*own) for own in jobs))
    }


def _stores(measured: Measured, row: str, measure: str) -> np.ndarray:
    return np.array([measured.sample(row.format(shop), measure).mean() for shop in STORES])


def _by_store(figures: Mapping[str, np.ndarray]) -> str:
    lines = [[label, *(cell(one, ".3f") for one in values), cell(values, ".3f")] for label, values in figures.items()]
    return table(["measure", *STORES, "mean"], lines)
