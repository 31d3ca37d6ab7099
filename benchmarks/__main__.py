"""Measure the agent. `python -m benchmarks SUITE --help` describes a suite and its flags."""

from argparse import REMAINDER, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pkgutil import resolve_name

# Each one's module in benchmarks.suites, which is imported only when asked for, as some load torch.
SUITES = {
    "suite": ("suite", "small problems of many kinds, each beside its specialist; or score an agent of your own"),
    "planner": ("planner", "the planner alone, with everything known, beside the optimum"),
    "unseen": ("unseen", "three problems that nothing is tuned on"),
    "comparison": ("comparison.command", "one episode against baselines that train for 200, as in the paper"),
    "scores": ("scores", "fishing, tariffs and the pendulum, by how much the agent is told"),
    "algorithms": ("algorithms", "every algorithm of Stable-Baselines3 as the subsolver"),
    "baselines": ("baselines", "starting from a rule of your own, and under limits"),
    "forecasts": ("forecasts", "how often the forecasts' intervals hold"),
    "records": ("records.command", "orders, stock and prices from real records, beside rules and LightGBM"),
    "tables": ("tables", "decisions from a table: the bakery's replay, and advice for 1,000 items"),
    "speed": ("speed", "CPU time and memory"),
    "nightly": ("nightly", "how long a nightly job takes"),
    "tuning": ("tuning", "tune the baselines that train"),
    "publish": ("publish", "rewrite the docs' tables and pictures from the published results"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n  ".join(["suites:", *(f"{name:12}{about}" for name, (_, about) in SUITES.items())]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", choices=SUITES, metavar="SUITE", help="one of those below")
    parser.add_argument("flags", nargs=REMAINDER, default=[], help="the suite's own").required = False
    options = parser.parse_args(arguments)
    resolve_name(f"benchmarks.suites.{SUITES[options.suite][0]}:main")(arguments=options.flags)


if __name__ == "__main__":
    main()
