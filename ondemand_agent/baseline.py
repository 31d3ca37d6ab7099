"""Following the user's own rule until the model knows better."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ondemand_agent.encoding import Array
from ondemand_agent.experience import StepLayout
from ondemand_agent.simulation.appraisal import appraise
from ondemand_agent.simulation.simulator import Simulator, Situation

_LEAST_STEPS = 3  # With fewer, the model's doubts mean little.
_STRIDE = 0.1  # How far, in ranges, an action may be from the baseline's or from one tried before.
_TRIAL_BUDGET = 0.02  # The share of the reward that trials may be expected to cost.
_RISK_WEIGHT = 0.25  # The share of a trial's downside that counts as its cost.
_NEIGHBOURS = 4
_RECALLED = 64
_GOLDEN = (5**0.5 - 1) / 2


class Baseline:
    """The user's rule, and the decision whether to depart from it."""

    def __init__(self, rule: Callable[[Any], Any], layout: StepLayout) -> None:
        if not callable(rule):
            raise TypeError(f"baseline cannot be {rule!r}. Pass a function, observation -> action.")
        self._rule = rule
        self._layout = layout
        self._answers: dict[bytes, Array] = {}

    def action(self, observation: Array) -> Array:
        """What the rule does at a real observation."""
        answer = self._layout.action.adopt(self._rule(self._layout.observation.element(observation)), "baseline")
        self._answers[observation.tobytes()] = answer
        return answer

    def choose(
        self,
        simulator: Simulator,
        situation: Situation,
        usual: Array,
        proposal: Array,
        explore: bool,
        rng: np.random.Generator,
    ) -> Array:
        """The rule's `usual` action, a sure gain on the way to `proposal`, or now and then a small trial."""
        world = simulator.world
        if len(world.experience) < _LEAST_STEPS:
            return usual
        candidates = simulator.permitted(situation, self._candidates(simulator, usual, proposal, rng))
        gain, downside, upside, value = appraise(simulator, situation, candidates, self._response(simulator))
        sure = int(np.argmax(gain - downside))
        trial = int(np.argmax(gain + upside))
        if explore and world.learns_from_actions:
            cost = gain[sure] - gain[trial] + _RISK_WEIGHT * downside[trial]
            rewards = world.experience.rewards[~np.isnan(world.experience.rewards)]
            budget = _TRIAL_BUDGET * max(abs(value), rewards.std() if len(rewards) else 0) + gain[sure] / 4
            # Multiples of the golden ratio space the trials out evenly, where dice would bunch them.
            if cost * (situation.elapsed * _GOLDEN % 1) <= budget:
                return candidates[trial]
        return candidates[sure]

    def _candidates(self, simulator: Simulator, usual: Array, proposal: Array, rng: np.random.Generator) -> Array:
        """Actions (n, width) to compare, the usual one first."""
        layout, world = self._layout.action, simulator.world
        shares = np.array([[0.25], [0.5], [1]])
        on_the_way = np.where(layout.categorical, proposal, usual + shares * (proposal - usual))
        if not world.learns_from_actions:
            return layout.clip(np.vstack([usual, on_the_way]))
        familiar = np.vstack([usual, world.experience.actions_taken])
        stride = np.maximum(_STRIDE * layout.span, layout.whole)
        moves = rng.uniform(-1, 1, (_NEIGHBOURS // 2, layout.width)) * stride
        wanted = np.vstack([on_the_way, usual + moves, usual - moves, familiar[-1], layout.sample(rng, 2)])
        nearest = familiar[layout.distance(wanted[:, None], familiar).argmin(axis=1)]
        reachable = np.where(layout.categorical, wanted, nearest + (wanted - nearest).clip(-stride, stride))
        return layout.clip(np.vstack([usual, reachable]))

    def _response(self, simulator: Simulator) -> Array:
        """How the rule's action moves with each feature: (features, width), from recent real observations.

        The rule is never shown a simulated observation, so this linear imitation stands in for it there.
        """
        recent = simulator.world.experience.observations[-_RECALLED:]
        answers = [
            self._answers[key] if (key := row.tobytes()) in self._answers else self.action(row) for row in recent
        ]
        features = self._layout.observation.features(recent)
        features = features - features.mean(axis=0)
        sds = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
        scaled = features / sds
        slopes = np.linalg.solve(scaled.T @ scaled + 0.1 * np.eye(len(sds)), scaled.T @ (answers - answers[0]))
        return slopes / sds[:, None] * ~self._layout.action.categorical
