import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from made_up import cells

from benchmarks import problems
from benchmarks.__main__ import SUITES, main
from benchmarks.harness.profiling import STAGES, stage_of
from benchmarks.harness.provenance import ROOT
from benchmarks.harness.report import mean_interval, rows_table
from benchmarks.harness.trials import run
from benchmarks.rivals.paper import play_best_tariffs
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites import algorithms, arms, baselines, planner, scores, speed, suite, timings, unseen
from ondemand_agent import EpsilonGreedy, Known, Learned, TrustFactor
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES
from ondemand_envs import reference_returns

SEED = 1000


@pytest.mark.parametrize(
    ("command", "name", "size"),
    [
        (scores, "planner/fishing-75/blind-learned", {"days": 5}),
        (scores, "planner/tariff-cycle/declared-known", {"days": 7}),
        (scores, "planner/tariff-memory/blind-known", {"days": 3}),
        (scores, "best-constant/tariff-memory", {"days": 5, "levels": 3}),
        (scores, "planner/pendulum/blind-known", {"steps": 5}),
        (algorithms, "paper/fishing-75/DQN", {"days": 5}),
        *((suite, f"{name}/told", {"steps": 2}) for name in ("regulator", "seats", "river", "heating", "fishery")),
        *((suite, f"{name}/blind", {"steps": 2}) for name in ("bandit", "network", "car")),
        *((planner, f"{name}/everything known", {"steps": 2}) for name in ("river", "car", "newsvendor")),
        *((unseen, f"{name}/told", {"steps": 2}) for name in ("cliff", "acrobot", "power", "reservoir")),
    ],
)
def test_rows_run_at_a_tiny_size(command, name, size, tmp_path):
    (row,) = (row for row in command.ROWS if row.name == name)
    row = replace(row, settings={**row.settings, **size}, variants=row.variants[-1:])
    (result,) = run(row.trials([SEED]), 1, tmp_path)
    assert result.error is None
    assert result.values["steps"] == size.get("days", size.get("steps"))
    assert cells(rows_table([(row, [result])]), name)[1] == f"{result.values[row.measure]:,.{row.digits}f}"


def test_every_algorithm_has_a_row():
    assert {row.settings.get("algorithm") for row in algorithms.ROWS} == {*ALGORITHM_NAMES, None}


def test_an_agent_is_told_only_what_its_row_says(monkeypatch):
    told, build = [], arms.OnDemandAgent
    monkeypatch.setattr(arms, "OnDemandAgent", lambda *spaces, **kw: told.append(kw) or build(*spaces, **kw))
    arms.play_agent("fishing", SEED, known_reward=False, days=1)
    arms.play_agent("fishing", SEED, declared=True, paper=True, days=1)
    arms.play_agent("tariff", SEED, declared=True, days=2, cycle=0.5)
    blind, paper, cycle = told
    assert {key for key, value in blind.items() if value is not None} == {"horizon", "seed"}
    assert paper["transition"]["catch"] == Learned(["action"], warp=True)
    assert isinstance(paper["transition"]["day"], Known)
    assert (paper["exploration"], paper["replan"]) == (EpsilonGreedy(), TrustFactor())
    assert cycle["transition"]["shipments_1"] == Learned(["shipments_1", "action", "day"])


@pytest.mark.parametrize(("problem", "expected"), [("fishing", 2865 / 6418), ("tariff", 0)])
def test_random_play_scores_what_the_true_model_expects(problem, expected):
    played = [play_randomly(problem, seed, days=75)["score"] for seed in range(SEED, SEED + 12)]
    mean, margin = mean_interval(played, 0.999)
    assert abs(mean - expected) < margin < 0.3


def test_simulation_finds_the_best_constant_where_it_is_known():
    best = reference_returns(problems.PROBLEMS["tariff"](SEED, 30).env).best_constant
    played = [play_best_tariffs(seed, 30, levels=21)["return"] for seed in range(SEED, SEED + 20)]
    assert np.mean(played) == pytest.approx(best, rel=0.015)


def test_timed_agents_play_the_episode_that_is_scored():
    timed, refitted = timings.time_agent(SEED, days=6), timings.time_refitting(SEED, days=2)
    assert timed["return"] == arms.play_agent("fishing", SEED, days=6)["return"]
    assert refitted["return"] == arms.play_agent("fishing", SEED, days=2)["return"]  # Both open alike.


def test_timed_dqn_runs_at_a_tiny_size():
    assert timings.time_training(SEED, days=4, episodes=30)["steps"] == 4
    played = arms.play_agent("fishing", SEED, declared=True, algorithm="DQN", days=4)
    assert timings.time_agent(SEED, days=4, with_dqn=True)["return"] == played["return"]


def test_the_profile_still_finds_every_stage_in_the_agent():
    stages = set()

    def note(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("ondemand_agent"):
            stages.add(stage_of(frame))

    import GPy  # noqa: F401 (slow to load while every call is watched)

    sys.setprofile(note)
    try:
        arms.play_agent("fishing", SEED, declared=True, days=8)
    finally:
        sys.setprofile(None)
    assert stages == set(STAGES)


def test_the_speed_command_runs_only_what_is_asked(capsys):
    main(["speed", "--only=environments", f"--first-seed={SEED}"])
    text = capsys.readouterr().out
    assert [line for line in text.splitlines() if line.startswith("##")] == ["## environments"]
    assert cells(text, "Pendulum-v1")[1] == "1.00"
    assert all(name in text for name in gym.registry if name.startswith("OnDemand"))


def test_speed_sections_share_runs_and_outlive_a_failure(monkeypatch, capsys):
    calls = []

    def time_agent(seed, days, species=5):
        calls.append((seed, days))
        return {"seconds": days / (20 - species), "peak": 100 + days, "growth": days, "score": 0.5}

    monkeypatch.setattr(speed, "time_agent", time_agent)
    monkeypatch.setattr(speed, "ProcessPoolExecutor", lambda jobs, *_, **__: ThreadPoolExecutor(jobs))
    with pytest.raises(SystemExit, match="1"):
        speed.main(["--only=length", "--only=width", "--days=30"])
    text = capsys.readouterr().out
    assert calls == [(0, 30), (0, 300), (0, 30)]
    assert cells(text, "blind, 300 days") == ["20.0 (10×)", "400.0 (3.08×)", "300.0 (10×)", "0.500"]
    assert "ZeroDivisionError" in text.partition("## width")[2]


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: python -m benchmarks {name} ")


def test_the_limited_tariff_begins_near_its_rule():
    assert baselines.play_limited_tariff(SEED, days=3)["ratio"] == pytest.approx(1, abs=0.1)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_earlier_commit_plays_with_its_own_code(monkeypatch):
    monkeypatch.setattr(timings, "play_agent", None)
    assert 0 < timings.time_episode(SEED, "fishing", commit="HEAD", days=3)["score"] < 2


def test_pairs_are_the_ratio_of_each_run_to_the_next(monkeypatch, capsys):
    monkeypatch.setattr(speed, "time_last_steps", lambda seed, steps: {"seconds": steps / 1000, "peak": 150})
    monkeypatch.setattr(speed, "ProcessPoolExecutor", lambda jobs, *_, **__: ThreadPoolExecutor(jobs))
    speed.main(["--only=endless"])
    assert cells(capsys.readouterr().out, "the last 1,000 of 100,000 steps")[1:3] == ["100.0 / 2.0", "50.00"]
