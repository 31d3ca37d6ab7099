import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import problems
from benchmarks.harness import trials
from benchmarks.harness.command import main
from benchmarks.harness.profiling import STAGES, stage_of
from benchmarks.harness.provenance import ROOT, fingerprint
from benchmarks.harness.report import mean_interval, report
from benchmarks.harness.rows import Row
from benchmarks.harness.trials import Trial, run
from benchmarks.rivals.paper import play_best_tariffs
from benchmarks.rivals.uniform import play_randomly
from benchmarks.suites import algorithms, arms, generality, scores, speed, timings
from ondemand_agent import EpsilonGreedy, Known, Learned, TrustFactor
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES
from ondemand_envs import reference_returns

SEED = 1000
CALLS = []


def toy(seed, scale=1.0, shift=0.0, fails_at=None):
    CALLS.append((seed, scale))
    if seed == fails_at:
        raise ZeroDivisionError("no luck")
    return {"score": scale * seed + shift}


def stoppable(seed):
    if len(CALLS) == 2:
        raise KeyboardInterrupt
    return toy(seed)


@pytest.fixture(autouse=True)
def _forget_calls():
    CALLS.clear()


def cells(text, name):
    (line,) = (line for line in text.splitlines() if line.startswith(f"| {name} "))
    return [cell.strip() for cell in line.split("|")[1:-1]]


def test_low_seeds_run_first_and_results_keep_their_order(tmp_path):
    results = run([Trial(toy, {"seed": seed, "scale": scale}) for scale in (1, 10) for seed in (1, 2)], 1, tmp_path)
    assert CALLS == [(1, 1), (1, 10), (2, 1), (2, 10)]
    assert [result.values["score"] for result in results] == [1, 2, 10, 20]


def test_a_stopped_run_resumes(tmp_path):
    planned = [Trial(stoppable, {"seed": seed}) for seed in range(4)]
    with pytest.raises(KeyboardInterrupt):
        run(planned, 1, tmp_path)
    CALLS.clear()
    results = run(planned, 1, tmp_path)
    assert CALLS == [(2, 1), (3, 1)]
    assert [result.values["score"] for result in results] == [0, 1, 2, 3]
    assert run(planned, 1, tmp_path) == results


def test_an_unreadable_result_is_measured_again(tmp_path):
    run([Trial(toy, {"seed": 3})], 1, tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_text(file.read_text()[:20])
    assert run([Trial(toy, {"seed": 3})], 1, tmp_path)[0].values == {"score": 3}
    assert json.loads(file.read_text())["settings"] == {"seed": 3}


@pytest.mark.parametrize("change", ["settings", "function", "versions", "source"])
def test_results_of_anything_else_are_not_mixed_in(change, tmp_path, monkeypatch):
    run([Trial(toy, {"seed": 1})], 1, tmp_path)
    if change == "versions":
        monkeypatch.setattr(trials, "versions", lambda: {"numpy": "0.1"})
    if change == "source":
        monkeypatch.setattr(trials, "fingerprint", lambda module: "edited")
    settings = {"seed": 1, "scale": 2} if change == "settings" else {"seed": 1}
    run([Trial(stoppable if change == "function" else toy, settings)], 1, tmp_path)
    assert len(CALLS) == 2


@pytest.mark.parametrize(
    ("edited", "matters"),
    [("trial.py", True), ("pack/__init__.py", True), ("pack/near.py", True), ("far.py", True), ("pack/idle.py", False)],
)
def test_the_fingerprint_covers_just_what_a_trial_imports(edited, matters, tmp_path):
    (tmp_path / "pack").mkdir()
    sources = {"trial.py": "from pack import near", "pack/near.py": "def late():\n    import far, trial, json"}
    for name in ("trial.py", "pack/__init__.py", "pack/near.py", "pack/idle.py", "far.py"):
        (tmp_path / name).write_text(sources.get(name, ""))
    before = fingerprint.__wrapped__(tmp_path / "trial.py", tmp_path)
    (tmp_path / edited).write_text(sources.get(edited, "") + "\nchanged = True")
    assert (fingerprint.__wrapped__(tmp_path / "trial.py", tmp_path) != before) == matters


def test_the_code_has_no_relative_import_for_the_fingerprint_to_miss():
    files = [file for name in ("ondemand_agent", "ondemand_envs", "benchmarks") for file in (ROOT / name).rglob("*.py")]
    assert files
    assert not [file for file in files for line in file.read_text().splitlines() if line.strip().startswith("from .")]


def test_a_worker_with_other_code_is_refused(tmp_path, monkeypatch):
    prints = iter(["at the start", "in the worker"])
    monkeypatch.setattr(trials, "fingerprint", lambda module: next(prints))
    (result,) = run([Trial(toy, {"seed": 1})], 1, tmp_path)
    assert "other code" in result.error
    assert not CALLS


def test_workers_give_what_one_process_gives(tmp_path):
    planned = Row("", play_randomly, {"problem": "fishing", "days": 5}).trials(range(SEED, SEED + 4))
    alone, shared = (run(planned, jobs, tmp_path / str(jobs)) for jobs in (1, 2))
    assert [result.values for result in alone] == [result.values for result in shared]
    assert len({result.values["score"] for result in shared}) == 4


def test_a_failure_is_reported_and_tried_again(tmp_path, capsys):
    rows = [Row("shaky", toy, {}, seeds=3, variants=[{}, {"fails_at": 2}]), Row("lost", toy, {"fails_at": 0}, seeds=1)]
    for expected_calls in (7, 9):
        with pytest.raises(SystemExit, match="1"):
            main("", rows, ["--jobs", "1", "--store", str(tmp_path)])
        assert len(CALLS) == expected_calls
        text = capsys.readouterr().out
        assert cells(text, "shaky")[2].startswith("0.500 ±")  # Half of seed 2 would bias the mean.
        assert cells(text, "shaky")[4] == "5, and 1 FAILED"
        assert cells(text, "lost")[4] == "0, and 1 FAILED"
        assert text.count("ZeroDivisionError: no luck") == 2


def test_a_value_that_is_not_finite_is_a_failure(tmp_path):
    assert "finite" in run([Trial(toy, {"seed": 1, "scale": float("inf")})], 1, tmp_path)[0].error


@given(st.integers(2, 60), st.floats(0.5, 0.99), st.integers(0, 100))
def test_intervals_match_scipy(count, level, seed):
    values = np.random.default_rng(seed).normal(3, 2, count)
    mean, margin = mean_interval(values.tolist(), level)
    expected = stats.ttest_1samp(values, 0).confidence_interval(level)
    assert (mean - margin, mean + margin) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("lower_is_better", "worst"), [(False, "-9.000 (seed 1, shift=-10)"), (True, "13.000 (seed 3, shift=10)")]
)
def test_the_interval_is_over_seeds_and_the_worst_over_runs(lower_is_better, worst, tmp_path):
    row = Row("toy", toy, {"scale": 1}, variants=[{"shift": -10}, {"shift": 10}], lower_is_better=lower_is_better)
    text = report([(row, run(row.trials([1, 2, 3]), 1, tmp_path))])
    assert cells(text, "toy")[2:5] == [f"2.000 ± {stats.t.ppf(0.975, 2) / np.sqrt(3):.3f}", worst, "6"]


