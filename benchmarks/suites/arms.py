"""The trial of the agent on any problem."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.problems import PROBLEMS
from benchmarks.problems.episodes import follow
from benchmarks.problems.problem import Problem
from ondemand_agent import EpsilonGreedy, GaussianProcess, Known, Learned, OnDemandAgent, SB3Subsolver, TrustFactor
from ondemand_agent.model.gp.gpy_kernel import matern_and_linear

Factory = Callable[..., OnDemandAgent]  # Or anything that acts, observes and learns from history as that does.

ALGORITHMS = {
    **dict.fromkeys(["A2C", "DDPG", "DQN", "PPO", "SAC", "TD3"], "stable_baselines3"),
    **dict.fromkeys(["ARS", "CrossQ", "MaskablePPO", "QRDQN", "RecurrentPPO", "TQC", "TRPO"], "sb3_contrib"),
}
_EXPLORATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "epsilon": {"exploration": EpsilonGreedy()},
    "none": {"exploration": None},
}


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
    factory: Factory | None = None,
    **keywords: Any,
) -> dict[str, float]:
    """One episode of the agent, with the planner or an `algorithm`, and its CPU "seconds" without imports.

    By default it is *told* the reward and the termination. Without `known_reward` it is *blind*: it has neither, but
    gets the problem's history. Other keywords go to the problem.

    The `paper`'s method has a GPy kernel, no memory, and three parts that can also be had singly: the `warp` of what
    is declared, the `exploration` "epsilon" (there is also "none"), and `paper_trust`, a trust factor with no cap.
    """
    task = PROBLEMS[problem](seed, **keywords)
    options: dict[str, Any] = {"reward": task.reward} if known_reward else {"reward": None, "termination": None}
    options.update(_EXPLORATIONS["epsilon" if paper else exploration])
    model = {"model": GaussianProcess(matern_and_linear)} if paper else {}
    if declared:
        options.update(transition=_warped(task.transition or {}, **model) if paper or warp else task.transition)
    if paper:
        options.update(reward=options["reward"] or Learned(model=model["model"]), memory=0)
    if paper or paper_trust:
        options.update(replan=TrustFactor())
    if algorithm is not None:
        options.update(subsolver=SB3Subsolver(getattr(import_module(ALGORITHMS[algorithm]), algorithm)))
    with warmed_up(torch=algorithm is not None, gpy=paper):
        started = time.process_time()
        agent = agent_for(task, seed, factory, **options)
        if task.history and not known_reward:
            agent.learn_from(task.history)
        steps = follow(agent.act, task.env, seed, agent.observe)
        seconds = time.process_time() - started
    return {**task.measure(steps), "seconds": seconds}


def agent_for(task: Problem, seed: int, factory: Factory | None = None, **options: Any) -> OnDemandAgent:
    """An agent that knows the task's horizon, termination, limits and baseline, unless its `options` say otherwise."""
    usual = {"horizon": task.horizon, "termination": task.termination, "limits": task.limits, "baseline": task.baseline}
    build = factory or OnDemandAgent
    return build(task.env.observation_space, task.env.action_space, seed=seed, **{**usual, **options})


@contextmanager
def warmed_up(torch: bool = False, gpy: bool = False) -> Iterator[None]:
    """Load these, if the run would load them on first use, and keep all of it to one thread."""
    if gpy:
        import_module("GPy")
    if torch:
        import_module("stable_baselines3")
        import_module("torch._dynamo")  # The first optimiser takes seconds to load it.
    with threadpool_limits(1):
        yield


def _warped(transition: Mapping[str, Known | Learned], **more: Any) -> dict[str, Known | Learned]:
    return {
        name: replace(part, warp=True, **more) if isinstance(part, Learned) else part
        for name, part in transition.items()
    }
