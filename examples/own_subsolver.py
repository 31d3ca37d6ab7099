"""A subsolver of one's own: try random actions in the model, and take the one that pays best."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

import ondemand_envs
from ondemand_agent import Known, OnDemandAgent, SimulatedProblem, run_episode


class BestOfRandom:
    """Looks one step ahead, so it suits problems where an action pays at once."""

    def solve(self, problem: SimulatedProblem) -> Callable[[np.ndarray], Any]:
        space = deepcopy(problem.action_space)  # Sampling from the original would disturb its owner.
        space.seed(0)
        candidates = [space.sample() for _ in range(100)]
        batch: Any = np.array(candidates)
        if isinstance(space, gym.spaces.Dict):
            batch = {name: np.array([action[name] for action in candidates]) for name in space.spaces}

        def policy(state: np.ndarray) -> Any:
            _, rewards, _ = problem.step(np.tile(state, (len(candidates), 1)), batch)
            return candidates[rewards.argmax()]

        return policy


if __name__ == "__main__":
    env = gym.make("OnDemandFishing-v0", days=75)
    reward = Known(env.get_wrapper_attr("reward"))
    agent = OnDemandAgent(
        env.observation_space, env.action_space, horizon=75, reward=reward, subsolver=BestOfRandom(), seed=0
    )
    episode = run_episode(agent, env, seed=0)
    print(f"{episode.total_reward / ondemand_envs.reference_returns(env).oracle:.0%} of the oracle's return")
