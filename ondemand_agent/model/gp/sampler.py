"""Which terms each chain holds: Gibbs sampling on the marginal likelihood, one slot at a time.

This is Bayesian MARS (Denison, Mallick and Smith, 1998), with every term of a pool weighed at each move. Below, C is
the covariance of the rows under the dense groups and the noise, and Φ has the pool's values.
"""

import numpy as np

from ondemand_agent.compiled import compiled
from ondemand_agent.data.encoding import Array

EMPTY = -1
_TRUST = 2.0  # In the noise's estimate, as a number of rows. Beyond that, its scale is integrated out.
_NEW = 1.5  # A term that the others leave less to add, in its prior's precision, is as good as one of them.
_BIRTHS = 2  # The empty slots that are tried in a sweep.


@compiled
def sweep(
    values: Array,
    whitened: Array,
    links: Array,
    misfit: float,
    precisions: Array,
    log_priors: Array,
    slots: Array,
    dice: Array,
) -> None:
    """Draw each filled slot of each chain anew, and some empty ones.

    Args:
        values: Φ, (terms, n).
        whitened: Φ C⁻¹, (terms, n).
        links: yᵀ C⁻¹ Φᵀ, (k, terms).
        misfit: The trace of yᵀ C⁻¹ y.
        precisions: Of each term's weight before any data, (terms,).
        log_priors: The log odds of each term against none, (terms,).
        slots: (chains, slots), of terms' places or `EMPTY`. They are changed in place.
        dice: Uniform, (chains, slots).
    """
    (count, rows), outputs = values.shape, len(links)
    gram, known, norms = np.empty((count, count)), np.zeros(count, dtype=np.bool_), np.zeros(count)
    for term in range(count):
        for row in range(rows):
            norms[term] += values[term, row] * whitened[term, row]
    root, odds, left, unexplained = np.empty((slots.shape[1], count)), np.empty(count), norms.copy(), links.copy()
    for chain in range(len(slots)):
        births = _BIRTHS
        for slot in range(slots.shape[1]):
            births -= slots[chain, slot] == EMPTY
            if births < 0 and slots[chain, slot] == EMPTY:
                continue
            slots[chain, slot], rank, rest = EMPTY, 0, misfit + _TRUST
            for term in range(count):
                left[term] = norms[term]
                for output in range(outputs):
                    unexplained[output, term] = links[output, term]
            for held in slots[chain]:  # A Cholesky factorisation, which takes each held term's share out of all.
                if held == EMPTY:
                    continue
                if not known[held]:
                    known[held] = True
                    for term in range(count):
                        total = 0.0
                        for row in range(rows):
                            total += values[term, row] * whitened[held, row]
                        gram[held, term] = total
                scale, column = (max(left[held], 0.0) + precisions[held]) ** -0.5, root[rank]
                for term in range(count):
                    column[term] = gram[held, term] * scale
                for earlier in range(rank):
                    share = root[earlier, held] * scale
                    for term in range(count):
                        column[term] -= share * root[earlier, term]
                for output in range(outputs):
                    share = unexplained[output, held] * scale
                    rest -= share * share
                    for term in range(count):
                        unexplained[output, term] -= share * column[term]
                for term in range(count):
                    left[term] -= column[term] ** 2
                left[held], rank = -np.inf, rank + 1
            best = 0.0
            for term in range(count):
                gain, spread = 0.0, max(left[term], 0.0) + precisions[term]
                for output in range(outputs):
                    gain += unexplained[output, term] ** 2 / spread
                fit = (rows * outputs + _TRUST) * np.log(max(1 - gain / max(rest, _TRUST), 1e-9))
                odds[term] = log_priors[term] - (outputs * np.log(spread / precisions[term]) + fit) / 2
                odds[term] = -np.inf if left[term] < _NEW * precisions[term] else odds[term]
                best = max(best, odds[term])
            total = np.exp(-best)
            for term in range(count):
                odds[term] = np.exp(odds[term] - best) if odds[term] > best - 20 else 0.0
                total += odds[term]
            total *= dice[chain, slot]
            for term in range(count):
                total -= odds[term]
                if total < 0:
                    slots[chain, slot] = term
                    break
