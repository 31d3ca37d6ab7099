"""`compare` in a repository of its own, whose agent is a few lines that load at once."""

import json
import re
import shlex
import subprocess

import pytest
from scipy.stats import ttest_rel

from benchmarks.yardstick import cases, runs
from benchmarks.yardstick.command import main
from benchmarks.yardstick.problem import Family, Scale
from benchmarks.yardstick.report import Pair, report
from benchmarks.yardstick.runs import Run, Task

AGENT = """
from types import SimpleNamespace

from benchmarks.yardstick.ridge import RidgePlanner


def Known(function):
    return SimpleNamespace(function=function)


class OnDemandAgent(RidgePlanner):
    pass
"""
FEW = ["--only=table", "--seeds=2", "--told", "--jobs=1"]


def git(root, *arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments], cwd=root, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for folder in ("ondemand_agent", "docs", "benchmarks/results"):
        (root / folder).mkdir(parents=True)
    (root / "ondemand_agent/__init__.py").write_text(AGENT)
    for command in ("init -q", "add .", "commit -qm first"):
        git(root, *command.split())
    return root


@pytest.fixture
def root(repository):
    yield repository
    (repository / "ondemand_agent/__init__.py").write_text(AGENT)


def acts_by(root, statement):
    (root / "ondemand_agent/__init__.py").write_text(AGENT.replace("pass", f"def act(self, seen): {statement}"))


def line(text, name):
    return re.split(r"\s{2,}", next(row for row in text.splitlines() if row.startswith(name)))[1:]


def test_a_commit_equals_itself_and_its_results_serve_every_worktree(root, tmp_path, capsys, monkeypatch):
    main(FEW, root)
    printed = capsys.readouterr().out
    count, new, old, gain, *_, ridge = line(printed, "told, generated")
    assert (count, old, ridge, gain) == ("2", new, new, "+0.000 ± 0.000")

    git(root, "worktree", "add", "-q", "--detach", tmp_path / "other")
    (tmp_path / "other/README.md").write_text("An edit that changes no result.")
    monkeypatch.setattr(runs, "in_workers", lambda calls, *_: pytest.fail("It ran again.") if calls else [])
    main(FEW, tmp_path / "other")
    assert capsys.readouterr().out == printed


def test_an_uncommitted_edit_is_the_new_side_and_its_worst_run_can_be_replayed(root, capsys):
    acts_by(root, "return 0")
    main(FEW, root)
    printed = capsys.readouterr().out
    _, new, old, *_, ridge = line(printed, "told, generated")
    assert new != old == ridge
    worst, command = re.search(r"new +(\S+), old +\S+  python -m benchmarks compare (.*)", printed).groups()
    main(shlex.split(command), root)
    assert f"new scores {worst}," in capsys.readouterr().out
    assert len(list((root / "plots").glob("generated-table-*-told.png"))) == 1


def test_a_cpu_ratio_across_runs_is_marked_until_both_sides_are_timed_again(root, capsys):
    main(FEW, root)
    acts_by(root, "return 1")
    for flags, is_marked in (([], True), (["--retime"], False), ([], False)):
        capsys.readouterr()
        main(FEW + flags, root)
        printed = capsys.readouterr().out
        assert line(printed, "told, generated")[5].startswith("~") == ("--retime" in printed) == is_marked


@pytest.mark.parametrize(("statement", "cause"), [("1 / 0", "ZeroDivisionError"), ("return 99", "is not in")])
def test_a_crash_has_the_worst_score_and_is_named(statement, cause, root, capsys):
    acts_by(root, statement)
    main(FEW, root)
    printed = capsys.readouterr().out
    assert line(printed, "told, generated")[1] == "-1.00"
    assert cause in printed


def test_a_report_is_published_with_every_run(root, monkeypatch):
    monkeypatch.setitem(cases.SEEDS, "report", {"generated": 2})
    monkeypatch.setitem(cases.GROUPS, "generated", [f for f in cases.GROUPS["generated"] if f.name == "table"])
    (root / "docs/results.md").write_text("Before.\n<!-- table: yardstick -->\n<!-- end of table -->\nAfter.")
    main(["--report", "--publish", "--jobs=1"], root)
    _, *records = map(json.loads, (root / "benchmarks/results/yardstick.jsonl").read_text().splitlines())
    told = [record["scores"]["new"] for record in records if record["problem"].endswith("told")]
    assert [record["problem"] for record in records[::2]] == ["generated/table:0:told", "generated/table:1:told"]
    row = rf"generated, told +\| 2 +\| {sum(told) / 2:.2f} ±"
    assert re.fullmatch(
        rf"Before.*{row}.*--report`, on .*After\.", (root / "docs/results.md").read_text("utf-8"), re.DOTALL
    )


def test_tuning_never_meets_what_is_reported():
    tuning, reported = cases.choose("plain") + cases.choose("full"), cases.choose("report", seeds=1000)
    assert max(case.seed for case in reported) < min(case.seed for case in tuning)
    assert not {case.family.name for case in tuning} & {family.name for family in cases.GROUPS["held-out"]}
    names = [family.name for group in cases.GROUPS.values() for family in group]
    assert len(names) == len(set(names))


def test_families_weigh_alike_and_the_interval_is_the_paired_t_tests():
    scores = {"a": [(0.9, 0.1), (0.7, 0.3), (0.8, 0.2)], "b": [(0.5, 0.4)], "c": [(-0.2, 0.0)]}
    pairs = [
        Pair(
            Task(cases.Case("g", Family(name, None), seed), "told", seed, Scale(0, 0, 2, 1)),
            Run(new, 3),
            Run(old, 2),
            Run(0),
        )
        for name, own in scores.items()
        for seed, (new, old) in enumerate(own)
    ]
    low, high = ttest_rel([0.8, 0.5, -0.2], [0.2, 0.4, 0.0]).confidence_interval()
    gain = f"{(low + high) / 2:+.3f} ± {(high - low) / 2:.3f}"
    assert line(report(pairs, str), "told, g") == [
        "5",
        "0.37",
        "0.20",
        gain,
        "33% / 0%",
        "1.50",
        "15 / 10",
        "0.50",
        "0.00",
    ]


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("nowhere", "Give a hash"),
        ("--only=nothing", "Choose from: generated"),
        ("--only=held-out", "The plain set has no held-out"),
        ("--agent=no.such:thing", "Give package.module:factory"),
        ("--seeds=0", "from 1 to"),
        ("--replay=table", "FAMILY:SEED:MODE"),
        ("--replay=table:3:told", "go with --report"),
        ("--publish", "Give --report"),
        ("--report --publish --told", "at most --seeds and --only"),
    ],
)
def test_bad_flags_are_refused_with_the_remedy(flags, remedy, root, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(flags.split(), root)
    assert remedy in capsys.readouterr().err
