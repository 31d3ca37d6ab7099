"""What one item's work returns. It is small, as it travels between processes and all items' are held at once."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.adviser import Advice, Adviser, Interval
from ondemand_agent.tables.deciding.projection import Projection
from ondemand_agent.tables.deciding.reasons import Driver, ordinary
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.columns import reported
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import folded

_SHOWN = 56  # The recent periods that a report draws.


class Details(NamedTuple):
    """What a report shows of an item. Columns go by their folded names."""

    recent: dict[str, pd.DataFrame]  # The forecast mean, low and high and the recorded value of each made column.
    date: pd.Timestamp  # Of the advice that the rest explains.
    decisions: dict[str, float]
    ranges: dict[str, tuple[float, float]]
    curves: dict[str, tuple[Array, Array]]
    depth: int  # How many periods the curves add up.
    drivers: dict[str, list[Driver]]
    ordinary: dict[str, float]  # From which each outcome's drivers count.
    last: dict[str, float]  # The latest decisions that the table has, or NaN.
    usual: dict[str, float] | None
    leads: dict[str, int]
    projection: Projection | None = None

    @classmethod
    def of(cls, adviser: Adviser, advice: Advice) -> "Details":
        """Those of the `adviser`'s latest `advice`, without the recent past."""
        situation = adviser.situation
        curves = {name: adviser.alternatives.curve(name) for name in advice.decisions}
        date, depth = situation.record.dates[situation.now], len(situation.periods)
        means, record = {name: ordinary(situation, name) for name in advice.drivers}, situation.record
        past = {name: record.recorded[name][record.first : situation.now] for name in advice.decisions}
        last = {name: float(np.append(np.nan, values[~np.isnan(values)])[-1]) for name, values in past.items()}
        context = means, last, situation.usual, record.roles.leads
        return cls({}, date, advice.decisions, advice.ranges, curves, depth, advice.drivers, *context)

    def with_past(self, record: Timeline, forecasts: dict[int, dict[str, Interval]]) -> "Details":
        periods = np.flatnonzero(record.open[: max(forecasts) + 1])
        periods = periods[-max(_SHOWN, 2 * record.layout.period.cycle + (periods >= record.future).sum()) :]
        recent = {}
        for name in [*record.roles.decisions, *record.roles.outcomes, *record.roles.states]:
            bands = [forecasts.get(now, {}).get(name, [np.nan] * 3) for now in periods.tolist()]
            recent[name] = pd.DataFrame(bands, record.dates[periods], ["mean", "low", "high"])
            values = record.values if name in record.roles.states else record.recorded
            recent[name]["recorded"] = np.where(periods < record.future, values[name][periods], np.nan)
        return self._replace(recent=recent)


@dataclass
class ItemResult:
    key: tuple[Any, ...]
    rows: pd.DataFrame | None = None  # The output's columns, but for the item's own.
    notes: list[Note] = field(default_factory=list)
    error: str | None = None
    details: Details | None = None
    scores: pd.DataFrame | None = None  # Of a replay, by period.
    last: pd.Timestamp | None = None  # The date of its last recorded outcome, for advice.
    history: int = 0  # How many periods have one.
    stopped: bool = False  # Whether its rows ended long before the other items'.

    @property
    def name(self) -> str:
        return " / ".join(map(str, self.key))


def output_row(roles: Roles, date: pd.Timestamp, advice: Advice) -> dict[str, Any]:
    row: dict[str, Any] = {roles.settings.date: date, "kind": advice.kind, "why": advice.why}
    row["attention"] = "; ".join(advice.attention)
    for name, decision in roles.decisions.items():
        values = advice.decisions[name], *advice.ranges[name]
        for suffix, value in zip(("", "_low", "_high"), values, strict=True):
            row[roles.spelling[name] + suffix] = decision.choices.get(value, value)
    names = [*roles.settings.learn, *reported(roles.settings)]
    forecasts = {name: advice.forecasts[folded(name)] for name in names}
    for name, forecast in (forecasts | {"objective": advice.objective}).items():
        # Six digits, and more where an offset would use them up.
        offset = np.nan_to_num(abs(forecast.mean) / (forecast.high - forecast.low or np.inf))
        digits = 6 + int(np.log10(np.clip(offset / 10, 1, 1e9))) if forecast.high > forecast.low else 12
        row |= {f"{name}_{part}": float(f"{value:.{digits}g}") for part, value in forecast._asdict().items()}
    return row
