import json
import re
import sys

import pytest
from made_up import cells
from scipy import stats

from benchmarks.harness.measured import Measured
from benchmarks.harness.provenance import ROOT, package_fingerprint
from benchmarks.harness.trials import Result
from benchmarks.problems import PROBLEMS
from benchmarks.suites import planner, scores, suite, unseen
from benchmarks.suites.arms import play_agent

ROWS = {row.name: row for row in suite.ROWS}
COLUMNS = ["measure", "random", "constant", "specialist", "oracle", "told", "told target", "blind", "blind target"]
CONSTANT_AGENT = """
class Agent:
    def __init__(self, observation_space, action_space, **told):
        self.price = action_space.low + {}

    def act(self, observation):
        return self.price

    def observe(self, *step):
        pass
"""


def measured(values, measure="return"):
    """Results with these `values` by row, one for each seed, where `None` is a failure."""

    def result(trial, value):
        return Result(trial, {}, 0, "no luck") if value is None else Result(trial, {measure: value}, 0)

    return Measured({name: list(map(result, ROWS[name].trials(range(len(own))), own)) for name, own in values.items()})


def lines(results):
    text = suite.SECTION.tables["suite"](results)
    body = [line for line in text.splitlines()[2:] if line.startswith("|")]
    return [dict(zip([*COLUMNS, "seeds"], cells(line, line.split()[1]), strict=True)) for line in body]


def test_a_share_of_the_specialist_is_taken_on_the_seeds_that_both_played():
    returns, share = lines(measured({"seats/specialist": [100, 200, 900], "seats/told": [96, 190]}))
    assert returns["told"] == f"143 ± {stats.t.ppf(0.975, 1) * 47:.0f}"
    assert (share["told"][:4], share["told target"], share["blind target"]) == ("0.95", "0.94 ✓", "0.77")
    assert share["seeds"] == "3, 2"


def test_the_regulator_is_judged_by_its_median_and_by_its_worst_seed():
    middle, worst = lines(measured({"regulator/told": [-9000, -140, -120, -110, -100, -90]}))
    assert (middle["told"], middle["told target"]) == ("-115 [-9000, -90]", "-130 ✓")
    assert (worst["told"], worst["told target"]) == ("-9000", "-5000 ✗")


def test_a_target_can_be_a_ceiling_or_a_share_of_the_seeds():
    (line,) = lines(measured({"pendulum/told": [50, 70, 90], "pendulum/blind": [70]}, "upright from"))
    assert (line["told target"], line["blind target"], line["seeds"]) == ("60 ✗", "80 ✓", "0, 3/1")
    (line,) = lines(measured({"car/told": [1, 1, 0], "car/blind": [1, 0]}, "goal"))
    assert (line["told"], line["told target"], line["blind target"]) == ("2 of 3", "80% ✗", "50% ✓")


def test_a_failure_shows_in_the_table_and_the_picture_and_meets_no_target():
    results = measured({"pole/told": [200, None], "pole/blind": [None], "river/random": [1]})
    _, line = lines(results)
    assert (line["told"], line["told target"], line["blind"]) == ("200 (1 FAILED)", "180 ✗", "(1 FAILED)")
    figure = suite.SECTION.plots["suite"](results)
    assert "FAILED trials: 2" in figure.get_suptitle()
    assert [axes.get_title() for axes in figure.axes] == ["river: return", "pole: return"]


@pytest.mark.parametrize("module", [suite, planner, unseen])
def test_every_row_has_a_line_and_every_target_a_row(module):
    names = {row.name for row in module.ROWS}
    assert {name.partition("/")[0] for name in names} == {line.problem for line in module.LINES}
    assert {f"{line.problem}/{arm}" for line in module.LINES for arm in line.targets} <= names


def test_fishing_tariffs_and_the_pendulum_share_their_trials_with_the_scores():
    ours, theirs = (
        {json.dumps(trial.identity(), sort_keys=True) for row in rows for trial in row.trials([0])}
        for rows in (suite.ROWS, scores.ROWS)
    )
    assert len(ours & theirs) == 2 * (4 + 4 + 1 + 1)


@pytest.mark.parametrize(
    ("problem", "how", "expected"),
    [
        ("pole", {}, {"reward", "termination"}),
        ("pole", {"known_reward": False}, {"history"}),
        ("network", {"known_reward": False}, {"limits"}),
        ("fishery", {"known_reward": False}, {"baseline"}),
        ("car", {"known_transition": True}, {"reward", "termination", "transition"}),
    ],
)
def test_an_agent_is_told_just_what_its_arm_says(problem, how, expected):
    told = set()

    class Spy:
        def __init__(self, observation_space, action_space, **options):
            told.update(name for name, value in options.items() if value is not None)
            self.act = lambda _: {"reboot": [0] * 10} if problem == "network" else action_space.sample()
            self.observe, self.learn_from = lambda *step: None, lambda steps: told.add("history")

    play_agent(problem, 1000, factory=Spy, steps=1, **how)
    assert told == {"horizon", "seed", *expected}


def test_a_transition_that_is_not_written_down_cannot_be_known():
    assert PROBLEMS["pole"](0).true_transition is None
    with pytest.raises(ValueError, match="Leave out known_transition"):
        play_agent("pole", 0, known_transition=True)


@pytest.fixture
def score_own(tmp_path, monkeypatch, capsys):
    """Writes my_agents.py, and returns the suite's told figure for an agent in it, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def score(source, factory, problem):
        (tmp_path / "my_agents.py").write_text(source)
        package_fingerprint.cache_clear()
        flags = [f"--only={problem}/told", "--seeds=1", "--jobs=1", f"--store={tmp_path / 'store'}"]
        try:
            suite.main([f"--agent={factory}", *flags], tmp_path)
        finally:
            sys.modules.pop("my_agents", None)
        return float(cells(capsys.readouterr().out, problem)[COLUMNS.index("told")].replace(",", ""))

    return score


def test_your_own_agent_is_scored_resumed_and_run_again_once_edited(score_own, tmp_path):
    figures = [score_own(CONSTANT_AGENT.format(markup), "my_agents:Agent", "seats") for markup in (0, 1, 0)]
    assert figures == [300, 600, 300]  # So cheap that every seat is sold.
    assert len(list(tmp_path.glob("store/*"))) == 2
    assert (tmp_path / "plots/suite.png").exists()


def test_the_manuals_agent_runs(score_own):
    page = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    (source,), (factory,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL), re.findall(r"--agent (my_\S+)", page)
    assert score_own(source, factory, "seats") > 300


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--agent=no_such_module:make"], "Give package.module:factory"),
        (["--agent=math:nothing"], "cannot be loaded"),
        (["--agent=math:pi"], "names no factory"),
        (["--agent=json.loads"], "names no factory"),
        (["--agent=json:loads", "--publish"], "Leave out"),
    ],
)
def test_a_bad_agent_is_refused_with_a_remedy(flags, remedy, capsys):
    with pytest.raises(SystemExit, match="2"):
        suite.main(flags)
    assert remedy in capsys.readouterr().err
