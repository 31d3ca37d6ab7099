"""Each algorithm's settings, fitted to the number of real episodes that it may play."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

FULL_BUDGET = 200  # Episodes, as in the paper.
_ROUNDS = 10  # Episodes that each copy plays in turn, at least, so that later ones gain from earlier ones.
_MOST_UPDATES_A_STEP = 4
_LEAST_ROLLOUT = 20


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
        return _largest_divisor(self.episodes, self.episodes // _ROUNDS)

    def period(self, at_most: int) -> int:
        """How many steps of all copies to take between updates, such that the last period ends with the budget."""
        return _largest_divisor(self.steps // self.copies, at_most)

    def share(self, full: int) -> int:
        """How many updates to make, if the full budget gets `full`. Fewer episodes get many more for each step."""
        return round(full * (self.episodes / FULL_BUDGET) ** (1 / 3))


def dqn(
    env: VecEnv,
    budget: Budget,
    seed: int,
    learning_rate: float,
    gamma: float,
    exploration_decay: float,
    updates: int = 5000,
    batch: int = 128,
    width: int = 64,
) -> DQN:
    """The chance of a random action starts at 1, and falls by `exploration_decay` in each 200th of the budget."""
    model = DQN(
        env=env,
        gamma=gamma,
        target_update_interval=max(budget.steps // 100, budget.copies),
        **_common(seed, learning_rate, width),
        **_replay(budget, updates, batch),
    )
    model.exploration_schedule = lambda remaining: exploration_decay ** (FULL_BUDGET * (1 - remaining))
    return model


def sac(
    env: VecEnv,
    budget: Budget,
    seed: int,
    learning_rate: float,
    gamma: float,
    updates: int = 4000,
    batch: int = 128,
    width: int = 64,
    ent: str = "auto_0.1",
    tau: float = 0.02,
) -> SAC:
    return SAC(
        env=env,
        gamma=gamma,
        tau=tau,
        ent_coef=ent,
        **_common(seed, learning_rate, width),
        **_replay(budget, updates, batch),
    )


def ppo(
    env: VecEnv,
    budget: Budget,
    seed: int,
    learning_rate: float,
    gamma: float,
    rollouts: int = 50,
    epochs: int = 10,
    batches: int = 4,
    log_std: float = -1,
    lam: float = 0.8,
) -> PPO:
    rollout = max(budget.steps // budget.share(rollouts), _LEAST_ROLLOUT)
    period = budget.period(rollout // budget.copies)
    size = period * budget.copies
    return PPO(
        env=env,
        gamma=gamma,
        gae_lambda=lam,
        n_steps=period,
        n_epochs=epochs,
        batch_size=size // _largest_divisor(size, min(batches, size // _LEAST_ROLLOUT)),
        **_common(seed, learning_rate, 64, log_std_init=log_std),
    )


LEARNERS: dict[str, Callable[..., BaseAlgorithm]] = {"DQN": dqn, "PPO": ppo, "SAC": sac}


def _common(seed: int, learning_rate: float, width: int, **policy: Any) -> dict[str, Any]:
    return {
        "policy": "MlpPolicy",
        "policy_kwargs": {"net_arch": [width, width], "optimizer_kwargs": {"fused": True}, **policy},
        "learning_rate": LinearSchedule(learning_rate, 0, end_fraction=1),
        "seed": seed,
        "device": "cpu",
    }


def _replay(budget: Budget, updates: int, batch: int) -> dict[str, Any]:
    period = budget.period(5)
    updates_a_step = min(budget.share(updates) / budget.steps, _MOST_UPDATES_A_STEP)
    return {
        "buffer_size": budget.steps,
        "learning_starts": budget.steps // 20,
        "batch_size": batch,
        "train_freq": period,
        "gradient_steps": max(1, round(updates_a_step * period * budget.copies)),
    }


def _largest_divisor(number: int, at_most: int) -> int:
    return max(divisor for divisor in range(1, max(at_most, 1) + 1) if number % divisor == 0)
