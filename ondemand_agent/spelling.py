"""Help with a name that was mistyped."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(typed: str, names: Iterable[str]) -> str:
    """A question that offers the name closest to what was typed, with a space after it; or nothing."""
    by_lower_case = {name.lower(): name for name in names}
    closest = get_close_matches(typed.lower(), by_lower_case, n=1)
    return f"Did you mean {by_lower_case[closest[0]]}? " if closest else ""
