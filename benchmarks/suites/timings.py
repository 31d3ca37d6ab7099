"""Timed runs. Each is meant for a fresh process, and loads its libraries before its clock starts."""

import json
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TransformAction

from benchmarks.harness.profiling import peak_megabytes, seconds_by_stage
from benchmarks.harness.provenance import ROOT
from benchmarks.problems.episodes import follow
from benchmarks.problems.paper import fishing
from benchmarks.suites.arms import agent_for, play_agent, warmed_up
from ondemand_agent import OnDemandAgent, SB3Subsolver, Step, run_episode

ENVIRONMENTS = ("Pendulum-v1", "OnDemandFishing-v0", "OnDemandTariff-v0")
_PLAY_FROM_ARCHIVE = """
import json, sys
sys.path.insert(0, sys.argv[1])
from benchmarks.suites.arms import play_agent
problem, seed, keywords = json.loads(sys.argv[2])
print(json.dumps(play_agent(problem, seed, **keywords), default=float))
"""
_STEPS_TIMED = 200  # The shortest of their episodes.
_DEPTHS = np.linspace(0, 1, 21, dtype=np.float32)[:, None]


def time_steps(seed: int, repeats: int = 100) -> dict[str, float]:
    """Each environment's seconds a step. They take turns, and the fastest repeat counts, to cancel other load."""
    envs = {name: gym.make(name) for name in ENVIRONMENTS}
    fastest = dict.fromkeys(envs, np.inf)
    for repeat in range(repeats):
        for name, env in envs.items():
            env.reset(seed=seed + repeat)
            env.action_space.seed(seed + repeat)
            actions = [env.action_space.sample() for _ in range(_STEPS_TIMED)]
            started = time.perf_counter()
            for action in actions:
                env.step(action)
            fastest[name] = min(fastest[name], (time.perf_counter() - started) / _STEPS_TIMED)
    return fastest


def time_agent(seed: int, days: int, species: int = 5, with_dqn: bool = False) -> dict[str, float]:
    """A fishing episode with the reward known: blind with the planner, or declared `with_dqn`."""
    task = fishing(seed, days, species=species)
    env, options = task.env, dict[str, Any]()
    with warmed_up(torch=with_dqn):
        if with_dqn:
            options.update(transition=task.transition, subsolver=SB3Subsolver(import_module("stable_baselines3").DQN))
        loaded = peak_megabytes()
        with seconds_by_stage() as stages:
            agent = _TimedAgent(
                env.observation_space, env.action_space, horizon=days, reward=task.reward, seed=seed, **options
            )
            steps = run_episode(agent, env, seed=seed).steps
    peak = peak_megabytes()
    costs = {"seconds": sum(stages.values()), "slowest act": agent.slowest_act, "peak": peak, "growth": peak - loaded}
    return {**task.measure(steps), **stages, **costs}


def time_refitting(seed: int, days: int) -> dict[str, float]:
    """A blind fishing episode by a new agent at every step, which has to fit all its models from scratch.

    Only `act` is timed: building the agents and handing them the steps is no part of refitting.
    """
    task, steps, seconds = fishing(seed, days), list[Step](), 0.0
    observation, _ = task.env.reset(seed=seed)
    with warmed_up(torch=False):
        for days_left in range(days, 0, -1):
            agent = agent_for(task, seed, horizon=days_left, reward=task.reward)
            agent.learn_from(steps)
            started = time.process_time()
            action = agent.act(observation)
            seconds += time.process_time() - started
            following, reward, terminated, _, _ = task.env.step(action)
            steps.append(Step(observation, action, float(reward), following, terminated))
            observation = following
    return {**task.measure(steps), "seconds": seconds}


def time_training(seed: int, days: int, episodes: int) -> dict[str, float]:
    """Stable-Baselines3's DQN, with its defaults, trained on the real lake. One more, greedy episode is scored."""
    from stable_baselines3 import DQN
    from stable_baselines3.common.logger import Logger

    task = fishing(seed, days)
    env: gym.Env = TransformAction(task.env, lambda index: _DEPTHS[index], gym.spaces.Discrete(len(_DEPTHS)))
    with warmed_up(torch=True):
        started = time.process_time()
        model = DQN("MultiInputPolicy", env, seed=seed, device="cpu")
        model.set_logger(Logger(None, []))  # Its own would leave a temporary folder.
        model.learn(episodes * days)
        seconds = time.process_time() - started
    steps = follow(lambda observation: model.predict(observation, deterministic=True)[0], env, seed)
    return {**task.measure(steps), "seconds": seconds}


def time_episode(seed: int, problem: str, commit: str | None = None, **keywords: Any) -> dict[str, float]:
    """An episode that is told the reward and nothing else, by today's agent or by that of an earlier `commit`."""
    if commit is None:
        return play_agent(problem, seed, **keywords)
    with TemporaryDirectory() as folder:
        archive = Path(folder, "agent.zip")
        subprocess.run(["git", "archive", "--output", archive, commit, "ondemand_agent"], cwd=ROOT, check=True)
        command = [sys.executable, "-c", _PLAY_FROM_ARCHIVE, str(archive), json.dumps([problem, seed, keywords])]
        return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def time_tuned(seed: int, algorithm: str, problem: str, episodes: int, **keywords: Any) -> dict[str, float]:
    """A baseline's training on the real environment, with the settings that tuning chose."""
    from benchmarks.rivals.trained import trained_row  # It loads torch, which would count in every peak.

    row = trained_row(algorithm, algorithm, problem, episodes=episodes, **keywords)
    with warmed_up(torch=True):
        return dict(row.function(seed=seed, **row.settings))


class _TimedAgent(OnDemandAgent):
    slowest_act = 0.0

    def act(self, observation: Any, upcoming: Any = None) -> Any:
        started = time.process_time()
        action = super().act(observation, upcoming)
        self.slowest_act = max(self.slowest_act, time.process_time() - started)
        return action
