"""Where a decision may lie: the user's limits, and with a date the trust region, both from the credible actions."""

import warnings
from dataclasses import replace

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.levers import levers
from ondemand_agent.model.world import World
from ondemand_agent.planning.limits import Constraints, NoActionError, TrustRegion, pack_sizes
from ondemand_agent.planning.simulator import DecisionPoint

_RECENT_HINTS = 4
_MISDATED = 2  # With more steps after it, the observation is one of the past.


def recorded(world: World, observation: Array) -> TrustRegion:
    """The actions that the record supports."""
    declarations = world.declarations
    tried = world.experience.actions_taken
    return TrustRegion.of_record(declarations.layout.action, tried, levers(declarations, observation))


def situated(
    constraints: Constraints,
    world: World,
    experience: Experience,
    observation: Array,
    usual: Array | None,
    trials: bool,
    rng: np.random.Generator,
) -> tuple[Constraints, DecisionPoint]:
    """The limits of one decision, and its situation. The `world` has the credible part of the `experience`."""
    layout, dates, last = world.declarations.layout.action, world.declarations.date_columns, experience.last_action
    if dates.any():
        last = _anchor(constraints, world, experience, observation)
    recent = experience.actions_taken[: -_RECENT_HINTS - 1 : -1]
    hints = recent if usual is None else np.vstack([usual, recent])
    feasible = constraints.feasible_points(observation, last, hints, rng)
    if constraints.has_rule and not len(feasible):
        raise NoActionError(
            "No action was found that the limits allow for this observation. Loosen Limits' allowed, "
            "or pass a baseline that returns an allowed action."
        )
    if dates.any() and ((trust := recorded(world, observation)).binds.any() or trust.categories):
        if usual is not None:
            permitted = constraints.repair(observation[None], usual[None], last[None], feasible)[0]
            trust = replace(trust, vouched=(usual, permitted))
        steps = layout.whole * pack_sizes(layout, feasible)
        constraints = constraints.within(trust.with_trials(layout, steps) if trials else trust)
        nearer = constraints.feasible_points(observation, last, np.vstack([hints, feasible]), rng)
        feasible = nearer if len(nearer) else feasible
    return constraints, DecisionPoint(observation, experience.observed, last, feasible)


def _anchor(constraints: Constraints, world: World, experience: Experience, observation: Array) -> Array:
    """The action (width,) that `max_change` counts from, which is none that is dated after the observation."""
    credible = world.experience if len(world.experience) == len(experience) else experience  # A fit may have failed.
    column = world.declarations.date_columns.argmax()
    later = credible.observations[:, column] > observation[column]
    later &= later.sum() <= _MISDATED
    if later.any():
        warnings.warn(
            f"A step is dated {credible.observations[later, column].max():.12g}, after this observation's "
            f"{observation[column]:.12g}. If either date is mistyped, correct it.",
            stacklevel=2,
        )
    steps = np.flatnonzero(~np.isnan(experience.actions[:, 0]) & ~later)
    if not len(believed := steps[~np.isnan(credible.actions[steps, 0])]):
        return experience.last_action
    since = steps[steps > believed[-1]]
    return constraints.anchor(credible.actions[believed[-1]], experience.observations[since], experience.actions[since])
