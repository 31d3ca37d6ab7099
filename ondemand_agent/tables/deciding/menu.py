"""One item's part in a shared budget: the options that it offers, and its advice once one of them is chosen."""

import itertools
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.adviser import Advice, Adviser
from ondemand_agent.tables.deciding.bounds import Bounds
from ondemand_agent.tables.deciding.reasons import Option, why
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.reading.periods import Array

_MOVES, _PLANNED_MOVES = 128, 48  # Each way, for one decision.
_MOST_OPTIONS = 1000


class Menu(NamedTuple):
    """An item's n options for a period. The first is what it would do alone."""

    date: pd.Timestamp
    uses: Array  # (n, budgets)
    losses: Array  # (n,): of the objective, against the first. NaN if there is no model to tell.
    limits: Array  # (budgets,), as this item's row has them
    is_settled: bool = False
    is_spent: bool = False  # Its outcome is in, so nobody can loosen it.


def settled(track: Timeline, now: int) -> Generator[Menu, int, None]:
    """What the table has decided already uses the budgets too."""
    if track.roles.budgets:
        uses = _uses(track, now, {name: track.values[name][[now]] for name in track.roles.decisions})
        yield Menu(track.dates[now], uses, np.zeros(1), _limits(track, now), is_settled=True)


def spent(record: Timeline, since: pd.Timestamp) -> Generator[Menu, int, None]:
    """So do the recorded periods from a date for which other items are still to be advised."""
    for now in range(int(record.dates.searchsorted(since)), record.future):
        with suppress(TableError):  # A blank in the past costs no item its advice.
            decided = {name: record.recorded[name][[now]] for name in record.roles.decisions}
            yield Menu(record.dates[now], _uses(record, now, decided), np.zeros(1), _limits(record, now), True, True)


def shared(adviser: Adviser, advice: Advice) -> Generator[Menu, int, Advice]:
    """The `adviser`'s latest `advice` as the budgets leave it. It yields a menu, and is sent the chosen option."""
    situation = adviser.situation
    record, track, now, roles = situation.record, situation.track, situation.now, situation.record.roles
    if not roles.budgets:
        return advice
    # The user's conditions come before our caution about a new item's order.
    wide = Situation.of(record, track, situation.known, now, situation.keeps, cautious=False).bounds
    adviser.turn_to(replace(situation, bounds=wide | {name: situation.bounds[name] for name in roles.levers}))
    options = _options(adviser.situation.bounds, advice.decisions, _PLANNED_MOVES if situation.plans else _MOVES)
    uses = _uses(track, now, options)
    signed = uses * [budget.sign for budget in roles.budgets]
    kept = (signed < signed[0]).any(axis=1)
    kept &= _allowed(track, now, options)
    kept[0] = True
    options, uses = {name: values[kept] for name, values in options.items()}, uses[kept]
    permitted, returns = adviser.alternatives.weigh(options)
    permitted[0] = True
    losses = np.maximum(returns[0] - returns[permitted], 0)
    chosen = np.flatnonzero(permitted)[(yield Menu(track.dates[now], uses[permitted], losses, _limits(track, now)))]
    if not chosen:
        return advice
    decisions = {name: float(values[chosen]) for name, values in options.items()}
    forecasts, objective = adviser.forecast(track, decisions)
    because = why(situation, Option(decisions, forecasts, objective), advice.drivers, alone=advice.decisions)
    ranges = {name: (value, value) for name, value in decisions.items()}
    kind = "best" if advice.kind == "baseline" and not situation.lacking else advice.kind
    advice = replace(advice, attention=adviser.attention(decisions))
    return replace(
        advice, decisions=decisions, ranges=ranges, forecasts=forecasts, objective=objective, why=because, kind=kind
    )


def nearest_allowed(situation: Situation, decisions: dict[str, float]) -> dict[str, float]:
    """The `decisions` moved as little as the conditions need, or as they are if none meets those."""
    options = _options(situation.bounds, decisions, _MOVES)
    distances = sum(np.abs(values - values[0]) / (np.ptp(values) or 1) for values in options.values())
    chosen = np.where(_allowed(situation.track, situation.now, options), distances, np.inf).argmin()
    return {name: float(values[chosen]) for name, values in options.items()}


def _allowed(track: Timeline, now: int, options: Mapping[str, Array]) -> Array:
    read, allowed = track.at(now, **track.certain(now, options)), np.ones(len(next(iter(options.values()))), dtype=bool)
    for formula in track.roles.conditions:
        allowed &= np.nan_to_num(formula(read)) != 0
    return allowed


def _options(bounds: Mapping[str, Bounds], best: Mapping[str, float], moves: int) -> dict[str, Array]:
    """Values (n,) of each decision: the `best`, and others out to its bounds that lie closest together near it."""
    moves, lines = int(min(moves, _MOST_OPTIONS ** (1 / len(bounds)) // 2)), []
    for name, (grid, low, high, fixed, _) in bounds.items():
        start, positions = np.rint(grid.position(best[name])), []
        for end in (low[0], high[0]) if np.isnan(fixed[0]) else ():
            distance = abs(end - start)
            count = int(distance if grid.choices else min(distance, moves))
            places = np.arange(1, count + 1)
            positions += list(
                start + np.sign(end - start) * np.rint(places + (distance - count) * (places / count) ** 2)
            )
        lines.append([best[name], *grid.value(np.array(positions))])
    count = np.prod(list(map(len, lines)), dtype=float)
    if count > _MOST_OPTIONS * len(lines):  # Too many to combine, so each moves alone, or all go toward their least.
        first = [line[0] for line in lines]
        rows = [[*first[:at], value, *first[at + 1 :]] for at, line in enumerate(lines) for value in line]
        rows += np.array(
            [np.quantile(line, np.linspace(0, 1, _PLANNED_MOVES), method="nearest") for line in lines]
        ).T.tolist()
    else:
        rows = list(map(list, itertools.product(*lines)))
    return dict(zip(bounds, np.array(rows).T, strict=True))


def _uses(track: Timeline, now: int, options: Mapping[str, Array]) -> Array:
    count = len(next(iter(options.values())))
    uses = np.column_stack([own.use(track.at(now, **options)) + np.zeros(count) for own in track.roles.budgets])
    for budget, column in zip(track.roles.budgets, uses.T, strict=True):
        if not np.isfinite(column).all():
            raise track.error(now, f"{budget.use.text} has no value, which its total needs. Fill in its columns.")
    return uses


def _limits(track: Timeline, now: int) -> Array:
    return np.array([float(budget.limit(track.at(now))) for budget in track.roles.budgets])
