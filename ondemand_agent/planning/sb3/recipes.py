"""Settings under which each algorithm learns from a few thousand steps. Its own are made for millions."""

from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any


class Takes(Flag):
    """The actions that an algorithm can choose among."""

    ONE_CHOICE = auto()  # Discrete
    CHOICES = auto()  # MultiDiscrete
    NUMBERS = auto()  # Box


@dataclass(frozen=True)
class Recipe:
    takes: Takes
    timesteps: int  # For a solve that covers a few steps.
    options: dict[str, Any]
    network: dict[str, Any] = field(default_factory=dict)  # The policy's keywords.
    policy: str = "MlpPolicy"
    envs: int = 64
    episodic: bool = False  # It compares the returns of whole episodes, and learns no values.
    greedy: bool = False  # Its policy has no randomness of its own.

    def but(self, network: dict[str, Any] | None = None, **options: Any) -> "Recipe":
        return replace(self, options=self.options | options, network=self.network | (network or {}))


_SMALL = {"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}}

_DQN = Recipe(
    Takes.ONE_CHOICE,
    1024,
    {
        "learning_rate": 5e-3,
        "batch_size": 128,
        "train_freq": 1,
        "gradient_steps": 3,
        "target_update_interval": 128,
        "exploration_fraction": 1.0,
        "exploration_final_eps": 0.2,
    },
    _SMALL,
    envs=128,
    greedy=True,
)
_ACTOR_CRITIC = Recipe(
    Takes.NUMBERS,
    512,
    {"learning_rate": 5e-3, "batch_size": 128, "train_freq": 1, "gradient_steps": 3, "tau": 0.2},
    _SMALL | {"n_critics": 1},
)
_DDPG = replace(_ACTOR_CRITIC, greedy=True)
_SAC = _ACTOR_CRITIC.but(ent_coef=0.1)
_ON_POLICY = Recipe(
    Takes.NUMBERS | Takes.CHOICES, 1024, {"learning_rate": 4e-3, "n_steps": 4, "gae_lambda": 0.8}, _SMALL
)
_PPO = _ON_POLICY.but(n_epochs=3, ent_coef=0.01)

_RECIPES = {
    "A2C": _ON_POLICY.but(n_steps=1, use_rms_prop=False, normalize_advantage=True, ent_coef=0.01),
    "ARS": Recipe(
        Takes.NUMBERS | Takes.ONE_CHOICE,
        1024,
        # Wide steps find distant peaks. Clipped, not squashed, they would push the policy to the bounds.
        {"n_delta": 4, "learning_rate": 0.05, "delta_std": 0.4},
        {"with_bias": True, "squash_output": True},
        "LinearPolicy",
        envs=16,
        episodic=True,
        greedy=True,
    ),
    "CrossQ": _SAC.but(
        {"optimizer_kwargs": {"fused": True, "betas": (0.5, 0.999)}, "batch_norm_momentum": 0.3},
        policy_delay=1,
        gradient_steps=2,
    ),
    "DDPG": _DDPG,
    "DQN": _DQN,
    "MaskablePPO": replace(_PPO, takes=Takes.CHOICES),
    "PPO": _PPO,
    "QRDQN": _DQN.but({"n_quantiles": 8}),
    "RecurrentPPO": replace(
        _PPO.but({"lstm_hidden_size": 16, "shared_lstm": True, "enable_critic_lstm": False}, n_epochs=2),
        policy="MlpLstmPolicy",
        envs=32,
        timesteps=384,
    ),
    "SAC": _SAC,
    "TD3": _DDPG.but({"n_critics": 2}),
    "TQC": _SAC.but({"n_quantiles": 8}, top_quantiles_to_drop_per_net=0),
    "TRPO": _ON_POLICY.but(cg_max_steps=3, n_critic_updates=2, target_kl=0.05),
}


def recipe_for(algorithm: object) -> Recipe | None:
    """The recipe of the nearest of Stable-Baselines3's algorithms that this one derives from, if there is one."""
    for ancestor in algorithm.__mro__ if isinstance(algorithm, type) else ():
        if is_builtin(ancestor) and ancestor.__name__ in _RECIPES:
            return _RECIPES[ancestor.__name__]
    return None


def is_builtin(algorithm: type) -> bool:
    """Whether the class comes with Stable-Baselines3 or sb3-contrib."""
    return algorithm.__module__.startswith(("stable_baselines3.", "sb3_contrib."))
