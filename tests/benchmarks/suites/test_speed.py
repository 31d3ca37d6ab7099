import pytest
from made_up import cells

from benchmarks.harness import command
from benchmarks.harness.trials import Result
from benchmarks.suites import speed, timings
from benchmarks.suites.arms import play_agent


def test_each_run_is_set_against_the_next_and_none_is_kept(monkeypatch, capsys, tmp_path):
    stores = []

    def run(trials, jobs, store, scheduler):
        stores.append(store)
        return [Result(trial, {"seconds": trial.settings["steps"] / 1000, "peak": 150}, 0) for trial in trials]

    monkeypatch.setattr(command, "run", run)
    speed.main(["--only=endless"], tmp_path)
    text = capsys.readouterr().out
    assert cells(text, "endless")[1:] == ["the second 1,000", "50.00", "100.0 / 2.0", "150 / 150"]
    assert "rivals" not in text
    assert not stores[0].exists()


@pytest.mark.slow
def test_a_fresh_process_plays_the_episode_that_is_scored():
    row = speed.SECTION.rows[0]
    timed = row.function(**{**row.settings, "days": 3}, seed=1000)
    assert timed["return"] == play_agent("fishing", 1000, days=3)["return"]
    assert 20 < timed["peak"] < 2000


def test_training_is_timed_with_the_tuned_settings():
    settings = {**speed.SECTION.rows[1].settings, "days": 3, "episodes": 2}
    assert settings.pop("function").endswith(":time_training")
    assert settings["tuned"]
    assert timings.time_training(seed=1000, **settings)["steps"] == 6


def test_wide_and_long_runs_work_at_a_tiny_size(monkeypatch):
    monkeypatch.setattr(timings, "_HISTORY", 5)
    assert timings.time_first_act(1000, "100 actions")["seconds"] > 0
    assert timings.time_last_steps(1000, steps=6, timed=2)["seconds"] > 0
