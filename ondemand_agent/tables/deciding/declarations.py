"""A situation in the agent's terms: its spaces, its declarations and its observations."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ondemand_agent import Effect, Given, Known, Learned, Limits, OnDemandAgent, Optimistic, Planner
from ondemand_agent.tables import limits
from ondemand_agent.tables.deciding.dynamics import Dynamics, outcome_block
from ondemand_agent.tables.deciding.grid import Grid
from ondemand_agent.tables.deciding.prior import effects
from ondemand_agent.tables.deciding.situation import Situation
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.deciding.wholes import Wholes
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.formulas import Ref
from ondemand_agent.tables.settings.roles import Roles

Observation = dict[str, Any]
_OPTIMISM = 0.5  # In full, with no end in sight, it makes prices swing and earns no more.
_COUNTS = 2**53  # The agent takes this bound for none.


@dataclass(frozen=True)
class Spaces:
    """They rest on what is known so far, and on no later row. A replay builds a new agent when they change."""

    roles: Roles
    inputs: tuple[tuple[Ref, tuple[float, ...]], ...]  # Each with its categories, or none for a number.
    outcomes: tuple[tuple[bool, bool], ...]  # Whether each has been whole, and whether it has been negative.
    grids: tuple[Grid, ...]
    plans: bool
    has_baseline: bool
    has_rule: bool  # Whether some actions must be forbidden, which slows every simulated step.
    priors: tuple[tuple[str, Ref | None, Effect], ...]  # By outcome and input.
    explores: bool
    wholes: Wholes

    @classmethod
    def of(cls, situation: Situation) -> Self:
        record, roles = situation.record, situation.record.roles
        period = record.layout.period
        calendar = {"weekday": 7 * period.has_weekdays, "hour": 24 * period.has_hours}
        inputs = [(Ref(name), tuple(map(float, range(calendar[name])))) for name in roles.calendar if calendar[name]]
        observed = (ref for ref in roles.inputs if block_of(ref, roles).startswith("input"))
        inputs += [(ref, _categories(situation, ref)) for ref in observed]
        seen = (record.typed.recorded[name][: situation.known] for name in roles.outcomes)
        outcomes = tuple((not (values % 1 > 0).any(), bool((values < 0).any())) for values in seen)
        grids = tuple(bounds.grid for bounds in situation.bounds.values())
        narrowed = (roles.decisions[name].max_change or situation.bounds[name].is_narrowed for name in roles.levers)
        has_rule = bool(roles.conditions) or any(narrowed)
        priors = tuple(effects(record, situation.known, dict(inputs), dict(zip(roles.decisions, grids, strict=True))))
        has_baseline = situation.baseline is not None
        explores = bool(roles.settings.trials and roles.outcomes) and not situation.awaits_a_trial
        wholes, plans = Wholes.of(record.layout, record.typed.recorded, situation.known), situation.plans
        return cls(roles, tuple(inputs), outcomes, grids, plans, has_baseline, has_rule, priors, explores, wholes)

    def agent(self, dynamics: Dynamics, lookahead: int, horizon: int | None, seed: int) -> OnDemandAgent:
        roles, settings = self.roles, self.roles.settings
        number = spaces.Box(-np.inf, np.inf, (), np.float64)
        blocks: dict[str, tuple[spaces.Space, Any]] = {
            "row": (spaces.Box(-np.inf, np.inf, (dynamics.width,), np.float64), Given()),
            "date": (number, Given(time=True)),
        }
        for ref, categories in self.inputs:
            follows = Known(partial(dynamics.lagged, ref, partial(_coded, categories)))
            blocks[block_of(ref, roles)] = (
                spaces.Discrete(len(categories)) if categories else number,
                follows if self._is_simulated(ref) else Given(gaps=True),
            )
        if dynamics.places:
            past = dynamics.past if roles.outcomes else lambda seen, action: dynamics.past(seen, action, outcome={})
            blocks["past"] = spaces.Box(-np.inf, np.inf, (len(dynamics.places),), np.float64), Known(past)
        calendar = [block_of(ref, roles) for ref, _ in self.inputs if ref.name in roles.calendar and not ref.lag]
        for (name, outcome), (whole, signed) in zip(roles.outcomes.items(), self.outcomes, strict=True):
            most = _COUNTS if whole else np.inf
            blocks[outcome_block(name)] = (
                spaces.Box(-most if signed else 0, most, (), np.int64 if whole else np.float64),
                Learned(
                    ["date", *calendar, *(block_of(ref, roles) for ref in outcome.inputs)],
                    "auto" if Ref(name, 1) in outcome.inputs else "level",
                    at_most=partial(dynamics.cap, name) if outcome.cap else None,
                    gaps=True,
                    rises_with=[block_of(ref, roles) for ref, sign in roles.directions(name).items() if sign > 0],
                    falls_with=[block_of(ref, roles) for ref, sign in roles.directions(name).items() if sign < 0],
                    prior={block_of(ref, roles) if ref else "date": own for of, ref, own in self.priors if of == name},
                ),
            )
        return OnDemandAgent(
            spaces.Dict({name: space for name, (space, _) in blocks.items()}),
            spaces.Dict({name: grid.space for name, grid in zip(roles.decisions, self.grids, strict=True)}),
            horizon=horizon,
            discount=settings.discount if self.plans else 0,
            transition={name: knowledge for name, (_, knowledge) in blocks.items()},
            reward=Known(dynamics.reward),
            subsolver=Planner(lookahead),
            exploration=Optimistic(weight=_OPTIMISM, opening=0) if self.explores else None,
            limits=Limits(
                allowed=dynamics.allowed if self.has_rule else None,
                safe=dynamics.safe if roles.service_levels else None,
                risk=settings.risk,
            ),
            baseline=dynamics.baseline if self.has_baseline else None,
            seed=seed,
            memory=0,  # The settings name each lag.
        )

    def observations(
        self, dynamics: Dynamics, track: Timeline, periods: Array, situation: Situation | None = None
    ) -> list[Observation]:
        """Those of a `situation`'s first `periods`, as it foresees them; or else as they were recorded, with gaps."""
        roles, now = self.roles, situation.now if situation else None

        def column(ref: Ref, estimated: bool) -> Array:
            values = track.foreseen(ref, periods, int(periods.max()) if now is None else now)
            if estimated:
                return np.nan_to_num(values, posinf=0, neginf=0)
            if now is not None or ref.name in roles.computed:
                return values
            earlier = periods - ref.lag
            return np.where(np.isnan(track.recorded[ref.name][earlier]) & track.open[earlier], np.nan, values)

        def last_decided(name: str) -> Array:
            return np.nan_to_num([track.previous(name, period) for period in periods])

        rows = dynamics.rows(situation, track)[: len(periods)] if situation else dynamics.recorded_rows(periods)
        blocks = {"row": rows, "date": track.days[periods]}
        for ref, categories in self.inputs:
            blocks[block_of(ref, roles)] = _coded(categories, column(ref, self._is_simulated(ref)))
        for name, (whole, signed) in zip(roles.outcomes, self.outcomes, strict=True):
            values = column(Ref(name, 1), Ref(name, 1) not in roles.inputs).clip(-np.inf if signed else 0)
            blocks[outcome_block(name)] = np.rint(values) if whole else values
        if dynamics.places:
            past = [column(ref, True) if ref.lag else last_decided(ref.name) for ref in dynamics.places]
            blocks["past"] = np.column_stack(past)
        return by_row(blocks)

    def upcoming(self, dynamics: Dynamics, situation: Situation) -> list[Observation]:
        """The `Given` blocks of the plan's later periods."""
        inputs = (block_of(ref, self.roles) for ref, _ in self.inputs if not self._is_simulated(ref))
        given = ["row", "date", *inputs]
        later = (
            self.observations(dynamics, situation.track, situation.periods, situation)[1:] if situation.plans else []
        )
        steps = [{name: observation[name] for name in given} for observation in later]
        for index, step in enumerate(steps, 1):
            fixed = {name: bounds for name, bounds in situation.bounds.items() if not np.isnan(bounds.fixed[index])}
            step["action"] = {name: bounds.grid.action(bounds.fixed[index]) for name, bounds in fixed.items()}
        return steps or [{}]  # With none at all, `explain` would plan five steps.

    def _is_simulated(self, ref: Ref) -> bool:
        return self.plans and ref.name in self.roles.made


