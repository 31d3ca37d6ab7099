"""What every subsolver owes the agent."""

import numpy as np
import pytest
from gymnasium import spaces

from examples.own_subsolver import BestOfRandom
from ondemand_agent import Known, OnDemandAgent, Planner, SB3Subsolver, TrustFactor
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES, algorithm_named

SIGN = spaces.Box(-1, 1, (1,))
MIXED = spaces.Dict(
    {
        "category": spaces.Discrete(3, start=-5),
        "count": spaces.Box(2, 4, (1,), np.int32),
        "flags": spaces.MultiBinary((1, 2)),
        "pair": spaces.MultiDiscrete([2, 1], start=[7, 3]),
        "reals": spaces.Box(np.array([1e9, 1e-9]), np.array([2e9, 1e-9]), dtype=np.float64),
    }
)
every_subsolver = pytest.mark.parametrize("name", ["Planner", "BestOfRandom", "subclass", *ALGORITHM_NAMES])


def subsolver_named(name, **settings):
    if name in ("Planner", "BestOfRandom"):
        return Planner() if name == "Planner" else BestOfRandom()
    algorithm = type("Mine", (algorithm_named("PPO"),), {}) if name == "subclass" else algorithm_named(name)
    return SB3Subsolver(algorithm, **settings)


def play(subsolver, action_space, reward, steps, seed=0):
    """The actions taken in a known world whose observation flips between 1 and -1."""
    agent = OnDemandAgent(
        SIGN,
        action_space,
        transition=Known(lambda observation, action: -observation),
        reward=Known(reward),
        subsolver=subsolver,
        replan=TrustFactor(growth=4, longest=4),
        seed=seed,
    )
    observation = np.ones(1, np.float32)
    for _ in range(steps):
        action = agent.act(observation)
        yield action
        agent.observe(observation, action, 0.0, -observation)
        observation = -observation


@every_subsolver
def test_actions_are_in_the_space_and_follow_from_the_seed(name):
    subsolver = subsolver_named(name, timesteps=32)

    def reward(observation, action, following):
        return observation[:, 0] * action["count"][:, 0] - np.cos(action["reals"][:, 0] / 2e8)

    first, second = (list(play(subsolver, MIXED, reward, steps=5)) for _ in range(2))
    assert all(MIXED.contains(action) for action in first)
    np.testing.assert_equal(first, second)


@every_subsolver
def test_a_space_of_one_action_is_served(name):
    space = spaces.Box(3, 3, (2,))
    actions = play(subsolver_named(name, timesteps=16), space, lambda o, a, n: a[:, 0], steps=1)
    np.testing.assert_array_equal(next(actions), [3, 3])


@every_subsolver
def test_it_learns_the_best_number_for_each_state(name):
    def reward(observation, action, following):
        return 1e6 - 1e3 * (action[:, 0] - 15 - 3 * observation[:, 0]) ** 2

    actions = list(play(subsolver_named(name), spaces.Box(10, 20, (1,)), reward, steps=14))
    np.testing.assert_allclose(np.ravel(actions[-2:]), [18, 12], atol=1.2)


@every_subsolver
def test_it_learns_the_best_category_for_each_state(name):
    def reward(observation, action, following):
        return 1e-6 * (action == np.where(observation[:, 0] > 0, 6, 8))

    actions = list(play(subsolver_named(name), spaces.Discrete(4, start=5), reward, steps=10))
    assert actions[-2:] == [6, 8]


def test_a_subsolver_may_refuse_the_action_space_before_a_journal_is_made(tmp_path):
    class ForBoxes(BestOfRandom):
        def check(self, action_space):
            if not isinstance(action_space, spaces.Box):
                raise ValueError(f"{action_space} is no Box.")

    assert OnDemandAgent(SIGN, SIGN, subsolver=ForBoxes()).act([0]) in SIGN
    with pytest.raises(ValueError, match=r"Discrete\(2\) is no Box"):
        OnDemandAgent(SIGN, spaces.Discrete(2), subsolver=ForBoxes(), journal=tmp_path / "journal")
    assert not list(tmp_path.iterdir())
