"""`Limits.safe`: plans pay a fine for breaking it, and a shield has the last word on each action.

An action commits to a breach in a scenario if no way of going on, among a few and their blends, avoids it. Its *excess*
is how far the chance of that passes the risk, weighted by severity and summed over the coming steps. Steps that no
action can help add about alike to all. It is the logarithm of a ratio, so that a slim hope of averting a likely breach
cannot pay for risking a new one.
"""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ondemand_agent.acting.forecast import stretch
from ondemand_agent.acting.gentle import LONGEST_WAIT, GentleStart
from ondemand_agent.acting.refuge import Refuge
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import AVERAGE, Scenarios
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_SCENARIOS, _LEAST_RISK = 256, 0.01  # A smaller risk is sampled as this one, with wider noise.
_CHOICES = 8  # Of the actions, and of the ways of going on, that are tried at a time.
_OUTER_WAYS, _SAFEST_WAYS = 4, 2
_REFINEMENTS = 2
_LEAP_PRICE = 0.15  # The excess that a move across the whole range must save.
_FINE = 2.0  # In ranges of the reward.


def fined(simulator: Simulator, situation: DecisionPoint, rng: np.random.Generator) -> Simulator:
    """With a fine that outweighs what one step can gain or, if the transition is known, what a detour costs.

    Under a learned one, so large a fine would keep plans far from the limit.
    """
    world = simulator.world
    if simulator.constraints.safe is None or world.untrained:
        return simulator
    plans = simulator.layout.action.sample(rng, _CHOICES)[:, None].repeat(LONGEST_WAIT, axis=1)
    rewards = np.append(simulator.rollout(situation, plans, None, None), world.experience.rewards)
    steps = 1 if world.flat else LONGEST_WAIT
    return replace(simulator, fine=steps * _FINE * float(np.nanmax(rewards) - np.nanmin(rewards)) or 1.0)


def shielded(
    simulator: Simulator, situation: DecisionPoint, action: Array, usual: Array | None, rng: np.random.Generator
) -> Array:
    """The permitted action (width,) that is nearest to this one, among the least risky."""
    if simulator.constraints.safe is None:
        return action
    # Under an open bound, a baseline's action may lie beyond the range, to which a simulation would clip it.
    with nullcontext() if usual is None else simulator.layout.action.reaching(usual):
        return _shielded(simulator, situation, action, usual, rng)


def _shielded(
    simulator: Simulator, situation: DecisionPoint, action: Array, usual: Array | None, rng: np.random.Generator
) -> Array:
    layout, refuge = simulator.layout.action, Refuge.of(simulator, situation, action)
    gentle, shield = GentleStart(simulator, situation, usual, refuge), _Shield(simulator, situation, refuge)
    low, high = gentle.range()
    wish = simulator.permitted(situation, layout.clip(action.clip(low, high)[None]))[0]
    if not gentle.can_judge:
        return wish
    far = np.array([layout.low, layout.high] if gentle.may_leap else [low, high])
    last = np.where(np.isnan(situation.last_action), wish, situation.last_action)
    ways = np.vstack([wish, last, low, high, far, layout.sample(rng, _CHOICES).clip(low, high)])
    ways = np.unique(layout.clip(ways), axis=0)
    prospect = shield.prospect(wish[None], ways)
    if not shield.excess(prospect)[0]:
        return wish
    tried = np.vstack([ways, layout.probes(wish)[1:]]).clip(*far)
    best, excess = shield.least_risky(wish, tried, ways[prospect.telling_ways()])
    if excess:
        warnings.warn(
            "No action keeps the chance of breaking Limits' safe below its risk, so the least risky is taken.",
            stacklevel=2,
        )
    return best


class _Prospect(NamedTuple):
    """What comes of some first actions, each followed by each way, held."""

    severities: Array  # (steps, firsts, ways, scenarios): 0 where there is no breach
    least: Array  # (steps, firsts, scenarios): that of the way, or the blend of ways, that suits each best
    offsets: Array  # (ways, read): to which side of the refuge each leads, and how far

    def telling_ways(self) -> Array:
        """A few that are outermost in the most numbers, and a few that avoid the most breaches between them."""
        ends, counts = np.unique([self.offsets.argmin(axis=0), self.offsets.argmax(axis=0)], return_counts=True)
        kept, left = [*ends[np.argsort(-counts, kind="stable")[:_OUTER_WAYS]]], self.severities[:, 0]
        for _ in range(_SAFEST_WAYS):
            kept.append(left.sum(axis=(0, 2)).argmin())
            left = np.minimum(left, left[:, kept[-1], None])
        return np.unique(kept)


