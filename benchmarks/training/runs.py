"""The trials: train on the real environment, then play fresh episodes greedily."""

import time
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from benchmarks.training.learners import LEARNERS, Budget
from benchmarks.training.tasks import Task

_LADDER = (1, 2, 5, 10, 20, 50)
_TEST_EPISODES = 20


def train(
    algorithm: str, problem: str, seed: int, episodes: int, tuned: Mapping[str, float], **keywords: Any
) -> dict[str, float]:
    task = Task(problem, seed, **keywords)
    learner_seed, training_seed, test_seed = np.random.default_rng(seed).integers(2**31, size=3).tolist()
    budget = Budget(episodes, task.days)
    env = task.copies(budget.copies)
    model = LEARNERS[algorithm](env, budget, learner_seed, **tuned)
    model.set_logger(Logger(None, []))  # The default one leaves a folder behind.
    env.seed(training_seed)
    started = time.process_time()
    model.learn(budget.steps)
    seconds = time.process_time() - started
    return {
        **task.measure(_greedy_return(model, task, test_seed)),
        "training return": sum(env.get_attr("earned")) / episodes,
        "steps": sum(env.get_attr("steps")),
        "seconds": seconds,
    }


def curve(
    algorithm: str, problem: str, seed: int, episodes: int, tuned: Mapping[str, float], **keywords: Any
) -> dict[str, float]:
    ladder = [*(rung for rung in _LADDER if rung < episodes), episodes]
    runs = {rung: train(algorithm, problem, seed, rung, tuned, **keywords) for rung in ladder}
    return {
        "first return": runs[1]["training return"],
        **{f"return after {rung}": run["return"] for rung, run in runs.items()},
    }


def _greedy_return(model: BaseAlgorithm, task: Task, seed: int) -> float:
    env = task.copies(_TEST_EPISODES)
    env.seed(seed)
    observations: Any = env.reset()
    for _ in range(task.days):
        observations, *_ = env.step(model.predict(observations, deterministic=True)[0])
    return fmean(env.get_attr("earned"))
