"""The command line that the benchmarks share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

from joblib import cpu_count

from benchmarks.harness import published
from benchmarks.harness.measured import Measured
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.harness.store import DEFAULT_FOLDER
from benchmarks.harness.trials import Result, Trial, run
from benchmarks.harness.workers import ClusterError


def parser_for(command: str, description: str | None, stored: bool = True) -> ArgumentParser:
    """The flags that `pick` and `run_trials` need."""
    prog = f"python -m benchmarks {command}"
    parser = ArgumentParser(prog, description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", metavar="TEXT", help="run the names that hold TEXT; repeat for more")
    jobs = cpu_count() if stored else 1
    parser.add_argument("--jobs", type=at_least(1), default=jobs, metavar="N", help=f"processes (default: {jobs})")
    if stored:
        parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")
        parser.add_argument("--store", type=Path, default=DEFAULT_FOLDER, metavar="FOLDER", help="default: .trials")
    return parser


def sections_parser(command: str, description: str | None, stored: bool = True) -> ArgumentParser:
    """The flags that `run_sections` needs."""
    parser = parser_for(command, description, stored)
    parser.add_argument("--seeds", type=at_least(1), metavar="N", help="how many (default: the section's own)")
    parser.add_argument("--first-seed", type=at_least(0), default=0, metavar="N", help="default: 0; tune from 1000 up")
    parser.add_argument("--publish", action="store_true", help="write to benchmarks/results, and update the docs")
    return parser


def run_sections(
    parser: ArgumentParser, options: Namespace, sections: Sequence[Section], root: Path, plots: str = "plots"
) -> None:
    """Run and report each section, or the rows of it that the `options` pick. If a trial failed, exit with status 1."""
    picked = _picked_rows(parser, options, sections)
    seeds = {
        section.name: range(options.first_seed, options.first_seed + (options.seeds or section.seeds))
        for section, _ in picked
    }
    # All run together, so that sections share their trials and the workers.
    trials = [trial for section, rows in picked for row in rows for trial in row.trials(seeds[section.name])]
    finished = run_trials(parser, options, trials)
    in_order = iter(finished)
    for section, rows in picked:
        results = {row.name: list(islice(in_order, len(row.trials(seeds[section.name])))) for row in rows}
        values = {name: [result.values for result in own] for name, own in results.items()}
        measured = Measured(seeds[section.name], values)
        print(f"## {section.name}", *section.tables(measured).values(), sep="\n\n", end="\n\n")
        if rows != section.rows or any(result.error for own in results.values() for result in own):
            continue
        if options.publish:
            published.save(section, results, root)
            published.rewrite_docs(parser.prog, section, root)
        else:
            section.draw(measured, root / plots)
    exit_on_failure(finished, "The figures that need these trials are blank, and their sections are not published.")


def run_trials(parser: ArgumentParser, options: Namespace, trials: Sequence[Trial]) -> list[Result]:
    try:
        return run(trials, options.jobs, options.store, options.scheduler)
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command goes on from the trials that are stored.\n")
    except ClusterError as error:
        parser.exit(2, f"{error}\n")


def exit_on_failure(results: Sequence[Result], consequence: str) -> None:
    if failures := [f"FAILED: {dict(result.trial.settings)}\n{result.error}" for result in results if result.error]:
        sys.exit("\n".join([*failures, f"{consequence} The same command tries them again."]))


def pick(parser: ArgumentParser, names: Collection[str], texts: Sequence[str] | None) -> list[str]:
    """The names that hold any of the `texts`, in upper or lower case; all of them if there are none."""
    for text in texts or ():
        if not any(text.lower() in name.lower() for name in names):
            parser.error("\n  ".join([f"no name holds {text!r}. Choose from:", *names]))
    return [name for name in names if not texts or any(text.lower() in name.lower() for text in texts)]


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"give a whole number from {least} up, not {text!r}")
        return int(text)

    return whole_number


def _picked_rows(
    parser: ArgumentParser, options: Namespace, sections: Sequence[Section]
) -> list[tuple[Section, list[Row]]]:
    """A section's name picks just that section, and any other text the rows that hold it."""
    whole = [section.name for section in sections]
    if options.publish and not set(options.only or ()) <= set(whole):
        parser.error(f"only whole sections are published. Give --only one of: {', '.join(whole)}.")
    names = [f"{section.name}: {row.name}" for section in sections for row in section.rows]
    picked = pick(parser, names, [f"{text}: " if text in whole else text for text in options.only or ()])
    by_section = [(own, [row for row in own.rows if f"{own.name}: {row.name}" in picked]) for own in sections]
    return [(section, rows) for section, rows in by_section if rows]
