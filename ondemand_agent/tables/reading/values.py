"""A column's cells as the numbers that a model reads: amounts, flags, or the codes of words."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd

from ondemand_agent.tables.errors import Note
from ondemand_agent.tables.reading import cells
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.settings.roles import Roles
from ondemand_agent.tables.words import FLAGS, TICKS, code, folded

_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?[^\d\s]+")  # Such as 12 kg.
_CLOSE = 0.75  # How alike a mistyped word is: rian and rain are just so.
_FEW = 12  # So few different sizes, such as 500g and 1kg, are names.


class Values(NamedTuple):
    """By the column's categories. Blanks are NaN."""

    numbers: Array
    words: dict[float, str] | None  # If it is text.
    bad: Array
    fault: str  # What is wrong with the bad ones.


def read_values(roles: Roles, name: str, column: pd.Series, decimal: str) -> Values:
    texts, decision = column.cat.categories.tolist(), roles.decisions.get(name)
    blank = np.array([cells.is_blank(text) for text in texts])
    numbers = np.array([cells.number(text, decimal) for text in texts])
    unread = np.isnan(numbers) & ~blank
    if not (decision and decision.words) and not (name not in roles.made and _is_text(roles, name, column, numbers)):
        if len(texts) < _FEW and any(folded(text) in TICKS for text in texts):  # Beside a tick, an x is a cross.
            numbers[[folded(text) == "x" for text in texts]] = 0
        fault = f'is not a number with the decimal mark "{decimal}". Correct it, or leave it blank.'
        return Values(numbers, None, unread, fault)
    labels = list(map(cells.label, texts))
    codes = np.where(blank, np.nan, list(map(code, labels)))
    if decision:
        bad = ~blank & ~np.isin(codes, list(decision.choices))
        return Values(codes, None, bad, f"is not one of the choices. Write {' or '.join(decision.words)}.")
    words = {value: text for value, text, empty in zip(codes.tolist(), labels, blank, strict=True) if not empty}
    errors = np.array(list(map(cells.is_error, texts)))
    return Values(codes, words, errors, "is a spreadsheet's error. Correct it, or leave it blank.")


def is_ticked(column: pd.Series) -> bool:
    """Whether it is a flag that is written only where it holds, with an x or a yes."""
    texts = column.cat.categories
    return len(texts) < _FEW and {FLAGS.get(folded(text)) for text in texts if not cells.is_blank(text)} == {1}


def check_words(roles: Roles, words: Mapping[str, Mapping[float, str]]) -> Iterator[Note]:
    """Refuse arithmetic on text, and a word in a formula that is a column's own, mistyped. Note other unknown ones."""
    roles.check_text(words)
    compared = [(formula, *pair) for formula in roles.formulas for pair in formula.compared_words]
    for formula, name, word in compared:
        if name in words and code(word) not in words[name]:
            named = {code(other) for _, _, other in compared}
            others = [folded(text) for value, text in words[name].items() if value and value not in named]
            fault = f'has "{word}", which no row of {roles.spelling[name]} has.'
            if word.replace(" ", "").isalpha() and (close := get_close_matches(folded(word), others, 1, _CLOSE)):
                raise formula.error(f"{fault} Did you mean {close[0]}? Correct it, or take it out until a row has it.")
            yield Note(f"{formula.key} {fault}")


def _is_text(roles: Roles, name: str, column: pd.Series, numbers: Array) -> bool:
    """Whether the cells that are no numbers are names, and not slips among numbers or flags."""
    texts, rows = column.cat.categories, np.bincount(column.cat.codes, minlength=len(numbers))
    unread = np.flatnonzero(np.isnan(numbers))
    places = [place for place in unread if not cells.is_blank(text := texts[place]) and not cells.is_error(text)]
    words = [texts[place].strip() for place in places]
    if not words or sum(not re.search(r"[^\W\d]|^\D+$", word) for word in words) > len(words) / 2:
        return False
    if sum(bool(_WITH_UNIT.fullmatch(word)) for word in words) > len(words) / 2:
        return len(words) <= _FEW and name not in roles.in_formulas and rows[places].sum() > rows[numbers > 0].sum()
    if not (np.nan_to_num(numbers) != 0).any():  # Words beside no, or beside 0.
        return name not in roles.in_formulas or rows[places].sum() > 1
    is_flag = all(folded(texts[place]) in FLAGS for place in np.flatnonzero(~np.isnan(numbers)))
    return bool(rows[places].sum() > rows[~np.isnan(numbers)].sum() or (is_flag and rows[places].max() > 2))
