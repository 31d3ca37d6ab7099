"""Expected returns to score against, computed from an environment's true model."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.special import softmax

from ondemand_envs._daily import Floats
from ondemand_envs._fishery import Lake
from ondemand_envs._trade import Rivals, Trade
from ondemand_envs.fishing import FishingEnv, true_lake
from ondemand_envs.tariff import TariffEnv, true_trade

_DEPTHS = np.linspace(0, 1, 1001)
_KEPT_SHARES = np.linspace(0, 1, 101)
_CACHED_FLOATS = 2**23  # 64 MB of transition tables


@dataclass(frozen=True)
class ReferenceReturns:
    """Expected returns of the best policy, of the best fixed action, and of uniformly random actions."""

    oracle: float
    best_constant: float
    random: float


def reference_returns(env: gym.Env[Any, Any]) -> ReferenceReturns:
    """The `.oracle`, `.best_constant` and `.random` returns of the instance drawn at the last `reset`.

    Nothing is played and `env` is left as it was. Wrappers are looked through, so the values are for a whole
    episode of the bare environment. Maxima are over 1,001 depths, or 101 tariffs for each rival, and random
    play is the trapezoid rule on the same grid.

    Raises:
        TypeError: `env` is not one of this package's environments.
        ValueError: its random lake is not drawn yet, or its rivals have memory.
    """
    bare = getattr(env, "unwrapped", env)
    if isinstance(bare, FishingEnv):
        return _fishing_returns(true_lake(bare), bare.days)
    if isinstance(bare, TariffEnv):
        return _tariff_returns(true_trade(bare), bare.days)
    raise TypeError(
        f"reference_returns needs the true model, which it does not have for a {type(bare).__name__}: pass "
        "a single environment made as OnDemandFishing-v0 or OnDemandTariff-v0."
    )


def _fishing_returns(lake: Lake, days: int) -> ReferenceReturns:
    # A catch has no effect on later days, so each day is a problem of its own, and seasons repeat.
    repeats = np.bincount(np.arange(1, days + 1) % lake.fishery.season_days)
    earnings = lake.prices(np.arange(len(repeats))) @ lake.expected_catch(_DEPTHS).T  # (days, depths)
    by_depth = repeats @ earnings
    return ReferenceReturns(
        oracle=float(repeats @ earnings.max(axis=1)),
        best_constant=float(by_depth.max()),
        random=float(np.trapezoid(by_depth, _DEPTHS)),
    )


def _tariff_returns(trade: Trade, days: int) -> ReferenceReturns:
    if trade.memory > 0:
        raise ValueError(
            f"There are no reference returns with memory={trade.memory:g}: a rival's remembered slope is "
            "hidden, so the problem is not Markov and dynamic programming over shipments does not solve it. "
            "Use memory=0, or compare raw returns."
        )
    # The reward is a constant plus one term for each rival, and no rival affects another.
    by_rival = [_rival_returns(trade, rival, days) for rival in range(len(trade.stakes))]
    return ReferenceReturns(*(days * trade.home_value + np.sum(by_rival, axis=0)).tolist())


def _rival_returns(trade: Trade, rival: int, days: int) -> tuple[float, float, float]:
    """One rival's part of the oracle, best constant and random returns, by backward induction."""
    shipments = np.arange(trade.max_shipments + 1)
    kept = _KEPT_SHARES[:, None]
    rivals = Rivals(trade)
    slopes = rivals.slopes(kept, shipments)  # (actions, states)
    worth = trade.tastes[rival] @ trade.shipment_values
    rewards = worth * shipments + trade.home_value * (1 - kept)

    @lru_cache(maxsize=max(1, _CACHED_FLOATS // (rewards.size * len(shipments))))
    def transitions(stake: float) -> Floats:
        """Shape (actions, states, next states). Stakes recur with the business cycle."""
        logits = rivals.logits(stake, slopes.ravel(), np.tile(shipments, len(kept)))
        return softmax(logits, axis=1).reshape(*slopes.shape, -1)

    oracle, random, constant = np.zeros(len(shipments)), np.zeros(len(shipments)), np.zeros(rewards.shape)
    for day in reversed(range(days)):
        moves = transitions(rivals.stake(day, rival))
        oracle = (rewards + moves @ oracle).max(axis=0)
        constant = rewards + np.matvec(moves, constant)
        random = np.trapezoid(rewards + moves @ random, _KEPT_SHARES, axis=0)
    start = trade.initial_shipments
    return oracle[start], constant[:, start].max(), random[start]
