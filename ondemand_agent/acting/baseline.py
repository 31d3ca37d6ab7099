"""Following the user's own rule until the model knows better."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ondemand_agent.acting.comparison import Advantage, compare
from ondemand_agent.acting.departures import Imitation
from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.blocks import Flags, Shares
from ondemand_agent.model.numerics import distinct, ridge
from ondemand_agent.model.world import World
from ondemand_agent.planning.limits import TrustRegion
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_LEAST_STEPS = 3  # With fewer, the model's uncertainty means little.
_GROWTH = 0.5  # The least trust radius, as a share of the range of the harmless actions.
_NEW_GROUND = 0.05  # The share of its range by which a number must break its record to send the agent back to the rule.
_TRIAL_BUDGET = 0.02  # The share of the reward that trials may be expected to cost.
_RISK_WEIGHT = 0.25  # The share of a trial's downside that counts as its cost.
_RECALLED, _SPREAD = 64, 256  # Observations: the latest, and at most so many from all over the record.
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
        answer = self._layout.action.adopt(
            self._rule(self._layout.observation.element(observation)), "baseline", wary=True
        )
        self._answers[observation.tobytes()] = answer
        return answer

    @staticmethod
    def holds(world: World, observation: Array) -> bool:
        """Whether the rule is followed whatever a policy would propose."""
        # Steps need not join up, so a record may show in the last outcome and not in today's observation.
        seen = np.vstack([world.experience.observations, observation]), world.experience.next_observations
        young = bool(world.untrained) or len(world.experience) < _LEAST_STEPS
        return young or any(_breaks_new_ground(world, series)[-1] for series in seen)

    def choose(
        self,
        simulator: Simulator,
        situation: DecisionPoint,
        usual: Array,
        proposal: Array,
        explore: bool,
        rng: np.random.Generator,
    ) -> tuple[Array, bool]:
        """The rule's `usual` action, a sure gain on the way to `proposal`, or a small trial; and whether it is that."""
        world = simulator.world
        candidates = simulator.permitted(situation, self._candidates(simulator, usual, proposal, rng))
        gain, downside, upside, value, strays, may_stray = self.compare(simulator, situation, candidates)
        sure = int(np.argmax(np.where(may_stray, -np.inf, gain - downside)))
        trial = int(np.argmax(np.where(strays, -np.inf, gain + upside)))
        if explore and world.learns_from_actions:
            rewards = world.experience.rewards_recorded
            # A rule that has earned exactly nothing leaves nothing to lose.
            stake = max(abs(value), rewards.std() if len(rewards) else 0) or np.inf
            budget = _TRIAL_BUDGET * stake + (0 if may_stray[trial] else gain[sure] / 4)
            # A gain that may lead into the unknown is not counted on.
            expected = min(gain[trial], 0) if may_stray[trial] else gain[trial]
            cost = gain[sure] - expected + _RISK_WEIGHT * downside[trial]
            # Multiples of the golden ratio space the trials out evenly, where dice would bunch them.
            if cost * (len(world.experience) * _GOLDEN % 1) <= budget:
                return candidates[trial], trial != sure
        return candidates[sure], False

    def compare(self, simulator: Simulator, situation: DecisionPoint, candidates: Array) -> Advantage:
        """What each action (n, width) gains over the first, which is the rule's."""
        return compare(simulator, situation, candidates, self._imitation(simulator, situation.observation))

    def _candidates(self, simulator: Simulator, usual: Array, proposal: Array, rng: np.random.Generator) -> Array:
        """Actions (n, width) to compare, the usual one first.

        Their categories are the rule's, the proposal's, or hardly tried. Others may gain only by putting off a poor
        rule's return.
        """
        layout, world = self._layout.action, simulator.world
        shares = np.array([[0.25], [0.5], [1]])
        on_the_way = np.where(layout.categorical, proposal, usual + shares * (proposal - usual))
        if not world.learns_from_actions:
            return layout.clip(np.vstack([usual, on_the_way]))
        experience = world.experience
        harmless = ~_breaks_new_ground(world, experience.next_observations) & ~np.isnan(experience.actions[:, 0])
        taken = np.vstack([usual, experience.actions[harmless]])
        tried, last = TrustRegion.of_record(layout, taken, ~layout.categorical), taken[-1]
        region = tried.with_trials(layout, np.maximum(_GROWTH * np.ptp(taken, axis=0), layout.whole))
        target, radius = region.nearest(proposal), np.where(layout.categorical, 0, region.high - taken.max(axis=0))
        moves = rng.uniform(-1, 1, (2, layout.width)) * radius
        numbers = [usual + shares * (target - usual), last + shares[:2] * (target - last), last, last + moves]
        ruled = np.where(layout.categorical, usual, np.vstack([usual, *numbers, usual - moves]))
        drawn = layout.sample(rng, 2)
        is_rare = (drawn[:, None] == experience.actions).sum(axis=1) < _LEAST_STEPS
        rare = np.where(layout.categorical & is_rare, drawn, usual)
        proposed = np.where(layout.categorical, proposal, [usual, last, target])
        return distinct(layout.clip(np.vstack([ruled, rare, proposed])))

    def _imitation(self, simulator: Simulator, observation: Array) -> Imitation:
        """The rule is never shown a simulated observation, so this stands in for it there, from real ones.

        A number moves as a linear fit to the recent ones does. A category is the rule's at the nearest, and those are
        from all over the record, since departures may have led away from where the rule chooses otherwise.
        """
        seen, layout = simulator.world.experience.observations, self._layout.action
        encode, answers = self._layout.observation.features, self._recalled(seen[-_RECALLED:])
        features, today = encode(seen[-_RECALLED:]), encode(observation[None])
        sds = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
        slopes = ridge((features - features.mean(axis=0)) / sds, answers - answers[0], penalty=0.1) / sds[:, None]

        def numbers(actions: Array, observations: Array) -> Array:
            return layout.clip(actions + (encode(observations) - today) @ slopes)

        if not layout.categorical.any():
            return numbers
        spread = np.vstack([observation, seen[:: 2 ** (len(seen) // _SPREAD).bit_length()]])
        places, choices = encode(spread) / sds, self._recalled(spread)

        def with_choices(actions: Array, observations: Array) -> Array:
            nearest = choices[cdist(encode(observations) / sds, places).argmin(axis=1)]
            return np.where(layout.categorical, nearest, numbers(actions, observations))

        return with_choices

    def _recalled(self, observations: Array) -> Array:
        known = self._answers
        return np.array([known[key] if (key := row.tobytes()) in known else self.action(row) for row in observations])


def _breaks_new_ground(world: World, observations: Array) -> Array:
    """Which observations (n,) hold a new category, or a number well past any before it, if actions move them.

    This brake does not rest on the model, which is least to be trusted just there.
    """
    breaks = np.zeros(len(observations), dtype=bool)
    for process in world.flat:
        if world.learns_from_actions and not isinstance(process.delta.quantity, Shares | Flags):
            values = process.delta.quantity.read(observations)
            low, high = np.minimum.accumulate(values)[:-1], np.maximum.accumulate(values)[:-1]
            breaks[1:] |= (np.maximum(low - values[1:], values[1:] - high) > _NEW_GROUND * (high - low)).any(axis=1)
    return breaks
