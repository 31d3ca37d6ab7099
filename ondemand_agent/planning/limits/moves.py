"""Actions that common rules are likely to allow: those with a given total, or in given multiples."""

import math

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array

_ODD = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it carries every bit's effect upwards.


def scatter(layout: ActionLayout, low: Array, high: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` points of a box: all, if they are that few, or else many near its corners and faces."""
    values = np.where(layout.whole | (low == high), high - low + 1, np.inf)
    if np.log(values).sum() <= math.log(count):
        strides = np.cumprod(values) / values
        return low + np.arange(values.prod())[:, None] // strides % values
    points = rng.random((count, layout.width))
    quarter = count // 4
    points[:quarter] *= rng.random((quarter, 1))
    points[quarter : 2 * quarter] = 1 - points[:quarter]
    points[2 * quarter : 3 * quarter] *= rng.random((quarter, layout.width)) < rng.random((quarter, 1))
    return (low - layout.whole / 2 + rng.permutation(points) * (high - low + layout.whole)).clip(low, high)


def tiebreaks(actions: Array, count: int) -> Array:
    """Numbers (n, count) in (0, 1) that look random, but follow from each action (n, width) alone.

    So ties fall evenly over many actions, and yet an action is repaired in life as it was in the plan.
    """

    def mixed(bits: Array) -> Array:
        for _ in range(2):
            bits = (bits ^ bits >> np.uint64(32)) * _ODD
        return bits

    places = np.arange(1, max(actions.shape[1], count) + 1, dtype=np.uint64)
    seeds = mixed((actions + 0.0).view(np.uint64) + places[: actions.shape[1]]).sum(axis=1, keepdims=True)
    return ((mixed(seeds + places[:count]) >> np.uint64(40)) + 0.5) / 2**24


def pack_sizes(layout: ActionLayout, points: Array) -> Array:
    """The largest step (width,) that leads between all the values of each count in `points`, and else 1."""
    counts = layout.whole & ~layout.categorical
    return np.maximum(np.gcd.reduce(np.where(counts, points - points[:1], 0).astype(np.int64), axis=0), 1)


def in_packs(actions: Array, origin: Array, packs: Array, low: Array, high: Array) -> Array:
    """The nearest actions that are whole `packs` away from `origin`, inside the box where one is."""
    if (packs == 1).all():
        return actions
    fewest, most = np.ceil((low - origin) / packs), np.floor((high - origin) / packs)
    return np.where(packs > 1, origin + packs * np.rint((actions - origin) / packs).clip(fewest, most), actions)


def summable(layout: ActionLayout) -> Array:
    """The columns (width,) that a total may be about: numbers, and yes-or-no choices."""
    return ~layout.categorical | (layout.span == 1)


def with_total(
    layout: ActionLayout, actions: Array, totals: Array, members: Array, box: tuple[Array, Array], packs: Array
) -> Array:
    """The nearest actions (n, width) in the box whose `members` add up to `totals` (n,), or come closest to it."""
    gaps = totals[:, None] - (actions * members).sum(axis=1, keepdims=True)
    room = (np.where(gaps > 0, box[1] - actions, actions - box[0]).clip(0, np.abs(gaps))) * members
    room = np.where(layout.whole, room // packs * packs, room)
    # Every member moves by the same amount, unless it runs out of room: this is the Euclidean projection.
    ascending = np.sort(room, axis=1)
    levels = (np.abs(gaps) - ascending.cumsum(axis=1) + ascending) / np.arange(layout.width, 0, -1)
    moves = np.minimum(room, levels.max(axis=1, keepdims=True))
    if layout.whole.any():
        # Counts are rounded down, and what that leaves over goes to those that lost most.
        fractions = np.where(layout.whole, moves / packs % 1, 0)
        order = np.argsort(-fractions * (1 + 1e-6 * tiebreaks(actions, layout.width)), axis=1)
        extra = order.argsort(axis=1) < np.rint(fractions.sum(axis=1, keepdims=True))
        moves += (extra - fractions) * packs
    return actions + np.sign(gaps) * moves
