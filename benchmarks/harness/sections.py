"""What is run and published as one: rows, and the tables and plots that are made from their results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.harness.measured import Measured
from benchmarks.harness.rows import Row


@dataclass(frozen=True)
class Section:
    """The `tables` go by the names of their markers in the docs, and the `plots` by those of their files."""

    name: str
    rows: Sequence[Row]
    seeds: int  # Unless the command line says.
    tables: Callable[[Measured], dict[str, str]]
    plots: Mapping[str, Callable[[Measured], Figure]] = field(default_factory=dict)

    def draw(self, measured: Measured, folder: Path) -> None:
        for name, plot in self.plots.items():
            folder.mkdir(parents=True, exist_ok=True)
            plot(measured).savefig(folder / f"{name}.png", metadata={"Software": None})
