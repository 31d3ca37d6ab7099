"""A table with a line for each problem and a column for each way to play it, beside the targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from statistics import fmean, median
from typing import Literal

from scipy.stats import quantile_test

from benchmarks.harness.measured import Measured, Sample, ratio_of_means
from benchmarks.harness.report import mean_interval, table
from benchmarks.harness.rows import Row

_MET, _MISSED = "✓", "✗"


@dataclass(frozen=True)
class Line:
    """One statistic of the rows named `problem`/arm.

    Args:
        problem: The first part of the rows' names.
        label: What the statistic is called.
        spec: The format of its numbers.
        measure: Which of a trial's values to take, if not the row's own.
        statistic: How to sum up the seeds. A "share" counts those whose value is true.
        relative_to: An arm whose mean, on the same seeds, the others are divided by.
        lower_is_better: Whether a target is a ceiling.
        targets: By arm.
    """

    problem: str
    label: str = "return"
    spec: str = ",.0f"
    _: KW_ONLY
    measure: str | None = None
    statistic: Literal["mean", "median", "worst", "share"] = "mean"
    relative_to: str | None = None
    lower_is_better: bool = False
    targets: Mapping[str, float] = field(default_factory=dict)

    def estimate(self, sample: Sample) -> float:
        if self.statistic == "worst":
            return max(sample.values()) if self.lower_is_better else min(sample.values())
        return median(sample.values()) if self.statistic == "median" else fmean(sample.values())

    def meets(self, sample: Sample, target: float) -> bool:
        return self.estimate(sample) <= target if self.lower_is_better else self.estimate(sample) >= target

    def describe(self, sample: Sample) -> str:
        """The estimate, with a 95% interval for a mean or a median if there are seeds enough for one."""
        values, text = list(sample.values()), format(self.estimate(sample), self.spec)
        if self.statistic == "share":
            return f"{sum(values):g} of {len(values)}"
        if self.statistic == "mean" and 1e-9 < (margin := mean_interval(values)[1]) < math.inf:
            return f"{text} ± {margin:{self.spec}}"
        if self.statistic == "median":
            low, high = quantile_test(values).confidence_interval()
            return f"{text} [{low:{self.spec}}, {high:{self.spec}}]" if math.isfinite(high - low) else text
        return text


@dataclass(frozen=True)
class Scoreboard:
    """The `lines` over the `rows`, for the `rivals` and for the `agents`, which are the arms that can have targets."""

    rows: Sequence[Row]
    lines: Sequence[Line]
    rivals: Sequence[str]
    agents: Sequence[str]

    @property
    def arms(self) -> list[str]:
        return [*self.rivals, *self.agents]

    def sample(self, measured: Measured, line: Line, arm: str) -> Sample:
        """Each seed's number, or none if the arm has not played."""

        def own(arm: str) -> Sample:
            rows = [row for row in self.rows if row.name == f"{line.problem}/{arm}"]
            return measured.sample(rows[0].name, line.measure or rows[0].measure) if rows else {}

        return ratio_of_means(own(arm), own(line.relative_to)) if line.relative_to else own(arm)

    def measured_lines(self, measured: Measured) -> list[Line]:
        problems = {name.rpartition("/")[0] for name in measured.results}
        return [line for line in self.lines if line.problem in problems]

    def table(self, measured: Measured) -> str:
        targeted = {arm for line in self.lines for arm in line.targets}
        header, body = ["problem", "measure"], []
        for arm in self.arms:
            header += [arm, "target"] if arm in targeted else [arm]
        for line in self.measured_lines(measured):
            cells = [line.problem, line.label]
            for arm in self.arms:
                sample = self.sample(measured, line, arm)
                cells.append(_cell(measured, line, arm, sample))
                if arm in targeted:
                    cells.append(_target(measured, line, arm, sample))
            body.append([*cells, self._seeds(measured, line)])
        text = table([*header, "seeds: rivals, agent"], body)
        met, missed = text.count(_MET), text.count(_MISSED)
        return f"{text}\n\nTargets met: {met} of the {met + missed} measured." if met + missed else text

    def _seeds(self, measured: Measured, line: Line) -> str:
        def counts(arms: Sequence[str]) -> str:
            rows = (measured.results.get(f"{line.problem}/{arm}", ()) for arm in arms)
            sizes = [len({result.trial.seed for result in results}) for results in rows if results]
            return "/".join(map(str, sizes if len(set(sizes)) > 1 else sizes[:1])) or "0"

        return f"{counts(self.rivals)}, {counts(self.agents)}"


def _cell(measured: Measured, line: Line, arm: str, sample: Sample) -> str:
    text, lost = line.describe(sample) if sample else "", _lost_seeds(measured, line, arm)
    return f"{text} ({lost} FAILED)".strip() if lost else text


def _target(measured: Measured, line: Line, arm: str, sample: Sample) -> str:
    """A target is missed if any trial failed, since the seeds that are left would flatter the arm."""
    if arm not in line.targets:
        return ""
    text = format(line.targets[arm], line.spec)
    if _lost_seeds(measured, line, arm):
        return f"{text} {_MISSED}"
    return f"{text} {_MET if line.meets(sample, line.targets[arm]) else _MISSED}" if sample else text


def _lost_seeds(measured: Measured, line: Line, arm: str) -> int:
    return len({result.trial.seed for result in measured.results.get(f"{line.problem}/{arm}", ()) if result.error})
