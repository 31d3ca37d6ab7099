"""A pattern search over schedules, which are plans without feedback.

A random search seldom finds the moves that pay where something is stored: the same amount, but earlier or later.
The search meets as few scenarios as will do, as in retrospective approximation (Chen and Schmeiser, 2001).
"""

from collections.abc import Iterator
from itertools import chain, islice, pairwise, permutations
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import distinct
from ondemand_agent.planning.view import FlatProblem

_LEVELS = np.array([0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.3, 0.5, 0.75, 1])  # Shares of the range.
_FEW_BLOCKS = 8  # Fewer leave room for moves of other lengths.
_COMBINED = (1, 2, 3, 5, 8, 12)
_MOST_ROUNDS = 24
_TIE = 1e-9  # Of two equal schedules, the one wins that does less, and sooner. Limits may undo the rest.
_CLEARLY, _MUCH = 0.02, 0.1  # As a share of the best schedule's return, or of its lead over the median start.


class _Stage(NamedTuple):
    scenarios: int
    moves: int  # In one round.
    singly: int  # How many steps move on their own.
    longest: float  # Moves start this long, as a share of a typical amount.
    shortest: float
    warm_rounds: int  # More would mostly fit the last schedule to new luck.
    tolerance: float  # How far its return may differ from that of the last stage's scenarios, as a share.


_STAGES = (
    _Stage(1, 1200, 96, 1, 0.01, _MOST_ROUNDS, _TIE),
    _Stage(12, 100, 8, 1 / 2, 0.15, 4, _MUCH),
    _Stage(96, 50, 8, 1 / 4, 0.15, 4, 0),
)


