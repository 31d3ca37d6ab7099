"""The terms that the search may take up, and how likely each is before any data."""

from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import (
    FIELDS,
    FIRST,
    FORM,
    HINGE,
    KNOT,
    LINE,
    MOST_FACTORS,
    ONE,
    RAMP,
    RATIO,
    RAY,
    SECOND,
    SLOPE,
    factors,
)
from ondemand_agent.model.protocol import MEMORY, Data

_LINES, _FRESH, _MUTANTS = 96, 64, 48
_REMEMBERED = 0.05, 0.001  # The chance that a factor is of the memory: in a transition, and in a reward.
_KNOT_COST = 2.0  # In nats, for each number that a factor has beyond a line's.
_FACTOR_COST = 0.5
_DATED = 0.1  # A date's share of a chance. A reward drifts by its groups alone, which keep what is unseen in doubt.


class Vocabulary(NamedTuple):
    """What factors are made from: (d,) each."""

    chances: Array
    centres: Array
    spans: Array
    categorical: Array
    lines: Array  # (·, 3, 6): a slope in each input that has a chance

    @classmethod
    def of(cls, data: Data, seen: Array) -> Self:
        roles, centres = data.roles, data.centre
        remembered = roles.sources == MEMORY
        past = _REMEMBERED[data.output == "signal"]
        shares = np.where(remembered, past / max(remembered.sum(), 1), (1 - past) / (~remembered).sum())
        chances = shares * seen * np.where(roles.dates, _DATED * (data.output != "signal"), 1)
        inputs = np.flatnonzero(seen & ~roles.dates)
        shapes = np.where(roles.context[inputs] | (data.output == "signal"), LINE, RAY)
        lines = factors(shapes, inputs, centres[inputs], 1 / data.span[inputs])
        return cls(chances / chances.sum(), centres, data.span, roles.categorical, lines)

    def proposals(self, alive: Array, x: Array, rng: np.random.Generator) -> Array:
        """Slopes, new terms with their knots at some of the inputs `x` (n, d), and mutants of those `alive`."""
        parents = alive[rng.integers(len(alive), size=_MUTANTS)] if len(alive) else alive
        terms = np.concatenate([np.zeros((_FRESH, MOST_FACTORS, FIELDS)), parents])
        dice = rng.random((len(terms), 2, 12))
        _mutate(terms, dice, np.ascontiguousarray(x), self.chances.cumsum(), *self[1:4])
        is_slope = (terms[:, 0, FORM] <= LINE) & (terms[:, 1, FORM] == ONE)
        return np.concatenate([rng.permutation(self.lines)[:_LINES], terms[~is_slope]])

    def log_priors(self, terms: Array) -> Array:
        """Minus the length of each term's description."""
        costs = -np.log(np.maximum(self.chances, 1e-9))
        shapes, first, second = (terms[..., field].astype(int) for field in (FORM, FIRST, SECOND))
        knots = np.maximum(shapes - LINE, 0).clip(max=1.5) + (first != second)
        return -(
            (shapes > 0) * (costs[first] + (first != second) * costs[second] + _KNOT_COST * knots + _FACTOR_COST)
        ).sum(axis=1)


@compiled
def _mutate(terms: Array, dice: Array, x: Array, ladder: Array, centres: Array, spans: Array, flags: Array) -> None:
    """An empty term gets one or two factors. Another has a factor moved, replaced, dropped or added."""
    for index in range(len(terms)):
        term, die = terms[index], dice[index, 0]
        count = int(term[0, FORM] > 0) + int(term[1, FORM] > 0) + int(term[2, FORM] > 0)
        chosen, move = int(die[8] * count), die[9]
        size = (die[10] - 0.5) * 0.01 ** die[11]  # Of any order of magnitude.
        factor = term[chosen]
        first, second = int(factor[FIRST]), int(factor[SECOND])
        if count == 0:
            for place in range(1 + int(move < 0.5)):
                _draw(term[place], dice[index, place], x, ladder, centres, spans, flags)
        elif move < 0.5 and factor[FORM] <= LINE and first == second and not flags[first]:
            factor[FORM], factor[KNOT] = HINGE, x[int(die[0] * len(x)), first]
            factor[SLOPE] *= 1 if die[1] < 0.5 else -1
        elif move < 0.35:
            factor[KNOT] += size * spans[first]
        elif move < 0.5 and first != second:
            turn = 2 * size * factor[RATIO]
            factor[RATIO] += turn
            factor[KNOT] += turn * x[int(die[0] * len(x)), second]
        elif move < 0.5:
            factor[SLOPE] *= -1.0 if factor[FORM] == HINGE else np.exp(4 * size)
        elif move < 0.6 and count > 1:
            for field in range(FIELDS):
                factor[field], term[count - 1, field] = term[count - 1, field], 0.0
        else:
            term[0, FORM] = max(term[0, FORM], float(LINE))
            place = count if move < 0.85 and count < MOST_FACTORS else chosen
            _draw(term[place], die, x, ladder, centres, spans, flags)


@inlined
def _draw(factor: Array, die: Array, x: Array, ladder: Array, centres: Array, spans: Array, flags: Array) -> None:
    """A random factor, in one input or in the sum or the difference of two."""
    first, second, ratio = _pick(ladder, die[0]), _pick(ladder, die[1]), 0.0
    if die[2] < 0.3 and first != second and not (flags[first] or flags[second]):
        # Numbers of a like size may well have the same unit.
        ratio = spans[first] / spans[second]
        ratio = (1.0 if 0.05 < ratio < 20 and die[2] < 0.2 else ratio) * (-1 if die[3] < 0.6 else 1)
    else:
        second = first
    shape = LINE + (0 if flags[first] else (die[4] > 0.35) + (die[4] > 0.7) + (die[4] > 0.87))
    row, span = int(die[5] * len(x)), spans[first] + abs(ratio) * spans[second]
    knot, slope = x[row, first] + ratio * x[row, second], (1 if die[6] < 0.5 else -1) / span
    if shape == LINE and not flags[first]:
        knot = centres[first] + ratio * centres[second]
    if die[7] < 0.25 and abs(knot) < span and shape <= HINGE:
        knot = 0.0
    if shape >= RAMP:
        slope *= 2 * (50.0 if shape == RAMP else 5.0) ** die[7]
    factor[FORM], factor[FIRST], factor[SECOND] = shape, first, second
    factor[RATIO], factor[KNOT], factor[SLOPE] = ratio, knot, slope


@inlined
def _pick(ladder: Array, die: float) -> int:
    """The first rung above the die."""
    rung = 0
    while rung < len(ladder) - 1 and ladder[rung] <= die:
        rung += 1
    return rung
