"""Results as Markdown."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median, stdev

from scipy.special import stdtrit

from benchmarks.harness.rows import Row
from benchmarks.harness.trials import Result

_HEADER = ("row", "measure", "mean ± 95%", "worst run", "runs", "seeds", "median CPU s", "notes")


def mean_interval(values: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """The mean and the half-width of its Student-t interval, which is infinite for a single value."""
    count = len(values)
    if count == 1:
        return values[0], math.inf
    return fmean(values), float(stdtrit(count - 1, (1 + level) / 2)) * stdev(values) / math.sqrt(count)


def seed_means(results: Sequence[Result], measure: str) -> dict[int, float]:
    """Each seed's mean over its variants, since those share their luck. A seed with a failed run has none."""
    failed = {result.trial.seed for result in results if result.error}
    values = defaultdict(list)
    for result in results:
        if result.trial.seed not in failed:
            values[result.trial.seed].append(result.values[measure])
    return {seed: fmean(own) for seed, own in values.items()}


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """A Markdown table, padded to be read as plain text too."""
    body = list(lines)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in (header, rule, *body))


def rows_table(measured: Sequence[tuple[Row, Sequence[Result]]]) -> str:
    return table(_HEADER, (_cells(row, results) for row, results in measured))


def tracebacks(failures: Iterable[tuple[str, Result]]) -> list[str]:
    return [f"FAILED: {name} with {dict(result.trial.settings)}\n\n```\n{result.error}```" for name, result in failures]


def _cells(row: Row, results: Sequence[Result]) -> list[str]:
    finished = [result for result in results if not result.error]
    failed = len(results) - len(finished)
    runs = f"{len(finished)}, and {failed} FAILED" if failed else str(len(finished))
    means = list(seed_means(results, row.measure).values())
    if not means:
        return [row.name, row.measure, "", "", runs, "0", "", ""]
    mean, margin = mean_interval(means)
    estimate = f"{mean:,.{row.digits}f}" + (f" ± {margin:,.{row.digits}f}" if math.isfinite(margin) else "")
    seconds = median(result.values.get("seconds", result.cpu_seconds) for result in finished)
    note = row.note([result.values for result in finished]) if row.note else ""
    return [row.name, row.measure, estimate, _worst(row, finished), runs, str(len(means)), f"{seconds:.1f}", note]


def _worst(row: Row, finished: Sequence[Result]) -> str:
    """The worst value, with the seed and the variant that repeat it."""
    worst = (max if row.lower_is_better else min)(finished, key=lambda result: result.values[row.measure])
    own = {key: value for key, value in worst.trial.settings.items() if key not in row.settings and key != "seed"}
    where = [f"seed {worst.trial.seed}", *(f"{key}={value}" for key, value in own.items())]
    return f"{worst.values[row.measure]:,.{row.digits}f} ({', '.join(where)})"
