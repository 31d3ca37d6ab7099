"""The trials: train on the real environment, then play fresh episodes greedily. Other keywords go to the problem."""

import time
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.logger import Logger

from benchmarks.rivals.training.learners import Budget, learner
from benchmarks.rivals.training.tasks import Task

Tuned = Mapping[str, float]

_LADDER = (1, 2, 5, 10, 20, 50)
_TEST_EPISODES = 20


def train(algorithm: str, problem: str, seed: int, episodes: int, tuned: Tuned, **keywords: Any) -> dict[str, float]:
    """The trained policy's return and score, the mean return while it learned, and the steps and CPU seconds used."""
    if episodes < 1:
        raise ValueError(f"A baseline needs 1 episode or more to train on, not {episodes}.")
    task = Task(problem, seed, **keywords)
    budget = Budget(episodes, task.days)
    # Copies take consecutive seeds, so trials would share their noise if they began from their own.
    learner_seed, training_seed, test_seed = np.random.default_rng(seed).integers(2**31, size=3).tolist()
    model = learner(algorithm, task, budget, learner_seed, tuned)
    model.set_logger(Logger(None, []))  # The default one leaves a folder behind.
    env = model.get_env()
    assert env is not None
    env.seed(training_seed)
    started = time.process_time()
    # Default rollouts do not divide the budget, and the last one would overrun it.
    model.learn(budget.steps, callback=None if tuned else StopTrainingOnMaxEpisodes(episodes))
    seconds = time.process_time() - started
    return {
        **task.measure(_greedy_return(model, task, test_seed)),
        "training return": sum(env.get_attr("earned")) / episodes,
        "steps": sum(env.get_attr("steps")),
        "seconds": seconds,
    }


def curve(
    algorithm: str, problem: str, seed: int, episodes: int, tuned: Tuned, tuned_first: Tuned, **keywords: Any
) -> dict[str, float]:
    """What a first episode earns with the settings `tuned_first`, and the greedy return after more and more episodes.

    Each point is a training of its own, whose schedules fit its budget. A snapshot of a long one would do worse.
    """
    values = {"first return": train(algorithm, problem, seed, 1, tuned_first, **keywords)["training return"]}
    for rung in ladder(episodes):
        values[f"return after {rung}"] = train(algorithm, problem, seed, rung, tuned, **keywords)["return"]
    return values


def ladder(episodes: int) -> list[int]:
    """The lengths of training at which a curve is measured."""
    return [*(rung for rung in _LADDER if rung < episodes), episodes]


def _greedy_return(model: BaseAlgorithm, task: Task, seed: int) -> float:
    env = task.copies(_TEST_EPISODES)
    env.seed(seed)
    observations: Any = env.reset()
    for _ in range(task.days):
        observations, *_ = env.step(model.predict(observations, deterministic=True)[0])
    return fmean(env.get_attr("earned"))
