"""The features of the default model. A term is a product of up to three factors, in the user's own units.

A factor is a shape of z = slope · (x[first] + ratio · x[second] − knot). All but a ray level off outside the `reach`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array

FORM, FIRST, SECOND, RATIO, KNOT, SLOPE = range(6)
MOST_FACTORS, FIELDS = 3, 6
_EACH_ITS_OWN, _ONE_OUTPUT = np.array([[1, 1, 0], [0, 0, 1]])
_FAR = 1e30
_BLOCK = 128  # Rows at a time, so that they stay in the processor's cache.


# The forms of a factor: none; z, however far the input goes; z; max(z, 0); z from 0 to 1; (1 − z²)² from −1 to 1.
ONE, RAY, LINE, HINGE, RAMP, BUMP = range(6)


def factors(shape: int | Array, inputs: Array | int, knots: Array, slopes: Array | float) -> Array:
    """Terms (n, 3, 6) of one factor in one input each."""
    terms = np.zeros((len(knots), MOST_FACTORS, FIELDS))
    for field, values in ((FORM, shape), (FIRST, inputs), (SECOND, inputs), (KNOT, knots), (SLOPE, slopes)):
        terms[:, 0, field] = values
    return terms


def times(left: Array, right: Array) -> Array:
    """The products of two lists of single factors, pair by pair."""
    return np.stack([left[:, 0], right[:, 0], left[:, 2]], axis=1)


def crossed(left: Array, right: Array) -> Array:
    """The products of each single factor with each of the others."""
    return times(left.repeat(len(right), axis=0), np.tile(right, (len(left), 1, 1)))


def features(terms: Array, reach: Array, x: Array) -> Array:
    """The values (terms, n) at inputs (n, d), which `reach` (2, d) bounds."""
    spans = np.arange(len(terms))[:, None] * _EACH_ITS_OWN + _ONE_OUTPUT
    return Functions(terms, reach, spans, np.ones((1, len(terms))), len(terms))(x).T


class Functions(NamedTuple):
    """k outputs in each of w worlds, each a weighted sum of terms."""

    terms: Array  # (m, 3, 6)
    reach: Array  # (2, d)
    spans: Array  # (m, 3): where each term's weights start, the first output that it serves, and how many it serves
    weights: Array  # (w, ·)
    outputs: int

    @classmethod
    def of(cls, terms: Array, reach: Array, weights: Array) -> Self:
        """From weights (w, m, k)."""
        worlds, count, outputs = weights.shape
        spans = np.column_stack([np.arange(count) * outputs, np.zeros(count, dtype=int), np.full(count, outputs)])
        return cls(terms, reach, spans, np.ascontiguousarray(weights.reshape(worlds, -1)), outputs)

    @classmethod
    def joined(cls, parts: Sequence["Functions"]) -> Self:
        """The outputs of several that share their inputs and worlds, side by side."""
        terms, reaches, spans, weights, outputs = zip(*parts, strict=True)
        offsets = np.cumsum([(0, 0, 0), *((own.shape[1], k, 0) for own, k in zip(weights, outputs, strict=True))], 0)
        reach = np.array([np.min(reaches, axis=0)[0], np.max(reaches, axis=0)[1]])
        placed = [own + offset for own, offset in zip(spans, offsets, strict=False)]
        return cls(np.concatenate(terms), reach, np.concatenate(placed), np.hstack(weights), sum(outputs))

    def __call__(self, x: Array) -> Array:
        """Outputs (n, k) at inputs (n, d). Row i is in the world i modulo w."""
        sums = np.empty((self.outputs, len(x)))
        _sums(self.terms, self.reach, self.spans, self.weights, np.ascontiguousarray(x.T), sums)
        return sums.T


@inlined
def add_terms(terms: Array, spans: Array, weights: Array, inputs: Array, work: Array, sums: Array, count: int) -> None:
    """Add one world's terms to `sums` (k, ·). `inputs` (2, d, ·) are as they are and within reach; `work[0]` is 1."""
    for index in range(len(terms)):
        for factor in range(MOST_FACTORS * (weights[spans[index, 0]] != 0)):
            form, ratio, knot = terms[index, factor, FORM], terms[index, factor, RATIO], terms[index, factor, KNOT]
            first, second, slope = (
                int(terms[index, factor, FIRST]),
                int(terms[index, factor, SECOND]),
                terms[index, factor, SLOPE],
            )
            side, bump = int(form != RAY), (form == ONE) | (form == BUMP)
            low, high = -1.0 if bump else 0.0 if form >= HINGE else -_FAR, 1.0 if form >= RAMP else _FAR
            if factor + 1 < MOST_FACTORS and terms[index, factor + 1, FORM] != ONE:
                for row in range(count):
                    z = min(
                        max(slope * (inputs[side, first, row] + ratio * inputs[side, second, row] - knot), low), high
                    )
                    work[factor + 1, row] = work[factor, row] * ((1 - z * z) ** 2 if bump else z)
                continue
            for output in range(spans[index, 2]):
                weight, place = weights[spans[index, 0] + output], spans[index, 1] + output
                for row in range(count):
                    z = min(
                        max(slope * (inputs[side, first, row] + ratio * inputs[side, second, row] - knot), low), high
                    )
                    sums[place, row] += weight * work[factor, row] * ((1 - z * z) ** 2 if bump else z)
            break


@compiled
def _sums(terms: Array, reach: Array, spans: Array, weights: Array, x: Array, sums: Array) -> None:
    worlds, used = len(weights), np.zeros(len(x), dtype=np.bool_)
    for index in range(len(terms)):
        for factor in range(MOST_FACTORS):
            used[int(terms[index, factor, FIRST])] = used[int(terms[index, factor, SECOND])] = True
    inputs, work, totals = np.empty((2, len(x), _BLOCK)), np.ones((MOST_FACTORS, _BLOCK)), np.empty((len(sums), _BLOCK))
    for world in range(worlds):
        for start in range(world, x.shape[1], worlds * _BLOCK):
            count = min(_BLOCK, (x.shape[1] - start + worlds - 1) // worlds)
            for column in range(len(x)):
                for row in range(count * used[column]):
                    inputs[0, column, row] = value = x[column, start + row * worlds]
                    inputs[1, column, row] = min(max(value, reach[0, column]), reach[1, column])
            totals[:] = 0.0
            add_terms(terms, spans, weights[world], inputs, work, totals, count)
            for output in range(len(sums)):
                for row in range(count):
                    sums[output, start + row * worlds] = totals[output, row]
