"""The features that a series is linear in, in groups that stand or fall together."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.knowledge import Effect
from ondemand_agent.model.protocol import MEMORY, Data
from ondemand_agent.model.series.calendar import Calendar

_YEAR, _MONTH = 365.25, 365.25 / 12
_HARMONICS, _MONTHLY_HARMONICS = 3, 2
_KNOTS = 6
_FEW_ROWS = 32
_MOST_PRODUCTS = 192  # Past this many features, no more interactions are put on trial.
_LEAST_SHARE = 0.1  # Of an input's centre. Below it, a logarithm is held level.
_ONE = np.array([-1])  # The constant, as a column.
# The log Bayes factor that a group needs to stay.
KEPT, PRESUMED, OPEN, ON_TRIAL, _DOUBTED = -math.inf, -2.0, 0.0, 2.0, 4.0
# The variance of a coefficient, before any data. Inputs have a span of about 1, and outputs a variance.
_STRONG, _CATEGORY, _WEAK, _INTERACTION, _BEND, _SEASON = 4.0, 0.3, 0.1, 0.3, 1.0, 0.05
_MOST_INTERACTION = 1.0  # Or one extreme holiday would make anything seem possible on those of other weekdays.
_FLAT = 1e3  # A coefficient's prior sd. A wider one says no more, and the filters lose their precision.


class Group(NamedTuple):
    size: int
    threshold: float
    variance: float
    drifts: bool = False
    most_variance: float = math.inf
    mean: Array | float = 0.0

    def given(self, effect: Effect | None, unit: float, rows: int) -> Self:
        """With this prior, if there is one, of whose means one `unit` is a coefficient.

        A few `rows` may not widen it, or one rush among them would pass for the effect of whatever was on that day.
        """
        if effect is None or not unit:
            return self
        variance, mean = min(abs(effect.sd * unit), _FLAT) ** 2, np.multiply(effect.mean, unit)
        most = variance * max(rows / _FEW_ROWS, 1)
        return self._replace(threshold=KEPT, variance=variance, most_variance=most, mean=mean)


@dataclass(frozen=True, eq=False)
class Basis:
    """Features in four runs: products of two of [x, the calendar's indicators, 1], bends, waves, and logs."""

    calendar: Calendar
    products: Array  # (2, ·): the columns of each
    bent: Array  # Each bend is √((x[bent] - knot)² + width²), less its value at the centre.
    bends: Array  # (2, ·): the knot and the width of each
    waves: Array  # (2, ·): the frequency of each in radians a day, and its phase
    logged: Array
    centres: Array  # How far each of those inputs' 0 lies below its centre, where its logarithm has a slope of 1.

    def __call__(self, x: Array) -> Array:
        """Features (n, m) of inputs (n, d)."""
        days = self.calendar.days(x)
        padded = np.concatenate([x, *self.calendar.indicators(days), np.ones((len(x), 1))], axis=1)
        parts = [padded.take(self.products[0], axis=1) * padded.take(self.products[1], axis=1)]
        if self.bent.size:
            offsets = x.take(self.bent, axis=1) - self.bends[0]
            parts.append(np.sqrt(offsets * offsets + self.bends[1] ** 2) - np.hypot(*self.bends))
        if self.waves.size:
            parts.append(np.cos(days[:, None] * self.waves[0] + self.waves[1]))
        if self.logged.size:
            parts.append(
                self.centres * np.log(np.maximum(1 + x.take(self.logged, axis=1) / self.centres, _LEAST_SHARE))
            )
        return np.concatenate(parts, axis=1)

    def only(self, kept: Array) -> Self:
        """The basis of the `kept` (m,) features."""
        ends = np.cumsum([self.products.shape[1], len(self.bent), self.waves.shape[1]])
        products, bends, waves, logs = np.split(kept, ends)
        parts = self.products[:, products], self.bent[bends], self.bends[:, bends], self.waves[:, waves]
        return type(self)(self.calendar, *parts, self.logged[logs], self.centres[logs])


def candidates(data: Data, shown: Array, prior: Mapping[int, Effect]) -> tuple[Basis, list[Group]]:
    """Every feature that may matter. Inputs with the same `shown` (d,) are the indicators of one category."""
    roles, groups, pairs, growth = data.roles, [], list[tuple[int, int]](), float(np.mean(data.growth))
    numbers = np.flatnonzero(~roles.categorical & ~roles.dates & (roles.sources != MEMORY))
    categories = [np.flatnonzero(roles.categorical & (shown == each)) for each in np.unique(shown[roles.categorical])]
    calendar = Calendar.of(data, categories)
    for firsts, seconds, group in _products(data, [*categories, *numbers[:, None]], calendar, prior, growth):
        if group.size and (group.threshold < ON_TRIAL or len(pairs) + group.size <= _MOST_PRODUCTS):
            groups.append(group)
            pairs += [(first, second) for first in firsts for second in seconds]
    remembered = np.flatnonzero(roles.sources == MEMORY).tolist()
    groups += [Group(1, _DOUBTED, _WEAK)] * len(remembered)
    pairs += [(column, _ONE[0]) for column in remembered]

    bent = np.array([c for c in numbers if roles.action[c] or len(np.unique(data.x[:, c])) > 2], dtype=int)
    presumed, tried = Group(_KNOTS, PRESUMED, _WEAK), Group(_KNOTS, ON_TRIAL, _BEND)
    groups += [presumed if roles.action[c] and c not in prior else tried for c in bent]
    if len(remembered) * _KNOTS <= _MOST_PRODUCTS:
        bent = np.array([*bent, *remembered], dtype=int)
        groups += [Group(_KNOTS, _DOUBTED, _BEND)] * len(remembered)
    low, high = data.x[:, bent].min(axis=0)[:, None], data.x[:, bent].max(axis=0)[:, None]
    widths = np.where(high > low, high - low, 1) / _KNOTS
    knots = (low + high) / 2 + widths * (np.arange(_KNOTS) - (_KNOTS - 1) / 2)
    bends = np.array([knots.ravel(), widths.repeat(_KNOTS)])

    # Within one year, a season cannot be told from a drift.
    days = np.ptp(calendar.days(data.x))
    harmonics = _HARMONICS if days > _YEAR else 0
    sizes = [len(prior[-1].mean)] if -1 in prior else [2] * harmonics
    groups += [Group(size, ON_TRIAL, _SEASON).given(prior.get(-1), growth, len(data)) for size in sizes]
    monthly = 2 * _MONTHLY_HARMONICS if calendar.step < _MONTH / 8 and days > 2 * _MONTH else 0
    if monthly:  # Wages and bills fall due by the month.
        groups.append(Group(monthly, ON_TRIAL, _SEASON / 10))
    turns, quarters = np.divmod([*range(sum(sizes)), *range(monthly)], 2)
    waves = np.pi * np.array([2 * (1 + turns) / np.repeat([_YEAR, _MONTH], [sum(sizes), monthly]), -quarters / 2])

    # A price often acts by its ratio to the usual one.
    ratios = {c: own for c, own in prior.items() if own.elasticity}
    is_price = roles.action & ~roles.categorical & (data.x.min(axis=0) > (1 - _LEAST_SHARE) * data.zero)
    logged = np.flatnonzero((data.zero < 0) & (is_price | np.isin(range(len(shown)), list(ratios))))
    groups += [
        Group(1, PRESUMED, _STRONG).given(ratios.get(c), -growth / data.zero[c], len(data)) for c in logged.tolist()
    ]
    products = np.array(pairs, dtype=int).reshape(-1, 2).T
    return Basis(calendar, products, bent.repeat(_KNOTS), bends, waves, logged, -data.zero[logged]), groups


def _products(
    data: Data, inputs: list[Array], calendar: Calendar, prior: Mapping[int, Effect], growth: float
) -> Iterator[tuple[Array, Array, Group]]:
    """Two sets of columns at a time, with the group of their products. Main effects come first."""
    roles, end, cycles = data.roles, data.x.shape[1], []
    for columns in inputs:
        first, several = columns[0], len(columns) > 1
        variance = _STRONG if roles.action[first] or roles.own[first] else _CATEGORY if several else _WEAK
        group, effect = (
            Group(len(columns), KEPT if roles.context[first] else PRESUMED, variance, several),
            prior.get(first),
        )
        unlikely, given = group._replace(threshold=ON_TRIAL), group.given(effect, growth * data.span[first], len(data))
        yield columns, _ONE, unlikely if effect and effect.elasticity else given
    for cycle in calendar.cycles:
        cycles.append(np.arange(end, end := end + cycle.slots))
        yield cycles[-1], _ONE, Group(cycle.slots, OPEN, _CATEGORY, drifts=True)
    # A holiday upsets the week's pattern, and the effect of an action depends on the circumstances.
    patterns, actions = [columns for columns in [*inputs, *cycles] if len(columns) > 1], np.flatnonzero(roles.action)
    for single in (columns for columns in inputs if len(columns) == 1):
        for others in patterns if roles.action[single[0]] else [*patterns, actions]:
            yield single, others, Group(len(others), ON_TRIAL, _INTERACTION, most_variance=_MOST_INTERACTION)
    # Friday's evening is not Monday's.
    varied = np.append(np.ptp(data.x, axis=0) > 0, np.ones(end - data.x.shape[1], dtype=bool))
    for one, other in itertools.combinations([own[varied[own]] for own in patterns], 2) if calendar.is_hourly else ():
        yield one, other, Group(len(one) * len(other), ON_TRIAL, _INTERACTION, most_variance=_MOST_INTERACTION)
