"""A series, filtered up to its latest date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.protocol import Data
from ondemand_agent.model.series.basis import Basis
from ondemand_agent.model.series.filters import DRIFT, MEANS, NOISE, TRANSIENT
from ondemand_agent.model.series.past import Past, averaged, weights
from ondemand_agent.model.series.rows import SeriesRows
from ondemand_agent.model.series.tracker import Track, Tracker

_ODD = 5.0  # In sds. An error this large keeps about a third of its weight.


class _Present(NamedTuple):
    """The filters of each of the k outputs, averaged."""

    means: Array  # (k, m)
    covariances: Array  # (k, m, m)
    drift: Array  # (k, m)
    noise: Array  # (k,)


@dataclass(frozen=True, eq=False)
class Filtered:
    data: Data
    basis: Basis
    trackers: list[Tracker]  # One for each output.
    scores: Array  # (k, b): the log densities of each filter's forecasts, the older ones faded
    past: Past
    chosen_at: int  # How many rows there were when the features were chosen.

    @classmethod
    def start(cls, data: Data, basis: Basis, trackers: list[Tracker]) -> Self:
        scores = np.zeros((len(trackers), len(trackers[0].filters)))
        past = Past(*np.zeros((3, 0, len(trackers))))
        return cls(data[:0], basis, trackers, scores, past, len(data)).extended(data)

    def leads_to(self, data: Data) -> bool:
        """Whether `data` only adds rows to the old, and none of an earlier date."""
        return data.extends(self.data) and bool((self._ahead(data.x[len(self.data) :]) >= 0).all())

    def extended(self, data: Data) -> Self:
        """The belief for data that this one `leads_to`."""
        if not len(new := data[len(self.data) :]):
            return self
        order = np.argsort(new.x[:, -1], kind="stable")
        features, times, values, sides = SeriesRows.of(new[order], self.basis)
        loadings = np.concatenate([np.ones((len(new), 2)), features], axis=1)
        runs = [tracker.run(loadings, times, values[:, j], sides[:, j]) for j, tracker in enumerate(self.trackers)]
        track = Track(*np.stack([track for _, track in runs], axis=2))
        past, scores = averaged(track, values, sides, self.scores, len(self.data))
        past = Past(*np.concatenate([self.past, np.array(past)[:, np.argsort(order)]], axis=1))
        return replace(self, data=data, trackers=[tracker for tracker, _ in runs], scores=scores, past=past)

    @property
    def used(self) -> Array:
        """The inputs that any feature reads, and the date."""
        inputs, basis = np.arange(self.data.x.shape[1]), self.basis
        return np.intersect1d(inputs, [*basis.products.flat, *basis.bent, *basis.logged, inputs[-1]])

    def mean(self, x: Array) -> Array:
        return self._mean(*self._loadings(x))

    def predict(self, x: Array) -> tuple[Array, Array]:
        (loadings, ahead), present = self._loadings(x), self._present
        variances = np.einsum("kni,ni->nk", loadings @ present.covariances, loadings)
        # What the transient has lost of its past, it has gained afresh. The other parts have wandered for that long.
        gained = loadings * loadings * np.abs(ahead)[:, None]
        gained[:, TRANSIENT] = 1 - loadings[:, TRANSIENT] ** 2
        return self._mean(loadings, ahead), np.sqrt(np.maximum(variances + gained @ present.drift.T, 1e-14))

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        (loadings, ahead), present = self._loadings(x), self._present
        spread = loadings @ (present.covariances.mean(axis=0) + np.diag(present.drift.mean(axis=0) * abs(ahead[0])))
        sds = np.sqrt(np.maximum(np.einsum("ni,ni->n", spread, loadings), 1e-14))
        return (spread @ loadings[0] / (sds * sds[0])).clip(-1, 1)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        recent = slice(len(self.data) - count, None)
        return self.past.means[recent], self.past.sds[recent], np.sqrt(self._present.noise)

    def residuals(self, count: int) -> Array:
        """Where no error is discounted, the forecast is the mean, and a bias in the errors is a thing of the past."""
        errors = self.past.residuals[len(self.data) - count :].clip(-self._odd, self._odd)
        return errors - errors.mean(axis=0) * (self._odd > _ODD)

    def outliers(self) -> tuple[Array, Array]:
        """Which values (n, k) were discounted and not borne out by a row next to them, and the forecasts of all."""
        order = np.argsort(self.data.x[:, -1], kind="stable")
        padded = np.pad(z := self.past.residuals[order], ((1, 1), (0, 0)))
        support = np.maximum(np.sign(z) * padded[:-2], np.sign(z) * padded[2:])
        odd = (np.abs(z) > self._odd) & (support < _ODD / 2)
        exact = True if self.data.capped is None else self.data.capped == 0
        return odd[np.argsort(order)] & exact, self.past.means

    @property
    def _odd(self) -> Array:
        return np.maximum(_ODD, [tracker.wild for tracker in self.trackers])

    def _ahead(self, x: Array) -> Array:
        return self.basis.calendar.times(x) - self.trackers[0].watch.time

    def _loadings(self, x: Array) -> tuple[Array, Array]:
        """The loadings (n, m) on the present state, and how far (n,) from the present each input lies."""
        loadings, ahead = np.concatenate([np.ones((len(x), 2)), self.basis(x)], axis=1), self._ahead(x)
        loadings[:, TRANSIENT] = self.trackers[0].persistence ** np.abs(ahead)
        return loadings, ahead

    def _mean(self, loadings: Array, ahead: Array) -> Array:
        means = loadings @ self._present.means.T
        if ahead.min(initial=0) < 0:
            (times, offsets), past = self._path, np.flatnonzero(ahead < 0)
            means[past] += offsets[np.searchsorted(times, ahead[past])]
        return means

    @cached_property
    def _path(self) -> tuple[Array, Array]:
        """Past times (n,), and how much higher (n, k) the forecasts were then than the present state has them."""
        loadings, ahead = self._loadings(self.data.x)
        order = np.argsort(ahead, kind="stable")
        return ahead[order], (self.past.means - loadings @ self._present.means.T)[order]

    @cached_property
    def _present(self) -> _Present:
        parts = []
        for shares, filters in zip(weights(self.scores), (each.filters for each in self.trackers), strict=True):
            apart, noise = filters[:, MEANS] - (mean := shares @ filters[:, MEANS]), filters[:, NOISE, 0]
            covariance = np.einsum("b,bij->ij", shares, filters[:, :MEANS]) + (apart.T * shares) @ apart
            parts.append((mean, covariance, (shares * noise) @ filters[:, DRIFT], shares @ noise))
        return _Present(*map(np.array, zip(*parts, strict=True)))
