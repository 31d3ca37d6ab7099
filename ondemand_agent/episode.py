"""The one real episode."""

import math
from copy import deepcopy
from dataclasses import dataclass

import gymnasium as gym
from tqdm.auto import tqdm

from ondemand_agent.agent import OnDemandAgent, ending, internals
from ondemand_agent.data.step import Step


@dataclass(frozen=True)
class Episode:
    steps: tuple[Step, ...]

    @property
    def total_reward(self) -> float:
        return math.fsum(step.reward or 0.0 for step in self.steps)


def run_episode(agent: OnDemandAgent, env: gym.Env, *, seed: int | None = None, progress: bool = False) -> Episode:
    """Reset `env` once, and let `agent` act until termination, truncation or its horizon.

    Returns:
        The `.steps` that were taken, and their `.total_reward`.
    """
    record, horizon = internals(agent).record, internals(agent).horizon
    if reason := ending(record.experience(), horizon):
        raise RuntimeError(f"The agent's episode is already over: {reason}")
    earlier = len(agent.steps)
    observation, _ = env.reset(seed=seed)
    truncated = False
    with tqdm(total=horizon, initial=earlier, unit="step", disable=not progress, leave=False) as bar:
        while not truncated and not ending(record.experience(), horizon):
            action = agent.act(observation)
            # An environment may change in place the arrays that it is given, or that it returned before.
            observation = deepcopy(observation)
            following, reward, terminated, truncated, _ = env.step(deepcopy(action))
            agent.observe(observation, action, reward, following, terminated)
            observation = following
            bar.update()
    return Episode(agent.steps[earlier:])
