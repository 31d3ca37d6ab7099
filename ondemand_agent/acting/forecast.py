"""What the model expects of an action, with honest intervals."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.regression import Regression
from ondemand_agent.model.sampling import Scenarios
from ondemand_agent.model.world import World

_SCENARIOS = 2000
_TUNED_PER_INPUT = 1.0  # Priors hold the hyperparameters back, so they overfit about as much as this many would.


class Estimate(NamedTuple):
    """A mean and a central interval. For an observation, each is shaped like one, in floats."""

    mean: Any
    low: Any
    high: Any


class Forecast(NamedTuple):
    reward: Estimate
    next_observation: Estimate


def forecast(world: World, observation: Array, action: Array, level: float) -> Forecast:
    """The forecast for one observation row and action row, with noise and without optimism."""
    scenarios = Scenarios(0, _SCENARIOS, stretch=stretch([process.regression for process in world.flat], level))
    outcome = world.step(observation[None], action[None], scenarios)
    rewards = outcome.rewards + world.reward_errors(
        outcome, Scenarios(1, _SCENARIOS, stretch=stretch([world.reward], level))
    )
    layout = world.declarations.layout.observation

    samples = np.vstack([outcome.following.T[: layout.width], rewards])
    summary, varies = np.tile(samples[:, 0], (3, 1)), np.ptp(samples, axis=1) > 0
    ends = np.quantile(samples[varies], [(1 - level) / 2, (1 + level) / 2], axis=1)
    summary[:, varies] = samples[varies].mean(axis=1), *ends

    def shaped(row: Array) -> Any:
        return layout.assemble(lambda block: row[block.columns].reshape(block.shape)[()])

    return Forecast(Estimate(*summary[:, -1].tolist()), Estimate(*map(shaped, summary)))


def stretch(regressions: Iterable[Regression | None], level: float) -> float:
    """How much larger new errors are than leave-one-out ones, whose rows also tuned the hyperparameters.

    As in Akaike's final prediction error, p parameters tuned on n rows add a share p / n to the variance.
    A variance from so few rows is itself unsure, hence Student's t.
    """
    shapes = [regression.data.inputs.shape for regression in regressions if regression and len(regression.data)]
    shares = [_TUNED_PER_INPUT * (inputs + 1) / rows for rows, inputs in shapes]
    freedom = max(min((rows for rows, _ in shapes), default=1) - 1, 1)
    tail = (1 + level) / 2
    return (1 + min(max(shares, default=0), 0.4)) ** 0.5 * float(stdtrit(freedom, tail) / ndtri(tail))
