"""Names and text as they are compared, and numbers as they are shown."""

import math
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from hashlib import blake2b

TICKS = ("✓", "✔", "✔\ufe0f", "☑", "☑\ufe0f", "✅", "√")
FLAGS = {
    **dict.fromkeys(["yes", "y", "true", "on", "x", "ja", "wahr", "oui", "vrai", "sí", "si", "sì", "sim", *TICKS], 1.0),
    **dict.fromkeys(["no", "n", "false", "off", "nein", "falsch", "non", "faux", "nee", "nej", "não", *"✗✘❌☐"], 0.0),
}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def folded(text: str) -> str:
    """The same for spellings that differ only in letter case, spaces or the width of their letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def canonical(text: str) -> str:
    """The same for all spellings of a word in a cell, where a phone may have added a full stop."""
    word = folded(text)
    return word[:-1] if word.endswith(".") and word[-2:-1].isalpha() else word


def code(text: str) -> float:
    """The number that stands for a text, so that every column and formula is of floats. Yes is 1, and no is 0."""
    word = canonical(text)
    if word in FLAGS:
        return FLAGS[word]
    # Ten digits tell the texts apart, and survive the agent's scaling.
    return (2_000_000 + int.from_bytes(blake2b(word.encode(errors="replace"), digest_size=4).digest())) / 1e6


def shown(number: float, sign: str = "", digits: int = 3) -> str:
    """A number to so many significant digits, with no exponent. The `sign` "+" marks a positive one."""
    if not math.isfinite(number):
        return ""
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(number))), 0), 6) if number else 0
    text = f"{round(number, decimals) + 0.0:{sign},.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def alike(numbers: Sequence[float]) -> list[str]:
    """Numbers that are read together, all to the decimals that suit the largest and their spread."""
    if not all(map(math.isfinite, numbers)):
        return [""] * len(numbers)
    size = min(max(map(abs, numbers)) / 10, (max(numbers) - min(numbers)) / 2 or math.inf)
    decimals = min(max(-math.floor(math.log10(size)), 0), 6) if size else 0
    return [f"{round(number, decimals) + 0.0:,.{decimals}f}" for number in numbers]


def exact(number: float) -> str:
    """A number with all the digits that someone would have typed."""
    return f"{number:,.10g}"


def together(numbers: Sequence[float], digits: int = 10, is_money: bool = False) -> list[str]:
    """Exact numbers that are read together, all with the same decimals. Money has none or at least two."""
    decimals = max(
        (-int(Decimal(f"{own:.{digits}g}").as_tuple().exponent) for own in numbers if math.isfinite(own)), default=0
    )
    decimals = 2 if is_money and decimals == 1 else max(decimals, 0)
    return [f"{number + 0.0:,.{decimals}f}" if math.isfinite(number) else "" for number in numbers]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
