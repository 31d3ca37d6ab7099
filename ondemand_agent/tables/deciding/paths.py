"""Ranges that widen with the distance, where a period rests on outcomes that are themselves only forecast."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ondemand_agent.tables.deciding.adviser import Adviser, Interval, tosses
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Formula, Ref


class Paths:
    """Ways in which the forecast periods may go: the formulas as they are, and the model linearised about its mean."""

    def __init__(self, record: Timeline) -> None:
        self._record, self._roles, self._rng = record, record.roles, np.random.default_rng(0)
        self._samples: dict[tuple[str, int], Array] = {}
        self.short: dict[tuple[str, int], float] = {}  # The chance that an outcome's cap holds it back.
        self._carries = any(name not in self._roles.decisions for name in self._roles.lags)
        self._is_needed = self._carries or bool(self._roles.service_levels)

    def follow(
        self, adviser: Adviser, track: Timeline, forecasts: dict[str, Interval], objective: Interval, goes_on: bool
    ) -> tuple[dict[str, Interval], Interval]:
        """The forecasts of the `adviser`'s period, which is decided on the `track`, widened by the doubt before it."""
        now, roles, is_first = adviser.situation.now, self._roles, not self._samples
        if not self._is_needed or adviser.situation.lacking or (is_first and not goes_on):
            return forecasts, objective
        read = self._reader(track, now)
        decisions = {name: track.values[name][now] for name in roles.decisions}
        hidden = adviser.forecast(track, decisions, capped=False)[0]
        for name, outcome in roles.outcomes.items():
            mean, is_flag = hidden[name].mean, name in track.layout.flags
            values: Any = mean if is_flag else hidden[name].draws(self._rng)
            for ref in outcome.inputs:
                if (spread := np.std(read(ref))) > 0:
                    moved = track.branch()
                    moved.values[ref.name][now - ref.lag] += spread
                    slope = (adviser.forecast(moved, decisions, capped=False)[0][name].mean - mean) / spread
                    values += slope * (read(ref) - np.mean(read(ref)))
            values = tosses(values, self._rng) if is_flag else values
            values = values if (self._record.recorded[name] < 0).any() else np.maximum(values, 0)
            self._samples[name, now] = np.fmin(values, np.maximum(outcome.cap(read), 0)) if outcome.cap else values
            self.short[name, now] = float(np.mean(values > self._samples[name, now]))
        self._compute(track, now)
        if is_first or not self._carries:
            return forecasts, objective
        return self._widened(forecasts, now), _widened(objective, roles.objective(read))

    def pass_over(self, track: Timeline, now: int) -> None:
        """Carry the doubt over a period that is closed or missing."""
        if self._samples:
            self._samples |= {(name, now): self._reader(track, now)(Ref(name, 1)) for name in self._roles.levels}
            self._compute(track, now)

    def interval(self, track: Timeline, name: str, now: int) -> Interval:
        samples = self._reader(track, now)(Ref(name))
        return Interval(float(np.mean(samples)), *np.quantile(samples, [0.05, 0.95]).tolist())

    def chance(self, track: Timeline, condition: Formula, now: int) -> float:
        """That it holds in a period that has been followed, and else NaN."""
        is_followed = any((name, now) in self.short for name in self._roles.outcomes)
        return float(np.mean(np.nan_to_num(condition(self._reader(track, now))) != 0)) if is_followed else np.nan

    def _reader(self, track: Timeline, now: int) -> Callable[[Ref], Any]:
        return lambda ref: self._samples.get((ref.name, now - ref.lag), track.at(now)(ref))

    def _compute(self, track: Timeline, now: int) -> None:
        for name, formula in self._roles.computed.items():
            if np.isnan(self._record.recorded[name][now]):
                self._samples[name, now] = formula(self._reader(track, now))

    def _widened(self, forecasts: Mapping[str, Interval], now: int) -> dict[str, Interval]:
        return {
            name: _widened(own, self._samples.get((name, now), np.array(own.mean))) for name, own in forecasts.items()
        }


def _widened(forecast: Interval, samples: Array) -> Interval:
    low, high = np.quantile(samples, [0.05, 0.95])
    return Interval(forecast.mean, float(np.fmin(forecast.low, low)), float(np.fmax(forecast.high, high)))
