import made_up
import numpy as np
import pytest
from made_up import cells
from scipy import stats

from benchmarks.harness.measured import Measured, ratio_of_means
from benchmarks.harness.report import mean_interval
from benchmarks.rivals.paper import expect_returns
from benchmarks.suites import arms
from benchmarks.suites.comparison import algorithms
from benchmarks.suites.comparison import command as comparison
from benchmarks.suites.comparison.curves import episodes_to_match
from benchmarks.suites.comparison.size import FULL, Size
from ondemand_agent import EpsilonGreedy, Learned, TrustFactor
from ondemand_agent.planning.sb3 import ALGORITHM_NAMES
from ondemand_envs import FishingEnv, reference_returns

SECTIONS = {section.name: section for section in comparison.sections(FULL)}
SEEDS = range(6)


def measured(name):
    return Measured(SEEDS, {row.name: list(map(made_up.values, row.trials(SEEDS))) for row in SECTIONS[name].rows})


def column(results, row, measure="return"):
    return np.array([values[measure] for values in results.values[row]])


def interval(values):
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return (low + high) / 2, (high - low) / 2


def test_a_ratio_of_means_has_the_delta_methods_interval():
    rng = np.random.default_rng(0)
    bottom = rng.normal(50, 8, 12)
    top = 0.9 * bottom + rng.normal(0, 3, 12)
    gradient = np.array([1 / bottom.mean(), -top.mean() / bottom.mean() ** 2])
    margin = stats.t.ppf(0.975, 11) * np.sqrt(gradient @ np.cov(top, bottom) @ gradient / 12)
    assert mean_interval(ratio_of_means(top, bottom)) == pytest.approx((top.sum() / bottom.sum(), margin))


def test_the_fishing_tables_match_a_computation_by_hand():
    results = measured("fishing")
    tables = SECTIONS["fishing"].tables(results)
    names = list(dict.fromkeys(row.partition("/")[0] for row in results.values))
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


@pytest.mark.parametrize(("cell", "paper"), [("75 days, random means", "83.7%"), ("365 days, size by depth", "96.8%")])
def test_a_cell_quotes_its_own_figure_from_the_paper(cell, paper):
    assert cells(SECTIONS["fishing"].tables(measured("fishing"))["fishing-trained"], cell)[0] == paper


def test_tariff_scores_run_from_random_to_the_oracle_and_memory_has_only_returns():
    results = measured("tariff")
    tables = SECTIONS["tariff"].tables(results)
    shares = column(results, "cycle=0.5/trained SAC") / column(results, "cycle=0.5/expected", "oracle")
    assert cells(tables["tariff-scores"], "cycle=0.5")[3:] == [
        "{:.2f} ± {:.2f}".format(*interval(2 * shares - 1)),
        "0.60",
    ]
    assert "memory" not in tables["tariff-scores"]
    best = "{:,.0f} ± {:,.0f}".format(*interval(column(results, "memory=0.5/best constant")))
    assert cells(tables["tariff-returns"], "memory=0.5")[-2:] == [best, ""]


def test_the_ablation_pairs_each_change_with_the_default():
    results = measured("ablation")
    changed, default = (
        column(results, f"fishing, 75 days/{change}", "score").reshape(6, 4).mean(axis=1)
        for change in ("no exploration", "none")
    )
    low, high = stats.ttest_rel(changed, default).confidence_interval()
    line = cells(SECTIONS["ablation"].tables(results)["ablation"], "no exploration")
    assert line[1] == f"{(low + high) / 2:+.3f} ± {(high - low) / 2:.3f}"


@pytest.mark.parametrize(("ours", "expected"), [(0.1, "1"), (0.3, "2"), (0.6, "3 to 10"), (0.9, "more than 50")])
def test_episodes_to_match_are_known_only_between_rungs(ours, expected):
    curve = {episodes: np.array([score]) for episodes, score in {1: 0.2, 2: 0.4, 10: 0.7, 50: 0.5}.items()}
    assert episodes_to_match(curve, np.array([ours])) == expected


def test_the_curves_table_reads_the_ladder_in_numerical_order():
    line = cells(SECTIONS["curves"].tables(measured("curves"))["curves"], "fishing, 75 days")
    assert (line[0], line[2], line[4]) == ("DQN", "0.550 ± 0.000", "21 to 50")


def test_an_average_that_lacks_one_trial_is_blank():
    results = measured("fishing")
    results.values["75 days/default"][2] = {}
    tables = SECTIONS["fishing"].tables(results)
    assert [bool(cells(tables["fishing-oracle"], lake)[1]) for lake in ("75 days", "365 days", "average")] == [0, 1, 0]
    assert cells(tables["fishing-summary"], "default")[:2] == ["", ""]


def test_every_algorithm_has_a_row():
    assert {row.settings.get("algorithm") for row in SECTIONS["algorithms"].rows} == {*ALGORITHM_NAMES, None}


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
    monkeypatch.setattr(comparison, "QUICK", Size(1, 1, (1, 2), {"days": 2}, {"levels": 2}))
    monkeypatch.setattr(algorithms, "ALGORITHMS", ["A2C"])
    page = made_up.checkout(tmp_path)
    arguments = ["--quick", "--jobs=1", "--first-seed=1000", f"--store={tmp_path / 'store'}"]
    comparison.main(arguments, tmp_path)
    text = capsys.readouterr().out
    assert [line[3:] for line in text.splitlines() if line.startswith("## ")] == list(SECTIONS)
    assert cells(text, "2 days, random means")[0] == ""  # The paper has no figure for so short an episode.
    assert {file.name for file in tmp_path.iterdir()} == {"benchmarks", "docs", "plots", "store"}
    assert {file.name for file in tmp_path.glob("plots/quick/*")} == {"headline.png", "curves.png"}
    assert (page.read_text(), list(page.parent.iterdir())) == (made_up.PAGE, [page])
    stored = {file: file.stat().st_mtime_ns for file in tmp_path.glob("store/*")}
    comparison.main([*arguments, "--only=tariff"], tmp_path)
    assert capsys.readouterr().out in text
    assert {file: file.stat().st_mtime_ns for file in tmp_path.glob("store/*")} == stored
