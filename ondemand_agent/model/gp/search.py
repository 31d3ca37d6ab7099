"""The search for the default model's structure: its groups' variances, its noise, and each chain's own terms.

Each fit takes it a round further from where the last one left it, so that no step costs much more than another.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import logit

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.algebra import cholesky, regression
from ondemand_agent.model.gp.groups import Groups
from ondemand_agent.model.gp.proposals import Vocabulary
from ondemand_agent.model.gp.sampler import EMPTY, sweep
from ondemand_agent.model.gp.terms import FIELDS, MOST_FACTORS, features
from ondemand_agent.model.protocol import Data

CHAINS, _SLOTS = 4, 12
# The log odds from which each chain holds a group. Terms are drawn beside the groups that all hold, so no chain may
# lack one that is likely.
QUANTILES = np.minimum(logit((np.arange(CHAINS) + 0.5) / CHAINS), 0.5)
_NOISE, _LEAST_NOISE = 0.03, 1e-6
_POWERS = np.linspace(0, 2, 5)  # 1 is a count's, and 2 that of errors in proportion.
_UNEVEN = 5.0  # The log odds against a noise that follows the level.
_TRUST = 0.1  # In a group's prior variance, as a number of well-determined weights.
_EFFECT = 2.0  # The variance of a term's effect, which is wide so that only clear ones are taken.
_FREEDOM = 4  # Of the Student's t under which terms are chosen.
_RARE = 0.003  # A term that varies less than this is taken to have been seen only at its edge.


@dataclass(frozen=True, eq=False)
class Structure:
    variances: Mapping[Hashable, float] = field(default_factory=dict)  # By group.
    odds: Array = field(default_factory=lambda: np.zeros(0))  # (g,): the log odds that each group has any effect
    terms: Array = field(default_factory=lambda: np.zeros((0, MOST_FACTORS, FIELDS)))  # Those that any chain holds.
    precisions: Array = field(default_factory=lambda: np.zeros(0))  # Of their weights.
    slots: Array = field(default_factory=lambda: np.full((CHAINS, _SLOTS), EMPTY))
    noise: float = _NOISE  # Its variance, at the usual level.
    power: float = 0.0  # Of the level, which that variance is proportional to.

    def improved(
        self,
        data: Data,
        times: Array,
        log_levels: Array,
        reach: Array,
        groups: Groups,
        vocabulary: Vocabulary,
        rng: np.random.Generator,
    ) -> Self:
        """One round further. `times` has each row's place in the record."""
        pool = np.concatenate([self.terms, vocabulary.proposals(self.terms, data.inputs, rng)])
        values = features(np.concatenate([groups.terms, pool]), reach, data.inputs)
        dense, sparse = np.split(values, [len(groups.terms)])
        dense = groups.as_recorded(dense, groups.owners, times)
        precisions = (sparse.var(axis=1) + _RARE) / _EFFECT
        held = (chain := self.slots[rng.integers(CHAINS)])[chain != EMPTY]
        tuned, errors = self._tuned(data, log_levels, groups, np.vstack([dense, sparse[held]]), precisions[held])

        scales = np.sqrt(_robust(tuned.row_precisions(data, log_levels), data.y, errors))
        dense, sparse, y = (
            dense[on := tuned.odds[groups.owners] > QUANTILES[-1]] * scales,
            sparse * scales,
            data.y.T * scales,
        )
        both, (_, hat) = np.vstack([sparse, y]), regression(dense, tuned.dense_precisions(groups)[on])
        whitened = both - (both @ hat.T) @ hat
        links, misfit, slots = y @ whitened[: len(pool)].T, np.vdot(y, whitened[len(pool) :]), self.slots.copy()
        misfit += data.rounding * y.size / tuned.noise
        log_priors = vocabulary.log_priors(pool)
        sweep(sparse, whitened[: len(pool)], links, misfit, precisions, log_priors, slots, rng.random(slots.shape))
        alive = np.unique(slots[slots != EMPTY])
        slots = np.where(slots == EMPTY, EMPTY, np.searchsorted(alive, slots))
        return replace(tuned, terms=pool[alive], precisions=precisions[alive], slots=slots)

    def dense_precisions(self, groups: Groups) -> Array:
        return 1 / np.array([self.variances[name] for name in groups.names])[groups.owners]

    def row_precisions(self, data: Data, log_levels: Array) -> Array:
        """Of each row's noise. If it were the same at all levels, terms would be spent on fitting the loudest."""
        return data.weights / self.noise * np.exp(-self.power * log_levels)

    def _tuned(self, data: Data, log_levels: Array, groups: Groups, values: Array, held: Array) -> tuple[Self, Array]:
        """MacKay's updates, from one regression on all the groups and on a chain's terms, with these precisions.

        With that regression's leave-one-out errors (n, k).
        """
        (rows, outputs), owners, size = data.y.shape, groups.owners, len(groups.owners)
        variances = np.array([self.variances.get(*each) for each in zip(groups.names, groups.variances, strict=True)])
        scales, precisions = np.sqrt(self.row_precisions(data, log_levels)), np.append(1 / variances[owners], held)
        root, hat = regression(values * scales, precisions)
        covariance, weights = root.T @ root, root.T @ (hat @ (scales[:, None] * data.y))
        errors, settled = data.y - values.T @ weights, 1 - np.diag(covariance) * precisions
        squares = np.exp(-_POWERS[:, None] * log_levels) @ (data.weights * (errors**2).mean(axis=1))
        misfits = rows * np.log(squares + _LEAST_NOISE) + _POWERS * log_levels.sum()
        best = (misfits / 2 + _UNEVEN * (_POWERS > 0)).argmin()

        # Savage and Dickey's density ratio gives each group's log Bayes factor.
        root = cholesky(covariance[:size, :size] * (owners[:, None] == owners))
        scores = (lapack.dtrtrs(root, weights[:size], lower=True)[0] ** 2).mean(axis=1)
        evidence = outputs / 2 * np.bincount(owners, scores + np.log(np.diag(root) ** 2 * precisions[:size]))
        sizes, counts = (np.bincount(owners, part[:size]) for part in ((weights**2).mean(axis=1), settled))
        variances = (outputs * sizes + _TRUST * groups.variances) / (outputs * counts + _TRUST)

        # One imagined row keeps a few lucky errors from passing for certainty, and fades as the real ones come.
        freedom = 1 + max(rows - settled.sum() - len(held) / 2, 0)
        noise = max((squares[best] + _NOISE / freedom) / freedom + data.rounding, _LEAST_NOISE)
        # A fit to a constant would conclude that nothing can ever change, and all exploring would stop.
        noise = noise if np.ptp(data.y, axis=0).any() else _NOISE / rows + data.rounding
        tuned = replace(
            self,
            variances=dict(zip(groups.names, variances.tolist(), strict=True)),
            odds=evidence - groups.thresholds,
            noise=noise,
            power=_POWERS[best],
        )
        return tuned, errors / np.maximum(1 - np.einsum("mn,mn->n", hat, hat), 1e-6)[:, None]


def _robust(precisions: Array, y: Array, errors: Array) -> Array:
    """The rows' `precisions` (n,) under Student's t, since among so many terms one always fits a stray row by chance.

    A yes or a no is never stray, however rare.
    """
    strays = errors * ((y > y.min(axis=0)) & (y < y.max(axis=0))).any(axis=0)
    return precisions * np.minimum((_FREEDOM + 1) / (_FREEDOM + precisions * (strays**2).mean(axis=1)), 1)
