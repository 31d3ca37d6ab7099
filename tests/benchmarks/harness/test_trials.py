import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import cells
from scipy import stats
from toy_command import main

from benchmarks.harness import trials
from benchmarks.harness.provenance import ROOT, fingerprint
from benchmarks.harness.report import mean_interval
from benchmarks.harness.rows import Row
from benchmarks.harness.trials import Trial, run
from benchmarks.rivals.uniform import play_randomly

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


def test_a_trial_that_is_asked_for_twice_runs_once(tmp_path):
    results = run([Trial(toy, {"seed": seed}) for seed in (2, 1, 2)], 1, tmp_path)
    assert (CALLS, [result.values["score"] for result in results]) == ([(1, 1), (2, 1)], [2, 1, 2])


def test_a_failure_blanks_its_figure_and_is_tried_again(tmp_path, capsys):
    rows = [Row("shaky", toy, {}, [{}, {"fails_at": 2}]), Row("sound", toy, {})]
    for expected_calls in (6, 7):
        with pytest.raises(SystemExit, match="ZeroDivisionError: no luck"):
            main(rows, ["--jobs", "1", "--store", str(tmp_path)])
        assert len(CALLS) == expected_calls
        text = capsys.readouterr().out
        assert cells(text, "shaky") == [""]  # The seeds that are left would flatter it.
        assert cells(text, "sound")[0].startswith("1.000 ±")


def test_a_value_that_is_not_finite_is_a_failure(tmp_path):
    assert "finite" in run([Trial(toy, {"seed": 1, "scale": float("inf")})], 1, tmp_path)[0].error


@given(st.integers(2, 60), st.floats(0.5, 0.99), st.integers(0, 100))
def test_intervals_match_scipy(count, level, seed):
    values = np.random.default_rng(seed).normal(3, 2, count)
    mean, margin = mean_interval(values.tolist(), level)
    expected = stats.ttest_1samp(values, 0).confidence_interval(level)
    assert (mean - margin, mean + margin) == pytest.approx(tuple(expected))


def test_the_interval_is_over_seeds_and_not_variants(tmp_path, capsys):
    main([Row("toy", toy, {}, [{"shift": -10}, {"shift": 10}])], ["--jobs=1", f"--store={tmp_path}"])
    assert cells(capsys.readouterr().out, "toy") == [f"1.000 ± {stats.t.ppf(0.975, 2) / np.sqrt(3):.3f}"]


def test_the_command_line_picks_rows_and_seeds(tmp_path, capsys):
    rows = [Row(name, toy, {"scale": scale}) for scale, name in enumerate(["a/One", "a/two", "b/three"])]
    main(rows, ["--only=one", "--only=b/", "--seeds=2", "--first-seed=7", "--jobs=1", f"--store={tmp_path}"])
    assert CALLS == [(7, 0), (7, 2), (8, 0), (8, 2)]
    assert cells(capsys.readouterr().out, "b/three")[0].startswith("15.000")


@pytest.mark.parametrize(("arguments", "remedy"), [(["--only", "x"], "toy: toy"), (["--seeds", "0"], "from 1")])
def test_the_command_line_refuses_with_a_remedy(arguments, remedy, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([Row("toy", toy, {})], arguments)
    assert remedy in capsys.readouterr().err


def test_the_fingerprint_ignores_comments_and_not_values(tmp_path):
    def of(source):
        (tmp_path / "trial.py").write_text(source)
        return fingerprint.__wrapped__(tmp_path / "trial.py", tmp_path)

    assert of("def f():\n    return 0") == of("def f( ):\n    return 0  # Yes.")
    assert len({of(f"x = {value}") for value in ("0", "0.0", "False", "None", "''", "[]", "()")}) == 7


@pytest.mark.parametrize(("folder", "matters"), [("rivals", False), ("suites", True)])
def test_an_edit_to_the_agent_leaves_only_the_rivals_trials_valid(folder, matters, tmp_path):
    trial, agent = tmp_path / "benchmarks" / folder / "trial.py", tmp_path / "ondemand_agent.py"
    trial.parent.mkdir(parents=True)
    trial.write_text("from ondemand_agent import Step")
    agent.write_text("")
    before = fingerprint.__wrapped__(trial, tmp_path)
    agent.write_text("changed = True")
    assert (fingerprint.__wrapped__(trial, tmp_path) != before) == matters
