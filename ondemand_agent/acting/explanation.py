"""Why an action is advised, how much it matters, and what is meant to follow."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from ondemand_agent.acting.comparison import CAUTION
from ondemand_agent.acting.controller import Controller
from ondemand_agent.acting.decision import Choice, Solution
from ondemand_agent.acting.drivers import Drivers, drivers
from ondemand_agent.acting.forecast import Estimate, forecast
from ondemand_agent.acting.trusted import recorded
from ondemand_agent.data.encoding import Array
from ondemand_agent.planning.effects import effect_depth
from ondemand_agent.planning.problem import SimulatedProblem
from ondemand_agent.planning.simulator import DecisionPoint
from ondemand_agent.planning.view import FlatProblem

_NEARLY = 0.02  # The share of one step's reward that an action may lose, and still be nearly as good.
_MOST_SDS = 10  # A reward of more standard deviations than this has an offset, which is no measure of a loss.
_PLAN_STEPS = 5  # How far the plan goes if nothing is upcoming.
_SCENARIOS = 128
_COARSE = np.geomspace(1e-4, 1, 14)  # Shares of the way to a bound.
_FINE = np.linspace(0, 1, 12)[1:-1]  # Shares of the way from the last good value to the first bad one.


class Explanation(NamedTuple):
    """Advice with its reasons. While a part has no step to learn from, only `action` and `kind` say anything.

    Attributes:
        action: The same as `act`'s.
        kind: "baseline" if it is the baseline's action, "trial" if it is taken to learn from or lies outside the
            actions recorded, and else "best".
        low: With `high`, how far each coordinate can move alone, within the limits, and be expected to lose under 2%
            of one step's reward. Both are elements of the action space.
        gain: What this step earns over the baseline's, its later effects included, with a 90% interval for the
            model's error. `None` without a baseline.
        plan: The actions meant to follow if all goes as expected: one for each upcoming step, or else five.
        drivers: The inputs that move the forecasts of the `.reward` and the `.next_observation` from the usual.
    """

    action: Any
    kind: Literal["best", "trial", "baseline"]
    low: Any
    high: Any
    gain: Estimate | None
    plan: tuple[Any, ...]
    drivers: Drivers


def explain(decision: Choice, controller: Controller, listed: int) -> Explanation:
    """`listed` is the number of steps in the user's `upcoming`."""
    action, trial, usual, simulator, situation, solution = decision
    element = simulator.layout.action.element
    usual = None if usual is None else simulator.permitted(situation, usual[None])[0]
    is_usual = usual is not None and np.array_equal(action, usual)
    low, high, gain, plan, reasons = action, action, None, action[None][:0], Drivers({}, {})
    if not simulator.world.untrained:
        is_last, length = simulator.steps_left(situation) == 1, listed or _PLAN_STEPS
        depth = 1 if is_last else effect_depth(FlatProblem(SimulatedProblem(simulator, situation, 1, {})))
        course = action[None] if is_last else _course(decision, controller.policy(decision), max(depth, 1 + length))
        low, high, improvable = _nearly_as_good(decision, course if listed and depth > 1 else course[:depth])
        plan, reasons = course[1 : 1 + length], drivers(simulator.world, situation.state, action)
        # Optimism explores through the policy, and shows as an action that the plain model would improve on.
        trial |= improvable and usual is None and solution is not None and solution.optimistic
        if controller.baseline is not None and usual is not None:
            gain = Estimate(0.0, 0.0, 0.0)
            if not is_usual and len(simulator.world.experience):
                verdict = controller.baseline.compare(simulator, situation, np.vstack([usual, action]))
                errors = ndtri(0.95) / CAUTION * np.array([0, -verdict.downside[1], verdict.upside[1]])
                gain = Estimate(*map(float, verdict.gain[1] + errors))
    trial |= bool(recorded(simulator.world, situation.observation).excludes(action))
    kind: Any = "baseline" if is_usual else "trial" if trial else "best"
    return Explanation(element(action), kind, element(low), element(high), gain, tuple(map(element, plan)), reasons)


def _course(decision: Choice, solution: Solution, steps: int) -> Array:
    """The action, and then the policy's along the mean steps: (steps, width), or fewer if the episode ends."""
    simulator, situation, actions = decision.simulator, decision.situation, [decision.action]
    while len(actions) < min(steps, simulator.steps_left(decision.situation)):
        following, _, hazards = simulator.step(situation.state[None], actions[-1][None], elapsed=situation.elapsed)
        if hazards[0] > 0.5:
            break
        observation, memory = np.split(following[0], [len(situation.observation)])
        situation = DecisionPoint(observation, situation.elapsed + 1, actions[-1], situation.feasible, memory)
        action = solution.action(situation, simulator.layout.action)
        actions.append(simulator.permitted(situation, action[None])[0])
    return np.array(actions)


def _nearly_as_good(decision: Choice, course: Array) -> tuple[Array, Array, bool]:
    """The lowest and the highest (width,) that are, and whether moving one coordinate would be clearly better."""
    simulator, situation, action = decision.simulator, decision.situation, decision.action
    layout, discounts = simulator.layout.action, simulator.discount ** np.arange(len(course))
    # Breaking `safe` more often is a loss, but keeping it by a wider margin is no gain.
    judges = [replace(simulator, fine=fine) for fine in sorted({0.0, simulator.fine})]
    own = np.array([judge.rollout(situation, course[None], None, _SCENARIOS) for judge in judges])
    seen = simulator.world.experience.rewards_recorded
    spread = seen.std() if len(seen) else 0
    _, least, most = forecast(simulator.world, situation.state, action, 0.5).reward
    # A reward that is near 0 on average gives no scale, but its spread does.
    tolerance = _NEARLY * max(min(np.abs(own[0]).mean(), _MOST_SDS * max(spread, most - least) or np.inf), spread)
    gains = {action.tobytes(): 0.0}  # Of each first action. Rounding and limits leave many the same.

    def as_good(column: int, values: Array) -> tuple[Array, Array]:
        firsts = layout.clip(np.where(np.arange(layout.width) == column, values[:, None], action))
        firsts = simulator.permitted(situation, firsts)
        if new := {first.tobytes(): [first, *course[1:]] for first in firsts if first.tobytes() not in gains}:
            rewards = [judge.rollout(situation, np.array([*new.values()]), None, _SCENARIOS) for judge in judges]
            gains.update(zip(new, ((rewards - own) @ discounts).min(axis=0), strict=True))
        # A forbidden value is judged by its repair if that moves this coordinate alone, as to a pack's size.
        alone = ~np.delete(firsts != action, column, axis=1).any(axis=1)
        return firsts[:, column], alone & [gains[first.tobytes()] >= -tolerance for first in firsts]

    low, high = (
        np.array([_edge(partial(as_good, column), action[column], bound) for column, bound in enumerate(bounds)])
        for bounds in (layout.low, layout.high)
    )
    return np.minimum(low, action), np.maximum(high, action), bool(max(gains.values()) > tolerance)


def _edge(as_good: Callable[[Array], tuple[Array, Array]], start: float, bound: float) -> float:
    """The last value on the way from `start` to `bound` before the first that is not good."""
    edge = origin = start
    for shares in (_COARSE, _FINE, _FINE):
        asked = start + shares * (bound - start)
        values, good = as_good(asked)
        if count := int(np.cumprod(good).sum()):
            edge, start = values[count - 1], asked[count - 1]
        bound = asked[count] if count < len(asked) else bound
        if abs(bound - start) <= _FINE[0] * abs(start - origin):
            break
    return edge
