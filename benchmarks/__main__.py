"""Measure the agent. `python -m benchmarks SUITE --help` describes a suite and its flags."""

from argparse import REMAINDER, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pkgutil import resolve_name

# Each one's module in benchmarks, which is imported only when asked for, as some load torch.
SUITES = {
    "compare": ("yardstick.command", "the working tree, or an agent of your own, against a commit on many problems"),
    "comparison": ("suites.comparison.command", "one episode against baselines that train for 200, as in the paper"),
    "records": ("suites.records.command", "orders, stock, prices and spreadsheets, beside rules and LightGBM"),
    "speed": ("suites.speed", "CPU time and memory"),
    "tuning": ("suites.tuning", "tune the baselines that train"),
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
    resolve_name(f"benchmarks.{SUITES[options.suite][0]}:main")(arguments=options.flags)


if __name__ == "__main__":
    main()
