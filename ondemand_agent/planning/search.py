"""The planner's search: an evolution strategy over whole plans, with a pattern search over the first action."""

import math
from dataclasses import dataclass

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.moves import FirstMoves
from ondemand_agent.planning.plans import Plan, Plans, Variation
from ondemand_agent.planning.view import FlatProblem

_POPULATION = 32
_ELITE = 6
_MOST_POLISHES = 16  # Rounds.
_LEAST_ROUNDS = 5  # Without a warm start.
_ENOUGH_GAIN = 0.02  # As a share of how far the best plan is ahead of the median one.
_SAMPLED_STEPS = 64  # A short plan meets more scenarios, since the best order of a perishable good is a quantile.


@dataclass(frozen=True, eq=False)
class Search:
    flat: FlatProblem
    state: Array
    observation: Array  # What a plan's feedback acts on.
    depth: int

    def improved(self, plan: Plan | None, rounds: int) -> Plan:
        """The best plan found from this one in so many rounds at most."""
        flat, observation = self.flat, self.observation
        rng = np.random.default_rng([flat.problem.seed, *np.frombuffer(observation.tobytes(), np.uint32)])
        vary = Variation(flat.action, self.depth, flat.spans[: len(observation)] * (self.depth > 1), rng)
        moves, scenarios = FirstMoves(flat, self.state, rng), flat.scenarios * max(_SAMPLED_STEPS // self.depth // 8, 1)
        plans = vary.fresh(_POPULATION)
        if plan is not None:
            kept, fresh = Plans(plan.offsets[None], plan.gains[None]), _POPULATION // 2
            plans = kept.joined(vary.mutated(kept, _POPULATION - fresh), vary.crossed(kept, plans.chosen(slice(fresh))))
        for taken in range(1, rounds + 1):
            # The first of the plans is the best so far.
            firsts = moves.around(plans.offsets[0, 0])
            plans = plans.joined(Plans.starting_with(firsts, plans.offsets[0], plans.gains[0]))
            returns = flat.rewards(self.state, *(plans := self._permitted(plans)), scenarios).sum(axis=1)
            elite = plans.chosen(np.argsort(-returns, kind="stable")[:_ELITE])
            moves.learn(returns[-len(firsts) :])
            gain = returns.max() - returns[0]
            if taken == rounds or (
                (plan or taken > _LEAST_ROUNDS) and gain <= _ENOUGH_GAIN * (returns.max() - np.median(returns))
            ):
                break
            plans = vary.offspring(elite, _POPULATION)
        return Plan(elite.offsets[0], elite.gains[0], observation)

    def polished(self, plan: Plan, least: int = 0) -> Plan:
        """The plan with its first action refined alone, in many scenarios.

        The shorter a plan, the more of it that action is and the less a round costs, so the more rounds it gets.
        """
        scenarios = _SAMPLED_STEPS // math.isqrt(self.flat.breadth)
        moves = FirstMoves(self.flat, self.state, np.random.default_rng(self.flat.problem.seed))
        for _ in range(max(_MOST_POLISHES // self.depth**2, least)):
            plans = Plans.starting_with(np.vstack([plan.offsets[0], moves.around(plan.offsets[0])]), *plan[:2])
            returns = self.flat.rewards(self.state, *plans, scenarios).sum(axis=1)
            plan = plan._replace(offsets=plans.offsets[returns.argmax()])
            moves.learn(returns[1:])
            if moves.settled:
                break
        return plan

    def _permitted(self, plans: Plans) -> Plans:
        """Several choices at once are slow to repair at every step, so plans are made of those permitted now."""
        layout = self.flat.action
        if layout.width == 1 or not (layout.categorical | layout.flags).all():
            return plans
        distinct, places = np.unique(
            layout.in_range(plans.offsets.reshape(-1, layout.width)), axis=0, return_inverse=True
        )
        permitted = self.flat.permitted(self.state, distinct)
        gains = plans.gains * (permitted == distinct).all()
        return Plans(permitted[places].reshape(plans.offsets.shape), gains)
