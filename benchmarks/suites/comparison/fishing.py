"""The paper's Table 1. Within a seed, every arm meets the same lake."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import truediv
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from benchmarks.harness.measured import Measured, Sample, average, paired, ratio_of_means
from benchmarks.harness.report import table
from benchmarks.harness.rows import Row
from benchmarks.harness.sections import Section
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.rivals.paper import expect_returns
from benchmarks.rivals.trained import trained_row
from benchmarks.suites.agents import KNOWLEDGE, agent_row
from benchmarks.suites.comparison import plots
from benchmarks.suites.comparison.size import Size

# The paper's share of its trained DQN's return, by days and in the order of FISHING_VARIANTS.
_IN_THE_PAPER = {75: (0.942, 0.978, 0.837, 0.886), 365: (0.967, 0.968, 0.959, 0.981)}
_OURS: dict[str, Mapping[str, Any]] = {
    "paper's method": {**KNOWLEDGE["declared-known"], "paper": True, "algorithm": "DQN"},
    "default": KNOWLEDGE["declared-known"],
    "default with DQN": {**KNOWLEDGE["declared-known"], "algorithm": "DQN"},
    "blind, reward learned": KNOWLEDGE["blind-learned"],
}
_TRAINED = "trained DQN"
_PLAYED = (*_OURS, _TRAINED)
_EXPECTED = ("random", "best constant", "oracle")


@dataclass(frozen=True)
class Cell:
    days: int
    variant: Mapping[str, bool]
    in_the_paper: float | None

    @property
    def name(self) -> str:
        return ", ".join([f"{self.days} days", *(keyword.replace("_", " ") for keyword in self.variant)])

    def row(self, arm: str) -> str:
        return f"{self.name}/{'expected' if arm in _EXPECTED else arm}"

    def returns(self, measured: Measured, arm: str) -> Sample:
        return measured.sample(self.row(arm), arm if arm in _EXPECTED else "return")


Share = Callable[[Measured, Cell, str], Sample]


def section(size: Size) -> Section:
    cells = [
        Cell(days, variant, _IN_THE_PAPER[days][index] if days in _IN_THE_PAPER else None)
        for days in size.fishing_days
        for index, variant in enumerate(FISHING_VARIANTS)
    ]
    tables = {"trained": _against_trained, "oracle": _against_oracle, "returns": _returns, "summary": _summary}
    return Section(
        "fishing",
        size.command("fishing"),
        [row for cell in cells for row in _rows(cell, size)],
        {f"fishing-{name}": partial(make, cells) for name, make in tables.items()},
        {"headline": partial(_headline, cells, size)},
    )


def _rows(cell: Cell, size: Size) -> list[Row]:
    lake = {"problem": "fishing", "days": cell.days}
    how: dict[str, Any] = {"seeds": size.seeds, "variants": [cell.variant]}
    return [
        *(agent_row(cell.row(arm), {**lake, **method}, **how) for arm, method in _OURS.items()),
        trained_row(cell.row(_TRAINED), "DQN", "fishing", episodes=size.episodes, days=cell.days, **how),
        Row(cell.row("oracle"), expect_returns, lake, **how),
    ]


def _of_trained(measured: Measured, cell: Cell, arm: str) -> Sample:
    return ratio_of_means(cell.returns(measured, arm), cell.returns(measured, _TRAINED))


def _of_oracle(measured: Measured, cell: Cell, arm: str) -> Sample:
    return paired(truediv, cell.returns(measured, arm), cell.returns(measured, "oracle"))


def _lines(cells: list[Cell]) -> dict[str, list[Cell]]:
    """The cells that each line of a table covers: one each, and then all."""
    return {**{cell.name: [cell] for cell in cells}, "average": cells}


def _over(cells: Iterable[Cell], share: Share, measured: Measured, arm: str) -> Sample:
    return average([share(measured, cell, arm) for cell in cells])


def _in_the_paper(cells: Iterable[Cell]) -> float | None:
    shares = [cell.in_the_paper for cell in cells if cell.in_the_paper is not None]
    return fmean(shares) if shares else None


def _against_trained(cells: list[Cell], measured: Measured) -> str:
    def line(own: list[Cell]) -> Iterable[str]:
        reported = _in_the_paper(own)
        yield "" if reported is None else f"{reported:.1%}"
        yield from (measured.cell(_over(own, _of_trained, measured, arm), ".1%") for arm in _OURS)

    lines = [[name, *line(own)] for name, own in _lines(cells).items()]
    return table([f"share of the {_TRAINED}", "in the paper, of its own DQN", *_OURS], lines)


def _against_oracle(cells: list[Cell], measured: Measured) -> str:
    arms = (*_PLAYED, "best constant", "random")
    lines = [
        [name, *(measured.cell(_over(own, _of_oracle, measured, arm), ".1%") for arm in arms)]
        for name, own in _lines(cells).items()
    ]
    return table(["share of the oracle", *arms], lines)


def _returns(cells: list[Cell], measured: Measured) -> str:
    arms = (*_PLAYED, "oracle")
    lines = [[cell.name, *(measured.cell(cell.returns(measured, arm), ",.0f") for arm in arms)] for cell in cells]
    return table(["return", *arms], lines)


def _summary(cells: list[Cell], measured: Measured) -> str:
    horizons = sorted({cell.days for cell in cells})

    def cost(arm: str, measure: str, spec: str) -> str:
        samples = [
            [measured.sample(cell.row(arm), measure) for cell in cells if cell.days == days] for days in horizons
        ]
        return " / ".join(measured.cell(average(own), spec, interval=False) for own in samples)

    lines = [
        [
            arm,
            *(measured.cell(_over(cells, share, measured, arm), ".1%") for share in (_of_oracle, _of_trained)),
            *((cost(arm, "steps", ",.0f"), cost(arm, "seconds", ".1f")) if arm in _PLAYED else ("", "")),
        ]
        for arm in (*_PLAYED, *_EXPECTED)
    ]
    days = f"{' / '.join(map(str, horizons))} days"
    header = ["average of the cells", "of the oracle", f"of the {_TRAINED}", f"real steps, {days}", f"CPU s, {days}"]
    return table(header, lines)


def _headline(cells: list[Cell], size: Size, measured: Measured) -> Figure:
    lines = _lines(cells)
    arms = {"our default": "default", "ours, blind with the reward learned": "blind, reward learned"}
    arms |= {"our run of the paper's method": "paper's method", "best constant action": "best constant"}
    shares = {label: [_over(own, _of_trained, measured, arm) for own in lines.values()] for label, arm in arms.items()}
    return plots.headline(list(lines), shares, size.episodes, measured)
