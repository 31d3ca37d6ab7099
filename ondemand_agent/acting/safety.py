"""`Limits.safe`: plans pay a fine for breaking it, and a shield has the last word on each action.

An action commits to a breach in a scenario if no way of going on, among a few, avoids it. Its *excess* is how far the
chance of that passes the risk, weighted by severity and summed over the coming steps. Steps that no action can help add
about alike to all. It is the logarithm of a ratio, so that a slim hope of averting a likely breach cannot pay for
risking a new one.
"""

import warnings
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ondemand_agent.acting.forecast import stretch
from ondemand_agent.acting.gentle import LONGEST_WAIT, GentleStart
from ondemand_agent.acting.severity import Severity
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import Scenarios
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

_SCENARIOS, _LEAST_RISK = 256, 0.01  # A smaller risk is sampled as this one, with wider noise.
_CHOICES = 8  # Of the actions, and of the ways of going on, that are tried at a time.
_KEPT_WAYS = 3
_REFINEMENTS = 2
_HAIR = 0.1
_FINE = 2.0  # In ranges of the reward.


def fined(simulator: Simulator, situation: DecisionPoint, rng: np.random.Generator) -> Simulator:
    """With a fine that outweighs what one step can gain."""
    world = simulator.world
    if simulator.constraints.safe is None or world.untrained:
        return simulator
    plans = simulator.layout.action.sample(rng, _CHOICES)[:, None].repeat(LONGEST_WAIT, axis=1)
    rewards = np.append(simulator.rollout(situation, plans, None, None), world.experience.rewards)
    return replace(simulator, fine=_FINE * float(np.nanmax(rewards) - np.nanmin(rewards)) or 1.0)


def shielded(
    simulator: Simulator, situation: DecisionPoint, action: Array, usual: Array | None, rng: np.random.Generator
) -> Array:
    """The permitted action (width,) that is nearest to this one, among the least risky."""
    if simulator.constraints.safe is None:
        return action
    layout, severity = simulator.layout.action, Severity.of(simulator, situation, action)
    gentle = GentleStart(simulator, situation, usual, severity.read)
    low, high = gentle.range()
    wish = simulator.permitted(situation, layout.clip(action.clip(low, high)[None]))[0]
    if not gentle.can_judge:
        return wish
    far = np.array([layout.low, layout.high] if gentle.may_leap else [low, high])
    last = np.where(np.isnan(situation.last_action), wish, situation.last_action)
    ways = np.vstack([wish, last, low, high, far, layout.sample(rng, _CHOICES).clip(low, high)])
    ways = np.unique(layout.clip(ways), axis=0)
    breaches = _breaches(simulator, situation, severity, wish[None], ways)
    if not _excess(simulator, breaches)[0]:
        return wish
    tried = np.vstack([ways, layout.probes(wish)[1:].clip(*far)])
    best, excess = _least_risky(simulator, situation, severity, wish, tried, ways[_safest(breaches[:, 0])])
    if excess:
        warnings.warn(
            "No action keeps the chance of breaking Limits' safe below its risk, so the least risky is taken.",
            stacklevel=2,
        )
    return best


def _safest(breaches: Array) -> Array:
    """Indices of the few ways that avoid the most `breaches` (steps, ways, scenarios), each beside those before it."""
    kept: list[int] = []
    for _ in range(_KEPT_WAYS):
        kept.append(int(breaches.sum(axis=(0, 2)).argmin()))
        breaches = np.minimum(breaches, breaches[:, kept[-1], None])
    return np.unique(kept)


def _least_risky(
    simulator: Simulator, situation: DecisionPoint, severity: Severity, wish: Array, tried: Array, ways: Array
) -> tuple[Array, float]:
    """Of the actions with about the least excess, the nearest to the `wish`, and its excess.

    The search starts among those `tried`, far and wide, and then narrows in on the way back to the wish.
    """
    layout, best = simulator.layout.action, wish
    for refinement in range(1 + _REFINEMENTS):
        tried = simulator.permitted(situation, layout.clip(np.vstack([wish, best, tried])))
        tried = tried[np.argsort(layout.distance(tried, wish), kind="stable")]
        excess = _excess(simulator, _breaches(simulator, situation, severity, tried, ways))
        # A hair less of a passing breach is not worth a leap. One with no end in sight may only ever ease by hairs.
        hair = min(excess.min(), _HAIR) * (excess.min() < -LONGEST_WAIT * np.log(_risk(simulator)))
        chosen = int(np.argmax(excess <= excess.min() + hair))
        best, nearer = tried[chosen], tried[max(chosen - 1, 0)] if refinement else wish
        tried = np.where(layout.categorical, best, np.linspace(best, nearer, _CHOICES + 2)[1:-1])
    return best, excess[chosen]


def _breaches(simulator: Simulator, situation: DecisionPoint, severity: Severity, firsts: Array, ways: Array) -> Array:
    """(steps, firsts, ways, scenarios), where each first action is followed by each way, held."""
    plans = np.tile(ways[:, None], (len(firsts), LONGEST_WAIT, 1))
    plans[:, 0] = firsts.repeat(len(ways), axis=0)
    risk, regressions = simulator.constraints.risk, [process.regression for process in simulator.world.flat]
    rarer = max(ndtri(min(risk, _LEAST_RISK)) / ndtri(_LEAST_RISK), 1)
    count = _SCENARIOS if risk < 4 * _LEAST_RISK else _SCENARIOS // 2
    chance = Scenarios(simulator.seed, count, stretch=rarer * stretch(regressions, level=1 - 2 * min(risk, 0.25)))
    return simulator.breaches(situation, plans, chance, severity).reshape(LONGEST_WAIT, len(firsts), len(ways), -1)


def _risk(simulator: Simulator) -> float:
    return max(simulator.constraints.risk, _LEAST_RISK)


def _excess(simulator: Simulator, breaches: Array) -> Array:
    """That of each first action (firsts,), where each step of each scenario gets the way that suits it."""
    least, risk = breaches.min(axis=2), _risk(simulator)
    is_over = np.minimum(least, 1).mean(axis=2) > risk
    return np.log(np.where(is_over, least.mean(axis=2) / risk, 1)).sum(axis=0)
