"""The series model."""

from dataclasses import dataclass

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Belief, Data
from ondemand_agent.model.series.basis import candidates
from ondemand_agent.model.series.belief import Filtered
from ondemand_agent.model.series.filters import Filters
from ondemand_agent.model.series.relevance import relevance
from ondemand_agent.model.series.rows import Rows
from ondemand_agent.model.series.tracker import Tracker

_GROWTH = 1.42  # Of the rows, at which the features are chosen anew: once between two doublings.
_TILTS = (-0.4, -0.2, 0, 0.2, 0.4)
_WILD, _NEVER_WILD = 3.0, 1e6  # In sds.


@dataclass(frozen=True, eq=False)
class Series:
    """A regression whose level drifts along its last input, the date. A fit is one pass, and a new row one update.

    Args:
        shown: For each input (d,), a number that the indicators of one category share.
    """

    shown: Array

    def fit(self, data: Data, previous: Belief | None) -> Filtered:
        if isinstance(previous, Filtered) and len(data) < _GROWTH * previous.chosen_at and previous.leads_to(data):
            return previous.extended(data)
        basis, groups = candidates(data, self.shown)
        rows = Rows.of(data, basis)
        variances, noise, _ = relevance(rows, groups, wild := _wild(rows))
        drifts, kept = np.array([g.drifts for g in groups for _ in range(g.size)], dtype=bool), variances > 0
        runs = np.zeros(2 + kept.sum())
        trackers = [
            Tracker(Filters.start(variances[kept], drifts[kept], variance, rows.times.min()), limit, runs)
            for variance, limit in zip(noise, wild, strict=True)
        ]
        return Filtered.start(data, basis.only(kept), trackers)

    def log_score(self, data: Data) -> float:
        """The held-out log density of the outputs, without the cost of filtering them."""
        basis, groups = candidates(data, self.shown)
        rows = Rows.of(data, basis)
        # An action's effect will be extrapolated, so the scale must suit the mean more than the noise.
        return relevance(rows, groups, _wild(rows), _TILTS if data.roles.action.any() else (0,)).log_score


def _wild(rows: Rows) -> Array:
    """Where most values are the same, as zeros are, the rest are no mistakes but the point."""
    sparse = ((rows.values == np.median(rows.values, axis=0)) & (rows.sides == 0)).mean(axis=0) > 0.5
    return np.where(sparse, _NEVER_WILD, _WILD)