class _Shield(NamedTuple):
    simulator: Simulator
    situation: DecisionPoint
    refuge: Refuge

    @property
    def risk(self) -> float:
        return max(self.simulator.constraints.risk, _LEAST_RISK)

    def least_risky(self, wish: Array, tried: Array, ways: Array) -> tuple[Array, float]:
        """The action nearest to the `wish` that has no excess, or else about the least, and its excess.

        The search starts among those `tried`, far and wide, and then narrows in on the way back to the wish.
        """
        layout, best = self.simulator.layout.action, wish
        for refinement in range(1 + _REFINEMENTS):
            tried = self.simulator.permitted(self.situation, layout.clip(np.vstack([wish, best, tried])))
            tried = tried[np.argsort(layout.distance(tried, wish), kind="stable")]
            excess = self.excess(self.prospect(tried, ways))
            # A slight gain is not worth a leap. But a breach with no end in sight may only ever ease slightly.
            is_priced = 0 < excess.min() < -LONGEST_WAIT * np.log(self.risk)
            chosen = int(np.argmin(excess + is_priced * _LEAP_PRICE * layout.distance(tried, wish)))
            best, nearer = tried[chosen], tried[max(chosen - 1, 0)] if refinement else wish
            tried = np.where(layout.categorical, best, np.linspace(best, nearer, _CHOICES + 2)[1:-1])
        return best, excess[chosen]

    def excess(self, prospect: _Prospect) -> Array:
        """That of each first action (firsts,)."""
        is_over = np.minimum(prospect.least, 1).mean(axis=2) > self.risk
        return np.log(np.where(is_over, prospect.least.mean(axis=2) / self.risk, 1)).sum(axis=0)

    def prospect(self, firsts: Array, ways: Array) -> _Prospect:
        simulator, chance = self.simulator, self._chance()
        plans = np.tile(ways[:, None], (len(firsts), LONGEST_WAIT, 1))
        plans[:, 0] = firsts.repeat(len(ways), axis=0)
        severities = np.zeros((LONGEST_WAIT, len(firsts), len(ways), chance.count))
        least, offsets = severities[:, :, 0].copy(), np.zeros((len(ways), len(self.refuge.read)))
        for leg in simulator.legs(self.situation, plans, None, chance):
            shape = severities[leg.steps].shape
            rows = [part.reshape(*shape, -1) for part in leg.move[:3]]
            severities[leg.steps] = own = simulator.breaches(leg).reshape(shape) * self.refuge.severity(rows[2])
            least[leg.steps] = self._least(own, rows)
            offsets += self.refuge.offsets(rows[2][:, 0]).sum(axis=(0, 2))
        return _Prospect(severities, least, offsets)

    def _least(self, severities: Array, rows: list[Array]) -> Array:
        """Where ways break a band on both sides, some course between them keeps within it."""
        least, space = severities.min(axis=2), self.simulator.layout.observation
        steps, firsts, scenarios = stuck = least.nonzero()
        if len(steps):
            observations, actions, ends = (part[steps, firsts, :, scenarios] for part in rows)
            blend = np.where(space.categorical, ends[:, 0, : space.width], self.refuge.blend(ends[..., : space.width]))
            broken = self.simulator.constraints.breaches((observations[:, 0], actions[:, 0], blend), AVERAGE)
            least[stuck] = np.minimum(least[stuck], broken * self.refuge.severity(blend))
        return least

    def _chance(self) -> Scenarios:
        risk, world = self.simulator.constraints.risk, self.simulator.world
        rarer = max(ndtri(min(risk, _LEAST_RISK)) / ndtri(_LEAST_RISK), 1)
        wider = stretch([process.regression for process in world.flat], level=1 - 2 * min(risk, 0.25))
        count = _SCENARIOS if risk < 4 * _LEAST_RISK else _SCENARIOS // 2
        return Scenarios(self.simulator.seed, count, stretch=rarer * wider)
