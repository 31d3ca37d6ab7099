"""From the command's options to an agent."""

import inspect
from typing import Any

from gymnasium import Space, spaces

from ondemand_agent.acting.exploration import EpsilonGreedy
from ondemand_agent.acting.replanning import TrustFactor
from ondemand_agent.agent import OnDemandAgent
from ondemand_agent.cli.environment import Problem
from ondemand_agent.model.declarations import Transition
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.gp.gpy_kernel import matern_and_linear
from ondemand_agent.model.knowledge import Known, Learned
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES, SB3Subsolver, algorithm_named
from ondemand_agent.spelling import suggestion
from ondemand_envs import Multiset

_PLANNER = "planner"
SUBSOLVER_NAMES = (_PLANNER, *ALGORITHM_NAMES)
_PAPERS_MODEL = GaussianProcess(matern_and_linear)


def subsolver_name(typed: str | None, paper: bool) -> str:
    """The subsolver's name in its proper case."""
    if typed is None:
        return "DQN" if paper else _PLANNER
    for name in SUBSOLVER_NAMES:
        if name.lower() == typed.lower():
            return name
    raise ValueError(
        f"There is no subsolver {typed!r}. {suggestion(typed, SUBSOLVER_NAMES)}"
        f"Choose from {', '.join(SUBSOLVER_NAMES)}."
    )


def known_reward(problem: Problem, required: bool, paper: bool) -> Known | None:
    """The environment's reward function, if it is `required`, or if it is there for the paper's method to use."""
    function: Any = getattr(problem.env.unwrapped, "reward", None)
    if (required or paper) and _takes_a_step(function):
        return Known(function)
    if required:
        raise ValueError(
            f"--known-reward needs a function env.unwrapped.reward(observation, action, next_observation), which "
            f"{problem.id} does not have. Leave out --known-reward, and the reward is learned."
        )
    return None


def build_agent(problem: Problem, subsolver: str, paper: bool, reward: Known | None, seed: int) -> OnDemandAgent:
    observations, actions = problem.env.observation_space, problem.env.action_space
    choices: dict[str, Any] = {"reward": reward}
    if paper:
        choices.update(transition=_warped(observations), exploration=EpsilonGreedy(), replan=TrustFactor())
        choices.update(reward=reward or Learned(model=_PAPERS_MODEL), memory=0)
    if subsolver != _PLANNER:
        choices.update(subsolver=SB3Subsolver(algorithm_named(subsolver)))
    try:
        return OnDemandAgent(observations, actions, horizon=problem.horizon, seed=seed, **choices)
    except ValueError as error:
        raise ValueError(f"{problem.id} cannot be played: {error}") from None


def _warped(space: Space) -> Transition:
    if isinstance(space, spaces.Dict):
        return {name: Learned(warp=isinstance(block, Multiset), model=_PAPERS_MODEL) for name, block in space.items()}
    return Learned(warp=isinstance(space, Multiset), model=_PAPERS_MODEL)


def _takes_a_step(function: Any) -> bool:
    """Other environments use the name for a running total, or for a method with other arguments."""
    try:
        signature = inspect.signature(function)
        rng = {"rng": None} if "rng" in signature.parameters else {}
        signature.bind("observation", "action", "next_observation", **rng)
    except (TypeError, ValueError):
        return False
    return True
