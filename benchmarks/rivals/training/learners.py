"""Each algorithm's settings, fitted to the number of real steps that it may take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from benchmarks.rivals.training.tasks import Task

FULL_BUDGET = 200  # Episodes, as in the paper.
_TURNS = 5  # The fewest episodes that one of several copies plays, so that later ones gain from earlier ones.
_MOST_UPDATES_A_STEP = 4
_SMALLEST_BATCH = 20


@dataclass(frozen=True)
class Budget:
    """So many real `episodes` of so many `days`."""

    episodes: int
    days: int

    @property
    def steps(self) -> int:
        return self.episodes * self.days

    @property
    def copies(self) -> int:
        """How many environments play side by side, which saves calls of the network."""
        return _largest_divisor(self.episodes, self.episodes // _TURNS)

    def period(self, about: float) -> int:
        """How many steps each copy takes between updates, such that the last period ends with the budget."""
        length = self.steps // self.copies
        periods = (period for period in range(2, length + 1) if length % period == 0)
        return min(periods, key=lambda period: abs(period - about), default=1)

    def updates(self, usual: int) -> float:
        """The `usual` number for 40,000 steps. It goes with their cube root, so scarce steps are used more often."""
        return usual * (self.steps / 40_000) ** (1 / 3)


def learner(algorithm: str, task: Task, budget: Budget, seed: int, tuned: Mapping[str, float]) -> BaseAlgorithm:
    """An untrained model with its environments. With nothing `tuned`, it has the defaults of Stable-Baselines3."""
    if algorithm not in _ALGORITHMS:
        raise ValueError(f"There is no baseline {algorithm!r}. Choose from {', '.join(_ALGORITHMS)}.")
    plain, fitted = _ALGORITHMS[algorithm]
    if not tuned:
        return plain("MlpPolicy", task.copies(1), seed=seed, device="cpu")
    return fitted(task.copies(budget.copies), budget, seed, **tuned)


def _dqn(env: VecEnv, budget: Budget, seed: int, learning_rate: float, gamma: float, exploration_decay: float) -> DQN:
    """The chance of a random action starts at 1, and falls by `exploration_decay` in each 200th of the budget."""
    model = DQN(
        env=env,
        gamma=gamma,
        target_update_interval=max(budget.steps // 100, budget.copies),
        **_common(seed, learning_rate),
        **_replay(budget, usual_updates=4500),
    )
    model.exploration_schedule = lambda remaining: exploration_decay ** (FULL_BUDGET * (1 - remaining))
    return model


def _sac(env: VecEnv, budget: Budget, seed: int, learning_rate: float, gamma: float) -> SAC:
    return SAC(
        env=env,
        gamma=gamma,
        tau=0.1,  # The target network must keep up within a few thousand updates.
        ent_coef="auto_0.3",
        **_common(seed, learning_rate),
        **_replay(budget, usual_updates=1700),
    )


def _ppo(env: VecEnv, budget: Budget, seed: int, learning_rate: float, gamma: float) -> PPO:
    period = budget.period(max(budget.steps / budget.updates(100), _SMALLEST_BATCH) / budget.copies)
    rollout = period * budget.copies
    return PPO(
        env=env,
        gamma=gamma,
        gae_lambda=0.8,
        n_steps=period,
        n_epochs=5,
        batch_size=rollout // _largest_divisor(rollout, min(4, rollout // _SMALLEST_BATCH)),
        **_common(seed, learning_rate, log_std_init=-0.7),
    )


_ALGORITHMS: dict[str, tuple[Callable[..., BaseAlgorithm], Callable[..., BaseAlgorithm]]] = {
    "DQN": (DQN, _dqn),
    "PPO": (PPO, _ppo),
    "SAC": (SAC, _sac),
}


def _common(seed: int, learning_rate: float, **policy: Any) -> dict[str, Any]:
    return {
        "policy": "MlpPolicy",
        "policy_kwargs": {"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}, **policy},
        "learning_rate": LinearSchedule(learning_rate, learning_rate / 50, end_fraction=1),
        "seed": seed,
        "device": "cpu",
    }


def _replay(budget: Budget, usual_updates: int) -> dict[str, Any]:
    period = budget.period(5)
    updates_a_step = min(budget.updates(usual_updates) / budget.steps, _MOST_UPDATES_A_STEP)
    return {
        "buffer_size": budget.steps,
        "learning_starts": budget.steps // 20,
        "batch_size": 128,
        "train_freq": period,
        "gradient_steps": max(1, round(updates_a_step * period * budget.copies)),
    }


def _largest_divisor(number: int, at_most: int) -> int:
    return max((divisor for divisor in range(1, at_most + 1) if number % divisor == 0), default=1)
