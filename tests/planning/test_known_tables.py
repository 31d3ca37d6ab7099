"""Value iteration on tables whose model is known, against their exact solutions."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from toy_problems import play

from ondemand_agent import Known, OnDemandAgent, TrustFactor


@pytest.mark.parametrize("seed", range(6))
def test_a_rare_fall_is_weighed_among_many_states(seed):
    falls = Known(lambda o, gambles, rng: 1 - gambles * (rng.random(len(o)) < 0.05))
    reward = Known(lambda o, gambles, n: np.where(n == 0, -100.0, 1 + gambles))
    assert OnDemandAgent(Discrete(128), Discrete(2), horizon=1, transition=falls, reward=reward, seed=seed).act(1) == 0


def test_a_slippery_lake_is_crossed_nearly_as_often_as_it_can_be():
    lake, steps = gym.make("FrozenLake-v1", map_name="8x8").unwrapped, 200
    slips = np.array([[np.resize([move[1] for move in lake.P[s][a]], 3) for a in range(4)] for s in range(64)])
    ends, goal = np.isin(lake.desc.ravel(), [b"H", b"G"]), lake.desc.ravel() == b"G"
    agent = OnDemandAgent(
        Discrete(64),
        Discrete(4),
        horizon=steps,
        transition=Known(lambda o, a, rng: slips[o, a, rng.integers(3, size=len(o))]),
        reward=Known(lambda o, a, n: 1.0 * goal[n]),
        termination=Known(lambda o, a, n: ends[n]),
        seed=0,
    )
    policy, best, own = [agent.act(state) for state in range(64)], np.zeros(64), np.zeros(64)
    for _ in range(steps):
        best = (goal + ~ends * best)[slips].mean(axis=2).max(axis=1)
        own = (goal + ~ends * own)[slips].mean(axis=2)[range(64), policy]
    assert own[0] > 0.85 * best[0]


@pytest.mark.parametrize(
    "settings", [{"horizon": 100}, {"horizon": 100, "replan": TrustFactor(longest=4)}, {"discount": 1}], ids=str
)
def test_a_goal_that_could_wait_is_not_put_off(settings):
    agent = OnDemandAgent(
        Discrete(4),
        Discrete(2),
        transition=Known(lambda o, a: o + a),
        reward=Known(lambda o, a, n: 1.0 * (n == 3)),
        termination=Known(lambda o, a, n: n == 3),
        seed=0,
        **settings,
    )
    assert play(agent, 0, lambda o, a: (0, o + a), 3) == [1, 1, 1]
