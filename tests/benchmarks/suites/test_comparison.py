import json

import made_up
import numpy as np
import pytest
from made_up import cells
from scipy import stats

from benchmarks.harness.measured import Measured, ratio_of_means
from benchmarks.harness.report import mean_interval
from benchmarks.harness.trials import Trial, run
from benchmarks.rivals.paper import expect_returns
from benchmarks.suites import algorithms, arms, scores
from benchmarks.suites.comparison import FULL, Size, sections
from benchmarks.suites.comparison import command as comparison
from benchmarks.suites.comparison.curves import episodes_to_match
from ondemand_agent import EpsilonGreedy, Learned, TrustFactor
from ondemand_envs import FishingEnv, reference_returns

SECTIONS = {section.name: section for section in sections(FULL)}
SEEDS = range(6)
CALLS = []


def measured(name, **how):
    return Measured({row.name: made_up.runner(**how)(row.trials(SEEDS)) for row in SECTIONS[name].rows})


def column(results, row, measure="return"):
    return np.array([result.values[measure] for result in results.results[row]])


def interval(values):
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return (low + high) / 2, (high - low) / 2


def identities(rows):
    return {json.dumps(trial.identity(), sort_keys=True) for row in rows for trial in row.trials([0])}


def test_a_ratio_of_means_has_the_delta_methods_interval():
    rng = np.random.default_rng(0)
    bottom = rng.normal(50, 8, 12)
    top = 0.9 * bottom + rng.normal(0, 3, 12)
    gradient = np.array([1 / bottom.mean(), -top.mean() / bottom.mean() ** 2])
    margin = stats.t.ppf(0.975, 11) * np.sqrt(gradient @ np.cov(top, bottom) @ gradient / 12)
    shares = ratio_of_means({**dict(enumerate(top)), 99: 1e6}, dict(enumerate(bottom)))  # Seed 99 has no partner.
    assert mean_interval(list(shares.values())) == pytest.approx((top.sum() / bottom.sum(), margin))


def test_the_fishing_tables_match_a_computation_by_hand():
    results = measured("fishing")
    tables = SECTIONS["fishing"].render(results)
    names = list(dict.fromkeys(row.partition("/")[0] for row in results.results))
    ours, trained = (np.array([column(results, f"{n}/{arm}") for n in names]) for arm in ("default", "trained DQN"))
    oracle = np.array([column(results, f"{name}/expected", "oracle") for name in names])
    assert ours.shape == (8, 6)
    mean, margin = interval(100 * (ours / oracle).mean(axis=0))
    assert cells(tables["fishing-oracle"], "average")[1] == f"{mean:.1f}% ± {margin:.1f}"
    assert cells(tables["fishing-returns"], names[5])[4] == "{:,.0f} ± {:,.0f}".format(*interval(trained[5]))
    paper, _, default, *_ = cells(tables["fishing-trained"], "average")
    assert paper == "94.0%"
    assert default.startswith(f"{(ours.sum(axis=1) / trained.sum(axis=1)).mean():.1%} ± ")
    assert cells(tables["fishing-summary"], "trained DQN")[2:] == ["15,000 / 15,000", "9.0 / 9.0"]
    assert all("Seeds: 6." in text for text in tables.values())


@pytest.mark.parametrize(("cell", "paper"), [("75 days, random means", "83.7%"), ("365 days, size by depth", "96.8%")])
def test_a_cell_quotes_its_own_figure_from_the_paper(cell, paper):
    assert cells(SECTIONS["fishing"].render(measured("fishing"))["fishing-trained"], cell)[0] == paper


def test_tariff_scores_run_from_random_to_the_oracle_and_memory_has_only_returns():
    results = measured("tariff")
    tables = SECTIONS["tariff"].render(results)
    shares = column(results, "cycle=0.5/trained SAC") / column(results, "cycle=0.5/expected", "oracle")
    assert cells(tables["tariff-scores"], "cycle=0.5")[3:] == [
        "{:.2f} ± {:.2f}".format(*interval(2 * shares - 1)),
        "0.60",
    ]
    assert "memory" not in tables["tariff-scores"]
    best = "{:,.0f} ± {:,.0f}".format(*interval(column(results, "memory=0.5/best constant")))
    assert cells(tables["tariff-returns"], "memory=0.5")[-2:] == [best, "unknown"]


def test_the_ablation_pairs_each_change_with_the_default():
    results = measured("ablation")
    changed, default = (
        column(results, f"fishing, 75 days/{change}", "score").reshape(6, 4).mean(axis=1)
        for change in ("no exploration", "none")
    )
    low, high = stats.ttest_rel(changed, default).confidence_interval()
    line = cells(SECTIONS["ablation"].render(results)["ablation"], "no exploration")
    assert line[1] == f"{(low + high) / 2:+.3f} ± {(high - low) / 2:.3f}"


