"""What is run and published as one: rows, and the tables and plots that are made from their results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.harness.measured import Measured
from benchmarks.harness.report import rows_table
from benchmarks.harness.rows import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    """A part of the results.

    Args:
        name: What its file of published results is called.
        command: What runs it.
        rows: Its trials.
        tables: Markdown, by the name of its marker in the docs.
        plots: Figures, by the name of their file.
    """

    name: str
    command: str
    rows: Sequence[Row]
    tables: Mapping[str, Callable[[Measured], str]]
    plots: Mapping[str, Callable[[Measured], "Figure"]] = field(default_factory=dict)

    def render(self, measured: Measured) -> dict[str, str]:
        """Each table, followed by where it came from and by every failure."""
        notes = [self._origin(measured), *_failures(measured)]
        return {name: "\n\n".join([make(measured), *notes]) for name, make in self.tables.items()}

    def draw(self, measured: Measured, folder: Path) -> list[Path]:
        """Save the plots in `folder`, and return their files."""
        files = [folder / f"{name}.png" for name in self.plots]
        for file, make in zip(files, self.plots.values(), strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            make(measured).savefig(file, metadata={"Software": None})
        return files

    def _origin(self, measured: Measured) -> str:
        seeds, rows = measured.seeds, measured.results.values()
        if all({result.trial.seed for result in results} == set(seeds) for results in rows):
            count, command = str(len(seeds)), f"{self.command} --seeds {len(seeds)}"
        else:
            count, command = "as listed", f"{self.command} --only ROW --seeds N"
        command += f" --first-seed {seeds[0]}" if seeds[0] else ""
        machines = "; ".join(sorted({result.hardware for results in rows for result in results} - {""}))
        return f"Seeds: {count}. Hardware: {machines or 'unknown'}. Command: `{command}`"


def rows_section(name: str, rows: Sequence[Row]) -> Section:
    """The section of the suite `name`: one table, with a line for each row."""
    return Section(name, f"python -m benchmarks {name}", rows, {name: partial(_line_by_line, rows)})


def _line_by_line(rows: Sequence[Row], measured: Measured) -> str:
    return rows_table([(row, measured.results[row.name]) for row in rows if row.name in measured.results])


def _failures(measured: Measured) -> list[str]:
    lines = [
        f"- {name}, seed {result.trial.seed}: `{str(result.error).strip().splitlines()[-1]}`"
        for name, result in measured.failures
    ]
    return (
        ["These trials **FAILED**, so the figures that need them lack their seeds:", "\n".join(lines)] if lines else []
    )
