"""The series model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.knowledge import Effect
from ondemand_agent.model.protocol import Belief, Data
from ondemand_agent.model.series.basis import Basis, candidates
from ondemand_agent.model.series.belief import Filtered
from ondemand_agent.model.series.filters import HOURLY_PERSISTENCE, PERSISTENCE, bank
from ondemand_agent.model.series.relevance import Relevance, relevance
from ondemand_agent.model.series.rows import SeriesRows
from ondemand_agent.model.series.tracker import Tracker

_GROWTH = 1.42  # Of the rows, at which the features are chosen anew: once between two doublings.
_TILTS = (-0.4, -0.2, 0, 0.2, 0.4)
_WILD, _NEVER_WILD = 3.0, 1e6  # In sds.
_RUSH = 12.0  # In usual gaps: about as long as an hourly transient lasts.


@dataclass(frozen=True, eq=False)
class SeriesModel:
    """A regression whose level drifts along its last input, the date. A fit is one pass, and a new row one update.

    Args:
        shown: For each input (d,), a number that the indicators of one category share.
        prior: Each declared effect by its first input, or by -1 for the date.
    """

    shown: Array
    prior: Mapping[int, Effect]

    def reach(self, x: Array) -> Array:
        """How far (d,) past the inputs seen an effect is known to go on: an elasticity, for half their mean."""
        return x.mean(axis=0) / 2 * np.isin(range(x.shape[1]), [at for at, own in self.prior.items() if own.elasticity])

    def fit(self, data: Data, previous: Belief | None) -> Filtered:
        if isinstance(previous, Filtered) and len(data) < _GROWTH * previous.chosen_at and previous.leads_to(data):
            return previous.extended(data)
        basis, rows, found = self._weighed(data, (0,))
        kept, hourly = found.variances > 0, basis.calendar.is_hourly
        prior = found.means[kept], found.variances[kept], found.drifts[kept]
        persistence = HOURLY_PERSISTENCE if hourly else PERSISTENCE
        trackers = [
            Tracker.start(bank(*prior, noise, hourly), rows.times.min(), persistence, wild, _RUSH * hourly)
            for noise, wild in zip(found.noise, _wild(rows), strict=True)
        ]
        return Filtered.start(data, basis.only(kept), trackers)

    def log_score(self, data: Data) -> float:
        """The held-out log density of the outputs, without the cost of filtering them."""
        # An action's effect will be extrapolated, so the scale must suit the mean more than the noise.
        return self._weighed(data, _TILTS if data.roles.action.any() else (0,))[-1].log_score

    def _weighed(self, data: Data, tilts: Sequence[float]) -> tuple[Basis, SeriesRows, Relevance]:
        basis, groups = candidates(data, self.shown, self.prior)
        return basis, (rows := SeriesRows.of(data, basis)), relevance(rows, groups, _wild(rows), tilts)


def _wild(rows: SeriesRows) -> Array:
    """Where most values are the same, as zeros are, the rest are no mistakes but the point."""
    sparse = ((rows.values == np.median(rows.values, axis=0)) & (rows.sides == 0)).mean(axis=0) > 0.5
    return np.where(sparse, _NEVER_WILD, _WILD)
