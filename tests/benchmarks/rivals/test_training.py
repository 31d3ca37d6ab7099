import inspect
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks import problems
from benchmarks.harness.trials import run
from benchmarks.problems.paper import FISHING_VARIANTS
from benchmarks.rivals.trained import TUNING_FILE, chosen, curve_row, trained_row
from benchmarks.rivals.training.runs import train
from benchmarks.rivals.training.tasks import SCALES, Task
from benchmarks.suites import tuning
from ondemand_agent import Step
from ondemand_envs import FishingEnv, TariffEnv, reference_returns
from ondemand_envs.fishing import true_lake

BASELINES = [("DQN", "fishing"), ("PPO", "tariff"), ("SAC", "tariff")]


def values_of(row, seed=0):
    (trial,) = row.trials([seed])
    return trial.function(**trial.settings)


@pytest.mark.parametrize(
    ("problem", "keywords", "real", "action", "real_action"),
    [
        ("fishing", {"random_means": True}, FishingEnv(days=6, random_means=True, lake_seed=4), 10, [0.25]),
        ("tariff", {"cycle": 0.5}, TariffEnv(days=6, cycle=0.5), [-1, 0, 0.5], [0, 0.5, 0.75]),
    ],
)
def test_a_task_is_played_and_scored_like_the_agents_problem(problem, keywords, real, action, real_action):
    task = Task(problem, 4, days=6, **keywords)
    (scaled,) = task.copies(1).envs
    observation, _ = real.reset(seed=1)
    days, steps = [scaled.reset(seed=1)[0][-1]], []
    for _ in range(6):
        following, reward, ended, *_ = real.step(real_action)
        steps.append(Step(observation, real_action, reward, following, ended))
        days.append(scaled.step(np.array(action))[0][-1])
    expected = problems.PROBLEMS[problem](4, days=6, **keywords).measure(steps)
    assert {**task.measure(scaled.earned), "steps": scaled.steps} == pytest.approx(expected)
    assert days == pytest.approx(SCALES[problem].last_day * np.linspace(-1, 1, 7))


@pytest.mark.parametrize("variant", FISHING_VARIANTS)
def test_the_grid_of_depths_does_not_hold_dqn_back(variant):
    env = FishingEnv(lake_seed=0, **variant)
    lake, depths = true_lake(env), np.linspace(0, 1, SCALES["fishing"].levels)
    earnings = lake.prices(np.arange(1, 366)) @ lake.expected_catch(depths).T
    assert earnings.max(axis=1).sum() > 0.995 * reference_returns(env).oracle


@pytest.mark.parametrize(("algorithm", "problem"), BASELINES)
@pytest.mark.parametrize(("episodes", "days"), [(1, 7), (10, 2)])
def test_training_takes_exactly_the_steps_of_its_episodes(algorithm, problem, episodes, days):
    assert values_of(trained_row("", algorithm, problem, episodes=episodes, days=days))["steps"] == episodes * days


@pytest.mark.parametrize(("algorithm", "problem"), BASELINES)
def test_the_librarys_defaults_keep_to_the_budget_too(algorithm, problem):
    assert train(algorithm, problem, 0, 3, {}, days=7)["steps"] == 21


def test_dqn_learns_where_to_fish():
    reference = reference_returns(FishingEnv(days=20))
    assert reference.random < 0.7 * reference.oracle
    assert values_of(trained_row("", "DQN", "fishing", episodes=20, days=20))["score"] > 0.9


def test_a_curve_ends_at_the_trained_policy_which_the_seed_decides():
    how = {"episodes": 3, "days": 10, "memory": 0.5}
    curve, row = values_of(curve_row("", "PPO", "tariff", **how)), trained_row("", "PPO", "tariff", **how)
    assert list(curve) == ["first return", "return after 1", "return after 2", "return after 3"]
    assert values_of(row)["return"] == curve["return after 3"] != values_of(row, seed=1)["return"]


def test_stored_trials_do_not_depend_on_the_agent():
    for file in Path(inspect.getfile(train)).parent.glob("*.py"):
        imports = [line.split()[1] for line in file.read_text().splitlines() if line.startswith(("from ", "import "))]
        own = [name for name in imports if name.startswith(("benchmarks", "ondemand"))]
        assert all(name.startswith(("benchmarks.rivals.training", "ondemand_envs")) for name in own)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trained_row("", "SAC", "fishing"), "SAC is not tuned for fishing"),
        (lambda: train("A2C", "tariff", 0, 1, {}), "Choose from DQN, PPO, SAC"),
        (lambda: train("PPO", "chess", 0, 1, {}), "Choose from fishing, tariff"),
        (lambda: train("PPO", "tariff", 0, 0, {}), "1 episode or more"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_tuning_records_every_candidate_and_the_best_is_used(tmp_path, capsys):
    file, candidates, variants = tmp_path / "tuning.jsonl", tuning.random_candidates(4), [{}, {"size_by_depth": True}]
    searches = [tuning.Search("DQN", "fishing", days, "first", candidates, variants) for days in (5, 10)]
    for only in ("fishing-5", "fishing-10", "fishing-5"):
        tuning.main(searches, ["--only", only, "--jobs", "1", "--store", str(tmp_path), "--output", str(file)])
    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [len(record["results"]) for record in records] == [2, 2, 2, 1] * 2
    assert "DQN/fishing-10/first" in capsys.readouterr().out

    def earned(tuned, seed, variant):
        return train("DQN", "fishing", seed, 1, tuned, days=10, **variant)["training return"]

    finalists = sorted(candidates, key=lambda tuned: -earned(tuned, 1000, {}))[:3]
    best = max(finalists, key=lambda tuned: earned(tuned, 1000, {}) + earned(tuned, 1001, variants[1]))
    assert chosen("DQN", "fishing", 9, "first", file) == chosen("DQN", "fishing", None, "first", file) == best


def test_a_candidate_that_soon_stops_exploring_is_recorded_but_not_chosen(tmp_path):
    hasty = {"learning_rate": 0.01, "gamma": 0.1, "exploration_decay": 0.9}
    idle = {"learning_rate": 0.0, "gamma": 0.1, "exploration_decay": 0.99}
    first, second = tuning.Search("DQN", "fishing", 1, "trained", [hasty, idle], [{}]).records(
        partial(run, folder=tmp_path)
    )
    assert (first["tuned"], first["chosen"], second["chosen"]) == (idle, True, False)
    assert second["results"] >= first["results"]


def test_a_failed_search_records_nothing(tmp_path):
    file, search = tmp_path / "tuning.jsonl", tuning.Search("DQN", "fishing", 5, "first", [{"speed": 1}], [{}])
    with pytest.raises(SystemExit, match="FAILED"):
        tuning.main([search], ["--jobs", "1", "--store", str(tmp_path), "--output", str(file)])
    assert not file.exists()


@pytest.mark.parametrize("search", tuning.SEARCHES, ids=lambda search: "-".join(map(str, search.subject.values())))
def test_the_committed_outcome_is_of_todays_candidates(search):
    records = map(json.loads, TUNING_FILE.read_text().splitlines())
    recorded = [record["tuned"] for record in records if search.subject.items() <= record.items()]
    assert sorted(recorded, key=str) == sorted(search.candidates, key=str)
