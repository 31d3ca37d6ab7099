import json
import shutil

import made_up
import pytest
from made_up import cells

from benchmarks.harness import command, trials
from benchmarks.harness.pages import IMAGES, PAGE, published_tables, tables_on
from benchmarks.harness.provenance import ROOT, versions
from benchmarks.harness.published import without_paths
from benchmarks.suites import publish, scores
from benchmarks.suites.comparison import command as comparison

ROW, OTHER_ROW = "planner/tariff/blind-known", "planner/fishing-75/blind-known"
SCORES_PAGE = "<!-- table: scores --><!-- end of table -->\n"


@pytest.fixture(autouse=True)
def _run_nothing(monkeypatch):
    monkeypatch.setattr(command, "run", made_up.runner())


def stale_tables(root):
    """The markers that do not hold what the published results give. With no results, that is no table."""
    expected = {name: text for section in publish.SECTIONS for name, text in published_tables(section, root).items()}
    known = {name for section in publish.SECTIONS for name in section.tables}
    return [
        name
        for name, text in tables_on((root / PAGE).read_text(encoding="utf-8")).items()
        if name not in known or (text != expected[name] if name in expected else "|" in text)
    ]


def publish_section(root, name, seeds):
    comparison.main([f"--only={name}", f"--seeds={seeds}", "--publish"], root)


def publish_row(root, name, seeds):
    scores.main([f"--only={name}", f"--seeds={seeds}", "--publish"], root)


def lines(root, name):
    return [json.loads(line) for line in (root / f"benchmarks/results/{name}.jsonl").read_text().splitlines()]


def test_the_docs_hold_what_the_committed_results_give():
    assert stale_tables(ROOT) == [], "Run python -m benchmarks publish"
    for section in publish.SECTIONS:
        if published_tables(section, ROOT):
            assert all((ROOT / IMAGES / f"{name}.png").exists() for name in section.plots)


@pytest.mark.parametrize("change", ["page", "results", "no results", "marker"])
def test_a_table_that_has_drifted_is_noticed(change, tmp_path):
    page, file = made_up.checkout(tmp_path), tmp_path / "benchmarks/results/ablation.jsonl"
    assert stale_tables(tmp_path) == []
    publish_section(tmp_path, "ablation", 2)
    assert stale_tables(tmp_path) == []
    edits = {"page": (page, "0.9", "0.8"), "results": (file, ":0.9", ":0.8"), "marker": (page, ": ablation", ": typo")}
    if change in edits:
        edited, old, new = edits[change]
        edited.write_text(edited.read_text().replace(old, new, 1))
    else:
        file.unlink()
    assert stale_tables(tmp_path) == ["typo" if change == "marker" else "ablation"]


def test_sections_are_published_singly_and_regenerated_from_their_files_alone(tmp_path, monkeypatch, capsys):
    page = made_up.checkout(tmp_path)
    publish_section(tmp_path, "fishing", 3)
    assert tables_on(page.read_text())["ablation"] == "Not yet."
    assert "<!-- table: fishing-oracle -->" in capsys.readouterr().err
    publish_section(tmp_path, "ablation", 2)
    text, image = page.read_text(), (tmp_path / IMAGES / "headline.png").read_bytes()
    fishing, ablation = tables_on(text).values()
    assert ("Seeds: 3." in fishing, "Seeds: 2." in ablation) == (True, True)
    assert text.replace(fishing, "").replace(ablation, "Not yet.").replace("\n", "") == made_up.PAGE.replace("\n", "")

    page.write_text(made_up.PAGE)
    shutil.rmtree(tmp_path / IMAGES)
    monkeypatch.setattr(command, "run", None)
    publish.main([], tmp_path)
    assert (page.read_text(), (tmp_path / IMAGES / "headline.png").read_bytes()) == (text, image)


def test_rows_are_published_singly_in_a_stable_order(tmp_path):
    page = made_up.checkout(tmp_path, SCORES_PAGE)
    publish_row(tmp_path, ROW, 3)
    publish_row(tmp_path, OTHER_ROW, 1)
    publish_row(tmp_path, ROW, 2)
    setup, *records = lines(tmp_path, "scores")
    assert [(line["row"], line["settings"]["seed"]) for line in records] == [*[(OTHER_ROW, 0)] * 4, (ROW, 0), (ROW, 1)]
    source = scores.ROWS[0].trials([0])[0].identity()["source"]
    assert setup == {
        "setup": 0,
        "function": "arms.play_agent",
        "source": source,
        "versions": versions(),
        "hardware": "Abacus",
    }
    assert [cells(page.read_text(), row)[3:5] for row in (OTHER_ROW, ROW)] == [["4", "1"], ["2", "2"]]
    assert "same code" not in page.read_text()


def test_rows_from_different_libraries_say_so(tmp_path, monkeypatch):
    page = made_up.checkout(tmp_path, SCORES_PAGE)
    publish_row(tmp_path, ROW, 1)
    monkeypatch.setattr(trials, "versions", lambda: {"numpy": "0.1"})
    publish_row(tmp_path, OTHER_ROW, 1)
    assert "not all measured with the same code and libraries" in page.read_text()


def shaky(seed):
    return {"score": json.loads("{" if seed else "1")}


def test_a_failure_is_published_without_this_machines_paths(tmp_path, monkeypatch):
    (real,) = trials.run([trials.Trial(shaky, {"seed": 1})], 1, tmp_path / "store")
    assert str(ROOT) in real.error
    monkeypatch.setattr(command, "run", made_up.runner(lambda trial: trial.seed == 1, real.error))
    page = made_up.checkout(tmp_path, SCORES_PAGE)
    with pytest.raises(SystemExit, match="1"):
        publish_row(tmp_path, ROW, 2)
    error = lines(tmp_path, "scores")[-1]["error"]
    assert 'File "tests/benchmarks/suites/test_publishing.py"' in error
    assert '"/' not in error
    assert "1, and 1 FAILED" in page.read_text()
    assert f"{ROW}, seed 1: `json.decoder.JSONDecodeError" in page.read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/a b/lib/site-packages/GPy/core.py", line 3', 'File "GPy/core.py", line 3'),
        ('File "/home/a b/clone/arms.py", line 3', 'File "arms.py", line 3'),
        (r'File "C:\Users\ann\arms.py"', 'File "arms.py"'),
        ("OSError: /home/ann/libtorch.so is not there", "OSError: libtorch.so is not there"),
        ("(in /home/ann/x.py)", "(in x.py)"),
        ("share = a / b + c/d/e", "share = a / b + c/d/e"),
    ],
)
def test_paths_are_cut_and_nothing_else(text, expected):
    assert without_paths(text) == expected


@pytest.mark.parametrize(
    ("file", "old", "new", "remedy"),
    [
        ("benchmarks/results/ablation.jsonl", '{"row"', "<<<<<<<", "Restore it"),
        ("benchmarks/results/ablation.jsonl", "warp on", "gone", "Publish the section again"),
        (PAGE, "<!-- end of table -->", "", "never closed"),
    ],
)
def test_damage_is_refused_with_a_remedy_and_costs_no_prose(file, old, new, remedy, tmp_path, capsys):
    page = made_up.checkout(tmp_path)
    publish_section(tmp_path, "ablation", 1)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    before = page.read_text()
    with pytest.raises(SystemExit, match="2"):
        publish.main([], tmp_path)
    assert remedy in capsys.readouterr().err
    assert page.read_text() == before
