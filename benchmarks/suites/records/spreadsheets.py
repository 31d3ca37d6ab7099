"""Decisions from a table: the bakery's replay beside the agent in Python, and advice for 100 and 1,000 items."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness.trials import Values
from benchmarks.problems.records import COST, PRICE, read
from benchmarks.rivals.ordering import score, scored_days
from ondemand_agent.tables import replay

_DAYS = 3 * 365
_SETTINGS = f"""
table = "shop.csv"
item = "product"
given = ["holiday", "promotion"]
maximize = "{PRICE} * sold - {COST} * ordered"
decide.ordered = {{ min = 0, max = 5000, step = 1 }}
learn.sold.at_most = "ordered"
"""


def replay_orders(shop: str, seed: int, days: int | None = None) -> Values:
    """On the days and with the inputs of `play_orders`, and scored as there."""
    record = read(shop)
    scored = scored_days(record, days)
    given = pd.DataFrame(np.hstack([record.flags, record.weather])).add_prefix("given")
    rows = [
        given.assign(date=record.dates, product=product, demand=demand)[: scored.stop]
        for product, demand in enumerate(record.demand.T)
    ]
    settings = {
        "item": "product",
        "given": list(given),
        "maximize": f"{PRICE} * min(ordered, demand) - {COST} * ordered",
        "decide": {"ordered": {"min": 0, "max": 5000, "step": 1, "usual": "demand[-7]"}},
        "learn": {"demand": {}},
    }
    started = time.process_time()
    advice = replay(settings, pd.concat(rows), record.dates[scored.start], seed=seed, jobs=1)
    seconds = time.process_time() - started
    orders = advice.pivot(index="date", columns="product", values="ordered").to_numpy()
    return {**score(record, scored, orders), "seconds": seconds}


def advise_many(seed: int, counts: tuple[int, int] = (100, 1000), days: int = _DAYS) -> Values:
    """The command, with a report, in a process of its own for each count of items."""
    values: Values = {}
    for size, count in zip(("few", "many"), counts, strict=True):
        with TemporaryDirectory() as name:
            folder = Path(name)
            _simulated_shop(count, days, seed).to_csv(folder / "shop.csv", index=False, float_format="%g")
            (folder / "shop.toml").write_text(_SETTINGS)
            command = ["advise", str(folder / "shop.toml"), "--report", str(folder / "advice.html"), "--jobs", "1"]
            command = [sys.executable, "-m", "ondemand_agent", *command]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"The advice for {count} items ended with status {status}.")
            values |= {
                f"{size} items": count,
                f"{size} seconds": usage.ru_utime + usage.ru_stime,
                f"{size} memory": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
                f"{size} report": (folder / "advice.html").stat().st_size / 1e6,
            }
    return values


def _simulated_shop(count: int, days: int, seed: int) -> pd.DataFrame:
    """Items of all sizes, with a weekly pattern, a drifting level and promotions. About one day in five sells out."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2022-01-03", periods=days)
    holiday, items = rng.random(days) < 0.03, []
    for product in range(count):
        promotion = np.repeat(rng.random(days) < 0.1, 7)[:days]
        usual = rng.lognormal(3.5, 1) * rng.lognormal(0, 0.2, 7)[dates.day_of_week] * 1.3**promotion * 0.7**holiday
        usual *= np.exp(np.cumsum(rng.normal(0, 0.01, days)))
        ordered = np.ceil(1.2 * usual)
        sold = np.minimum(rng.poisson(usual * rng.lognormal(0, 0.15, days)), ordered)
        columns = {"product": product, "holiday": 1 * holiday, "promotion": 1 * promotion}
        items.append(pd.DataFrame({"date": dates, **columns, "ordered": ordered, "sold": sold}))
    return pd.concat(items)
