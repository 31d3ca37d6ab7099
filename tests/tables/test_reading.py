"""A file as people save it reads as a clean one does."""

import numpy as np
import pandas as pd
import pytest
from small_tables import ORDER, items, shop

from ondemand_agent.tables import limits
from ondemand_agent.tables.reading.rows import Rows
from ondemand_agent.tables.settings.checks import read_roles

SETTINGS = ORDER | {"item": "product", "given": ["promotion", "price"]}
TABLE = items(Brötchen=shop(15), rye=shop(15)).assign(price=1.25, ordered=lambda own: own.ordered * 10)


def csv(table=TABLE, **options):
    return table.to_csv(**{"index": False, "float_format": "%g"} | options)


def read(table, **keys):
    return [
        (
            item.key,
            item.fault,
            item.dates.tolist(),
            {name: np.nan_to_num(own, nan=-1).tolist() for name, own in item.values.items()},
        )
        for item in Rows(read_roles(SETTINGS | keys), table)
    ]


def saved(folder, text, encoding="utf-8"):
    (folder / "shop.csv").write_bytes(text.encode(encoding))
    return folder / "shop.csv"


FORMS = {
    "plain": csv(),
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "tabs": csv(sep="\t"),
    "byte-order mark and Windows line ends": "\ufeff" + csv(lineterminator="\r\n"),
    "title and empty rows": "Sales, January\n\n" + csv().replace("\n2025-01-09", "\n,,,,,\n\n2025-01-09") + "\n\n",
    "totals": csv() + "Total,,100,90,,\n",
    "case and spaces": csv(TABLE.rename(columns=lambda name: f" {name.upper()} ")),
    "yes and no": csv(TABLE.assign(promotion=TABLE.promotion.map({0: "No", 1: "yes"}))),
    "thousands and currency": csv().replace("2200", '"2,200"').replace("1.25", "$1.25"),
    "German thousands": csv(sep=";", decimal=",").replace("2200", "2.200").replace("1,25", "1,25 €"),
    "blanks as n/a": csv(na_rep="n/a"),
    "kronor": csv(sep=";", decimal=",").replace("1,25", "1,25 kr"),
    "francs": csv().replace("1.25", "CHF 1.25").replace("2200", "2'200"),
    "whole prices with a dash": csv(sep=";", decimal=",").replace("2200", "2200,-"),
    "a total with a digit": csv() + "Total (32 days),,100,90,,\n",
    "a footer": csv() + "Printed on 2025-01-22 by the till\n",
    "ticks": csv(TABLE.assign(promotion=TABLE.promotion.map({0: "", 1: "✓"}))),
    "si and no": csv(TABLE.assign(promotion=TABLE.promotion.map({0: "No", 1: "Si"}))),
    "escaped quotes": csv(TABLE.assign(note='12", thin'), doublequote=False, escapechar="\\"),
    "notes of several lines": csv(TABLE.assign(note="rain,\nwind, hail")),
    "full stops": csv().replace("rye,1.25\n2025-01-09", "rye.,1.25\n2025-01-09").replace("07,0,", "07,no.,"),
    "reversed": csv(TABLE[::-1]),
    **{
        form: csv(date_format=form)
        for form in ("%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%y-%m-%d")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_text_files(tmp_path, form):
    assert read(saved(tmp_path, FORMS[form])) == read(TABLE)


@pytest.mark.parametrize("form", ["-1.25", "−1.25", "(1.25)", "1.25-", "-125%", "-1.25e0"])
def test_negative_numbers(tmp_path, form):
    assert read(saved(tmp_path, csv().replace("1.25", form))) == read(TABLE.assign(price=-1.25))


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    path = tmp_path / "shop.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="Read me")
        TABLE.to_excel(book, sheet_name="January", startrow=2, startcol=1, index=False)
    assert read(path) == read(TABLE)
    with pytest.raises(ValueError, match=r"no sheet Janury.*Did you mean January"):
        read(path, sheet="Janury")


EARLY = TABLE[TABLE.date.dt.day <= 12]


@pytest.mark.parametrize(
    ("table", "text", "encoding", "keys", "message"),
    [
        (
            EARLY,
            csv(EARLY, date_format="%d/%m/%Y"),
            "utf-8",
            {"date_format": "%d/%m/%Y"},
            "row 2, column date: 06/01/2025",
        ),
        (TABLE, csv(sep=";").replace("1.25", "1,250"), "utf-8", {"decimal": ","}, "row 2, column price: 1,250"),
        (
            TABLE.assign(price=1),
            csv(sep="\t").replace("2200", "2.200").replace("1.25", "1"),
            "utf-8",
            {"decimal": ","},
            "row 2, column ordered: 2.200",
        ),
        (TABLE, csv(), "cp1252", {"encoding": "cp1252"}, "is not text in utf-8"),
        (TABLE, csv(sep="\t"), "utf-16", {"encoding": "utf-16"}, "is not text in utf-8"),
    ],
    ids=["date", "decimal", "thousands", "cp1252", "utf-16"],
)
def test_what_is_ambiguous_names_the_key_that_settles_it(tmp_path, table, text, encoding, keys, message):
    path = saved(tmp_path, text, encoding)
    with pytest.raises(ValueError, match=f"shop.csv.*{message}.*{next(iter(keys))} ="):
        read(path)
    assert read(path, **keys) == read(table)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2025-01-08,1,2200", "2025-01-08,1,2,200", "row 4: it has more cells than the header"),
        ("Brötchen,1.25\n2025-01-09", "Brötchen,1.25" + ",a" * 30 + "\n2025-01-09", "row 4: it has more cells"),
        ("2025-01-08", "#REF!", 'row 4, column date: "#REF!" is not a date'),
        ("2025-01-08", "2025-13-45", 'row 4, column date: "2025-13-45" is not a date'),
        ("2025-01-08,1,2200", "2025-01-08,1,12 kg", 'row 4, column ordered: "12 kg" is not a number'),
    ],
)
def test_a_bad_cell_is_its_items_fault(tmp_path, old, new, message):
    faults = [item[1] for item in read(saved(tmp_path, csv().replace(old, new, 1)))]
    assert any(message in (fault or "") for fault in faults)
    assert faults[-1] is None


