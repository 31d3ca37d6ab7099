"""How long the nightly job takes with two years in its journal, against importing GPy and Stable-Baselines3."""

import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness.command import at_least
from benchmarks.harness.report import table
from examples import nightly, restaurant


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="python -m benchmarks nightly", description=__doc__)
    parser.add_argument("--repeats", type=at_least(1), default=3, metavar="N", help="default: 3")
    repeats, stored = parser.parse_args(arguments).repeats, 730
    dates = restaurant.table["date"].dt.date.tolist()
    with TemporaryDirectory() as folder:
        journal = str(Path(folder) / "kitchen.journal")
        agent = nightly.open_agent(journal)
        for date, demand in zip(dates[:stored], restaurant.demand, strict=False):
            nightly.record(agent, date, demand, demand)
        jobs, imports = [], []
        for day in range(stored, stored + repeats):
            portions = list(map(str, restaurant.demand[day]))
            jobs.append(
                _seconds(nightly.__file__, journal, str(dates[day]), "--ordered", *portions, "--demand", *portions)
            )
            imports.append(_seconds("-c", "import GPy, stable_baselines3"))
    job, importing = median(jobs), median(imports)
    print(table(["job, s", "imports, s", "ratio"], [[f"{job:.1f}", f"{importing:.1f}", f"{job / importing:.2f}"]]))


def _seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started
