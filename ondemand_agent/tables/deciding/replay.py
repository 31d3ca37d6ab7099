"""An item's past, played again under our advice, the usual rule and the recorded decisions."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ondemand_agent.tables.deciding.adviser import Advice, Adviser, Interval
from ondemand_agent.tables.deciding.credible import credible
from ondemand_agent.tables.deciding.doubt import effect_doubt
from ondemand_agent.tables.deciding.menu import Menu, nearest_allowed, shared
from ondemand_agent.tables.deciding.notes import record_notes
from ondemand_agent.tables.deciding.paths import Paths
from ondemand_agent.tables.deciding.result import Details, ItemResult, output_row
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Item, Layout

WARM_UP = 28
POLICIES = ("advice", "usual", "recorded")
_TAIL = (np.arange(16) + 0.5) / 16
_SLIGHT_LOSS = 0.01  # As a share of the sales.
_Z = float(ndtri(0.95))


def replay_item(
    layout: Layout, item: Item, *, seed: int, detailed: bool, start: pd.Timestamp | None, ahead: int
) -> Generator[Menu, int, ItemResult]:
    """The scores have each policy's objective, with its `estimated` and `doubt`, and how each forecast fared.

    So many periods `ahead` are decided at a time, each as if those before it went as forecast.
    """
    record, roles = Timeline(layout, item, 0), layout.roles
    first, end = (int(record.seen.argmax()) + 1, record.future) if roles.outcomes else (record.first, record.last + 1)
    wanted = record.first + WARM_UP * bool(roles.outcomes) if start is None else record.dates.searchsorted(start)
    periods = [now for now in range(max(first, int(wanted)), end) if record.periods_left(now) >= 1]
    if not (advised := [now for now in periods if record.rows[now]]):
        return ItemResult(
            item.key, notes=[Note("it has no recorded period after the replay's start, and is left out.")]
        )
    # What happened is read with hindsight, so that no mistake enters a stock or a score. The models get none.
    record, _ = credible(record, advised[-1] + 1, seed)
    adviser, tracks = Adviser(record, seed), {policy: record.branch() for policy in POLICIES}
    rows, forecasts, details = list[dict](), {}, None
    scores: dict[int, dict[str, Any]] = {}
    known, plans, paths = periods[0], dict[str, Timeline](), Paths(record)
    # The forecast of an outcome that no policy moves is the advice's.
    unmoved = [
        name
        for name, own in roles.outcomes.items()
        if ahead == 1 and not own.cap and not any(ref.name in roles.made for ref in own.inputs)
    ]
    for now in periods:
        if not record.rows[now]:
            for plan in plans.values() if ahead > 1 else ():
                plan.carry_over(now)
                plan.settle(now)
            if ahead > 1 and plans:
                paths.pass_over(plans["advice"], now)
            for policy, track in tracks.items():
                track.carry_over(now)
                track.settle(now, counts=False)
                if scores and not record.open[now]:  # Stock costs money over a closed day too.
                    scores[next(reversed(scores))][policy] += np.nan_to_num(
                        roles.objective(track.at(now)), posinf=0, neginf=0
                    )
            continue
        if len(rows) % ahead == 0:
            known, plans = now, {own: tracks[own].as_of(now) if ahead > 1 else tracks[own] for own in POLICIES[:2]}
            paths = Paths(plans["advice"])
        advice = yield from shared(adviser, adviser.advise(plans["advice"], known, now, keeps=False))
        details = Details.of(adviser, advice) if detailed and now == advised[-1] else None
        usual = _usual(plans["usual"], record, known, now) if roles.has_usual else None
        if ahead > 1:
            advice = _as_forecast(adviser, advice, usual, plans, paths)
        rows.append(output_row(roles, record.dates[now], advice))
        recorded = {name: record.recorded[name][now] for name in roles.decisions}
        happened = _Happened(record, adviser, now, {name: advice.forecasts[name] for name in unmoved})
        scores[now], forecasts[now] = happened.forecast_scores(), happened.capped_forecasts()
        for policy, decisions in zip(POLICIES, (advice.decisions, usual, recorded), strict=True):
            played = happened.play(tracks[policy], decisions)
            scores[now] |= zip((policy, f"{policy} estimated", f"{policy} doubt"), played, strict=True)
        if np.isfinite(scores[now]["advice"]):
            scores[now] |= {
                f"{own.text} met": float(own(tracks["advice"].at(now)) != 0) for own in roles.service_levels
            }
    frame = pd.DataFrame(list(scores.values()), record.dates[list(scores)])
    if losses := list(_losses(record, np.array(advised))):
        frame["recorded"] = np.nan
    details = details and details.with_past(record, forecasts)
    return ItemResult(item.key, pd.DataFrame(rows), [*record_notes(record), *losses], None, details, frame)


def _usual(track: Timeline, record: Timeline, known: int, now: int) -> dict[str, float] | None:
    """Within the same limits as the advice."""
    situation = Situation.of(record, track, known, now, False, cautious=False)
    usual = situation.usual
    return nearest_allowed(situation, usual) if usual and record.roles.conditions else usual


def _losses(record: Timeline, periods: Array) -> Iterator[Note]:
    """Stock that went missing. The recorded orders made it good, while the advice's stock would lose nothing."""
    roles = record.roles
    moved = sum(np.nansum(np.abs(record.values[name][periods])) for name in roles.outcomes)
    for name in sorted(roles.stocks):
        lost = np.nansum(roles.computed[name](record.at(periods)) - record.recorded[name][periods])
        if lost > _SLIGHT_LOSS * moved:
            yield Note(
                f"the counts of {roles.spelling[name]} fall short of its formula, so the recorded decisions cannot be "
                "compared with the advice. Put what is lost into that formula."
            )