class Schedules:
    """Each is an array (depth, action width), of amounts above or below the action that is nearest to 0."""

    def __init__(self, flat: FlatProblem, state: Array, depth: int, warm: bool) -> None:
        """It is `warm` if the plan to beat is what is left of the last step's schedule."""
        self._flat, self._state, self._layout, self._warm = flat, state, flat.action, warm
        self._idle = flat.action.in_range(np.zeros((depth, flat.action.width)))
        self._free = np.ones(self._idle.shape, dtype=bool)

    def better_than(self, offsets: Array, gains: Array) -> Array | None:
        """The best schedule that is found, unless this plan is clearly better."""
        self._probe()
        starts = self._within(np.array([*self._starts(), *(offsets[None] - self._idle)[: self._warm]]))
        returns = self._returns(starts, _STAGES[1].scenarios)
        best, middling = starts[returns.argmax()], np.median(returns)
        for stage in _STAGES:
            # A sample is searched only if it is true to the start, and suffices if it is true to the result too.
            if self._is_true_to(best, stage, middling):
                best = self._improved(best, stage, len(best))
                if self._is_true_to(best, stage, middling):
                    break
        best = self._improved(best, _STAGES[-1], 1)
        plans, feedback = np.stack([self._idle + best, offsets]), np.stack([0 * gains, gains])
        ours, theirs = self._flat.rewards(self._state, plans, feedback, _STAGES[-1].scenarios).sum(axis=1)
        lead = abs(ours - middling)
        # With upcoming steps a schedule is made anew at each, which is all the feedback that a stable system needs.
        margin = _MUCH * lead if self._flat.problem.steps_given else _CLEARLY * min(abs(ours), lead)
        return None if theirs - ours > gains.any() * margin else plans[0]

    def _probe(self) -> None:
        """Find where an action counts for anything, among idle or busy ones."""
        layout, (depth, width) = self._layout, self._idle.shape
        if 3 * depth * width > _STAGES[0].moves:
            return
        cells = np.eye(depth * width + 1, depth * width, dtype=bool).reshape(-1, depth, width)
        busy = layout.from_unit(np.full((depth, width), 0.6))
        changes = (layout.low, self._idle), (layout.high, self._idle), (self._idle, busy)
        plans = np.vstack([np.where(cells, changed, rest) for changed, rest in changes])
        rewards = self._flat.rewards(self._state, plans, None, 1).reshape(3, -1, depth)
        moved = np.abs(rewards[:, :-1] - rewards[:, -1:]) > _TIE * np.abs(rewards).max()
        self._free = moved.any(axis=(0, 2)).reshape(depth, width)

    def _is_true_to(self, plan: Array, stage: _Stage, middling: float) -> bool:
        """Whether a stage's scenarios value a schedule as the last stage's do. Few may miss a rare, dear event."""
        few, many = (self._returns(plan[None], own.scenarios)[0] for own in (stage, _STAGES[-1]))
        return bool(abs(few - many) <= max(stage.tolerance * min(abs(few), abs(few - middling)), _TIE * abs(few)))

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

    def _improved(self, best: Array, stage: _Stage, leads: int) -> Array:
        """Take the move that pays most, and in the next round try several at once too. When few pay, shorten them."""
        typical = np.abs(best).sum(axis=0) / np.count_nonzero(best, axis=0).clip(1)
        sizes = stage.longest * np.where(typical > 0, typical, 0.03 * self._layout.span)
        share, whole, several = 1.0, self._layout.whole, best[None][:0]
        for _ in range(stage.warm_rounds if self._warm else _MOST_ROUNDS):
            lengths = np.where(whole, np.ceil(share * sizes), share * sizes)
            moves = islice(self._moves(best, lengths, leads, stage.singly), stage.moves)
            near = self._within(best + np.array([0 * best, *moves]))
            plans = np.vstack([near, self._within(several)])
            returns = self._returns(plans, stage.scenarios)
            gains = returns - returns[0]
            gains *= gains > 1e-3 * _TIE * np.abs(returns).max()
            better = np.argsort(-gains[: len(near)], kind="stable")[: np.count_nonzero(gains[: len(near)])]
            sums, winner = np.cumsum(near[better] - best, axis=0), int(gains.argmax())
            origin = best if winner < len(near) else plans[winner]
            best, several = plans[winner], origin + sums[[n - 1 for n in _COMBINED if n <= len(better)]]
            is_finest = share <= stage.shortest or bool((whole & (lengths <= 1)).all())
            if is_finest and not winner:
                break
            share /= 3 if len(better) <= 1 and not is_finest else 1
        return best

    def _moves(self, plan: Array, lengths: Array, leads: int, singly: int) -> Iterator[Array]:
        """Changes to the first so many blocks of steps, the likeliest first, with the coordinates taking turns."""
        columns = [self._along(plan[:, at], at, length, leads, singly) for at, length in enumerate(lengths)]
        axes, pending = np.eye(len(columns)), dict(enumerate(columns))
        while pending:
            for column in list(pending):
                if (move := next(pending[column], None)) is None:
                    del pending[column]
                else:
                    yield move[:, None] * axes[column]

    def _along(self, plan: Array, column: int, length: float, leads: int, singly: int) -> Iterator[Array]:
        layout, idle, steps = self._layout, self._idle[:, column], np.flatnonzero(self._free[:, column])
        blocks = list(_blocks(steps, plan, singly))
        if layout.categorical[column]:
            choices = np.arange(layout.low[column], layout.high[column] + 1)
            yield from (block * (choice - idle - plan) for block in blocks[:leads] for choice in choices)
            return
        if leads > 1 and plan[steps].any():
            yield from (other - plan for other in _retimed(plan, steps))
        if blocks:  # Limits may leave small moves without effect.
            yield from (blocks[0] * (level * (layout.high[column] - idle) - plan) for level in _LEVELS[2::2])
        for block in blocks[:leads]:
            scales = (1, -1, 2, -2, 0.5, -0.5) if len(blocks[:leads]) < _FEW_BLOCKS else (1, -1)
            yield from (-plan * block, *(scale * length * block for scale in scales))
        busy = [index for index, block in enumerate(blocks) if (plan * block).any()]
        near = [(0, later) for later in sorted({1, *busy[:3]} - {0}) if later < len(blocks)]
        near += [pair for pair in pairwise(busy) if pair[0] < leads]
        others = ((one, one + gap) for gap in range(1, len(blocks)) for one in range(min(leads - 1, len(blocks) - gap)))
        for pair in chain(near, others):
            for source, target in permutations([blocks[place] for place in pair]):
                yield length * (target - source)
                yield (plan * source).sum() * target / target.sum() - plan * source

    def _within(self, plans: Array) -> Array:
        """The different ones, each brought into the range."""
        actions = self._layout.in_range((self._idle + plans).reshape(-1, self._layout.width)).reshape(plans.shape)
        return distinct(actions - self._idle)

    def _returns(self, plans: Array, scenarios: int) -> Array:
        returns = self._flat.rewards(self._state, self._idle + plans, None, scenarios).sum(axis=1)
        effort = (np.abs(plans) / np.maximum(self._layout.span, 1e-300)).sum(axis=2) @ np.linspace(1, 2, plans.shape[1])
        return returns - _TIE * np.abs(returns).max() * effort


def _blocks(steps: Array, plan: Array, singly: int) -> Iterator[Array]:
    """Masks (depth,) of steps that move together: so many `singly`, and later ones in twos and then threes.

    Those that are idle stay so, unless all of a block are.
    """
    start = 0
    while start < len(steps):
        block = np.zeros(len(plan))
        block[steps[start : (start := start + 1 + start // singly)]] = 1
        yield block * (plan != 0) if (block * plan).any() else block


def _retimed(amounts: Array, steps: Array) -> Iterator[Array]:
    """The same total (depth,) in these `steps`: a turn later or earlier, the largest last, or in other even lots."""
    turns = np.arange(len(steps))
    for moved in (turns + 1, turns - 1, amounts[steps].argsort().argsort()):
        yield np.bincount(steps[moved.clip(0, turns[-1])], amounts[steps], len(amounts))
    busy = np.flatnonzero(amounts[steps])
    shares = np.abs(amounts[steps[busy]]) / np.abs(amounts[steps]).sum()
    # The last lot is taken to be used up at the rate of the others.
    span = min(np.ptp(busy) / (1 - shares[-1]) if shares[-1] < 1 else np.inf, len(steps) - busy[0])
    for lots in sorted({len(busy) - 1, len(busy) + 1, len(busy) + 2, len(busy) // 2, 2 * len(busy)} - {0}):
        due = np.linspace(0, span, lots, endpoint=False).astype(int)
        yield np.bincount(steps[busy[0] + due], np.diff(due, append=span) / span * amounts.sum(), len(amounts))
