"""A pattern search over schedules, which are plans without feedback.

A random search seldom finds the moves that pay where something is stored: the same amount, but earlier or later.
"""

from collections.abc import Iterator
from itertools import chain, islice, pairwise, permutations

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import distinct
from ondemand_agent.planning.view import FlatProblem

_SCENARIOS, _FINE_SCENARIOS = 12, 96  # For the whole schedule, and then for its first step.
_RUNS = 1200  # Schedules times scenarios in one round.
_LEVELS = np.array([0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.3, 0.5, 0.75, 1])  # Shares of the range.
_SINGLY = 8  # Under chance, so many steps move singly, and later ones in twos and then threes.
_COMBINED = (1, 2, 3, 5, 8, 12)
_PRECISION, _FINE_PRECISION = 0.15, 0.01  # The smallest move, as a share of a typical amount.
_MOST_ROUNDS, _WARM_ROUNDS = 24, 4  # Under chance, more would mostly fit the last schedule to new luck.
_TIE = 1e-9  # Of two equal and certain schedules, the one wins that does less, and sooner. Limits may undo the rest.
_CLEARLY, _MUCH = 0.02, 0.1  # As a share of the best schedule's return, or of its lead over the median start.


class Schedules:
    """Each is an array (depth, action width), of amounts above or below the action that is nearest to 0."""

    def __init__(self, flat: FlatProblem, state: Array, depth: int, warm: bool) -> None:
        """It is `warm` if the plan to beat is what is left of the last step's schedule."""
        self._flat, self._state, self._layout, self._warm = flat, state, flat.action, warm
        self._idle = flat.action.in_range(np.zeros((depth, flat.action.width)))
        self._free = np.ones(self._idle.shape, dtype=bool)
        self._scenarios = _SCENARIOS

    def better_than(self, offsets: Array, gains: Array) -> Array | None:
        """The best schedule that is found, unless this plan is clearly better. A single step is only refined."""
        depth, starts = len(offsets), self._within(offsets[None] - self._idle)
        if depth > 1:
            self._probe()
            starts = self._within(np.array([*self._starts(), *starts[: self._warm]]))
        returns = self._returns(starts, self._scenarios)
        best = starts[returns.argmax()]
        if self._scenarios == 1:
            best = self._improved(best, 1, _FINE_PRECISION, 1, depth)
            self._scenarios = 1 if self._is_certain(best[None]) else _SCENARIOS  # It may show only near the best.
        if self._scenarios > 1 and depth > 1:
            best = self._improved(best, 1 / 2, _PRECISION, _SCENARIOS, depth)
            few, many = (self._returns(best[None], count)[0] for count in (_SCENARIOS, _FINE_SCENARIOS))
            if few - many > _MUCH * min(abs(few), abs(few - np.median(returns))):  # It missed a rare, dear event.
                best = self._improved(best, 1 / 4, _PRECISION, _FINE_SCENARIOS, depth)
        if self._scenarios > 1:
            best = self._improved(best, 1 / 4, _PRECISION if depth > 1 else _FINE_PRECISION, _FINE_SCENARIOS, 1)
        plans, feedback = np.stack([self._idle + best, offsets]), np.stack([0 * gains, gains])
        ours, theirs = self._flat.rewards(self._state, plans, feedback, _FINE_SCENARIOS).sum(axis=1)
        lead = abs(ours - np.median(returns))
        # With upcoming steps a schedule is made anew at each, which is all the feedback that a stable system needs.
        margin = _MUCH * lead if self._flat.problem.steps_given else _CLEARLY * min(abs(ours), lead)
        return None if theirs - ours > gains.any() * margin else plans[0]

    def _probe(self) -> None:
        """Find where an action counts for anything, among idle or busy ones, and whether chance seems to."""
        layout, (depth, width) = self._layout, self._idle.shape
        if 3 * depth * width > _RUNS:
            return
        cells = np.eye(depth * width + 1, depth * width, dtype=bool).reshape(-1, depth, width)
        busy = layout.from_unit(np.full((depth, width), 0.6))
        changes = (layout.low, self._idle), (layout.high, self._idle), (self._idle, busy)
        plans = np.vstack([np.where(cells, changed, rest) for changed, rest in changes])
        rewards = self._flat.rewards(self._state, plans, None, 1).reshape(3, -1, depth)
        moved = np.abs(rewards[:, :-1] - rewards[:, -1:]) > _TIE * np.abs(rewards).max()
        self._free = moved.any(axis=(0, 2)).reshape(depth, width)
        self._scenarios = 1 if self._is_certain(np.stack([self._idle, busy]) - self._idle) else _SCENARIOS

    def _is_certain(self, plans: Array) -> bool:
        one, many = (self._flat.rewards(self._state, self._idle + plans, None, count) for count in (1, _SCENARIOS))
        return np.allclose(one, many, _TIE, 0)

    def _starts(self) -> Iterator[Array]:
        """Steady and rhythmic schedules at many levels, since an order may have a fixed cost or come in large packs."""
        layout, depth, turns = self._layout, len(self._idle), np.cumsum(self._free, axis=0) - 1
        rhythms = {
            (1, 0),
            (3, 0),
            (3, 2),
            (7, 0),
            (7, 3),
            (depth // 2 + 1, 0),
            (depth // 2 + 1, depth // 4),
            (depth, 0),
        }
        yield 0 * self._idle
        for every, first in sorted(rhythms):
            due = self._free & (turns % every == first)
            yield from (due * level * (layout.high - self._idle) for level in _LEVELS)
        yield from (self._free * level * (layout.low - self._idle) for level in _LEVELS)

    def _improved(self, best: Array, size: float, precision: float, scenarios: int, leads: int) -> Array:
        """Take the move that pays most, and in the next round try several at once too. When few pay, shorten them.

        Moves start at a `size`, which is a share of the `best` schedule's typical amount.
        """
        typical = np.abs(best).sum(axis=0) / np.count_nonzero(best, axis=0).clip(1)
        sizes = size * np.where(typical > 0, typical, 0.03 * self._layout.span)
        share, whole, several = 1.0, self._layout.whole, best[None][:0]
        for _ in range(_WARM_ROUNDS if self._warm and scenarios > 1 else _MOST_ROUNDS):
            lengths = np.where(whole, np.ceil(share * sizes), share * sizes)
            moves = islice(self._moves(best, lengths, leads), _RUNS // min(scenarios, 2 * _SCENARIOS))
            near = self._within(best + np.array([0 * best, *moves]))
            plans = np.vstack([near, self._within(several)])
            returns = self._returns(plans, scenarios)
            gains = returns - returns[0]
            gains *= gains > 1e-3 * _TIE * np.abs(returns).max()
            better = np.argsort(-gains[: len(near)], kind="stable")[: np.count_nonzero(gains[: len(near)])]
            sums, winner = np.cumsum(near[better] - best, axis=0), int(gains.argmax())
            origin = best if winner < len(near) else plans[winner]
            best, several = plans[winner], origin + sums[[n - 1 for n in _COMBINED if n <= len(better)]]
            is_finest = share <= precision or bool((whole & (lengths <= 1)).all())
            if is_finest and not winner:
                break
            share /= 3 if len(better) <= 1 and not is_finest else 1
        return best

    def _moves(self, plan: Array, lengths: Array, leads: int) -> Iterator[Array]:
        """Changes to the first so many blocks of steps, the likeliest first, with the coordinates taking turns."""
        columns = [self._along(plan[:, column], column, length, leads) for column, length in enumerate(lengths)]
        axes, pending = np.eye(len(columns)), dict(enumerate(columns))
        while pending:
            for column in list(pending):
                if (move := next(pending[column], None)) is None:
                    del pending[column]
                else:
                    yield move[:, None] * axes[column]

    def _along(self, plan: Array, column: int, length: float, leads: int) -> Iterator[Array]:
        layout, idle, steps = self._layout, self._idle[:, column], np.flatnonzero(self._free[:, column])
        blocks = list(self._blocks(steps, plan))
        if layout.categorical[column]:
            choices = np.arange(layout.low[column], layout.high[column] + 1)
            yield from (block * (choice - idle - plan) for block in blocks[:leads] for choice in choices)
            return
        if leads > 1 and plan[steps].any():
            yield from (other - plan for other in _retimed(plan, steps))
        if blocks and self._scenarios > 1:  # Limits may leave small moves without effect.
            yield from (blocks[0] * (level * (layout.high[column] - idle) - plan) for level in _LEVELS[2::2])
        for block in blocks[:leads]:
            scales = (1, -1, 2, -2, 0.5, -0.5) if len(blocks[:leads]) < _SINGLY else (1, -1)
            yield from (-plan * block, *(scale * length * block for scale in scales))
        busy = [index for index, block in enumerate(blocks) if (plan * block).any()]
        near = [(0, later) for later in sorted({1, *busy[:3]} - {0}) if later < len(blocks)]
        near += [pair for pair in pairwise(busy) if pair[0] < leads]
        others = ((one, one + gap) for gap in range(1, len(blocks)) for one in range(min(leads, len(blocks) - gap)))
        others = (pair for pair in others if leads > 1 and (self._scenarios == 1 or pair[1] == pair[0] + 1))
        for index, pair in enumerate(chain(near, others)):
            for source, target in permutations([blocks[place] for place in pair]):
                yield length * (target - source)
                if index < len(near) or self._scenarios == 1:
                    yield (plan * source).sum() * target / target.sum() - plan * source

    def _blocks(self, steps: Array, plan: Array) -> Iterator[Array]:
        """Masks (depth,) of steps that move together. Those that are idle stay so, unless all of a block are."""
        start = 0
        while start < len(steps):
            block = np.zeros(len(plan))
            block[steps[start : (start := start + 1 + start // (_SINGLY * _SCENARIOS // self._scenarios))]] = 1
            yield block * (plan != 0) if (block * plan).any() else block

    def _within(self, plans: Array) -> Array:
        """The different ones, each brought into the range."""
        actions = self._layout.in_range((self._idle + plans).reshape(-1, self._layout.width)).reshape(plans.shape)
        return distinct(actions - self._idle)

    def _returns(self, plans: Array, scenarios: int) -> Array:
        returns = self._flat.rewards(self._state, self._idle + plans, None, scenarios).sum(axis=1)
        effort = (np.abs(plans) / np.maximum(self._layout.span, 1e-300)).sum(axis=2) @ np.linspace(1, 2, plans.shape[1])
        return returns - _TIE * np.abs(returns).max() * effort * (scenarios == 1)


def _retimed(amounts: Array, steps: Array) -> Iterator[Array]:
    """The same total (depth,) in these `steps`: a turn later or earlier, or in another number of even lots."""
    turns = np.arange(len(steps))
    for shift in (1, -1):
        yield np.bincount(steps[(turns + shift).clip(0, turns[-1])], amounts[steps], len(amounts))
    busy = np.flatnonzero(amounts[steps])
    shares = np.abs(amounts[steps[busy]]) / np.abs(amounts[steps]).sum()
    # The last lot is taken to be used up at the rate of the others.
    span = min(np.ptp(busy) / (1 - shares[-1]) if shares[-1] < 1 else np.inf, len(steps) - busy[0])
    for lots in sorted({len(busy) - 1, len(busy) + 1, len(busy) + 2, len(busy) // 2, 2 * len(busy)} - {0}):
        due = np.linspace(0, span, lots, endpoint=False).astype(int)
        yield np.bincount(steps[busy[0] + due], np.diff(due, append=span) / span * amounts.sum(), len(amounts))
