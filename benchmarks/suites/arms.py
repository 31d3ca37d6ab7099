"""The ways to play a problem. Each `play_` function is a trial, and hands its other keywords to the problem."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.problems import PROBLEMS, Problem, shipment_blocks, tariff
from ondemand_agent import EpsilonGreedy, Known, Learned, OnDemandAgent, SB3Subsolver, Step, TrustFactor, run_episode
from ondemand_envs import reference_returns

ALGORITHMS = {
    **dict.fromkeys(["A2C", "DDPG", "DQN", "PPO", "SAC", "TD3"], "stable_baselines3"),
    **dict.fromkeys(["ARS", "CrossQ", "MaskablePPO", "QRDQN", "RecurrentPPO", "TQC", "TRPO"], "sb3_contrib"),
}
_EXPLORATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "epsilon": {"exploration": EpsilonGreedy()},
    "none": {"exploration": None},
}
_SIMULATION_SEEDS = range(10**6, 10**6 + 10)  # Far from any seed that is reported or tuned on.


def play_agent(
    problem: str,
    seed: int,
    declared: bool = False,
    known_reward: bool = True,
    algorithm: str | None = None,
    paper: bool = False,
    *,
    warp: bool = False,
    exploration: str = "default",
    paper_trust: bool = False,
    **keywords: Any,
) -> dict[str, float]:
    """One episode of the agent, with the planner or an `algorithm`, and its CPU "seconds" without imports.

    The `paper`'s method has three parts, which can also be had singly: the `warp` of what is declared, the
    `exploration` "epsilon" (there is also "none"), and `paper_trust`, a trust factor with no cap.
    """
    task = PROBLEMS[problem](seed, **keywords)
    options: dict[str, Any] = {"reward": task.reward if known_reward else None}
    options.update(_EXPLORATIONS["epsilon" if paper else exploration])
    if declared:
        options.update(transition=_warped(task.transition or {}) if paper or warp else task.transition)
    if paper or paper_trust:
        options.update(replan=TrustFactor())
    if algorithm is not None:
        options.update(subsolver=SB3Subsolver(getattr(import_module(ALGORITHMS[algorithm]), algorithm)))
    with warmed_up(torch=algorithm is not None):
        started = time.process_time()
        steps = run_episode(agent_for(task, seed, **options), task.env, seed=seed).steps
        seconds = time.process_time() - started
    return {**task.measure(steps), "seconds": seconds}


def expect_returns(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    """What the true model expects of three policies, on the lake that the other arms meet with this seed."""
    expected = reference_returns(PROBLEMS[problem](seed, **keywords).env)
    return {"oracle": expected.oracle, "best constant": expected.best_constant, "random": expected.random}


def play_randomly(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    """One episode of uniformly random actions."""
    task = PROBLEMS[problem](seed, **keywords)
    # Seeded alike, the space and the environment would draw the very same numbers.
    task.env.action_space.seed(int(np.random.default_rng(seed).integers(2**63)))
    return task.measure(follow(lambda _: task.env.action_space.sample(), task.env, seed))


def play_best_tariffs(seed: int, days: int = 200, memory: float = 0.0, levels: int = 101) -> dict[str, float]:
    """One episode of the fixed tariffs that did best in simulations on other seeds."""
    task, action = tariff(seed, days, memory=memory), best_tariffs(days, memory, levels)
    return task.measure(follow(lambda _: action, task.env, seed))


def agent_for(task: Problem, seed: int, **options: Any) -> OnDemandAgent:
    """An agent that knows the task's horizon and termination, and beyond that only its `options`."""
    options = {"horizon": task.horizon, "termination": task.termination, **options}
    return OnDemandAgent(task.env.observation_space, task.env.action_space, seed=seed, **options)


def follow(rule: Callable[[Any], Any], env: gym.Env, seed: int) -> list[Step]:
    """One episode under a `rule`, `observation -> action`."""
    observation, _ = env.reset(seed=seed)
    steps, terminated, truncated = [], False, False
    while not (terminated or truncated):
        action = rule(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        steps.append(Step(observation, action, float(reward), following, terminated))
        observation = following
    return steps


@contextmanager
def warmed_up(torch: bool) -> Iterator[None]:
    """Load what would otherwise load on first use, and keep all of it to one thread."""
    import_module("GPy")
    if torch:
        import_module("stable_baselines3")
        import_module("torch._dynamo")  # The first optimiser takes seconds to load it.
    with threadpool_limits(1):
        yield


@cache
def best_tariffs(days: int, memory: float, levels: int) -> np.ndarray:
    """The best fixed action (rivals,). No rival affects another, so one episode tries a level on all of them."""
    task, grid = tariff(0, days, memory=memory), np.linspace(0, 1, levels, dtype=np.float32)
    earned = np.array([[_earned_by_rival(task, level, seed) for level in grid] for seed in _SIMULATION_SEEDS])
    return grid[earned.mean(axis=0).argmax(axis=0)]


def _earned_by_rival(task: Problem, level: float, seed: int) -> np.ndarray:
    """Each rival's part (rivals,) of an episode's return, plus a constant: the return with the others zeroed."""
    assert task.reward is not None
    names = shipment_blocks(task.env)
    action = np.full(len(names), level)
    steps = follow(lambda _: action, task.env, seed)
    shipments = {name: np.array([step.observation[name] for step in steps]) for name in names}
    earned = []
    for kept in np.eye(len(names)):
        alone = {name: keep * shipments[name] for name, keep in zip(names, kept, strict=True)}
        earned.append(task.reward.function(alone, np.tile(kept * action, (len(steps), 1)), alone).sum())
    return np.array(earned)


def _warped(transition: Mapping[str, Known | Learned]) -> dict[str, Known | Learned]:
    return {name: replace(part, warp=True) if isinstance(part, Learned) else part for name, part in transition.items()}
