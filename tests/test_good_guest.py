"""The library leaves the program around it as it found it."""

import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from gymnasium import spaces

from ondemand_agent import EpsilonGreedy, Known, OnDemandAgent, Planner, SB3Subsolver, TrustFactor
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES, algorithm_named

LINE = spaces.Box(-1, 1, (1,))


def subsolver_named(name):
    return Planner() if name == "Planner" else SB3Subsolver(algorithm_named(name), timesteps=32)


def play(subsolver, seed=0, steps=5, reward=lambda o, a, n: -((n[:, 0] - 0.2) ** 2), exploration=None):
    """Yields each action of an episode in which the transition is learned."""
    agent = OnDemandAgent(
        LINE,
        LINE,
        horizon=steps,
        reward=Known(reward),
        subsolver=subsolver,
        exploration=exploration,
        replan=TrustFactor(growth=2, longest=2),
        seed=seed,
    )
    observation = np.zeros(1, np.float32)
    for _ in range(steps):
        action = agent.act(observation)
        yield action
        agent.observe(observation, action, 0.0, action / 2)
        observation = action / 2


def global_state():
    numpy = np.random.get_state()  # noqa: NPY002
    generators = random.getstate(), numpy, torch.get_rng_state().numpy(), LINE.np_random.bit_generator.state
    return pickle.dumps(generators), torch.get_num_threads()


def disturb(seed):
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


def run_python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TORCH")} | variables
    command = [sys.executable, "-W", "error", "-c", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout, result.stderr


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("three_threads")
@pytest.mark.parametrize("name", ["Planner", *ALGORITHM_NAMES])
def test_generators_and_threads_are_untouched_and_nothing_is_printed(name, capfd):
    subsolver = subsolver_named(name)  # Importing Stable-Baselines3 imports rich, which draws a random number.
    before = global_state()
    for _ in play(subsolver, steps=4, exploration=EpsilonGreedy(0.3)):
        assert global_state() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("three_threads")
def test_generators_and_threads_are_put_back_after_an_error_in_training():
    def reward(observation, action, following):
        if torch.get_num_threads() == 1:
            raise KeyboardInterrupt
        return following[:, 0]

    before = global_state()
    with pytest.raises(KeyboardInterrupt):
        list(play(subsolver_named("DQN"), reward=reward))
    assert global_state() == before


@pytest.mark.parametrize("name", ["Planner", "DQN", "SAC", "RecurrentPPO", "ARS"])
def test_two_agents_that_share_a_subsolver_give_in_turns_what_each_gives_alone(name):
    subsolver = subsolver_named(name)
    alone = [list(play(subsolver, seed)) for seed in (1, 2)]
    in_turns = []
    for turn, actions in enumerate(zip(play(subsolver, 1), play(subsolver, 2), strict=True)):
        disturb(turn)
        in_turns.append(actions)
    np.testing.assert_array_equal(np.swapaxes(in_turns, 0, 1), alone)
    assert not np.array_equal(*alone)


def test_it_trains_where_the_caller_has_turned_gradients_off():
    with torch.no_grad():
        actions = list(play(subsolver_named("PPO")))
        assert not torch.is_grad_enabled()
    np.testing.assert_array_equal(actions, list(play(subsolver_named("PPO"))))


def test_it_trains_in_inference_mode():
    with torch.inference_mode():
        actions = list(play(subsolver_named("PPO")))
    np.testing.assert_array_equal(actions, list(play(subsolver_named("PPO"))))


@pytest.mark.parametrize("name", ["DQN", "SAC", "RecurrentPPO", "ARS"])
def test_torchs_default_dtype_changes_nothing_and_is_kept(name):
    torch.set_default_dtype(torch.float64)
    try:
        actions = list(play(subsolver_named(name)))
        assert torch.get_default_dtype() is torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_array_equal(actions, list(play(subsolver_named(name))))


@pytest.mark.slow
def test_a_fresh_process_is_left_with_no_temporary_folder_output_or_warning(tmp_path):
    code = """
import sys
import gymnasium as gym
import ondemand_envs
assert not {"GPy", "torch", "ondemand_agent"} & set(sys.modules)
from ondemand_agent import OnDemandAgent, SB3Subsolver, run_episode
from ondemand_agent.planning.sb3 import algorithm_named

def run(subsolver):
    env = gym.make("OnDemandFishing-v0", days=7)
    agent = OnDemandAgent(env.observation_space, env.action_space, horizon=7, subsolver=subsolver, seed=0)
    run_episode(agent, env, seed=0)

run(None)
assert not {"torch", "stable_baselines3"} & set(sys.modules)
run(SB3Subsolver(algorithm_named("DQN"), timesteps=32))
"""
    assert run_python(code, TMPDIR=str(tmp_path)) == (0, "", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writable", [True, False])
def test_compiling_is_announced_once_on_stderr_and_needs_no_writable_folder(tmp_path, writable):
    source = """
from ondemand_agent.compiled import compiled
@compiled
def one(): return 1
@compiled
def two(): return 2
"""
    (tmp_path / "ondemand_agent_loops.py").write_text(source)
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops even the superuser.
    home = str(tmp_path / ("home" if writable else "__pycache__"))
    code = f"import sys; sys.path.append({str(tmp_path)!r}); from ondemand_agent_loops import *; print(one() + two())"
    for compiles in (True, False) if writable else (True,):
        status, output, notices = run_python(code, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
        assert (status, output, notices.count("is compiling")) == (0, "3\n", compiles)