@pytest.mark.parametrize(("ours", "expected"), [(0.1, "1"), (0.3, "2"), (0.6, "3 to 10"), (0.9, "more than 50")])
def test_episodes_to_match_are_known_only_between_rungs(ours, expected):
    curve = {episodes: {0: score, 1: -9.0} for episodes, score in {1: 0.2, 2: 0.4, 10: 0.7, 50: 0.5}.items()}
    assert episodes_to_match(curve, {0: ours}) == expected  # We have no seed 1 to compare with.


def test_the_curves_table_reads_the_ladder_in_numerical_order():
    line = cells(SECTIONS["curves"].render(measured("curves"))["curves"], "fishing, 75 days")
    assert (line[0], line[2], line[4]) == ("DQN", "0.550 ± 0.000", "21 to 50")


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("name", SECTIONS)
def test_failures_show_in_every_table_and_plot(name, everything):
    results = measured(name, fails=lambda trial: everything or (trial.seed == 2 and "declared" in trial.settings))
    for text in SECTIONS[name].render(results).values():
        assert ("| FAILED" if everything else "(1 FAILED)") in text
        assert text.count("`ValueError: no luck`") == len(results.failures)
    for plot in SECTIONS[name].plots.values():
        assert f"FAILED trials: {len(results.failures)}" in plot(results).get_suptitle()


@pytest.mark.parametrize(
    ("name", "shared"), [("fishing", 8 * 3), ("tariff", 3 * 2 + 1), ("curves", 3), ("ablation", 2 * (4 + 1))]
)
def test_sections_share_their_trials_with_the_scores(name, shared):
    assert len(identities(SECTIONS[name].rows) & identities(scores.ROWS)) == shared


def test_the_papers_method_is_shared_with_the_table_of_algorithms():
    assert len(identities(SECTIONS["fishing"].rows) & identities(algorithms.ROWS)) == 2


def counted(seed):
    CALLS.append(seed)
    return {"score": seed}


def test_a_trial_that_is_asked_for_twice_runs_once(tmp_path):
    results = run([Trial(counted, {"seed": seed}) for seed in (2, 1, 2)], 1, tmp_path)
    assert (CALLS, [result.values["score"] for result in results]) == ([1, 2], [2, 1, 2])


def test_each_ablation_changes_just_one_thing(monkeypatch):
    told, build = [], arms.OnDemandAgent
    monkeypatch.setattr(arms, "OnDemandAgent", lambda *spaces, **kw: told.append(kw) or build(*spaces, **kw))
    for row in SECTIONS["ablation"].rows[:7]:
        row.function(**{**row.settings, "days": 1}, seed=1000)
    default, *changed = ({**options, "reward": options["reward"] is not None} for options in told)
    differences = [
        {key: options.get(key) for key in {*default, *options} if options.get(key, ...) != default.get(key, ...)}
        for options in changed
    ]
    assert differences == [
        {"transition": {**default["transition"], "catch": Learned(["action"], warp=True)}},
        {"exploration": EpsilonGreedy()},
        {"exploration": None},
        {"replan": TrustFactor()},
        {"transition": None},
        {"reward": False},
    ]


def test_references_are_for_the_lake_that_the_agent_meets():
    lake = {"days": 2, "random_means": True}
    expected, played = expect_returns("fishing", 1001, **lake), arms.play_agent("fishing", 1001, **lake)
    assert expected["random"] == reference_returns(FishingEnv(lake_seed=1001, **lake)).random
    assert played["return"] / expected["oracle"] == played["score"]


@pytest.mark.slow
def test_quick_runs_every_arm_resumes_and_publishes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(comparison, "QUICK", Size(1, 1, (1, 2), {"days": 2}, {"levels": 2}, " --quick"))
    page = made_up.checkout(tmp_path)
    arguments = ["--quick", "--jobs=1", "--first-seed=1000", f"--store={tmp_path / 'store'}"]
    comparison.main(arguments, tmp_path)
    text = capsys.readouterr().out
    assert [line[3:] for line in text.splitlines() if line.startswith("## ")] == list(SECTIONS)
    assert "FAILED" not in text
    assert cells(text, "2 days, random means")[0] == ""  # The paper has no figure for so short an episode.
    assert {file.name for file in tmp_path.iterdir()} == {"docs", "plots", "store"}
    assert {file.name for file in tmp_path.glob("plots/quick/*")} == {"headline.png", "curves.png"}
    assert (page.read_text(), list(page.parent.iterdir())) == (made_up.PAGE, [page])
    stored = {file: file.stat().st_mtime_ns for file in tmp_path.glob("store/*")}
    comparison.main([*arguments, "--only=tariff"], tmp_path)
    assert capsys.readouterr().out in text
    assert {file: file.stat().st_mtime_ns for file in tmp_path.glob("store/*")} == stored


def test_quick_refuses_to_publish(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        comparison.main(["--quick", "--publish"], tmp_path)
    assert "Leave out" in capsys.readouterr().err
