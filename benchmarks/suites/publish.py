"""Rewrite the tables of docs/results.md and the plots of docs/images from benchmarks/results. No trial is run."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.pages import regenerate
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.published import PublishedError
from benchmarks.harness.sections import rows_section
from benchmarks.suites import algorithms, baselines, forecasts, generality, scores
from benchmarks.suites.comparison import FULL, sections

SECTIONS = [
    *sections(FULL),
    *(
        rows_section(command.__name__.removeprefix("benchmarks.suites."), command.ROWS)
        for command in (scores, algorithms, generality, baselines, forecasts)
    ),
]


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = ArgumentParser(prog="python -m benchmarks.suites.publish", description=__doc__)
    parser.parse_args(arguments)
    try:
        for section in SECTIONS:
            regenerate(section, root)
    except PublishedError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
