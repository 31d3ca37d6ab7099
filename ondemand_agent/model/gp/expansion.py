"""A kernel against fixed points as a few arrays, so that many kernels can be evaluated in the same few calls.

Planning spends its time here, and on small matrices the cost is in the number of calls.

p      the powers [1, x, x²] of inputs (n, d): (n, q), with q = 1 + 2d
f      the Matérn profile of a squared distance
k      p C + Σ s f(p D) + Σ f(p D) · (p B) + Σ (p A) · (p B)
k(x,x) Σ ([p, p²] a) · ([p, p²] b)
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array


class Factor(NamedTuple):
    """A function that is linear in p."""

    matrix: Array  # (q, m)
    diagonal: Array  # (2q,)

    @classmethod
    def constant(cls, value: float, z: Array) -> Self:
        matrix, diagonal = np.zeros((1 + 2 * z.shape[1], len(z))), np.zeros(2 + 4 * z.shape[1])
        matrix[0] = diagonal[0] = value
        return cls(matrix, diagonal)


class Summand(NamedTuple):
    """The Matérn profile of the squared `distances` at a `scale`, if any, times the `factors`: two things at most."""

    distances: Array | None  # (q, m)
    scale: float = 1.0
    factors: tuple[Factor, ...] = ()

    def times(self, other: "Summand") -> "Summand":
        profiles = [each.distances for each in (self, other) if each.distances is not None]
        if len(profiles) > 1 or len(profiles) + len(factors := self.factors + other.factors) > 2:
            raise TypeError("A product takes two linear terms, or one and a stationary term.")
        return Summand(profiles[0] if profiles else None, self.scale * other.scale, factors)


class Expansion(NamedTuple):
    """Each array may have a further axis before its last two, for as many kernels."""

    linear: Array  # C: (q, m)
    distances: Array  # D of the summands with a constant scale: (summands, q, m)
    scales: Array  # s: (summands, 1, 1)
    modulated: Array  # D and B: (2, summands, q, m)
    bilinear: Array  # A and B: (2, summands, q, m)
    variances: Array  # a and b: (2, 2q, summands)

    @classmethod
    def of(cls, summands: Sequence[Summand], z: Array, used: Array) -> Self:
        """It is blind to the inputs that are not `used` (d,)."""
        one, seen = Factor.constant(1, z), np.concatenate([[1], used, used])[:, None]
        linear, distances, scales, modulated, bilinear, variances = np.zeros_like(one.matrix), [], [], [], [], []
        for squares, scale, factors in summands:
            first, second, *_ = *factors, one, one
            variances.append([scale * first.diagonal, second.diagonal])
            if squares is None and second is one:
                linear += first.matrix
            elif squares is None:
                bilinear.append([first.matrix, second.matrix])
            elif factors:
                modulated.append([squares, scale * first.matrix])
            else:
                distances.append(squares)
                scales.append(scale)

        def pairs(matrices: list[list[Array]]) -> Array:
            return np.reshape(matrices, (len(matrices), 2, *linear.shape)).swapaxes(0, 1) * seen

        return cls(
            linear * seen,
            np.reshape(distances, (len(distances), *linear.shape)) * seen,
            np.reshape(scales, (-1, 1, 1)),
            pairs(modulated),
            pairs(bilinear),
            np.ascontiguousarray(np.transpose(variances, (1, 2, 0))) * np.tile(seen, (2, 1)),
        )

    @classmethod
    def stacked(cls, expansions: Sequence["Expansion"]) -> Self:
        return cls(*(padded_stack(arrays) for arrays in zip(*expansions, strict=True)))

    def covariances(self, x: Array) -> Array:
        """With the points: (n, m)."""
        p = powers(x)
        total = p @ self.linear
        for distances, scale in zip(self.distances, self.scales, strict=True):
            total += _matern(p @ distances, scale)
        for distances, amplitudes in zip(*self.modulated, strict=True):
            total += _matern(p @ distances, p @ amplitudes)
        for left, right in zip(*self.bilinear, strict=True):
            total += (p @ left) * (p @ right)
        return total

    def diagonal(self, x: Array) -> Array:
        """The prior variances (n,)."""
        p = powers(x)
        return np.vecdot(*np.concatenate([p, p * p], axis=-1) @ self.variances)


def powers(x: Array) -> Array:
    return np.concatenate([np.ones((*x.shape[:-1], 1)), x, x * x], axis=-1)


def padded_stack(arrays: Sequence[Array]) -> Array:
    """Arrays along a new axis before their last two, filled up with zeros to the largest shape."""
    *outer, rows, columns = map(max, zip(*(array.shape for array in arrays), strict=True))
    stack = np.zeros((*outer, len(arrays), rows, columns))
    for member, array in enumerate(arrays):
        stack[..., member, :, :][tuple(map(slice, array.shape))] = array
    return stack


def _matern(squares: Array, scale: Array) -> Array:
    """scale · (1 + r + r²/3) exp(-r). It overwrites the `squares` of r."""
    r = np.sqrt(np.abs(squares, out=squares))
    squares *= 1 / 3
    squares += r
    squares += 1
    squares *= scale
    squares *= np.exp(np.negative(r, out=r), out=r)
    return squares
