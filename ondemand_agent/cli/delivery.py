"""The work of `init`, `advise` and `replay`, and where each part of a result goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

import typer
from joblib import parallel_config

from ondemand_agent.cli.messages import plain_messages, show, tell
from ondemand_agent.tables.reading.guess import Kind
from ondemand_agent.tables.run import Results, Run
from ondemand_agent.tables.settings.checks import read_roles
from ondemand_agent.tables.settings.keys import unfilled
from ondemand_agent.tables.writing import files
from ondemand_agent.tables.writing.display import printable, rows_text, verdict_text
from ondemand_agent.tables.writing.report import report
from ondemand_agent.tables.writing.starter import write_settings


def start(table: Path, kind: str | None) -> None:
    with plain_messages():
        path, guessed = write_settings(table, None if kind is None else Kind(kind))
        show(f"Wrote {path}, for decisions of the kind {guessed}. Check its guesses.")
        if lines := unfilled(path.read_text(encoding="utf-8")):
            show(lines)
        show(f"Then run: ondemand advise {quote(str(path))}")


def deliver(
    work: Callable[[Run], Results],
    settings: Path,
    table: Path | None,
    out: Path | None,
    page: Path | None,
    as_json: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    with plain_messages():
        roles = read_roles(settings)

        def check_files() -> None:
            if out:
                files.check_out(out, roles.settings, table or roles.settings.table or settings)
            if page:
                files.check_report(page)

        check_files()
        with _workers(scheduler):
            results = work(Run(roles, table, seed, -1 if scheduler else jobs, detailed=page is not None))
        layout, frame, verdict = results.layout, results.frame, results.verdict
        for note in results.notes:
            tell(f"Note: {printable(note)}")
        try:
            if as_json:
                show(files.as_json(layout, frame))
            elif not (verdict and (out or page)):
                show(rows_text(layout, frame) + "\n" * bool(verdict))
            if verdict:
                (tell if as_json else show)(verdict_text(layout, verdict))
        finally:  # The files do not depend on anyone's reading the screen.
            check_files()  # They may have been changed in the meantime.
            if out:
                files.write_rows(out, layout, frame)
                tell(f"The rows are in {out}.")
            if page:
                files.write(page, report(results).encode())
                tell(f"The report is in {page}.")
    for error in results.errors:
        tell(f"Error: {printable(error)}")
    if results.errors:
        raise typer.Exit(1)


@contextmanager
def _workers(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('Dask is not installed. In the checkout, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Start one with `dask scheduler`."
        ) from None
    with client, parallel_config("dask"):
        yield
