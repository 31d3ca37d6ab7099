"""Conditions on all of a period's items together, such as total(cost * ordered) <= 500."""

import re
from typing import NamedTuple

from ondemand_agent.tables.errors import TableError
from ondemand_agent.tables.settings.formulas import Formula

_QUOTED = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`""")
_TOTAL = re.compile(r"\btotal\s*\(", re.IGNORECASE)
_AT_MOST, _AT_LEAST = ("<=", "≤"), (">=", "≥")
_COMPARISON = re.compile("|".join(_AT_MOST + _AT_LEAST))
_FORM = "Write one total, then <= or >=, and its limit, as in total(cost * ordered) <= 500."


class Budget(NamedTuple):
    text: str
    use: Formula  # Of one item.
    limit: Formula
    sign: int  # 1 if the total may be at most the limit, and -1 if at least.


def is_budget(text: str) -> bool:
    return bool(_TOTAL.search(_masked(text)))


def read_budget(text: str) -> Budget:
    masked = _masked(text)
    signs = [sign for sign in _COMPARISON.finditer(masked) if not _depth(masked[: sign.start()])]
    if len(signs) == 1 and len(_TOTAL.findall(masked)) == 1:
        sides = slice(signs[0].start()), slice(signs[0].end(), None)
        for (total, limit), upper in ((sides, _AT_MOST), (sides[::-1], _AT_LEAST)):
            side = masked[total].strip()
            opening = _TOTAL.match(side)
            if opening and all(_depth(side[:end]) for end in range(opening.end(), len(side))) and side.endswith(")"):
                use = Formula("require", text[total].strip()[opening.end() : -1])
                return Budget(text, use, Formula("require", text[limit]), 1 if signs[0][0] in upper else -1)
    raise TableError(f'require = "{text:.200}" cannot be shared out. {_FORM}')


def _masked(text: str) -> str:
    """Of the same length, without what stands in quotes."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), text)


def _depth(text: str) -> int:
    return text.count("(") - text.count(")")
