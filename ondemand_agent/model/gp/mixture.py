"""The default belief: a few Gaussian processes in weight space, which share their groups and differ in their terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.algebra import inverse_root
from ondemand_agent.model.gp.groups import Groups, grid_ends
from ondemand_agent.model.gp.proposals import Vocabulary
from ondemand_agent.model.gp.sampler import EMPTY
from ondemand_agent.model.gp.search import QUANTILES, Structure
from ondemand_agent.model.gp.terms import FIRST, FORM, ONE, SECOND, Functions, features
from ondemand_agent.model.protocol import Data

_SEARCH_ROWS = 512  # The structure is sought on about this many. The weights rest on all.
_MOST_ROUNDS, _WIDE = 15, 128  # More inputs than the second get fewer rounds from a cold start.
_MARGIN = 0.25  # Beyond the inputs seen by this share of their range, all terms but slopes level off.
_LEAST_LEVEL = 0.3  # Added to each level, as a share of their mean, since there is noise at 0 too.
_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Mixture:
    data: Data
    seen: Array  # (d,): all inputs but the indicators that have never been on
    groups: Groups
    vocabulary: Vocabulary
    premises: bytes  # What those two were made from.
    structure: Structure
    reach: Array  # (2, d), in the user's units
    precisions: Array  # (n,): of each row's noise

    @classmethod
    def fit(cls, data: Data, last: "Mixture | None") -> Self:
        low, high = data.extremes
        seen = ~data.roles.categorical | (high > 0.5) | (high <= 0.5).all()
        premises = b"".join(part.tobytes() for part in (data.centre, data.span, seen, grid_ends(data)))
        if last is not None and premises == last.premises:
            groups, vocabulary = last.groups, last.vocabulary
        else:
            groups, vocabulary = Groups.of(data, seen), Vocabulary.of(data, seen)
        # A slope fitted to drizzle would forecast any amount in a flood.
        margin = _MARGIN * np.maximum(high - low, data.span * np.where(data.roles.action, 1, 0.5))
        reach, rows = np.array([low - margin, high + margin]), _search_rows(len(data))
        structure, sample, rng = last.structure if last else Structure(), data[rows], np.random.default_rng(len(data))
        news = len(sample) * (1 - len(last.data) / len(data) if last else 1)
        times, log_levels = _times(rows, len(data)), _log_levels(data)
        for _ in range(int(np.clip(news / 2, 1, _MOST_ROUNDS / (1 + len(seen) // _WIDE) + 1))):
            structure = structure.improved(sample, times, log_levels[rows], reach, groups, vocabulary, rng)
        precisions = structure.row_precisions(data, log_levels)
        mixture = cls(data, seen, groups, vocabulary, premises, structure, reach, precisions)
        _ = mixture._posterior  # A failure belongs to the fit.
        return mixture

    @cached_property
    def _held(self) -> Array:
        """Which of the groups' terms (chains, ·) each chain holds. So many hold a group as its odds call for."""
        return self.structure.odds[self.groups.owners] > QUANTILES[:, None]

    @cached_property
    def terms(self) -> Array:
        return np.concatenate([self.groups.terms[self._held.any(axis=0)], self.structure.terms])

    @cached_property
    def used(self) -> Array:
        """The inputs that any term reads."""
        return np.unique(self.terms[self.terms[..., FORM] > 0][:, [FIRST, SECOND]]).astype(int)

    def mean(self, x: Array) -> Array:
        return self.mean_at(self.data.unscaled(x))

    def mean_at(self, inputs: Array) -> Array:
        return self._mean_function(inputs)

    def predict(self, x: Array) -> tuple[Array, Array]:
        return self.predict_at(self.data.unscaled(x))

    def predict_at(self, inputs: Array) -> tuple[Array, Array]:
        """Means (n, k), and their standard deviations (n, k) without noise."""
        values = self._features(inputs)
        mean, variance = values.T @ self._mean, _variances(self._covariance, values)
        if not self.seen.all():  # Each has a weight that no row has touched.
            variance = variance + ((inputs[:, ~self.seen] / self.data.span[~self.seen]) ** 2).sum(axis=1)
        return mean, np.sqrt(np.maximum(variance, 1e-14))[:, None].repeat(mean.shape[1], axis=1)

    def correlation(self, x: Array) -> Array:
        """The posterior correlation (n,) of the function at each input with its value at the first."""
        values, sd = self._features(self.data.unscaled(x)), self.predict(x)[1][:, 0]
        return np.where((x == x[0]).all(axis=1), 1, values[:, 0] @ self._covariance @ values / (sd * sd[0])).clip(-1, 1)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        """For the last `count` rows, each predicted from the rest: means and sds (count, k), and the noise (k,).

        The sds are scaled to the usual level, as that noise is.
        """
        recent, ones = slice(len(self.data) - count, None), np.ones(self.data.y.shape[1])
        values, y, precisions = self._as_recorded(recent), self.data.y[recent], self.precisions[recent]
        leverage = _variances(self._within_chains, values) * precisions
        kept = np.maximum(1 - leverage, 1e-6)[:, None]
        noise = self.structure.noise**0.5
        return (
            y - (y - values.T @ self._mean) / kept,
            noise * np.sqrt((1 / kept - 1) / self.data.weights[recent, None]) * ones,
            noise * ones,
        )

    def functions(self, centre: Array | float, scale: Array, worlds: int, seed: int) -> Functions:
        """`centre + scale · y` in so many drawn worlds, which come in opposite pairs. One world is the mean."""
        (means, roots), weights = self._posterior, self._mean[None]
        if worlds > 1:
            pairs = np.arange(worlds) // 2
            luck = np.random.default_rng(seed).standard_normal((pairs[-1] + 1, roots.shape[1], means.shape[2]))
            luck = roots[np.arange(len(luck)) % len(roots)].swapaxes(1, 2) @ luck
            weights = means[pairs % len(roots)] + (-1.0) ** np.arange(worlds)[:, None, None] * luck[pairs]
        weights = weights * scale
        kept = self.terms[:, 0, FORM] != ONE
        weights[:, 0] = centre + weights[:, ~kept].sum(axis=1)
        kept[0] = True  # The first term stands for all constants.
        return Functions.of(self.terms[kept], self.reach, weights[:, kept])

    def _features(self, inputs: Array) -> Array:
        return features(self.terms, self.reach, inputs)

    def _as_recorded(self, rows: slice) -> Array:
        owners, count = self.groups.owners[self._held.any(axis=0)], len(self.data)
        times = _times(np.arange(*rows.indices(count)), count)
        return self.groups.as_recorded(self._features(self.data.inputs[rows]), owners, times)

    @cached_property
    def _posterior(self) -> tuple[Array, Array]:
        """Each chain's mean weights (chains, m, k), and R (chains, ·, m) such that RᵀR is their covariance."""
        data, structure, count = self.data, self.structure, len(self.terms)
        dense = count - len(structure.terms)
        priors = np.append(
            structure.dense_precisions(self.groups)[kept := self._held.any(axis=0)], structure.precisions
        )
        gram, links, scales = np.zeros((count, count)), np.zeros((count, data.y.shape[1])), np.sqrt(self.precisions)
        for start in range(0, len(data), _CHUNK):
            rows = slice(start, start + _CHUNK)
            values = self._as_recorded(rows) * scales[rows]
            gram, links = gram + values @ values.T, links + values @ (scales[rows, None] * data.y[rows])
        roots = np.zeros((len(structure.slots), dense + (structure.slots != EMPTY).sum(axis=1).max(), count))
        for root, held, slots in zip(roots, self._held[:, kept], structure.slots, strict=True):
            own = np.append(np.flatnonzero(held), dense + slots[slots != EMPTY])
            root[: len(own), own] = inverse_root(gram[own].take(own, axis=1), priors[own])
        return roots.swapaxes(1, 2) @ (roots @ links), roots

    @cached_property
    def _mean(self) -> Array:
        return self._posterior[0].mean(axis=0)

    @cached_property
    def _mean_function(self) -> Functions:
        return Functions.of(self.terms, self.reach, self._mean[None])

    @cached_property
    def _within_chains(self) -> Array:
        """The weights' covariance in an average chain."""
        stacked = np.concatenate(roots := self._posterior[1])
        return stacked.T @ stacked / len(roots)

    @cached_property
    def _covariance(self) -> Array:
        """Of the weights of an average output: within the chains, and between them."""
        apart = np.concatenate(self._posterior[0] - self._mean, axis=1)
        return self._within_chains + apart @ apart.T / apart.shape[1]


def _variances(covariance: Array, values: Array) -> Array:
    """Those (n,) of sums of the terms' `values` (m, n), under weights with this `covariance`."""
    return np.einsum("mn,mn->n", covariance @ values, values)


def _log_levels(data: Data) -> Array:
    """The logarithm (n,) of how far the number's own value was from 0, less its mean."""
    own = data.roles.own & ~data.roles.categorical
    levels = np.abs(data.inputs[:, own] / data.span[own]).sum(axis=1)
    logs = np.log(levels + (_LEAST_LEVEL * levels.mean() or 1))
    return logs - logs.mean()


def _times(rows: Array, count: int) -> Array:
    return (rows + 1) / count


def _search_rows(count: int) -> Array:
    """The recent rows, and earlier ones that thin out from the first, which exploring paid for."""
    earlier = max(count - _SEARCH_ROWS // 2, 0)
    if count <= _SEARCH_ROWS:
        return np.arange(count)
    places = np.arange(_SEARCH_ROWS // 2)
    thinned = places + (earlier - len(places)) * (places / len(places)) ** 3
    return np.append(thinned.astype(int), np.arange(earlier, count))
