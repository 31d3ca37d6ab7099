"""Names, arguments and action adapters of `SB3Subsolver`."""

import sys

import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise
from toy_problems import bandit

from ondemand_agent import Known, OnDemandAgent, SB3Subsolver
from ondemand_agent.data.encoding import ActionLayout
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES, algorithm_named
from ondemand_agent.planning.sb3.actions import ActionGrid, Cube
from ondemand_agent.planning.sb3.recipes import recipe_for
from ondemand_agent.planning.sb3.settings import LearnerSettings

LINE = spaces.Box(0, 1, (1,))


def test_every_name_gives_its_class_in_any_case():
    assert len(set(ALGORITHM_NAMES)) == 13
    assert tuple(algorithm_named(name.swapcase()).__name__ for name in ALGORITHM_NAMES) == ALGORITHM_NAMES


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean CrossQ"):
        algorithm_named("crosq")


def test_a_missing_extra_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[contrib\]"'):
        algorithm_named("TQC")
    assert algorithm_named("DQN") is DQN


@pytest.mark.parametrize(
    ("algorithm", "settings", "message"),
    [
        ("DQN", {}, "Pass the class itself"),
        (type("DQN", (), {}), {}, "Pass the class itself"),
        (DQN, {"policy": 3}, "policy's name"),
        (DQN, {"policy": "MlpPolicyy"}, "MlpPolicyy unknown.*Correct policy"),
        (DQN, {"timesteps": 0}, "timesteps must be an int"),
        (DQN, {"bins": 1}, "bins must be an int of at least 2"),
        (SAC, {"bins": 5}, "bins does not apply"),
        (DQN, {"options": [1]}, "Pass a dict"),
        (DQN, {"options": {"learning_rte": 1}}, "Did you mean 'learning_rate'"),
        (ARS, {"options": {"gamma": 0.9}}, "ARS has no option 'gamma'"),
        (DQN, {"options": {"gamma": 2}}, "gamma must be a number from 0 to 1"),
        (DQN, {"options": {"seed": 0}}, r"OnDemandAgent\(..., seed"),
        (DQN, {"options": {"policy_kwargs": [8]}}, "policy's keywords"),
        (DQN, {"options": {"policy_kwargs": {"layers": 1}}}, "layers.*Correct policy or options"),
        (DQN, {"timesteps": 64, "options": {"learning_starts": 100}}, "would not update.*at least 108"),
        (PPO, {"timesteps": 64, "options": {"n_steps": 128}}, "would not update.*at least 1024"),
        (DQN, {"options": {"train_freq": (1, "episode")}}, "cannot count episodes. Give a number of steps"),
        (type("Mine", (SAC,), {}), {"options": {"train_freq": (1, "episode")}}, "cannot count episodes"),
        (DQN, {"policy": "MultiInputPolicy"}, "flat vectors.*'MlpPolicy'"),
        (RecurrentPPO, {"policy": "MultiInputLstmPolicy"}, "flat vectors.*'MlpLstmPolicy'"),
        (PPO, {"policy": "CnnPolicy"}, "flat vectors.*'MlpPolicy'"),
        (SAC, {"options": {"action_noise": NormalActionNoise(np.array(0), np.array(1))}}, "fails to train"),
        (SAC, {"options": {"action_noise": 0.1}}, "fails to train.*Correct policy or options"),
        (SAC, {"options": {"gradient_steps": 1.5}}, "fails to train.*Correct policy or options"),
        (PPO, {"options": {"ent_coef": "auto"}}, "fails to train.*Correct policy or options"),
    ],
)
def test_bad_settings_are_refused_at_construction(algorithm, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        OnDemandAgent(LINE, LINE, subsolver=SB3Subsolver(algorithm, **settings))


@pytest.mark.parametrize(
    ("space", "bins", "message"),
    [
        (spaces.Box(0, 1, (3,)), 100, "DQN cannot be the subsolver.*1,000,000 actions.*fewer bins"),
        (spaces.MultiDiscrete([10] * 6), None, "1,000,000 actions.*Use PPO or SAC"),
        (spaces.Box(0, 1, (100,)), None, "Use PPO or SAC"),
    ],
)
def test_a_huge_grid_is_refused_and_the_remedy_works(space, bins, message):
    with pytest.raises(ValueError, match=message):
        OnDemandAgent(LINE, space, subsolver=SB3Subsolver(DQN, bins=bins))
    for algorithm in (PPO, SAC):
        assert space.contains(OnDemandAgent(LINE, space, subsolver=SB3Subsolver(algorithm)).act(LINE.low))


def test_noise_shaped_like_a_multidiscrete_is_refused_and_the_remedies_work():
    def agent_with(size):
        noise = NormalActionNoise(np.zeros(size), np.ones(size))
        subsolver = SB3Subsolver(TD3, timesteps=32, options={"action_noise": noise})
        return bandit(space, reward=Known(lambda o, a, n: a[:, 0]), subsolver=subsolver)

    space = spaces.MultiDiscrete([3, 4])
    with pytest.raises(ValueError, match=r"has shape \(2,\).*shape \(7,\), or \(1,\)"):
        agent_with(2)
    assert agent_with(7).act(0) in space
    assert agent_with(1).act(0) in space


@pytest.mark.parametrize("name", ALGORITHM_NAMES)
def test_good_options_pass_the_rehearsal(name):
    subsolver = SB3Subsolver(algorithm_named(name), options={"learning_rate": 1e-3})
    assert OnDemandAgent(LINE, LINE, subsolver=subsolver).act(LINE.low) in LINE


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (DQN, {"policy_kwargs": {"optimizer_class": torch.optim.RMSprop}}),
        (A2C, {"use_rms_prop": True}),
        (RecurrentPPO, {"policy_kwargs": {"enable_critic_lstm": True}}),
    ],
)
def test_our_defaults_give_way_to_options_that_they_conflict_with(algorithm, options):
    agent = OnDemandAgent(LINE, LINE, subsolver=SB3Subsolver(algorithm, options=options))
    assert LINE.contains(agent.act(LINE.low))


