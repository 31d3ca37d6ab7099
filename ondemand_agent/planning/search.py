"""The planner's search: an evolution strategy over whole plans, with a pattern search over the first action."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import SHORT_DEPTH, draws_categories, is_narrow, lasts, risky_steps
from ondemand_agent.planning.moves import FirstMoves
from ondemand_agent.planning.plans import Plan, Plans, Variation
from ondemand_agent.planning.regulator import regulator
from ondemand_agent.planning.view import FlatProblem

_POPULATION = 48
_ELITE = 8
_ENOUGH_GAIN = 0.05  # As a share of how far the best plan is ahead of the median one.
_MOST_ROUNDS = 16
_SHIFTS = np.array([-1, -0.5, -0.25, -0.12, 0.12, 0.25, 0.5, 1])  # As shares of the plan's mean action.
_MOST_GAINS = 1024  # A wider plan has no feedback.
_SCENARIOS, _FINE_SCENARIOS = 8, 48  # For the evolution, and for the polish.


@dataclass(frozen=True, eq=False)
class Search:
    flat: FlatProblem
    state: Array
    depth: int

    @cached_property
    def observation(self) -> Array:
        """The numbers that a plan's feedback acts on."""
        wide = self.flat.action.width * self.flat.observation.width > _MOST_GAINS
        return np.zeros(0) if wide else self.flat.observations(self.state[None])[0]

    @cached_property
    def feedback(self) -> bool:
        return self.depth > 1 and len(self.observation) > 0 and lasts(self.flat)

    def best_plan(self, previous: Plan | None, generations: int) -> tuple[Plan, float]:
        """The best plan found from the `previous` one, and its return. A generation that gains little is the last."""
        moves, plans = FirstMoves(self.flat, self.state, self._rng), self._first_generation(previous)
        for generation in range(generations):
            # From here on, the first of the plans is the best so far.
            refining = generation > 0 or (previous is not None and self.depth > 1)
            if refining:
                firsts = moves.around(plans.offsets[0, 0])
                plans = plans.joined(plans.hastened(), Plans.starting_with(firsts, plans.offsets[0], plans.gains[0]))
            plans = self._snapped(plans)
            returns = self._returns(plans, _SCENARIOS)
            elite = plans.chosen(np.argsort(-returns, kind="stable")[:_ELITE])
            if refining:
                moves.learn(returns[-len(firsts) :])
                if returns.max() - returns[0] <= _ENOUGH_GAIN * (returns.max() - np.median(returns)):
                    break
                # Where marks wear off, what matters of the plan is its first action. The rest is searched again.
                if not lasts(self.flat) and moves.is_near(elite.offsets[0, 0]):
                    break
            if generation + 1 < generations:
                plans = self._variation.offspring(elite, _POPULATION)
        return Plan(elite.offsets[0], elite.gains[0], self.observation), float(returns.max())

    def polished(self, plan: Plan) -> Plan:
        """The plan with its first action refined alone."""
        moves = FirstMoves(self.flat, self.state, self._rng)
        for _ in range(_MOST_ROUNDS):
            firsts = np.vstack([plan.offsets[0], moves.around(plan.offsets[0])])
            returns = self._returns(plans := Plans.starting_with(firsts, plan.offsets, plan.gains), _FINE_SCENARIOS)
            plan = plan._replace(offsets=plans.offsets[returns.argmax()])
            moves.learn(returns[1:])
            if moves.settled:
                break
        return plan

    def timed(self, plan: Plan) -> Plan:
        """The plan with the best amount brought forward from its second action to its first, or put off.

        A larger order today pays only if tomorrow's shrinks to match, which no move of one action shows.
        """
        layout, offsets = self.flat.action, self.flat.action.in_range(plan.offsets)
        sizes = np.maximum((offsets - layout.low).mean(axis=0), layout.whole)
        for shares in (_SHIFTS, _SHIFTS / 8):
            moves = (shares[:, None, None] * np.diag(sizes)[~layout.categorical]).reshape(-1, layout.width)
            tried = np.tile(offsets, (len(moves) + 1, 1, 1))
            tried[1:, 0] = layout.in_range(offsets[0] + moves)
            tried[1:, 1] -= tried[1:, 0] - offsets[0]
            plans = Plans(tried, np.zeros((len(tried), *plan.gains.shape)))  # Feedback would undo the shift.
            offsets = tried[self._returns(plans, _FINE_SCENARIOS).argmax()]
        return plan._replace(offsets=offsets)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.flat.problem.seed, *np.frombuffer(self.state.tobytes(), np.uint32)])

    @cached_property
    def _variation(self) -> Variation:
        spans = self.flat.spans if self.feedback else np.zeros(len(self.observation))
        return Variation(self.flat.action, self.depth, spans, self._rng)

    def _first_generation(self, previous: Plan | None) -> Plans:
        vary = self._variation
        if previous is None or self.depth == 1:
            plans = vary.fresh(_POPULATION)
        else:
            count = _POPULATION if lasts(self.flat) else _POPULATION // 2
            kept, fresh = Plans(previous.offsets[None], previous.gains[None]), count // 3
            plans = kept.joined(vary.mutated(kept, count - fresh), vary.crossed(kept, vary.fresh(fresh)))
        if previous is not None:
            plans.offsets[0], plans.gains[0] = previous.offsets, previous.gains
        if self.feedback:
            usual = self.flat.action.in_range(plans.offsets[:1, 0])[0]
            if guess := regulator(self.flat, self.observation, usual, min(self.depth, 2 * SHORT_DEPTH), self._rng):
                plans.offsets[-1], plans.gains[-1] = guess
        return plans

    def _snapped(self, plans: Plans) -> Plans:
        """Where few choices are allowed, plans are made of those allowed now. To repair them at each step is slow."""
        if self.depth == 1 or not is_narrow(self.flat):
            return plans
        rows = self.flat.action.in_range(plans.offsets.reshape(-1, self.flat.action.width))
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        return plans._replace(offsets=self.flat.permitted(self.state, distinct)[places].reshape(plans.offsets.shape))

    def _returns(self, plans: Plans, scenarios: int) -> Array:
        """Risk is counted by sampling the first steps: the best order of a perishable good is a quantile, no mean."""
        if self.depth == 1 or draws_categories(self.flat):
            return self.flat.rewards(self.state, *plans, max(scenarios, 2 * _SCENARIOS)).sum(axis=1)
        sampled = risky_steps(self.flat)
        first = self.flat.rewards(self.state, plans.offsets[:, :sampled], plans.gains, scenarios)
        return first.sum(axis=1) + self.flat.rewards(self.state, *plans)[:, sampled:].sum(axis=1)
