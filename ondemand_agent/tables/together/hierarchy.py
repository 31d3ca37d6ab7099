"""Each item's effects as the others foretell them.

effect = what all items share + what each of its words adds + its own part

Expectation propagation takes the items' likelihoods apart into one message for each effect. Those pass up to the words
and back, and an item never gets its own back. The evidence sets each part's variance, by MacKay's update. An item's own
part has Student's tails, so one that is far from the rest hardly moves them. A round is linear in the items.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ondemand_agent.tables.deciding.prior import Prior, Term
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.together.evidence import Evidence

_MOST_TERMS, _MOST_WORDS = 64, 12
_ROUNDS, _CHUNK = 12, 1000
# Effects are in units of a large one. Before any evidence, these are the variances of the parts.
_SHARED, _WORD, _OWN = 0.5**2, 0.1**2, 0.15**2
_TRUST = 0.5  # In those, as a number of well-determined effects.
_FREEDOM, _WIDEST = 3.0, 100
_REFUTED = 3.0  # In sds, from what the others foretell to what an item's own rows say.
_COMMON_LUCK = 0.1  # The share of an item's noise that the others have too, and that no number of them averages out.


def priors(evidence: Sequence[Evidence | None], words: Sequence[Mapping[str, str | None]]) -> list[Prior]:
    """For each item, those terms' means and sds of which another item has evidence."""
    counts = Counter(term for own in evidence if own for term in own.terms)
    if not (terms := [term for term, _ in counts.most_common(_MOST_TERMS)]):
        return [{} for _ in evidence]
    precisions, shifts, scales = _stacked(evidence, terms)
    has = np.einsum("nii->ni", precisions) > 0
    families = pd.factorize(pd.Series([term[:2] for term in terms]))[0]
    alike = 1.0 * np.equal.outer(families, families)  # One input's terms share their variances.
    groups = [np.zeros(len(has), int), *_groups(words, has.any(axis=1))]
    guesses = np.array([_SHARED, *[_WORD] * (len(groups) - 1)])
    sizes, own_size = np.outer(guesses, np.ones(len(terms))), np.full(len(terms), _OWN)
    means, variances = np.zeros((len(groups), *has.shape)), sizes[:, None] * np.ones(has.shape)
    estimates, sureness, tails = np.zeros(has.shape), np.zeros(has.shape), np.ones(has.shape)
    for turn in range(_ROUNDS):
        foretold, doubt = means.sum(axis=0), variances.sum(axis=0)
        heard, strength = _messages(precisions, shifts, foretold, doubt + own_size / tails)
        # Damped, since inputs that move together would each take the whole correction.
        estimates, sureness = ((estimates + heard) / 2, (sureness + strength) / 2) if turn else (heard, strength)
        # The medians stand in for the others at first, so that the wild item is the one to look wild.
        foretold = foretold if turn else _medians(estimates, sureness)
        weights = sureness / (1 + sureness * (own_size + doubt * bool(turn)))
        surprise, count = (weights * (estimates - foretold) ** 2) @ alike, has @ alike
        tails = np.minimum((_FREEDOM + count) / (_FREEDOM + surprise), 1)
        for level, group in enumerate(groups):
            others = variances.sum(axis=0) - variances[level]
            weights = tails * sureness / (1 + sureness * (own_size + others * (turn > 0)))
            pulls = weights * (estimates - means.sum(axis=0) + means[level])
            weight, pull = _sums(weights, group), _sums(pulls, group)
            variances[level] = 1 / (1 / sizes[level] + np.maximum(weight[group] - weights, 0))
            means[level] = (pull[group] - pulls) * variances[level]
            if level:
                sizes[level] = _size(pull, weight, sizes[level], guesses[level], alike)
        weights = tails * sureness / (1 + sureness * variances.sum(axis=0))
        own_size = _size(weights * (estimates - means.sum(axis=0)), weights, own_size, _OWN, alike)
    luck = _COMMON_LUCK / np.maximum(sureness.max(axis=0), _COMMON_LUCK / _SHARED)
    doubt = variances.sum(axis=0) + own_size / tails + luck
    # An agent's prior is normal, and has one sd for all of an input's terms. So one that is refuted widens them all.
    refuted = (estimates - means.sum(axis=0)) ** 2 - _REFUTED**2 * (doubt + 1 / np.maximum(sureness, 1e-12))
    refuted *= [[own is not None and term not in own.flukes for term in terms] for own in evidence]
    mean, sd = means.sum(axis=0) * scales, np.sqrt(doubt + refuted.clip(0) @ alike) * scales
    return [
        {term: (m, s) for term, m, s, is_told in zip(terms, *rows, strict=True) if is_told}
        for rows in zip(mean.tolist(), sd.tolist(), has.sum(axis=0) > has, strict=True)
    ]


