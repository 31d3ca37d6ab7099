"""The command line that the benchmarks share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

from joblib import cpu_count

from benchmarks.harness.measured import Measured
from benchmarks.harness.pages import regenerate
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.published import Published, PublishedError
from benchmarks.harness.report import tracebacks
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.harness.store import DEFAULT_FOLDER
from benchmarks.harness.trials import run
from benchmarks.harness.workers import ClusterError


def run_section(
    description: str | None, section: Section, arguments: Sequence[str] | None = None, root: Path = ROOT
) -> None:
    """The command of a suite that is one section, and has no flags of its own."""
    parser = section_parser(description, section)
    run_picked(parser, parser.parse_args(arguments), section, root)


def run_picked(parser: ArgumentParser, options: Namespace, section: Section, root: Path) -> None:
    """Run the rows that the `options` pick, and report on them. If a trial failed, exit with status 1."""
    picked = pick(parser, [row.name for row in section.rows], options.only)
    (measured,) = measure(parser, options, [[row for row in section.rows if row.name in picked]])
    print(*(make(measured) for make in section.tables.values()), *tracebacks(measured.failures), sep="\n\n")
    if options.publish:
        publish(parser, section, measured, root)
    else:
        draw(section, measured, root / "plots")
    if measured.failures:
        sys.exit(1)


def measure(parser: ArgumentParser, options: Namespace, groups: Sequence[Sequence[Row]]) -> list[Measured]:
    """The results of each group of rows. All run together, so that they share their trials and the workers."""
    first = options.first_seed
    planned = [
        {row.name: row.trials(range(first, first + (options.seeds or row.seeds))) for row in rows} for rows in groups
    ]
    trials = [trial for by_row in planned for own in by_row.values() for trial in own]
    try:
        results = iter(run(trials, options.jobs, options.store, options.scheduler))
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The finished trials are stored, and the same command goes on from them.\n")
    except ClusterError as error:
        parser.exit(2, f"{error}\n")
    return [Measured({name: list(islice(results, len(own))) for name, own in by_row.items()}) for by_row in planned]


def draw(section: Section, measured: Measured, folder: Path) -> None:
    for file in section.draw(measured, folder):
        print(f"Drew {file}", file=sys.stderr)


def publish(parser: ArgumentParser, section: Section, measured: Measured, root: Path) -> None:
    """Write the results, and then the docs from what was written."""
    published = Published(section, root)
    try:
        published.save(measured)
        regenerate(section, root)
    except PublishedError as error:
        parser.exit(2, f"{error}\n")
    print(f"Published {published.file.relative_to(root)}", file=sys.stderr)


def section_parser(description: str | None, section: Section) -> ArgumentParser:
    return trials_parser(section.name, description, [row.name for row in section.rows])


def trials_parser(
    suite: str, description: str | None, names: Collection[str], seeds: str = "the row's own"
) -> ArgumentParser:
    """A parser for a command whose trials are stored. `seeds` describes their default number."""
    parser = parser_for(suite, description, names)
    parser.add_argument("--seeds", type=at_least(1), metavar="N", help=f"seeds for each row (default: {seeds})")
    parser.add_argument("--jobs", type=at_least(1), default=cpu_count(), metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers, not on --jobs")
    parser.add_argument("--store", type=Path, default=DEFAULT_FOLDER, metavar="FOLDER", help="default: .trials")
    parser.add_argument("--publish", action="store_true", help="write to benchmarks/results, and update the docs")
    return parser


def parser_for(suite: str, description: str | None, names: Collection[str]) -> ArgumentParser:
    """A parser with `--only` and `--first-seed`, whose help lists the `names` to pick from."""
    parser = ArgumentParser(
        prog=f"python -m benchmarks {suite}",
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