def test_the_command_line_picks_rows_and_seeds(tmp_path, capsys):
    rows = [Row(name, toy, {"scale": scale}) for scale, name in enumerate(["a/One", "a/two", "b/three"])]
    main("", rows, ["--only=one", "--only=b/", "--seeds=2", "--first-seed=7", "--jobs=1", f"--store={tmp_path}"])
    assert CALLS == [(7, 0), (7, 2), (8, 0), (8, 2)]
    assert cells(capsys.readouterr().out, "b/three")[2].startswith("15.000")


@pytest.mark.parametrize(("arguments", "remedy"), [(["--only", "x"], "Choose from toy"), (["--seeds", "0"], "from 1")])
def test_the_command_line_refuses_with_a_remedy(arguments, remedy, capsys):
    with pytest.raises(SystemExit, match="2"):
        main("", [Row("toy", toy, {})], arguments)
    assert remedy in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "name", "size"),
    [
        (scores, "planner/fishing-75/blind-learned", {"days": 5}),
        (scores, "planner/tariff-cycle/declared-known", {"days": 7}),
        (scores, "planner/tariff-memory/blind-known", {"days": 3}),
        (scores, "best-constant/tariff-memory", {"days": 5, "levels": 3}),
        (scores, "planner/pendulum/blind-known", {"steps": 5}),
        (algorithms, "paper/fishing-75/DQN", {"days": 5}),
        (generality, "CartPole/agent", {"steps": 4}),
        (generality, "MountainCarContinuous/agent", {"steps": 4}),
        (generality, "CliffWalking/agent", {"steps": 4}),
    ],
)
def test_rows_run_at_a_tiny_size(command, name, size, tmp_path):
    (row,) = (row for row in command.ROWS if row.name == name)
    row = replace(row, settings={**row.settings, **size}, variants=row.variants[-1:])
    (result,) = run(row.trials([SEED]), 1, tmp_path)
    assert result.error is None
    assert result.values["steps"] == size.get("days", size.get("steps"))
    assert cells(report([(row, [result])]), name)[2] == f"{result.values[row.measure]:,.{row.digits}f}"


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
    speed.main(["--only=environments", f"--first-seed={SEED}"])
    text = capsys.readouterr().out
    assert [line for line in text.splitlines() if line.startswith("##")] == ["## environments"]
    assert cells(text, "Pendulum-v1")[2] == "1.00"
    assert all(name in text for name in gym.registry if name.startswith("OnDemand"))


def test_speed_sections_share_runs_and_outlive_a_failure(monkeypatch, capsys):
    def time_agent(seed, days, species=5):
        toy(seed, days)
        return {"seconds": days / (20 - species), "peak": 100 + days, "growth": days, "score": 0.5}

    monkeypatch.setattr(speed, "time_agent", time_agent)
    monkeypatch.setattr(speed, "ProcessPoolExecutor", lambda jobs, **_: ThreadPoolExecutor(jobs))
    with pytest.raises(SystemExit, match="1"):
        speed.main(["--only=length", "--only=width", "--days=30"])
    text = capsys.readouterr().out
    assert CALLS == [(0, 30), (0, 300), (0, 30)]
    assert cells(text, "blind, 300 days")[1:] == ["20.0 (10×)", "400.0 (3.08×)", "300.0 (10×)", "0.500"]
    assert "ZeroDivisionError" in text.partition("## width")[2]
