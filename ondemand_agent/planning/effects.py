"""How long an action's effect lasts, measured on pairs of plans that differ only in their first action."""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.plans import Plan, Plans, Variation
from ondemand_agent.planning.view import FlatProblem

SHORT_DEPTH = 20
_MOST_GIVEN = 48  # Upcoming steps.
_SEEN_PER_STEP = 4  # Of a payback, for a learned transition to be believed.
_PAIRS = 8
_NEGLIGIBLE = 0.1  # The share of an effect that may be left out.


def effect_depth(flat: FlatProblem, most: int = SHORT_DEPTH, plan: Plan | None = None, slight: float = 0.05) -> int:
    """How many steps a plan must cover to value its first action, whether random plans follow it or this `plan`.

    Later effects are left out if they add up to a `slight` share of the first.
    """
    rng, layout = np.random.default_rng(flat.problem.seed), flat.action
    plans = Variation(layout, most, np.zeros(0 if plan is None else len(plan.origin)), rng).fresh(2 * _PAIRS)
    # A far payback may take all that an action can give, and a store shows its worth only while nothing is added.
    idle = np.clip(0, layout.low, layout.high)
    plans.offsets[0], plans.offsets[1] = layout.high, idle
    # Random amounts soon use up a budget, which hides how long it can be kept. So half of the plans wait, then spend.
    waiting, starts = slice(_PAIRS, 2 * _PAIRS), np.arange(_PAIRS)[:, None, None] * most / _PAIRS
    plans.offsets[waiting] = np.where(np.arange(most)[:, None] < starts, idle, layout.high)
    if plan is not None:
        plans = plans.joined(Plans.starting_with(plan.offsets[[0] * _PAIRS], plan.offsets, plan.gains))
    offsets, gains = plans.joined(plans)
    offsets[2:, 0] = layout.sample(rng, len(offsets))[2:]
    ones, others = np.split(offsets[:, 0], 2)
    ones[waiting], others[waiting] = idle, layout.high
    rewards = flat.rewards(flat.problem.start, offsets, gains, flat.scenarios).reshape(2, -1, _PAIRS, most)
    given = min(flat.problem.steps_given, _MOST_GIVEN)
    believed = flat.problem.steps_seen // _SEEN_PER_STEP if flat.problem.learns_transition else most
    groups = np.abs(rewards[0] - rewards[1]).mean(axis=1)
    groups[0, -1] += np.finfo(float).tiny  # An effect that random actions have not shown may still come.
    lasting = max(_depth(effects, slight, given) for effects in groups)
    payback = max(_payback(effects, believed) for effects in groups)
    return min(most, max(lasting, 2 * payback + 1))


def _depth(effects: Array, slight: float, given: int) -> int:
    """A later effect is handed on by the actions that it meets: twice over, or through all the steps `given`."""
    # Later effects are timed apart from the first: a cost of effort is large for a random action, but flat near none.
    later = effects[1:] * (effects[1:].sum() > slight * effects[0])
    # An effect that outgrows the first is felt, however much it grows from there.
    felt = 1 + np.flatnonzero(later > min(_NEGLIGIBLE * later.max(initial=0), effects[0] or np.inf))
    # The first action pays through those that follow it within the delay, and each of these must see as far.
    return int(min(max(given, 2) * max(felt, default=0) + 1, min(felt, default=0) + max(given, SHORT_DEPTH)))


def _payback(effects: Array, believed: int) -> int:
    """The step, among those `believed`, by which the largest early effect is repaid, or 0. No shorter plan invests."""
    peak = effects[:SHORT_DEPTH].max()
    # A budget repays about what it gave, so from half of that on, what does come back is waited for.
    repaid = np.clip((1 - _NEGLIGIBLE) * effects.sum(), 1.5 * peak, 2 * peak)
    return int(np.argmax(np.cumsum(effects[: believed + 1]) > repaid))
