"""Rewrite the tables of docs/results.md and the plots of docs/images from benchmarks/results. No trial is run."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.pages import regenerate
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.published import PublishedError
from benchmarks.suites import algorithms, baselines, forecasts, planner, scores, suite, tables, unseen
from benchmarks.suites.comparison import FULL, sections
from benchmarks.suites.records import command as records

SECTIONS = [
    *sections(FULL),
    *(own.SECTION for own in (suite, planner, unseen, scores, algorithms, baselines, forecasts, records, tables)),
]


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> None:
    parser = ArgumentParser(prog="python -m benchmarks publish", description=__doc__)
    parser.parse_args(arguments)
    try:
        for section in SECTIONS:
            regenerate(section, root)
    except PublishedError as error:
        parser.exit(2, f"{error}\n")
