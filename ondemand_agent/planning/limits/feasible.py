"""The search for allowed actions in one real situation. It is thorough, as every repair builds on what it finds."""

from collections.abc import Iterator

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.numerics import distinct
from ondemand_agent.planning.limits.moves import pack_sizes, scatter, summable, with_total
from ondemand_agent.planning.limits.region import Region
from ondemand_agent.planning.limits.repair import at_observed_totals, repaired

_SEARCHES = (64, 1024, 32768)  # How many actions each ever wider search tries.
_WIDENINGS = 32.0 ** np.arange(1, 7)  # For a space with no real bounds, in ranges.
_KEPT = 16
_KEPT_OF_A_KIND = 5
_SCANNED_NUMBERS = 2**20  # The most in one batch of scans along the coordinates.
_LONGEST_SCAN = 256  # In each direction.
_MIXES = 128


def feasible_points(region: Region, hints: Array, rng: np.random.Generator) -> Array:
    """Varied allowed actions (a, width) within reach. Failing that, the nearest one found, or none."""
    layout, last = region.layout, region.last[0]
    found = next((allowed for pool in _pools(region, hints, rng) if len(allowed := _allowed(region, pool))), None)
    if found is None:
        return hints[:0]
    centre = np.where(np.isnan(last) | ~region.bound, found[0], last)
    neighbours, mixes = _along_coordinates(region, found[layout.distance(found, centre).argmin()], centre, rng)
    found, spare = np.vstack([found[:_KEPT_OF_A_KIND], _allowed(region, mixes)[:_KEPT_OF_A_KIND]]), found[:_KEPT]
    known = _enough_to_tell_packs(region, distinct(np.vstack([found, neighbours])))
    wishes = layout.clip(np.vstack([centre, scatter(layout, *_near_box(region), _KEPT, rng)]))
    repairs = _allowed(region, repaired(region[np.zeros(len(wishes), dtype=int)], wishes, known))
    points = distinct(np.vstack([found, repairs, spare, neighbours]))
    within_reach = points[region.out_of_reach(points[None])[0] == 0]
    if not len(within_reach):
        nearest = points[[layout.distance(points, centre).argmin()]]
        for _ in _SEARCHES:  # Each repair comes nearer to the edge of what is allowed.
            nearest = repaired(region, layout.clip(nearest.clip(*region.box())), np.vstack([nearest, known]))
        return nearest
    return _enough_to_tell_packs(region, within_reach)


def _pools(region: Region, hints: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Ever larger batches of actions to try: within reach first, and then anywhere."""
    layout, last = region.layout, region.last[0]
    boxes = [_near_box(region)]
    if region.bound.any():
        boxes.append((layout.low, layout.high))
    for (low, high), bounds in zip(boxes, (region.box(), layout.bounds), strict=False):
        middle = layout.clip(np.where(np.isnan(last), (low + high) / 2, last)[None])
        for count in _SEARCHES:
            yield np.vstack([hints.clip(*bounds), low, high, scatter(layout, low, high, count, rng)])
            # Chance never meets an exact total, so try those that the situation suggests, and a sweep of all.
            members, ones = summable(layout), np.ones(layout.width)
            totals = np.concatenate([hints @ members, [1, 100], np.linspace(low @ members, high @ members, count + 1)])
            swept = with_total(layout, np.tile(middle, (len(totals), 1)), totals, members, (low, high), ones)
            yield np.vstack([at_observed_totals(region, middle, (low, high), ones)[0], swept])
    if (layout.low != layout.bounds[0]).any() or (layout.high != layout.bounds[1]).any():
        for margin in _WIDENINGS[:, None] * layout.span:
            low, high = layout.clip(np.vstack([layout.low - margin, layout.high + margin]))
            yield scatter(layout, low, high, _SEARCHES[1], rng)


def _near_box(region: Region) -> tuple[Array, Array]:
    """The box within reach, kept to the range that is searched in coordinates that it does not narrow."""
    ((low,), (high,)), bound = region.box(), region.bound
    return np.where(bound, low, region.layout.low), np.where(bound, high, region.layout.high)


def _along_coordinates(region: Region, base: Array, centre: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Find the values near `centre` that each whole coordinate may take while the others stay at the allowed `base`.

    Returns the allowed actions that have the two nearest of those, and mixes of such values that may be allowed,
    the nearest first. So a rule about each coordinate apart is met however few actions meet it.
    """
    layout, (low, high) = region.layout, _near_box(region)
    length = int(np.clip(_SCANNED_NUMBERS // layout.width**2, 1, _LONGEST_SCAN))
    offsets = np.array(sorted(range(-length, length + 1), key=abs))
    neighbours, mixes = [base[None]], np.tile(np.where(layout.whole, base, centre), (_MIXES, 1))
    for column in np.flatnonzero(layout.whole):
        values = centre[column] + offsets
        values = values[(values >= low[column]) & (values <= high[column])]
        line = _allowed(region, np.where(np.arange(layout.width) == column, values[:, None], base))
        if len(line):
            neighbours.append(line[:2])
            mixes[:, column] = np.append(line[0, column], rng.choice(line[:, column], _MIXES - 1))
    mixes[1::2, ~layout.whole] = base[~layout.whole]
    return np.vstack(neighbours), mixes


def _enough_to_tell_packs(region: Region, points: Array) -> Array:
    """The first points, and any others without which repairs would take a count's steps for larger than they are."""
    kept, packs = points[:_KEPT], pack_sizes(region.layout, points)
    for point in points[_KEPT:]:
        if ((before := pack_sizes(region.layout, kept)) == packs).all():
            break
        if (pack_sizes(region.layout, more := np.vstack([kept, point])) != before).any():
            kept = more
    return kept


def _allowed(region: Region, pool: Array) -> Array:
    """The distinct actions of the pool that the rule allows, in order."""
    pool = region.layout.clip(pool)
    return distinct(pool[region.allows(pool[None])[0]]) if len(pool) else pool
