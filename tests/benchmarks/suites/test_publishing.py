import json
import re
import shutil

import made_up
import pytest

from benchmarks.harness import command
from benchmarks.harness.measured import Measured
from benchmarks.harness.provenance import ROOT, versions
from benchmarks.harness.published import IMAGES, PAGE, RESULTS, rewrite_docs
from benchmarks.harness.sections import Section
from benchmarks.suites import speed
from benchmarks.suites.comparison import command as comparison
from benchmarks.suites.comparison.size import FULL
from benchmarks.suites.records import command as records
from benchmarks.yardstick import publish

COMMANDS = {"comparison": comparison.sections(FULL), "records": records.SECTIONS, "speed": [speed.SECTION]}


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "run", made_up.runner())
    return made_up.checkout(tmp_path)


def test_the_docs_hold_what_the_committed_results_give(tmp_path, monkeypatch):
    monkeypatch.setattr(Section, "draw", lambda *_: None)
    shutil.copytree(ROOT / RESULTS, tmp_path / RESULTS)
    (tmp_path / PAGE).parent.mkdir()
    shutil.copy(ROOT / PAGE, tmp_path / PAGE)
    for name, sections in COMMANDS.items():
        for section in sections:
            if (ROOT / RESULTS / f"{section.name}.jsonl").exists():
                rewrite_docs(f"python -m benchmarks {name}", section, tmp_path)
    for file in tmp_path.rglob("*.md"):
        assert file.read_bytes() == (ROOT / file.relative_to(tmp_path)).read_bytes()


def test_every_marker_names_a_table():
    known = {name for sections in COMMANDS.values() for own in sections for name in own.tables(Measured([0], {}))}
    assert set() < set(re.findall(r"<!-- table: (\S+)", (ROOT / PAGE).read_text("utf-8"))) <= {*known, publish.NAME}


def test_publishing_writes_a_sections_trials_tables_and_plots_and_leaves_the_rest(page, tmp_path, capsys):
    comparison.main(["--only=fishing", "--seeds=2", "--first-seed=4", "--publish"], tmp_path)
    printed, text = capsys.readouterr().out, page.read_text("utf-8")
    filled = re.search("fishing-trained -->(.*?)<!--", text, re.DOTALL)[1]
    assert text.replace(filled, "") == made_up.PAGE
    table, origin = filled.strip().split("\n\n")
    assert origin == "`python -m benchmarks comparison --only fishing --seeds 2 --first-seed 4`, on Abacus."
    assert table in printed
    assert table in (tmp_path / RESULTS / "fishing.md").read_text("utf-8")
    setup, *_, last = map(json.loads, (tmp_path / RESULTS / "fishing.jsonl").read_text().splitlines())
    assert (setup["function"], setup["versions"]) == ("arms.play_agent", versions())
    assert (last["settings"]["seed"], last["setup"]) == (5, 2)
    assert [file.name for file in (tmp_path / IMAGES).iterdir()] == ["headline.png"]


def test_a_section_with_a_failure_is_not_published_and_the_others_are(page, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "run", made_up.runner(lambda trial: trial.seed == 1 and "warp" in trial.settings))
    with pytest.raises(SystemExit, match="no luck"):
        comparison.main(["--only=ablation", "--only=tariff", "--seeds=2", "--publish"], tmp_path)
    assert {file.stem for file in (tmp_path / RESULTS).iterdir()} == {"tariff"}
    assert page.read_text() == made_up.PAGE


def test_a_marker_that_is_never_closed_costs_no_prose(page, tmp_path):
    page.write_text(damaged := made_up.PAGE.replace("<!-- end of table -->", "", 1))
    comparison.main(["--only=fishing", "--seeds=1", "--publish"], tmp_path)
    assert page.read_text() == damaged


@pytest.mark.parametrize(("flag", "remedy"), [("--quick", "Leave out"), ("--only=DQN", "only whole sections")])
def test_what_cannot_be_published_is_refused(flag, remedy, page, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        comparison.main([flag, "--publish"], tmp_path)
    assert remedy in capsys.readouterr().err
