import json
import math
import subprocess
import sys
from importlib.metadata import version

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from ondemand_agent import EpsilonGreedy, GaussianProcess, Known, Learned, OnDemandAgent, TrustFactor, run_episode
from ondemand_agent.cli import app, method
from ondemand_agent.cli.environment import make_problem
from ondemand_agent.cli.settings import parse_settings
from ondemand_agent.model.gp.gpy_kernel import matern_and_linear
from ondemand_envs import reference_returns

FISHING = "OnDemandFishing-v0"


class Scripted(gym.Env):
    """Pays 1 a step, ends after 4, and misbehaves in its third step as `fault` says."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)
    reward = 0.0  # A running total, as in Gymnasium's own CarRacing.

    def __init__(self, fault=None, switch=False):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        print("chatter")
        self.count += 1
        fault = self.fault if self.count == 3 else None
        if fault == "interrupt":
            raise KeyboardInterrupt
        if fault == "crash":
            raise KeyError("lost")
        if fault == "warn":
            gym.logger.warn("mind the gap")
        observation = np.float32([1.0625 if fault == "outside" else action])
        return observation, math.nan if fault == "nan" else 1.0, self.count == 4, False, {}


@pytest.fixture(autouse=True)
def _registered(monkeypatch, tmp_path):
    monkeypatch.setitem(gym.registry, "Scripted-v0", EnvSpec("Scripted-v0", Scripted))
    monkeypatch.setitem(gym.registry, "Limited-v0", EnvSpec("Limited-v0", Scripted, max_episode_steps=2))
    monkeypatch.setitem(gym.registry, "Needy-v0", EnvSpec("Needy-v0", "no_such_package:Env"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(app, ["run", *line.split()], catch_exceptions=False)


def played(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_the_command_plays_the_episode_that_the_library_does():
    env = gym.make(FISHING, days=7)
    agent = OnDemandAgent(
        env.observation_space, env.action_space, horizon=7, reward=Known(env.unwrapped.reward), seed=3
    )
    total = run_episode(agent, env, seed=3).total_reward
    assert played(f"{FISHING} --set days=7 --known-reward --seed 3") == {
        "env_id": FISHING,
        "subsolver": "planner",
        "paper": False,
        "known_reward": True,
        "seed": 3,
        "steps": 7,
        "total_reward": total,
        "interrupted": False,
        "references": vars(reference_returns(env)),
    }


def test_the_drawn_seed_repeats_the_run():
    first = played("Pendulum-v1 --steps 2")
    assert played(f"Pendulum-v1 --steps 2 --seed {first['seed']}") == first


def test_the_text_sets_the_return_beside_the_references():
    line = f"{FISHING} --set days=3 --seed 0"
    result, figures = run(line), played(line)
    share = figures["total_reward"] / figures["references"]["oracle"]
    lines = result.stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == ["return", "oracle", "best", "random"]
    assert f"{share:.1%} of the oracle" in lines[1]
    assert result.stderr == ""  # Not a terminal, so no progress bar.


@pytest.mark.parametrize(
    ("line", "steps", "compared"),
    [
        (f"{FISHING} --steps 2", 2, False),
        (f"{FISHING} --set max_episode_steps=2", 2, False),
        (f"{FISHING} --set days=2 --steps 9", 2, True),
        ("OnDemandTariff-v0 --set days=2 --set rationality=inf", 2, True),
        ("OnDemandTariff-v0 --set days=2 --set memory=0.5", 2, False),
        ("Limited-v0", 2, False),
        ("Limited --steps 3", 3, False),
        ("Scripted-v0", 4, False),
    ],
)
def test_only_a_whole_episode_is_compared(line, steps, compared):
    result = played(f"{line} --seed 0")
    assert (result["steps"], result["references"] is not None) == (steps, compared)


@pytest.mark.parametrize(
    ("env_id", "steps", "horizon"),
    [("Pendulum-v1", None, 200), ("Pendulum-v1", 400, 400), (FISHING, None, 365), (FISHING, 400, 365)],
)
def test_the_horizon(env_id, steps, horizon):
    assert make_problem(env_id, {}, steps).horizon == horizon


def test_an_unknown_end_is_announced():
    assert "--steps N" in run("Scripted-v0").stderr
    assert "--steps N" not in run("Scripted-v0 --steps 2").stderr


def test_a_module_in_the_working_directory_is_imported(tmp_path):
    (tmp_path / "cli_test_shop.py").write_text(
        "import gymnasium\ngymnasium.register('Shop-v0', 'ondemand_envs:FishingEnv', kwargs={'days': 2})"
    )
    assert played("cli_test_shop:Shop-v0")["steps"] == 2
    del gym.registry["Shop-v0"]


@pytest.mark.parametrize(("options", "algorithm"), [("", "DQN"), ("--subsolver sAc", "SAC")])
def test_paper_builds_the_papers_method(monkeypatch, options, algorithm):
    built = {}

    def spy(*spaces, **choices):
        built.update(choices)
        return OnDemandAgent(*spaces, **choices)

    monkeypatch.setattr(method, "OnDemandAgent", spy)
    result = played(f"{FISHING} --paper --steps 1 {options}")
    model = GaussianProcess(matern_and_linear)
    assert built["transition"] == {"catch": Learned(warp=True, model=model), "day": Learned(model=model)}
    assert built["memory"] == 0
    assert (built["exploration"], built["replan"]) == (EpsilonGreedy(), TrustFactor())
    assert isinstance(built["reward"], Known)
    assert built["subsolver"].algorithm.__name__ == result["subsolver"] == algorithm


def test_paper_learns_a_reward_that_is_not_offered():
    result = played("Scripted-v0 --paper --subsolver Planner")
    assert (result["known_reward"], result["subsolver"], result["total_reward"]) == (False, "planner", 4)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("75", 75),
        ("1e-3", 0.001),
        ("true", True),
        ("FALSE", False),
        ("none", None),
        ("-inf", -math.inf),
        ("[1, inf, true]", [1, math.inf, True]),
        ("1,2", (1, 2)),
        ("8x8", "8x8"),
        ("a=b", "a=b"),
        ("'true'", "true"),
        ("print(1)", "print(1)"),
        ("", ""),
    ],
)
def test_values_are_read_as_people_type_them(text, value):
    parsed = parse_settings([f"key={text}"])["key"]
    assert (parsed, type(parsed)) == (value, type(value))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["", "inf", "a='"])


@given(SCALARS | st.lists(SCALARS))
def test_python_literals_come_back_as_they_were(value):
    assert parse_settings([f"key={value!r}"]) == {"key": value}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("OnDemandFishin-v0", f"Did you mean {FISHING}?"),
        ("[bold]x[/nope]", "'[bold]x[/nope]'"),
        ("no_such_module:Shop-v0", "No module named 'no_such_module'. Install it"),
        ("Needy-v0", "No module named 'no_such_package'. Install it"),
        ("Blackjack-v1", "Tuple, which is not supported. Use Box"),
        ("Limited-v0 --subsolver planer", "Did you mean planner?"),
        ("Limited-v0 --known-reward", "Leave out --known-reward"),
        ("Pendulum-v1 --known-reward", "Leave out --known-reward"),
        (f"{FISHING} --set days", "Write KEY=VALUE"),
        (f"{FISHING} --set day=3", "Did you mean days?"),
        (f"{FISHING} --set days=7S", "days must be an integer, not '7S'"),
        ("OnDemandTariff-v0 --set stakes=[1,2", "Close its brackets"),
        ("Pendulum-v1 --set g=ten", "Check what --set gave it: g='ten'"),
        ("Limited-v0 --set switch=flase", "--set switch=false"),
        ("Scripted-v0 --steps 4 --set fault=nan", "the reward is NaN"),
        ("Scripted-v0 --steps 4 --set fault=crash", "KeyError: 'lost'"),
    ],
)
def test_a_mistake_gets_one_message(line, words):
    result = run(f"{line} --json")
    (message,) = result.stderr.replace("chatter\n", "").splitlines()
    assert message.startswith("Error: ")
    assert words in message
    assert (result.exit_code, result.stdout) == (1, "")


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_plain_line():
    assert run("Scripted-v0 --set fault=warn").stderr.endswith("\nWarning: mind the gap\n")


@pytest.mark.filterwarnings("default")
def test_an_observation_outside_its_space_is_a_warning_even_with_a_plot(tmp_path):
    result = run("Scripted-v0 --steps 4 --set fault=outside --plot episode.png")
    assert result.stderr.count("holds 1.0625, outside its space") == 1
    assert result.exit_code == 0
    assert (tmp_path / "episode.png").exists()


@pytest.mark.parametrize("path", ["plot.txt", "plot", "missing/plot.png", "folder.png"])
def test_a_bad_plot_path_is_refused_before_the_run(tmp_path, path):
    (tmp_path / "folder.png").mkdir()
    result = run(f"Limited-v0 --plot {path}")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: --plot")
    assert "chatter" not in result.stderr


def test_a_failed_run_leaves_the_plot_path_as_it_was(tmp_path):
    (tmp_path / "old.png").write_text("old")
    assert [run(f"Nope-v0 --plot {name}").exit_code for name in ("old.png", "new.png")] == [1, 1]
    assert {path.name: path.read_text() for path in tmp_path.glob("*.png")} == {"old.png": "old"}


def test_a_plot_changes_nothing_in_the_result(tmp_path):
    line = f"{FISHING} --set days=9 --seed 1"
    assert played(f"{line} --plot a.PNG") == played(line)
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_reports_and_plots_the_steps_so_far(tmp_path):
    result = run("Scripted-v0 --set fault=interrupt --json --plot so-far.svg")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["steps"], report["total_reward"], report["interrupted"]) == (130, 2, 2, True)
    assert "<svg" in (tmp_path / "so-far.svg").read_text()


def test_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"ondemand {version('ondemand')}\n"


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ondemand_agent", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "RecurrentPPO" in result.stdout
    assert imported & {"typer", "GPy", "torch", "matplotlib"} == {"typer"}
