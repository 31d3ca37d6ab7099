"""The one real episode."""

import math
import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm.auto import tqdm

from ondemand_agent.agent import OnDemandAgent, ending, internals
from ondemand_agent.data.encoding import SpaceLayout
from ondemand_agent.data.step import Step
from ondemand_agent.model.scaling import SURPRISE


@dataclass(frozen=True)
class Episode:
    steps: tuple[Step, ...]

    @property
    def total_reward(self) -> float:
        return math.fsum(step.reward or 0.0 for step in self.steps)


def run_episode(agent: OnDemandAgent, env: gym.Env, *, seed: int | None = None, progress: bool = False) -> Episode:
    """Reset `env` once, and let `agent` act until termination, truncation or its horizon.

    An observation just outside its space is moved to the nearest value inside, with one warning. One that is off by
    more than a tenth of the range raises `ValueError`. Truncation does not end the agent's episode: another call resets
    `env` again, and adds to the agent's steps.

    Returns:
        The `.steps` that this call took, and their `.total_reward`.
    """
    # Stable-Baselines3's vector environments share no class with Gymnasium's.
    if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
        raise TypeError(
            f"run_episode plays one episode, so env cannot be a vector environment ({type(env).__name__}). "
            "Pass a single one, from gym.make."
        )
    parts = internals(agent)
    record, horizon, layout = parts.record, parts.horizon, parts.layout.observation
    if reason := ending(record, horizon):
        raise RuntimeError(f"The agent's episode is already over: {reason}")
    earlier = len(agent.steps)
    observation, fault = _in_space(layout, env.reset(seed=seed)[0])
    warned, truncated = _warn(fault), False
    with tqdm(total=horizon, initial=earlier, unit="step", disable=not progress, leave=False) as bar:
        while not truncated and not ending(record, horizon):
            action = agent.act(observation)
            # An environment may change in place the arrays that it is given, or that it returned before.
            observation = deepcopy(observation)
            following, reward, terminated, truncated, _ = env.step(deepcopy(action))
            following, fault = _in_space(layout, following)
            agent.observe(observation, action, reward, following, terminated)
            warned = warned or _warn(fault)  # With the step safe, as a warning may be set to raise.
            observation = following
            bar.update()
    return Episode(agent.steps[earlier:])


def _in_space(layout: SpaceLayout, observation: Any) -> tuple[Any, ValueError | None]:
    """The observation or, if it is outside the space, the nearest one inside and what was wrong."""
    try:
        layout.read(observation)
    except ValueError as fault:
        try:
            row = layout.shaped(observation)
        except ValueError:  # What has no nearest value, such as NaN, is left for the agent to refuse.
            return observation, None
        if (np.abs(row - row.clip(layout.low, layout.high)) > SURPRISE * (layout.high - layout.low)).any():
            raise ValueError(
                f"The environment is far outside its observation space: {fault} The nearest value would be a false "
                "record. If you want it all the same, clip the observation in a wrapper."
            ) from None
        return layout.element(layout.nearest(observation)), fault
    return observation, None


def _warn(fault: ValueError | None) -> bool:
    if fault is not None:
        warnings.warn(
            f"The environment left its observation space: {fault} For now, the nearest value in the space is "
            "recorded for this observation and any like it.",
            stacklevel=3,
        )
    return fault is not None
