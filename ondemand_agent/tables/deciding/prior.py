"""The effects that an item takes from the others, as its agent's prior."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from ondemand_agent import Effect
from ondemand_agent.tables.deciding.grid import Grid
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref

_MOST_MOVE = float(np.log(4))  # So that a mistyped price cannot lift the caution about a new item.
_NEAR_ZERO = 0.2  # Of its median. A number that comes so low does not act by its ratio.


class Term(NamedTuple):
    """One coefficient in the logarithm of an outcome's mean."""

    name: str
    kind: Literal["category", "slope", "elasticity", "season"]
    value: float = 0.0

    def feature(self, values: Array) -> Array:
        if self.kind == "category":
            return 1.0 * (values == self.value)
        return np.log(values) if self.kind == "elasticity" else values


Prior = Mapping[Term, tuple[float, float]]  # Means and sds.
SEASON = [Term("", "season", wave) for wave in range(6)]


def pooled_inputs(record: Timeline, known: int) -> dict[str, list[str]]:
    """Those of each outcome that is an amount so far, and rests on no earlier row of its own as a level does."""
    roles, period = record.roles, record.layout.period
    calendar = [name for name in roles.calendar if (period.has_hours if name == "hour" else period.has_weekdays)]
    return {
        name: calendar + [ref.name for ref in outcome.inputs if not ref.lag]
        for name, outcome in roles.outcomes.items()
        if not any(ref.lag and ref.name in roles.made for ref in outcome.inputs)
        and not (record.typed.recorded[name][:known] < 0).any()
    }


def terms_of(record: Timeline, name: str, known: int) -> list[Term]:
    """How an input counts, by its values so far."""
    roles, values = record.roles, record.typed.recorded[name][record.first : known]
    values = values[np.isfinite(values)]
    if _is_text(record, name):
        return [Term(name, "category", value) for value in np.unique(values).tolist()]
    is_ratio = (values != 1).any() and values.min() > _NEAR_ZERO * np.median(values) > 0
    return [Term(name, "elasticity" if is_ratio and name not in roles.holidays else "slope")]


def effects(
    record: Timeline, known: int, categories: Mapping[Ref, tuple[float, ...]], grids: Mapping[str, Grid]
) -> Iterator[tuple[str, Ref | None, Effect]]:
    """For each outcome, those of its inputs and, under `None`, of the season. They rest on no row from `known` on."""
    for name, inputs in pooled_inputs(record, known).items():
        prior = _prior(record, known, name)
        # Where the others agree on no season, an item's own must prove itself.
        if sum(mean**2 - sd**2 for mean, sd in (prior.get(term, (0, 0)) for term in SEASON)) > 0:
            yield name, None, _effect(prior, SEASON)
        for ref in map(Ref, inputs):
            if _is_text(record, ref.name):
                terms = [
                    Term(ref.name, "category", value)
                    for value in (grids[ref.name].choices if ref.name in grids else categories[ref])
                ]
                if len(terms) > 1 and prior.keys() & terms:
                    yield name, ref, _effect(prior, terms)
            elif (term := terms_of(record, ref.name, known)[0]) in prior:
                yield name, ref, _of_number(term, *prior[term], grids.get(ref.name))


def ratios(track: Timeline, name: str, known: int, now: int) -> Array:
    """How many times more of an outcome the others' effects expect `now` than in each period before `known`."""
    logs = np.zeros(now + 1)
    for term, (mean, _) in _prior(track, known, name).items():
        is_given = term.kind != "season" and term.name not in track.roles.decisions
        if is_given and (term.kind == "category" or term in terms_of(track, term.name, known)):
            with np.errstate(all="ignore"):
                logs += mean * term.feature(track.values[term.name][: now + 1])
    return np.exp((logs[now] - logs[track.first : known]).clip(-_MOST_MOVE, _MOST_MOVE))


def _prior(record: Timeline, known: int, name: str) -> Prior:
    dates = [date for date, _ in record.priors if date <= record.dates[known]]
    return record.priors[max(dates), name] if dates else {}


def _is_text(record: Timeline, name: str) -> bool:
    decision = record.roles.decisions.get(name)
    return bool(decision.words) if decision else name in record.roles.calendar or name in record.layout.words


def _of_number(term: Term, mean: float, sd: float, grid: Grid | None) -> Effect:
    """A decision reaches the agent in parts of its steps, or of the way from one choice to the next."""
    if grid and grid.choices:
        ends = term.feature(np.array(grid.choices)[[0, -1]].clip(1e-9 if term.kind == "elasticity" else -np.inf))
        unit = np.ptp(ends) / (len(grid.choices) - 1) / grid.parts
    elif term.kind == "elasticity":
        return Effect(mean, sd, elasticity=True)
    else:
        unit = grid.step / grid.parts if grid else 1
    return Effect(mean * unit, sd * unit)


def _effect(prior: Prior, terms: list[Term]) -> Effect:
    sds = [prior[term][1] for term in terms if term in prior]
    means, sd = [prior.get(term, (0, 0))[0] for term in terms], float(np.sqrt(np.mean(np.square(sds))))
    return Effect(np.diff(means), 2**0.5 * sd) if len(terms) == 2 else Effect(means, sd)
