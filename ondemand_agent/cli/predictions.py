"""How wrong the model was about each step, before it had learned from that step."""

from typing import Any

import gymnasium as gym
import numpy as np

from ondemand_agent.agent import OnDemandAgent, internals
from ondemand_agent.data.encoding import Array, Kind, SpaceLayout
from ondemand_agent.model.clocks import Clocks
from ondemand_agent.threads import one_blas_thread

_ROUNDING = 1e-6  # An error this small, in standard deviations, is no error.


class PredictionLog(gym.Wrapper):
    """Notes what the agent's model expects of each action, just before the environment answers.

    It only reads the model that the agent has just acted on. Nothing is fitted or drawn, so the episode is the
    same without it.
    """

    def __init__(self, env: gym.Env, agent: OnDemandAgent) -> None:
        super().__init__(env)
        self._agent = internals(agent)
        self._observation: Any = None
        self._expected: list[Array] = []  # The next observation's row, and then the reward.

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(**arguments)
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self._expected.append(self._expectation(action))
        answer = self.env.step(action)
        self._observation = answer[0]
        return answer

    def errors(self) -> dict[str, Array]:
        """The error (steps,) of the "next observation" and of the "reward", in standard deviations of each.

        A step without a prediction has NaN. Clocks and constants are left out, as is a reward known in advance.
        """
        layout, experience = self._agent.layout.observation, self._agent.record.experience()
        expected = np.array(self._expected[: len(experience)])
        errors = {}
        units = _units(layout, ignored=Clocks.find(self._agent.layout, experience).ticking)
        actual, predicted = layout.features(experience.next_observations), layout.features(expected[:, :-1])
        if squares := [_relative_squares(predicted[:, unit], actual[:, unit]) for unit in _varying(units, actual)]:
            errors["next observation"] = np.sqrt(np.mean(squares, axis=0))
        if np.ptp(experience.rewards) > 0:
            reward = np.sqrt(_relative_squares(expected[:, -1:], experience.rewards[:, None]))
            if (reward > _ROUNDING).any():
                errors["reward"] = reward
        return errors

    def _expectation(self, action: Any) -> Array:
        layout = self._agent.layout
        with one_blas_thread():
            world = self._agent.controller.acted_on(self._agent.record.experience()).world
            if world.untrained:
                return np.full(layout.observation.width + 1, np.nan)
            outcome = world.step(layout.observation.nearest(self._observation)[None], layout.action.read(action)[None])
        return np.append(outcome.following[0], outcome.rewards)


def _units(layout: SpaceLayout, ignored: Array) -> list[Array]:
    """Masks (features,) of what shares a scale: one number, one category's indicators, or one multiset."""
    columns = layout.feature_columns
    units = []
    for block in layout.blocks.values():
        own = [column for column in range(block.columns.start, block.columns.stop) if not ignored[column]]
        units += [np.isin(columns, own)] if block.kind is Kind.MULTISET else [columns == column for column in own]
    return units


def _varying(units: list[Array], actual: Array) -> list[Array]:
    return [unit for unit in units if np.ptp(actual[:, unit], axis=0).any()]


def _relative_squares(predicted: Array, actual: Array) -> Array:
    """Squared errors (n,) of rows (n, k), scaled so that always guessing the mean would average 1."""
    return ((predicted - actual) ** 2).sum(axis=1) / actual.var(axis=0).sum()