def by_row(columns: dict[str, Array]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in next(iter(columns.values()))]
    for name, column in columns.items():
        for row, value in zip(rows, column if column.ndim > 1 else column.tolist(), strict=True):
            row[name] = value
    return rows


def block_of(ref: Ref, roles: Roles) -> str:
    """The name by which a model is told to rest on a column."""
    if ref.name in roles.decisions and not ref.lag:
        return f"action.{ref.name}"
    return outcome_block(ref.name) if ref.name in roles.outcomes and ref.lag == 1 else f"input {ref}"


def _categories(situation: Situation, ref: Ref) -> tuple[float, ...]:
    roles, layout = situation.record.roles, situation.record.layout
    if ref.name in roles.made:
        decision = roles.decisions.get(ref.name)
        return tuple(sorted({0.0, *decision.choices})) if decision and decision.words else ()
    values = situation.track.foreseen(ref, np.arange(situation.periods[-1] + 1), situation.now)
    seen = set(np.unique(values[~np.isnan(values)]).tolist())
    if ref.name not in layout.words:
        return (0.0, 1.0) if seen <= {0, 1} else ()
    subject = f"{layout.source}, column {roles.spelling[ref.name]}"
    limits.check(len(seen), limits.CATEGORIES, subject, "different texts", "Leave it out of given, or group them.")
    return tuple(sorted(seen)) or (0.0,)


def _coded(categories: tuple[float, ...], values: Array) -> Array:
    """Each category by its place, and numbers as they are."""
    places = np.searchsorted(categories, values).clip(max=len(categories) - 1) if categories else values
    return np.where(np.isfinite(values), places, np.nan)
