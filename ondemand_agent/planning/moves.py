"""A pattern search over a plan's first action, which a search over whole plans refines poorly."""

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import distinct
from ondemand_agent.planning.view import FlatProblem

_STRIDE_LEVELS = 5  # Each is a third of the one before.
_FINEST_STRIDE = 2.0**-7  # In action ranges.
_MOST_MOVES = 32  # Unless each coordinate's two are more.


class FirstMoves:
    """Each coordinate has a stride of its own, and their best moves are also tried together.

    So where their effects add up, a wide action takes no more rounds than a narrow one.
    """

    def __init__(self, flat: FlatProblem, state: Array, rng: np.random.Generator) -> None:
        self._flat, self._state, self._rng, self._layout = flat, state, rng, flat.action
        self._levels = int(np.clip(_MOST_MOVES // (2 * self._layout.width), 1, _STRIDE_LEVELS))
        self._strides = np.full(self._layout.width, 0.25)
        self._combined: Array | None = None
        self._untried = {column: np.zeros(0) for column in np.flatnonzero(self._layout.categorical).tolist()}

    @property
    def settled(self) -> bool:
        # A generous upper bound must not blur a small amount.
        finest = _FINEST_STRIDE * (4 * self._layout.to_unit(self._tried[0])).clip(_FINEST_STRIDE, 1)
        finest = np.where(self._layout.whole, np.minimum(finest, 1 / np.maximum(self._layout.span, 1)), finest)
        has_tried_all = not any(map(len, self._untried.values()))
        return self._combined is None and has_tried_all and bool((self._strides < finest).all())

    def around(self, best: Array) -> Array:
        """Permitted actions (n, width) to try: a centre, which is `best` or the combined move, and its neighbours."""
        layout, axes = self._layout, np.eye(self._layout.width)
        centre = self._permitted((best if self._combined is None else self._combined)[None])[0]
        sizes = np.maximum(self._strides * layout.span / 3.0 ** np.arange(self._levels)[:, None], layout.whole)
        steps = (sizes[:, None] * axes[~layout.categorical]).reshape(-1, layout.width)
        moves = [centre + steps, centre - steps]
        for column, left in self._untried.items():
            left = left if len(left) else self._rng.permutation(np.arange(layout.low[column], layout.high[column] + 1))
            values, self._untried[column] = np.split(left, [4 * _MOST_MOVES])
            moves.append(np.where(axes[column], values[:, None], centre))
        tried = self._permitted(wanted := layout.in_range(np.vstack(moves)))
        amounts = ~layout.categorical | layout.flags
        if (tried != wanted).any() and amounts.sum() > 1 and len(spare := axes[amounts & (centre > layout.low)]):
            # On the edge of what the limits allow, the way forward is to trade one coordinate for another.
            up = np.resize(self._rng.permutation(axes[amounts]), (_MOST_MOVES, layout.width))
            trades = up - self._rng.choice(spare, _MOST_MOVES)
            trades *= sizes[self._rng.integers(self._levels, size=_MOST_MOVES)].max(axis=1, keepdims=True)
            tried = np.vstack([tried, self._permitted(centre + trades)])
        # As np.unique(tried, axis=0), which is slow on so few rows.
        self._tried = np.vstack([centre, distinct(tried[np.lexsort(tried.T[::-1])])])
        return self._tried

    def learn(self, returns: Array) -> None:
        """Take in the returns (n,) of the actions last tried."""
        centre, moved = self._tried[0], self._tried != self._tried[0]
        gains = np.where(moved & (moved.sum(axis=1, keepdims=True) == 1), (returns - returns[0])[:, None], 0)
        improves = gains.max(axis=0) > 0
        chosen = self._tried[gains.argmax(axis=0), np.arange(len(centre))]
        self._combined = np.where(improves, chosen, centre) if improves.sum() > 1 else None
        taken = np.maximum(np.abs(self._tried[returns.argmax()] - centre), improves * np.abs(chosen - centre))
        # A move that was shorter than the stride has found the peak to within about half of itself.
        used = taken / np.maximum(self._layout.span, 1e-300)
        used = np.where(used < 0.99 * self._strides, used / 2, self._strides)
        amounts, finer = ~self._layout.categorical, self._strides / 3**self._levels
        unit = self._layout.whole * amounts / np.maximum(self._layout.span, 1)
        least = unit * ((taken > 0) | (3 * finer > 1.5 * unit))  # A whole number settles once its neighbours lose.
        self._strides = np.maximum(np.where((taken > 0) & amounts, used, finer), least)

    def _permitted(self, actions: Array) -> Array:
        return self._flat.permitted(self._state, self._layout.in_range(actions))