def _as_forecast(
    adviser: Adviser, advice: Advice, usual: Mapping[str, float] | None, plans: Mapping[str, Timeline], paths: Paths
) -> Advice:
    """Finish the present period of each policy's plan. Returns the advice, with the doubt of the periods before it."""
    now, outcomes = adviser.situation.now, adviser.situation.record.roles.outcomes
    plans["advice"].put(now, advice.decisions)
    forecasts, objective = paths.follow(adviser, plans["advice"], advice.forecasts, advice.objective, True)
    plans["advice"].put(now, {name: forecasts[name].mean for name in outcomes})
    if usual:
        expected, _ = adviser.forecast(plans["usual"], usual)
        plans["usual"].put(now, {**usual, **{name: expected[name].mean for name in outcomes}})
    for plan in plans.values():
        plan.settle(now)
    return replace(advice, forecasts=forecasts, objective=objective)


@dataclass
class _Happened:
    """One recorded period, and what it tells of other decisions."""

    record: Timeline
    adviser: Adviser
    now: int
    expected: dict[str, Interval]  # Of the uncapped outcomes, under the recorded decisions. Any that lack are added.

    def __post_init__(self) -> None:
        if len(self.expected) < len(self.record.roles.outcomes):
            self.expected = self._forecast(self.record)

    def play(self, track: Timeline, decisions: Mapping[str, float] | None) -> tuple[float, bool, float]:
        """Finish the period on a track.

        Returns its objective, NaN if not known; whether the model had a say; and how the objective would move if the
        model were off by one standard error.
        """
        record, roles, now = self.record, self.record.roles, self.now
        known = decisions is not None and not np.isnan(list(decisions.values())).any()
        track.put(now, {name: value for name, value in (decisions or {}).items() if not np.isnan(value)})
        # What a period brings into stock sells later, so its cost must count even if its sales are only an estimate.
        known &= all(odd.period != now or (roles.stocks and odd.name in roles.outcomes) for odd in record.wild)
        estimated, shifted = False, {}
        for name, outcome in roles.outcomes.items():
            seen, cap, hidden = record.recorded[name][now], track.cap(name, now), record.values[name][now]
            known &= bool(roles.stocks) or not np.isnan(seen)
            estimated |= bool(roles.stocks) and bool(np.isnan(seen))
            shift = 0.0
            if self._was_capped(name) and cap > seen:
                hidden, estimated = _above(self.expected[name], seen), True
                # The more of the periods were capped, the less the record says of what lies above.
                shift = (seen - np.minimum(hidden, cap).mean()) * self._was_capped(name, record.seen).mean()
            ours, theirs = ([own.at(now)(ref) for ref in outcome.inputs] for own in (track, record))
            if not np.array_equal(ours, theirs, equal_nan=True):
                # The period keeps its luck, and the model tells what the other inputs would have changed.
                before, after, estimated = self.expected[name].mean, self._forecast(track)[name].mean, True
                is_flag = name in record.layout.flags
                hidden = _moved_chance(hidden, before, after) if is_flag else hidden + after - before
                hidden = hidden if (record.recorded[name][: now + 1] < 0).any() else np.maximum(hidden, 0)
                shift += effect_doubt(record, name, now, ours, theirs, self.expected[name])
            track.put(now, {name: np.minimum(hidden, np.nan_to_num(cap, nan=np.inf)).mean()})
            shifted[name] = track.values[name][now] + shift
        doubted = np.nan
        if estimated:
            outcomes = {name: track.values[name][now] for name in shifted}
            track.put(now, shifted)
            track.settle(now, counts=False)
            doubted = float(track.mean(roles.objective, now))
            track.put(now, outcomes)
        track.settle(now, counts=False)
        objective = float(track.mean(roles.objective, now))
        return objective if known and np.isfinite(objective) else np.nan, estimated, np.nan_to_num(doubted - objective)

    def capped_forecasts(self) -> dict[str, Interval]:
        caps = self.record.caps
        return {name: Interval(*np.minimum(own, caps[name][self.now])) for name, own in self.expected.items()}

    def forecast_scores(self) -> dict[str, Any]:
        record, scores = self.record, dict[str, Any]()
        for name, (mean, low, high) in self.capped_forecasts().items():
            seen = record.recorded[name][self.now]
            lag = 1 if name in record.roles.levels else record.layout.period.cycle
            naive = min(record.recorded[name][max(self.now - lag, 0)], record.caps[name][self.now])
            held = np.nan if np.isnan(seen + mean) else float(low <= seen <= high)
            scores |= {
                f"{name} held": held,
                f"{name} error": abs(seen - mean),
                f"{name} naive error": abs(seen - naive),
            }
        return scores

    def _was_capped(self, name: str, periods: Array | None = None) -> Any:
        at = self.now if periods is None else periods
        return np.isclose(self.record.recorded[name][at], self.record.caps[name][at])

    def _forecast(self, track: Timeline) -> dict[str, Interval]:
        decisions = {name: track.values[name][self.now] for name in track.roles.decisions}
        forecasts, _ = self.adviser.forecast(track, decisions, capped=False)
        return {name: forecasts[name] for name in track.roles.outcomes}


def _moved_chance(seen: float, before: float, after: float) -> float:
    """The chance of yes with the same luck: a yes stays one if its chance rises, and a no if it falls."""
    if after < before:
        return seen * after / before
    return seen + (1 - seen) * (after - before) / (1 - before) if after > before else seen


def _above(forecast: Interval, least: float) -> Array:
    """Equally likely values of a number that is at least `least`, from a normal with its forecast's upper half."""
    sd = (forecast.high - forecast.mean) / _Z
    if not sd > 0:
        return np.array([least])
    z = min((least - forecast.mean) / sd, 2 * _Z)
    return least + sd * (-ndtri(_TAIL * ndtr(-z)) - z)