@pytest.mark.parametrize("end", ["", '"'], ids=["never closed", "closed by chance"])
def test_a_stray_quote_swallows_no_rows(tmp_path, end):
    lines = csv(TABLE.assign(note="")).splitlines()
    lines[5], lines[9] = lines[5] + '"big order', lines[9] + "tins of 12" + end
    with pytest.raises(ValueError, match="row 6: a quote opens a cell"):
        read(saved(tmp_path, "\n".join(lines)))


def test_a_workbooks_errors_are_no_blanks_and_a_hidden_sheet_is_passed_over(tmp_path):
    path = tmp_path / "shop.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for name in ("Old", "Sales"):
            TABLE.replace({"rye": 10.1}).to_excel(book, sheet_name=name, index=False)
        book.sheets["Sales"].write_formula("B3", "=#REF!", None, "#REF!")
        book.sheets["Sales"].activate()
        book.sheets["Old"].hide()
    (number, sound, *_), (_, fault, *_) = read(path)
    assert (number, sound) == (("10.1",), None)
    assert 'row 3, column promotion: "#REF!"' in fault
    assert not any(item[1] for item in read(path, sheet="old"))


def test_a_frame_may_have_lists_and_its_settings_numpys_numbers():
    decide = {"ordered": {"min": np.int64(0), "max": np.float32(400)}}
    assert read(TABLE.assign(tags=[["a", "b"]] * len(TABLE)), decide=decide) == read(TABLE)


@pytest.mark.parametrize("words", [("no", "market"), ("2for1", "3for2"), ("", "leaflet"), ("0", "fair")], ids=str)
def test_words_tell_the_same_days_apart_as_a_flag(words):
    table = TABLE.assign(promotion=TABLE.promotion.map(dict(enumerate(words))))
    (_, fault, _, values), _ = read(table)
    assert fault is None
    assert pd.factorize(np.array(values["promotion"]))[0].tolist() == TABLE.promotion[:16].tolist()
    assert -1 not in values["promotion"]


def test_a_word_that_no_row_has_is_refused_if_mistyped_and_else_noted():
    table = TABLE.assign(promotion=TABLE.promotion.map({0: "sunny", 1: "rain"}))
    with pytest.raises(ValueError, match=r'has "rian".*Did you mean rain'):
        read(table, maximize='where(promotion == "rian", 2, 3) * sold - ordered')
    roles = read_roles(SETTINGS | {"maximize": 'where(promotion == "snow", 2, 3) * sold - ordered'})
    assert list(map(str, Rows(roles, table).notes)) == ['maximize has "snow", which no row of promotion has.']


@pytest.mark.parametrize(
    ("text", "message"), [("", "is empty"), (csv(TABLE[:0]), "no row with a date")], ids=["empty", "header"]
)
def test_a_file_with_no_rows(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(saved(tmp_path, text))


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "ITEMS", "FILE_BYTES"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(ValueError, match="and the limit is 1\\. "):
        read(saved(tmp_path, csv()))
