"""A replay's scores as comparisons, and those in words."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Layout
from ondemand_agent.tables.words import counted, shown

RIVALS = {"usual": "the usual rule", "recorded": "the recorded decisions"}
_LEAST_PERIODS = 8  # With fewer, a standard error means little.


class Comparison(NamedTuple):
    """Our advice beside one rival: means for each period of the objective, added up over the items."""

    rival: str
    periods: int
    advice: float
    theirs: float
    gain: float  # Positive where the advice is better.
    standard_error: float  # From chance and from the model's `doubt` together.
    doubt: float
    estimated: float  # The share of the items' periods in which the model stands in for the table.
    lead: pd.Series  # The gain so far, by date.

    @classmethod
    def of(cls, scores: pd.DataFrame, policy: str, sign: int) -> Self | None:
        paired = scores.dropna(subset=["advice", policy])
        if paired.empty:
            return None
        totals = paired[["advice", policy]].groupby(level=0).sum()
        gains = sign * (totals["advice"] - totals[policy])
        estimated = float((paired["advice estimated"] | paired[f"{policy} estimated"]).mean())
        (ours, theirs), error = totals.mean(), standard_error(gains.to_numpy())
        # The model makes the same mistake in every period, so its doubt does not average out.
        doubt = float((paired["advice doubt"] - paired[f"{policy} doubt"]).abs().sum() / len(gains))
        error = float(np.hypot(error, doubt))
        return cls(RIVALS[policy], len(gains), ours, theirs, gains.mean(), error, doubt, estimated, gains.cumsum())

    @property
    def finding(self) -> Literal["better", "worse", "level", "cannot tell"]:
        if self.periods < _LEAST_PERIODS:
            return "cannot tell"
        if abs(self.gain) > 2 * self.standard_error:
            return "better" if self.gain > 0 else "worse"
        return "cannot tell" if 2 * self.doubt**2 > self.standard_error**2 else "level"

    def sentence(self, noun: str) -> str:
        size = f"{shown(abs(self.gain))} per {noun}"
        if self.periods < _LEAST_PERIODS:
            return f"{counted(self.periods, noun)} cannot tell whether the advice is better than {self.rival}."
        if self.finding == "cannot tell":
            return (
                f"The table cannot tell whether the advice is better than {self.rival}: the difference of {size} "
                "rests on what the model can only guess."
            )
        if self.finding == "level":
            verdict = f"is level with {self.rival}: the difference of {size} may be chance"
        else:
            verdict = f"does {self.finding} than {self.rival}, by {size}"
        return f"{'By the model’s estimate, the' if self.estimated else 'The'} advice {verdict}."


class Verdict(NamedTuple):
    advice: float  # Its mean objective for each period.
    comparisons: list[Comparison]
    sentences: list[str]

    @classmethod
    def of(cls, layout: Layout, items: Sequence[pd.DataFrame]) -> Self:
        scores, roles, noun = pd.concat(items), layout.roles, layout.period.noun
        comparisons = [own for policy in RIVALS if (own := Comparison.of(scores, policy, roles.sign))]
        advice = float(scores["advice"].dropna().groupby(level=0).sum().mean())
        sentences = [comparison.sentence(noun) for comparison in comparisons] or [
            f"Under the advice the result is {shown(advice) or 'unknown'} per {noun}. There is nothing to "
            "compare it with: give the present rule as usual in the settings, or record the decisions."
        ]
        if share := max([scores["advice estimated"].mean(), *(own.estimated for own in comparisons)]):
            cause = "an outcome depends on the decision" if roles.levers else "an outcome was capped, as when sold out"
            cause += ", or is blank" * bool(roles.stocks)
            sentences.append(
                f"In {max(share, 0.01):.0%} of the rows the table does not show what would have happened, because "
                f"{cause}. There the figures are the model’s estimate, and the verdict allows for its doubt."
            )
        if comparisons and roles.has_state and not roles.levels:
            sentences.append("What is left or on its way at the end is not counted, which matters in a short replay.")
        for formula in roles.service_levels:
            if len(met := scores.get(f"{formula.text} met", pd.Series()).dropna()):
                aim = f"{100 - 100 * roles.settings.risk:g}%"
                sentences.append(
                    f"Under the advice, {formula.text} held {met.mean():.0%} of the time. The aim is {aim}."
                )
        for name in roles.outcomes:
            errors = scores[[f"{name} error", f"{name} naive error"]].dropna().mean()
            if errors.notna().all():
                earlier = "the last value" if name in roles.levels else layout.period.same_as_before
                sentences.append(
                    f"Forecasts of {roles.spelling[name]} were off by {shown(errors.iloc[0])} on average, where "
                    f"repeating {earlier} is off by {shown(errors.iloc[1])}. Their 90% range held "
                    f"{scores[f'{name} held'].mean():.0%} of the time."
                )
        return cls(advice, comparisons, sentences)


def standard_error(values: Array) -> float:
    """Of the mean, by Newey and West: a day's gain goes with its neighbours', as an order pays only when it sells."""
    count, centred = len(values), values - values.mean()
    reach = min(int(1.5 * count ** (1 / 3)), count - 1)
    products = [(1 - lag / (reach + 1)) * (centred[lag:] @ centred[: count - lag]) for lag in range(reach + 1)]
    return float(np.sqrt(max(2 * sum(products) - products[0], 0) / (count * max(count - 1, 1))))
