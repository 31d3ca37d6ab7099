import errno
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile

import pandas as pd
import pytest
from distributed import LocalCluster
from joblib import parallel_config
from python_calamine import CalamineWorkbook
from small_tables import EXAMPLES, daily, items, shop, till, warehouse
from typer.testing import CliRunner

from ondemand_agent.cli import app
from ondemand_agent.tables import advise, run

SETTINGS = """
table = "shop.csv"
item = "product"
given = ["promotion"]
maximize = "3 * sold - ordered"
decide.ordered = { min = 0, max = 400, step = 1 }
learn.sold.at_most = "ordered"
"""


def ondemand(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.toml").write_text(SETTINGS)
    items(**{"=1+1": shop(30), "{=A1}": shop(30, seed=1)}).to_csv("shop.csv", index=False)
    return tmp_path


def test_json_has_the_rows_of_the_python_function_and_notes_go_to_stderr():
    result = ondemand("advise", "shop.toml", "--json", "--ahead", 2)
    expected = advise("shop.toml", ahead=2)
    assert json.loads(result.stdout) == expected.assign(date=expected.date.dt.strftime("%Y-%m-%d")).to_dict("records")
    assert "Note: 2 items: promotion is not filled in for 2025-02-06" in result.stderr


def test_names_stay_text_in_a_spreadsheet_and_our_own_output_is_replaced():
    for name in ["advice.csv", "advice.xlsx"] * 2:
        assert ondemand("advise", "shop.toml", "--out", name).exit_code == 0
    assert pd.read_csv("advice.csv")["product"].tolist() == ["'=1+1", "{=A1}"]
    with CalamineWorkbook.from_path("advice.xlsx") as book:
        assert [row[1] for row in book.get_sheet_by_index(0).to_python()] == ["product", "=1+1", "{=A1}"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["advise", "shop.toml", "--out", "shop.csv"],
        ["advise", "shop.toml", "--out", "mine.csv"],
        ["replay", "shop.toml", "--report", "mine.html"],
        ["advise", "shop.toml", "--out", "shop.toml"],
        ["advise", "shop.toml", "--out", "nowhere/advice.csv"],
        ["init", "shop.csv"],
    ],
    ids=" ".join,
)
def test_no_file_of_the_users_is_overwritten(folder, arguments):
    for name in ("mine.csv", "mine.html"):
        (folder / name).write_text("precious")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = ondemand(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert arguments[-1].removesuffix(".csv") in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", ["advice.csv", "advice.xlsx"])
@pytest.mark.parametrize("added", ["first", "middle", "last", "untitled", "row", "sheet", "comment"])
def test_an_output_that_was_added_to_is_not_replaced(folder, name, added):
    advice = advise("shop.toml")
    if added == "row":
        advice.loc[9, "product"] = "Ring the mill"
    elif added in ("first", "middle", "last", "untitled") or name.endswith("csv"):
        place = {"first": 0, "middle": 3}.get(added, advice.shape[1])
        advice.insert(place, "" if added == "untitled" else "checked", "yes")
    if name.endswith("csv"):
        advice.to_csv(name, index=False)
    else:
        with pd.ExcelWriter(name, engine="xlsxwriter") as book:
            advice.to_excel(book, sheet_name="advice", index=False)
            if added == "sheet":
                book.book.add_worksheet("mine")
            if added == "comment":
                book.sheets["advice"].write_comment("C2", "Too many?")
    before = (folder / name).read_bytes()
    assert "holds more than our own output" in ondemand("advise", "shop.toml", "--out", name).stderr
    assert (folder / name).read_bytes() == before


def test_an_output_keeps_its_link_and_its_mode(folder):
    (folder / "shared.csv").touch(0o600)
    (folder / "link.csv").symlink_to("shared.csv")
    assert ondemand("advise", "shop.toml", "--out", "link.csv").exit_code == 0
    assert (folder / "link.csv").is_symlink()
    assert len(pd.read_csv("shared.csv")) == 2
    assert (folder / "shared.csv").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_a_clear_error_and_leaves_the_earlier_output(folder, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    ondemand("advise", "shop.toml", "--out", "advice.xlsx")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(tempfile, "mkstemp", full)
    result = ondemand("advise", "shop.toml", "--out", "advice.xlsx", "--ahead", 2)
    assert "Error: advice.xlsx cannot be written: No space left" in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
def test_the_output_is_written_though_nobody_reads_the_screen():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ondemand_agent", "advise", "shop.toml", "--out", "advice.csv"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: The result cannot be printed")
    assert len(pd.read_csv("advice.csv")) == 2


def test_joblibs_own_settings_count(monkeypatch):
    monkeypatch.setattr(run, "_WORKER", 1)
    monkeypatch.setattr(run, "cpu_count", lambda: 2)
    monkeypatch.setattr(run, "advise_item", lambda *_, **__: sys.exit(os.getpid()))
    with parallel_config("multiprocessing", n_jobs=1), pytest.raises(SystemExit, match=f"^{os.getpid()}$"):
        advise("shop.toml")


def test_one_bad_item_makes_the_status_1_and_the_rest_are_advised():
    items(rye=shop(15).assign(sold="many"), wheat=shop(15)).to_csv("other.csv", index=False)
    result = ondemand("advise", "shop.toml", "--table", "other.csv")
    assert result.exit_code == 1
    assert "wheat" in result.stdout
    assert 'Error: rye gets no advice. other.csv, row 2, column sold: "many"' in result.stderr


def test_a_replay_ends_with_its_verdict_which_stays_out_of_the_json():
    assert "standard error" in ondemand("replay", "shop.toml").stdout.split("2025-02-04")[-1]
    result = ondemand("replay", "shop.toml", "--from", "2025-02-04", "--json")
    assert [row["date"] for row in json.loads(result.stdout)] == ["2025-02-04"] * 2
    assert "the recorded decisions" in result.stderr


@pytest.mark.slow
def test_processes_and_a_cluster_give_the_same_advice():
    alone = ondemand("advise", "shop.toml", "--json", "--jobs", 1).stdout
    assert ondemand("advise", "shop.toml", "--json", "--jobs", 2).stdout == alone
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert ondemand("advise", "shop.toml", "--json", "--scheduler", cluster.scheduler_address).stdout == alone
        assert cluster.scheduler.n_tasks


@pytest.mark.parametrize(
    ("name", "kind", "guesses"),
    [
        ("bakery", "order", ['item = ["product"]', "min(ordered, demand)"]),
        ("stock", "stock", ["step = 6", 'at_most = "stock[-1] + ordered[-2]"']),
        ("prices", "price", ['from = ["price", "leaflet"]']),
        ("heater", "control", ['known_ahead = ["outside", "tariff"]', '["inside[-1]", "heating", "outside"]']),
    ],
)
def test_init_writes_settings_that_run_once_their_blanks_are_filled(folder, name, kind, guesses):
    result = ondemand("init", shutil.copy(EXAMPLES / f"{name}.csv", folder))
    assert f"of the kind {kind}" in result.stdout
    path = folder / f"{name}.toml"
    text = path.read_text()
    assert all(guess in text for guess in guesses)
    for line in re.findall(".*FILL_IN.*", text):
        assert line in result.stdout
        assert line in ondemand("advise", path).stderr
    numbers = {"price": 3, "cost": 1, "holding_cost": 0.1, "lowest": 19, "highest": 22, "penalty": 2}
    path.write_text(re.sub(r"(\w+) = FILL_IN", lambda match: f"{match[1]} = {numbers[match[1]]}", text))
    assert len(advise(path))


@pytest.mark.parametrize(
    ("columns", "guess"),
    [
        (["unsold", "ordered", "units_sold"], "[learn.units_sold]"),
        (["ordered", "sales", "units"], "[learn.units]"),
        (["buy_price", "price", "ordered", "sold"], '"price * sold - buy_price * ordered"'),
    ],
)
def test_init_is_not_misled_by_a_column_with_a_like_name(folder, columns, guess):
    table = shop().assign(buy_price=1.2, price=3.5)
    table = table.assign(
        unsold=table.ordered - table.sold, sales=3.5 * table.sold, units=table.sold, units_sold=table.sold
    )
    table[["date", *columns]].to_csv("own.csv", index=False)
    assert ondemand("init", "own.csv").exit_code == 0
    assert guess in (folder / "own.toml").read_text()


@pytest.mark.parametrize(("leads", "guess"), [((2, 2), "ordered[-2]"), ((2, 4), "ordered[-FILL_IN]")])
def test_init_gives_no_item_the_lead_time_of_another(folder, leads, guess):
    table = warehouse(30).assign(ordered=lambda own: own.sold + own.index % 5 - 2)
    rye, wheat = (
        table.assign(stock=200 + (table.ordered.shift(lead, fill_value=20) - table.sold).cumsum()) for lead in leads
    )
    items(rye=rye, wheat=wheat).to_csv("own.csv", index=False)
    assert ondemand("init", "own.csv").exit_code == 0
    assert guess in (folder / "own.toml").read_text()


def test_init_finds_the_roles_of_columns_with_any_names(folder):
    names = {"date": "d", "promotion": "c", "ordered": 'a "1"', "sold": "b (pcs)"}
    shop().rename(columns=names).to_excel("odd.xlsx", index=False, engine="xlsxwriter")
    assert ondemand("init", "odd.xlsx").exit_code == 0
    path = folder / "odd.toml"
    path.write_text(path.read_text().replace("FILL_IN", "3", 1).replace("FILL_IN", "1"))
    assert 95 < advise(path)['a "1"'][0] < 112


@pytest.mark.parametrize(("form", "encoding"), [("%m/%d/%y", "utf-8"), ("%b-%y", "cp1252"), ("%Y-%m", "utf-16")])
def test_init_takes_ordinary_files(folder, form, encoding):
    months = shop(24)[:-1].assign(date=pd.date_range("2023-01-01", periods=24, freq="MS"), a="Brötchen für Köln", b="")
    months = months.rename(columns={"a": "note", "b": "note"})
    months.to_csv("months.csv", index=False, date_format=form, encoding=encoding)
    assert ondemand("init", "months.csv").exit_code == 0
    path = folder / "months.toml"
    path.write_text(path.read_text().replace("FILL_IN", "3", 1).replace("FILL_IN", "1"))
    assert advise(path).date[0] == pd.Timestamp("2025-01-01")


SALES = till(21).assign(receipt=lambda own: 5000 + own.index // 2, cashier=lambda own: own.index % 3)
PIVOT = daily(SALES).melt(var_name="product", value_name="sold", ignore_index=False).query("sold > 0").reset_index()
SHAPES = {
    "till": (SALES, ["transactions = true", 'item = ["product"]', "given = []", "[learn.sold]"]),
    "till with times and quantities": (
        SALES.assign(date=SALES.date.dt.date, time=SALES.date.dt.time, qty=1, order_id=SALES.receipt),
        ['date = ["date", "time"]', "[learn.qty]", "[decide.ordered]", "given = []"],
    ),
    "till with days alone": (SALES.assign(date=SALES.date.dt.date), ["transactions = true", 'item = ["product"]']),
    "pivot": (PIVOT.assign(n=range(len(PIVOT)), ean=4006381333931), ["missing = FILL_IN", "given = []"]),
    "wide": (daily(SALES).assign(total=40).reset_index(), ['wide = "sold"', "given = []"]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_init_knows_each_shape_and_takes_no_identifier_for_an_amount(folder, shape):
    table, guesses = SHAPES[shape]
    table.to_csv("export.csv", index=False)
    assert ondemand("init", "export.csv").exit_code == 0
    text = (folder / "export.toml").read_text()
    assert [guess for guess in guesses if guess not in text] == []
    values = {"price": 3, "cost": 1, "missing": '"zero"'}
    (folder / "export.toml").write_text(re.sub(r"(\w+) = FILL_IN", lambda own: f"{own[1]} = {values[own[1]]}", text))
    assert advise("export.toml").ordered.tolist() == pytest.approx([1, 32, 9], abs=3)


def test_a_table_of_items_is_beside_the_settings_and_is_never_written_to(folder):
    (folder / "own").mkdir()
    (folder / "own" / "products.csv").write_text("product,cost\n=1+1,1\n{=A1},2\n")
    settings = SETTINGS.replace("shop.csv", "../shop.csv").replace("- ordered", "- cost * ordered")
    (folder / "own" / "shop.toml").write_text(f'items = "products.csv"{settings}')
    assert len(advise("own/shop.toml")) == 2
    assert "would replace" in ondemand("advise", "own/shop.toml", "--out", "own/products.csv").stderr


@pytest.mark.parametrize("name", ["bakery", "stock", "prices", "heater", "till"])
def test_the_examples_run_as_they_are(folder, name):
    result = ondemand("advise", EXAMPLES / f"{name}.toml", "--json", "--report", "advice.html")
    assert result.exit_code == 0
    assert all(row["why"] and row["objective_low"] <= row["objective_high"] for row in json.loads(result.stdout))
    assert "<svg" in (folder / "advice.html").read_text(encoding="utf-8")
