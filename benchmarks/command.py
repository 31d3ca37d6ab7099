"""The command line that the benchmarks share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

from joblib import cpu_count

from benchmarks.report import report
from benchmarks.rows import Row
from benchmarks.store import DEFAULT_FOLDER
from benchmarks.trials import run


def main(description: str | None, rows: Sequence[Row], arguments: Sequence[str] | None = None) -> None:
    """Run the rows that the command line picks and print their report. If a trial failed, exit with status 1."""
    names = [row.name for row in rows]
    parser = parser_for(description, names)
    parser.add_argument("--seeds", type=at_least(1), metavar="N", help="seeds for each row (default: the row's own)")
    parser.add_argument("--jobs", type=at_least(1), default=cpu_count(), metavar="N", help="default: one for each core")
    parser.add_argument("--store", type=Path, default=DEFAULT_FOLDER, metavar="FOLDER", help="default: .trials")
    options = parser.parse_args(arguments)
    picked = pick(parser, names, options.only)
    rows, first = [row for row in rows if row.name in picked], options.first_seed
    by_row = [row.trials(range(first, first + (options.seeds or row.seeds))) for row in rows]
    try:
        results = run([trial for trials in by_row for trial in trials], options.jobs, options.store)
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The finished trials are stored, and the same command goes on from them.\n")
    remaining = iter(results)
    print(report([(row, list(islice(remaining, len(trials)))) for row, trials in zip(rows, by_row, strict=True)]))
    if any(result.error for result in results):
        sys.exit(1)


def parser_for(description: str | None, names: Collection[str]) -> ArgumentParser:
    """A parser with `--only` and `--first-seed`, whose help lists the `names` to pick from."""
    parser = ArgumentParser(
        description=description,
        epilog="\n  ".join(["names for --only:", *names]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--only", action="append", metavar="TEXT", help="run the names that hold TEXT; repeat for more")
    parser.add_argument("--first-seed", type=at_least(0), default=0, metavar="N", help="default: 0; tune from 1000 up")
    return parser


def pick(parser: ArgumentParser, names: Collection[str], texts: Sequence[str] | None) -> list[str]:
    """The names that hold any of the `texts`, in upper or lower case; all of them if there are none."""
    for text in texts or ():
        if not any(text.lower() in name.lower() for name in names):
            parser.error(f"no name holds {text!r}. Choose from {', '.join(names)}.")
    return [name for name in names if not texts or any(text.lower() in name.lower() for text in texts)]


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"give a whole number from {least} up, not {text!r}")
        return int(text)

    return whole_number
