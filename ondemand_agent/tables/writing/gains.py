"""A replay's gains, for each item and in all."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from ondemand_agent.tables.deciding.result import ItemResult
from ondemand_agent.tables.deciding.verdict import RIVALS, Comparison
from ondemand_agent.tables.reading.periods import Period
from ondemand_agent.tables.run import Results
from ondemand_agent.tables.words import counted

_LAG = re.compile(r"\[\s*-\s*(\d+)\s*(:?)\s*\]")
_SMALL = 100  # Totals below this keep two decimals.


class Gain(NamedTuple):
    """Totals over the replay, as they are shown."""

    theirs: str
    advice: str
    gain: str
    margin: str  # Two standard errors.
    share: str
    finding: str
    size: float

    @classmethod
    def of(cls, own: Comparison, decimals: int) -> Self:
        theirs, advice, gain, margin = (
            round(own.periods * mean, decimals) + 0.0
            for mean in (own.theirs, own.advice, own.gain, 2 * own.standard_error)
        )
        # A share of a result that changes its sign means nothing.
        share = f"{own.gain / abs(own.theirs):+,.1%}" if own.theirs * own.advice > 0 else ""
        texts = (
            f"{theirs:,.{decimals}f}",
            f"{advice:,.{decimals}f}",
            f"{gain:+,.{decimals}f}",
            f"{margin:,.{decimals}f}",
        )
        return cls(*texts, share, own.finding, gain)


class Gains(NamedTuple):
    policy: str
    comparison: Comparison
    total: Gain
    by_item: dict[int, Gain]  # By each item's place, the largest gain first.


def gains(results: Results, items: Sequence[ItemResult]) -> list[Gains]:
    found, policies = [], {rival: policy for policy, rival in RIVALS.items()}
    for whole in results.verdict.comparisons if results.verdict else ():
        policy, sign = policies[whole.rival], results.layout.roles.sign
        decimals = 2 * (whole.periods * max(abs(whole.theirs), abs(whole.advice)) < _SMALL * len(items))
        scored = ((place, item.scores) for place, item in enumerate(items) if item.scores is not None)
        parts = [(place, own) for place, scores in scored if (own := Comparison.of(scores, policy, sign))]
        parts.sort(key=lambda part: -part[1].lead.iloc[-1])
        by_item = {place: Gain.of(own, decimals) for place, own in parts}
        found.append(Gains(policy, whole, Gain.of(whole, decimals), by_item))
    return found


def spelled_out(period: Period, formula: str) -> str:
    """A formula with words for its lags."""

    def words(lag: re.Match[str]) -> str:
        span = counted(int(lag[1]), period.noun)
        return f" over the last {span}" if lag[2] else f" {span} before"

    return _LAG.sub(words, formula).replace(" * ", " × ").replace(" - ", " − ").replace("<=", "≤").replace(">=", "≥")