def _stacked(evidence: Sequence[Evidence | None], terms: list[Term]) -> tuple[Array, Array, Array]:
    """Precisions (n, m, m) and shifts (n, m), in units of the typical scales (m,)."""
    places, shape = {term: place for place, term in enumerate(terms)}, (len(evidence), len(terms))
    precisions, shifts, scales = np.zeros((*shape, len(terms))), np.zeros(shape), np.full(shape, np.nan)
    for index, own in enumerate(evidence):
        if own:
            kept = [place for place, term in enumerate(own.terms) if term in places]
            at = [places[own.terms[place]] for place in kept]
            precisions[index][np.ix_(at, at)] = own.precision[np.ix_(kept, kept)]
            shifts[index, at], scales[index, at] = own.shift[kept], own.scales[kept]
    typical = np.nanmedian(scales, axis=0)
    # An input that ranges so much wider than in other items has a typo, or another unit.
    units = np.where(scales * _WIDEST > typical, typical, 0)
    precisions *= units[:, None]
    precisions *= units[..., None]
    return precisions, shifts * units, typical


def _groups(words: Sequence[Mapping[str, str | None]], speaks: Array) -> list[Array]:
    """Each item's group (n,), for each column that unites some of the items with evidence and not all."""
    frame, groups = pd.DataFrame(list(words)), []
    for _, column in frame.items():
        codes = pd.factorize(column)[0]
        codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)  # A blank is no word to share.
        if 1 < len(np.unique(codes[speaks])) < speaks.sum():
            groups.append(codes)
    return sorted(groups, key=lambda codes: len(np.unique(codes[speaks])))[:_MOST_WORDS]


def _messages(precisions: Array, shifts: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """Each effect's estimate and precision (n, m) from the item's rows, with its other effects under this prior."""
    estimates, sureness, identity = np.empty(means.shape), np.empty(means.shape), np.eye(means.shape[1])
    for own in (slice(start, start + _CHUNK) for start in range(0, len(means), _CHUNK)):
        covariances = np.linalg.inv(precisions[own] + identity / variances[own, None])
        moves = np.einsum("nij,nj->ni", covariances, shifts[own] - np.einsum("nij,nj->ni", precisions[own], means[own]))
        determined = np.einsum("nij,nji->ni", covariances, precisions[own]).clip(0, 1 - 1e-9)
        estimates[own] = means[own] + moves / np.maximum(determined, 1e-9)
        sureness[own] = determined / (1 - determined) / variances[own]
    return estimates, sureness


def _medians(values: Array, weights: Array) -> Array:
    """Of each column, with no item counting for more than a typical one that is sure."""
    order = values.argsort(axis=0)
    shares = np.take_along_axis(weights / (1 + weights * _OWN), order, axis=0).cumsum(axis=0)
    return np.take_along_axis(values, order, axis=0)[(shares >= shares[-1] / 2).argmax(axis=0), range(values.shape[1])]


def _sums(values: Array, group: Array) -> Array:
    return np.column_stack([np.bincount(group, column) for column in values.T])


def _size(pulls: Array, weights: Array, size: Array, guess: float, alike: Array) -> Array:
    """The variance (m,) of some parts, each seen with a precision `weights` (·, m) at `pulls` over that."""
    variances = 1 / (1 / size + weights)
    squares, determined = ((pulls * variances) ** 2).sum(axis=0), (weights * variances).sum(axis=0)
    return (squares @ alike + _TRUST * guess) / (determined @ alike + _TRUST)
