"""The arguments and help of `init`, `advise` and `replay`. Each imports its work when run, to keep `--help` quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

_Settings = Annotated[Path, typer.Argument(metavar="SETTINGS", help="The settings file, which `init` writes.")]
_Table = Annotated[Path | None, typer.Option(metavar="FILE", help="Read this table in place of the settings' own.")]
_Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rows to a .csv or .xlsx file.")]
_Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report to open in a browser.")]
_Json = Annotated[bool, typer.Option("--json", help="Print the rows as a list of JSON objects.")]
_Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same seed and table give the same advice.")]
_Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Items at once. By default up to one for each core.")
]
_Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


def init(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A .csv or .xlsx file of periods or sales.")],
    kind: Annotated[
        Literal["order", "stock", "price", "control", "battery"] | None,
        typer.Option(case_sensitive=False, help="What is decided. By default a guess."),
    ] = None,
) -> None:
    """Write a table's settings, with a guess at each column's role."""
    from ondemand_agent.cli.delivery import start

    start(table, kind)


def advise(
    settings: _Settings,
    ahead: Annotated[int, typer.Option(metavar="N", min=1, help="How many periods to advise.")] = 1,
    table: _Table = None,
    out: _Out = None,
    report: _Report = None,
    as_json: _Json = False,
    seed: _Seed = 0,
    jobs: _Jobs = None,
    scheduler: _Scheduler = None,
) -> None:
    """Advise each item's next undecided periods, from a table."""
    from ondemand_agent.cli.delivery import deliver

    deliver(lambda run: run.advise(ahead), settings, table, out, report, as_json, seed, jobs, scheduler)


def replay(
    settings: _Settings,
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Such as 2025-03-31. By default after 28 periods.")
    ] = None,
    ahead: Annotated[int, typer.Option(metavar="N", min=1, help="How many periods to decide at a time.")] = 1,
    table: _Table = None,
    out: _Out = None,
    report: _Report = None,
    as_json: _Json = False,
    seed: _Seed = 0,
    jobs: _Jobs = None,
    scheduler: _Scheduler = None,
) -> None:
    """Test the advice on a table's own past."""
    from ondemand_agent.cli.delivery import deliver

    deliver(lambda run: run.replay(start, ahead), settings, table, out, report, as_json, seed, jobs, scheduler)
