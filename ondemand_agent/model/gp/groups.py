"""The dense groups of terms, and their priors. Each is a part of the kernel, with a variance of its own.

slopes     of the action, of the number's own value, of the rest of the state, and of the context
bowls      the squares of the action's numbers, and of the state's
smooth     bumps along each of the action's numbers and along the own value
rough      finer bumps along the action's numbers
products   of the action and the state, as a revenue is a price times sales
drift      ramps along the date, which make a random walk: of the level, of the state's prices, of the action's effect

With no date, a number that has its own value and a memory for inputs drifts along the rows, in its level and in the
action's slopes. Otherwise a change that came with time is put down to those inputs, which can reverse an action's
lasting effect. These ramps have all risen by the present, so only the fit has them as factors.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import BUMP, FIELDS, LINE, MOST_FACTORS, RAMP, RAY, crossed, factors, times
from ondemand_agent.model.protocol import CHANGE, MEMORY, NEXT, Data

# The log Bayes factor at which a group is as likely to have an effect as not.
_KEPT, _PRESUMED, _OPEN, _ON_TRIAL, _DOUBTED = -np.inf, -1.0, 0.0, 1.0, 2.0
_SLOPES, _WAVES, _BUMPS = 1.0, 0.25, 0.1  # Variances.
_COARSE, _FINE, _RAMPS = 3, 9, 16  # Knots in a span.
_PRICES = 8.0
_MOST_BENT = 8
_UNDATED = "undated drift"
_MOST_UNDATED = 64  # Ramps. A record of fewer rows has none.
_MOST_TERMS = 256  # A group that would pass this many is left out, unless it is of slopes.


class Groups(NamedTuple):
    names: list[tuple[Hashable, ...]]
    terms: Array  # (m, 3, 6), group by group
    owners: Array  # (m,)
    variances: Array  # (g,): of a weight, before any data
    thresholds: Array  # (g,)

    @classmethod
    def of(cls, data: Data, seen: Array) -> Self:
        """For the inputs (d,) that are `seen`."""
        kept, size = [], 0
        for name, terms, variance, threshold in _groups(data, seen):
            if len(terms) and (name[0] == "slopes" or size + len(terms) <= _MOST_TERMS):
                kept.append((name, terms, variance, threshold))
                size += len(terms) * (name[0] != "slopes")
        names, parts, variances, thresholds = zip(*kept, strict=True)
        owners = np.arange(len(kept)).repeat(list(map(len, parts)))
        return cls(list(names), np.concatenate(parts), owners, np.array(variances), np.array(thresholds))

    def as_recorded(self, values: Array, owners: Array, times: Array) -> Array:
        """The `values` (·, n) of terms with these `owners`, as they were at `times` (n,) from 0 to the present, 1."""
        for group in (group for group, name in enumerate(self.names) if name[0] == _UNDATED):
            ramps = np.flatnonzero(owners == group)
            values[ramps] *= (len(ramps) * times - np.arange(len(ramps))[:, None]).clip(0, 1)
        return values


def grid_ends(data: Data) -> Array:
    """The cells of the finest grid that the data reaches, and its size. While they stay the same, so do the groups."""
    ends = data.scaled(data.extremes)[:, data.roles.action | data.roles.own | data.roles.dates]
    return np.append(np.floor(_RAMPS * ends), len(data).bit_length())


def _groups(data: Data, seen: Array) -> Iterator[tuple[tuple[Hashable, ...], Array, float, float]]:
    roles, span, present = data.roles, data.span, seen & (data.roles.sources != MEMORY)
    centre, is_signal = data.centre, data.output == "signal"
    ends = data.scaled(data.extremes)
    action, own, context = present & roles.action, present & roles.own, present & roles.context & ~roles.dates
    state, numbers = present & ~roles.action & ~roles.context, ~roles.categorical

    def lines(chosen: Array, shape: int = LINE, origins: Array = centre) -> Array:
        return factors(shape, np.flatnonzero(chosen), origins[chosen], 1 / span[chosen])

    def amounts(chosen: Array) -> Array:
        """Lines from each input's own zero, where that is near: no sales earn nothing, at any price."""
        return lines(chosen, origins=np.where(np.abs(data.zero) <= 1, 0, centre))

    def grid(column: int, shape: int, count: int, width: float) -> Array:
        low, high = np.floor(ends[:, column] * count)
        spare = int(action[column])  # Beyond the actions tried, the doubt must not end.
        knots = np.arange(low - spare, high + 2 + spare) / count
        return factors(shape, column, centre[column] + span[column] * knots, count / width / span[column])

    yield ("slopes", "level"), np.zeros((1, MOST_FACTORS, FIELDS)), 1.0, _KEPT
    yield ("slopes", "action"), lines(action, RAY), 2 / max(action.sum(), 1), _KEPT
    yield ("slopes", "own"), lines(own, RAY), 2 * _SLOPES, _KEPT
    yield ("slopes", "state"), lines(state & ~own), _SLOPES / max(state.sum(), 1), _PRESUMED
    yield ("slopes", "context"), lines(context), _SLOPES / 2 / max(context.sum(), 1), _PRESUMED
    curved = _PRESUMED if is_signal else _ON_TRIAL  # A reward is often curved, and a transition nearly linear.
    for source in np.unique(roles.sources[(action | state) & numbers]).tolist():
        bowl = lines((action | state) & numbers & (roles.sources == source))
        yield ("bowl", source), times(bowl, bowl), _SLOPES, curved
    bent = np.flatnonzero((action | own) & numbers)
    if len(bent) <= _MOST_BENT:
        for column in bent.tolist():
            variance, threshold = (_WAVES, _DOUBTED) if action[column] else (_BUMPS, _ON_TRIAL)
            yield ("smooth", column), grid(column, BUMP, _COARSE, 2), variance, threshold
        for column in bent[action[bent]].tolist():
            yield ("rough", column), grid(column, BUMP, _FINE, 2), _BUMPS / 2, _DOUBTED
    paired = state & (roles.sources != CHANGE)
    if action.sum() * paired.sum() <= _MOST_TERMS:
        yield ("products",), crossed(amounts(action), amounts(paired)), _SLOPES / max(paired.sum(), 1), _ON_TRIAL
    if not roles.dates.any():
        if len(data) >= _MOST_UNDATED and (own & numbers).any() and (roles.sources == MEMORY).any():
            count = min(2 ** len(data).bit_length() // _RAMPS, _MOST_UNDATED)
            yield (_UNDATED,), np.zeros((count, MOST_FACTORS, FIELDS)), 2 * _SLOPES / count, _ON_TRIAL
            for column, slope in enumerate(lines(action & numbers, RAY)[:_MOST_BENT]):
                yield (_UNDATED, column), np.tile(slope, (count // 4, 1, 1)), 4 * _SLOPES / count, _ON_TRIAL
        return
    ramps = grid(date := int(roles.dates.argmax()), RAMP, _RAMPS, 1)
    yield ("drift",), ramps, _BUMPS / _RAMPS, _ON_TRIAL
    if is_signal:
        for group in np.unique(roles.groups[paired])[::-1].tolist():
            odds = _PRESUMED if (roles.sources[roles.groups == group] == NEXT).all() else _DOUBTED
            yield ("drift", group), crossed(ramps, amounts(paired & (roles.groups == group))), _PRICES / _RAMPS, odds
    if action.sum() == 1 and numbers[lever := int(action.argmax())]:
        yield ("drift", "action"), crossed(grid(date, RAMP, _FINE, 1), grid(lever, BUMP, _COARSE, 2)), _WAVES, _OPEN