@pytest.mark.parametrize(
    ("algorithm", "bins", "space", "seen"),
    [
        (DQN, None, LINE, spaces.Discrete(21)),
        (DQN, None, spaces.Box(0, 1, (3,)), spaces.Discrete(125)),
        (DQN, 2, spaces.Discrete(30, start=4), spaces.Discrete(30)),
        (MaskablePPO, None, spaces.Box(0, 5, (2,), int), spaces.MultiDiscrete([6, 6])),
        (PPO, None, LINE, spaces.MultiDiscrete([21])),
        (PPO, None, spaces.Box(0, 5, (17,), int), spaces.Box(-1, 1, (17,))),
        (PPO, None, spaces.MultiBinary(2), spaces.MultiDiscrete([2, 2])),
        (PPO, 4, LINE, spaces.MultiDiscrete([4])),
        (ARS, 4, LINE, spaces.Discrete(4)),
        (SAC, None, spaces.MultiDiscrete([4, 2, 1]), spaces.Box(-1, 1, (5,))),
    ],
)
def test_an_algorithm_sees_actions_of_a_kind_that_it_takes(algorithm, bins, space, seen):
    settings = LearnerSettings(algorithm, recipe_for(algorithm), "MlpPolicy", None, bins, {})
    assert settings.actions(ActionLayout(space)).space == seen


def test_a_grid_holds_each_combination_once_with_the_ends():
    space = spaces.Dict(a=spaces.Box(np.float32([0, 7]), np.float32([1, 7])), b=spaces.Box(-1, 0, (), int))
    grid = ActionGrid(ActionLayout(space), bins=3, joint=True)
    rows = grid.rows(np.arange(grid.space.n))
    assert sorted(rows.tolist()) == [[a, 7, b] for a in (0, 0.5, 1) for b in (-1, 0)]


def test_a_cube_scales_numbers_rounds_counts_and_picks_categories_by_argmax():
    space = spaces.Dict(a=spaces.Box(10, 20), b=spaces.Box(1, 3, (), int), c=spaces.Discrete(3, start=-1))
    actions = np.array([[-1, -0.4, 0.1, 0.3, 0.2], [0.5, 0.3, -1, -1, -0.9], [1, 1, 1, 0, 0]])
    assert Cube(ActionLayout(space)).rows(actions).tolist() == [[10, 1, 0], [17.5, 2, 1], [20, 3, -1]]
