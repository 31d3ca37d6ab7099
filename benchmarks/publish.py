"""Rewrite the tables of docs/results.md and the plots of docs/images from benchmarks/results. No trial is run."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from benchmarks import algorithms, baselines, forecasts, generality, scores
from benchmarks.comparison import FULL, sections
from benchmarks.pages import regenerate
from benchmarks.provenance import ROOT
from benchmarks.published import PublishedError
from benchmarks.sections import rows_section

SECTIONS = [
    *sections(FULL),
    *(
        rows_section(command.__name__.removeprefix("benchmarks."), command.ROWS)
        for command in (scores, algorithms, generality, baselines, forecasts)
    ),
]


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.parse_args(arguments)
    try:
        for section in SECTIONS:
            regenerate(section, root)
    except PublishedError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
