"""Decisions from a table: one row for each item and period, and settings that give each column its role."""

import logging
from typing import Any

import pandas as pd

from ondemand_agent.tables.reading.sheet import Table
from ondemand_agent.tables.run import Results, Run
from ondemand_agent.tables.settings.checks import read_roles
from ondemand_agent.tables.settings.keys import Source

__all__ = ["advise", "replay"]

_log = logging.getLogger(__name__)


def advise(
    settings: Source, table: Table | None = None, ahead: int = 1, *, seed: int = 0, jobs: int | None = None
) -> pd.DataFrame:
    """Advise each item's next undecided periods.

    Args:
        settings: The path of a settings file, or a dict of its keys.
        table: A DataFrame or a path, in place of the settings' own table. It is never changed.
        ahead: How many periods to advise.
        seed: The same seed and table give the same advice, whatever `jobs` is.
        jobs: How many items to work on at once; by default one for each core, if there are enough to pay.

    Returns:
        A row for each item and period. Its `attrs` have the `notes` on the data, and the `errors` of items that got
        no advice. Both are also logged as warnings. Under a shared budget they have the `totals` too.

    Raises:
        ValueError: The settings or the table cannot be used, or no item can be advised.
    """
    return _frame(Run(read_roles(settings), table, seed, jobs).advise(ahead))


def replay(
    settings: Source,
    table: Table | None = None,
    start: Any = None,
    *,
    ahead: int = 1,
    seed: int = 0,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Advise each past period from the rows before it, its own given columns and those known ahead.

    It begins at the date `start`, or else after each item's first 28 periods, and decides `ahead` periods at a
    time from what was known before them. The rest is as in `advise`, and `attrs` also have the `verdict` in words, the
    advice's mean `objective`, and its `comparisons` with the usual rule and the recorded decisions.
    """
    return _frame(Run(read_roles(settings), table, seed, jobs).replay(start, ahead))


def _frame(results: Results) -> pd.DataFrame:
    frame = results.frame
    frame.attrs = {"notes": results.notes, "errors": results.errors}
    if results.totals:
        frame.attrs["totals"] = [total._asdict() for total in results.totals]
    if verdict := results.verdict:
        comparisons = [
            {key: value for key, value in own._asdict().items() if key != "lead"} for own in verdict.comparisons
        ]
        frame.attrs |= {"verdict": " ".join(verdict.sentences), "objective": verdict.advice, "comparisons": comparisons}
    for message in [*results.notes, *results.errors]:
        _log.warning("%s", message)
    return frame
