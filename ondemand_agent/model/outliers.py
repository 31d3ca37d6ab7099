"""Lone wild numbers, which are taken for mistakes and learned from as if they had not been recorded.

This needs no model, so a typo never sets a scale or a hyperparameter, whichever model is used.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_opening

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.declarations import Declarations, Signal
from ondemand_agent.model.inputs import Design
from ondemand_agent.model.levers import levers
from ondemand_agent.model.protocol import InputRoles
from ondemand_agent.model.scaling import SURPRISE

_LEAST_STEPS = 8
_GAP = 3.0  # A wild value lies this many ranges of the ordinary ones beyond them.
_STEPS_PER_MISTAKE = 50  # Apart from the first two. More wild values than that are the way things are.
_NEIGHBOURS = 5
_MARGIN = 0.1  # Inputs are familiar up to this share of their range beyond it.
_LASTING = 3  # So many like actions in a row are meant.
_RETRIES = 5  # For how many steps a windfall is believed, so that it can be tried for again.


class Outlier(NamedTuple):
    step: int
    field: Literal["observation", "action", "next_observation", "reward"]
    column: int = 0


def screened(declarations: Declarations, experience: Experience) -> tuple[Experience, list[Outlier]]:
    """The experience with a gap in place of each likely mistake, and those mistakes."""
    if len(experience) < _LEAST_STEPS:
        return experience, []
    layout = declarations.layout.observation
    readings = np.stack([experience.observations, experience.next_observations], axis=1)
    measured = ~layout.categorical & (declarations.given_columns | declarations.learned_columns)
    if experience.missing is not None:
        readings = np.where(experience.missing, np.median(readings, axis=0), readings)
    least = layout.whole.astype(float)
    for block in layout.blocks.values():
        if block.kind is Kind.MULTISET:  # A rare item may come in any number that is usual for the others.
            least[block.columns] = max(np.median(readings[..., block.columns].max(axis=2)), 1)
    origin = np.median(readings[:, 0], axis=0) * declarations.date_columns  # A date's size says nothing of its scale.
    before, after = (wild_sides(readings[:, time] - origin, least) * measured for time in (0, 1))
    outliers = [*_outcomes(declarations, experience, after), *_inputs(declarations, readings, before, after)]
    slips = _actions(declarations, experience, readings[:, 1]) if declarations.date_columns.any() else []
    if outliers:
        gaps = np.zeros(readings.shape, dtype=bool)
        for step, field, column in outliers:  # One step's outcome is often the next one's input.
            gaps[..., column] |= readings[..., column] == readings[step, int(field != "observation"), column]
        experience = experience.with_gaps(layout, gaps)
    if slips:
        experience = experience.without_actions([slip.step for slip in slips])
    if steps := _rewards(declarations, experience):
        experience = experience.without_rewards(steps)
    return experience, outliers + slips + [Outlier(step, "reward") for step in steps if not declarations.knows_reward]


def credible_dates(declarations: Declarations, experience: Experience) -> Array:
    """Each step's date (n,). A mistyped one would put its step out of place, so the date before it stands in."""
    dates = experience.observations[:, column := declarations.date_columns.argmax()]
    if (np.diff(dates) >= 0).all():
        return dates
    credible = screened(declarations, experience)[0].observations[:, column]
    return np.append(credible[:-1], max(credible[-1], dates[-1]))  # The first day after a long break looks wild too.


def wild_sides(values: Array, least: Array | float = 0.0) -> Array:
    """1 for the few of the values (n, k) that lie far above all the others of their column, -1 for far below, or 0.

    The others' range counts as `least` (k,) if it is less.
    """

    def widest(tops: Array, bottoms: Array) -> Array:
        ranges = np.maximum(tops[:-1] - bottoms[0], SURPRISE * np.abs(tops[:-1]))
        return np.where(ranges > 0, _GAP * np.maximum(ranges, least), np.inf)

    return _past_a_gap(values, widest)


def _apart(values: Array, share: float, least: Array) -> Array:
    """As `wild_sides`, for a gap that passes `least` (k,), this `share` of its larger end, and what chance leaves."""

    def widest(tops: Array, bottoms: Array) -> Array:
        sizes = np.maximum(np.abs(tops[1:]), np.abs(tops[:-1]))
        chance = np.maximum(tops[:-1] - bottoms[1], 0) * _LEAST_STEPS / len(values)
        return np.where(tops[:-1] != 0, np.maximum(np.maximum(share * sizes, chance), least), np.inf)

    return _past_a_gap(values, widest)


def _past_a_gap(values: Array, widest: Callable[[Array, Array], Array]) -> Array:
    """The sides (n, k) of the few values at each end that a gap cuts off.

    From the top values, and the bottom ones that cannot be mistakes, `widest` gives each gap's ordinary limit. After
    nothing but zeros there is no scale, and so no limit.
    """
    spare, ordered = len(values) // _STEPS_PER_MISTAKE, np.sort(values, axis=0)
    sides = np.zeros(values.shape, dtype=int)
    for side, rising in ((1, ordered), (-1, -ordered[::-1])):
        tops = rising[-spare - 3 :]
        if (breaks := np.diff(tops, axis=0) > widest(tops, rising[spare:])).any():
            sides += side * (side * values >= np.where(breaks, tops[1:], np.inf).min(axis=0))
    return sides


def _outcomes(declarations: Declarations, experience: Experience, sides: Array) -> Iterator[Outlier]:
    for block, _, inputs in declarations.learned:
        if not sides[:, block.columns].any():
            continue
        design = inputs.design(experience, declarations.known_columns, declarations.date_columns)
        cap = declarations.caps.get(block.name)
        for column in range(block.columns.start, block.columns.stop):
            for step in _unexplained(sides[:, column], design, experience):
                if cap is None or not cap.explains(experience, step, column):
                    yield Outlier(step, "next_observation", column)


def _inputs(declarations: Declarations, readings: Array, before: Array, after: Array) -> Iterator[Outlier]:
    """Wild inputs that are no earlier step's outcome, that never came again, and that had no wild effect."""
    for step, column in np.argwhere(before).tolist():
        values, wild = readings[:, 0, column], before[:, column] != 0
        follows = declarations.learned_columns[column] and values[step] in readings[:step, 1, column]
        like = np.abs(values - values[step]) < np.abs(values[~wild] - values[step]).min() / _GAP
        if not follows and like.sum() == 1 and not after[step, declarations.learned_columns].any():
            yield Outlier(step, "observation", column)


def _actions(declarations: Declarations, experience: Experience, outcomes: Array) -> list[Outlier]:
    """Numbers that stand apart from all the other actions, that did not last, and that the `outcomes` do not show.

    A lever is judged closely, since one such value would bend its learned effect and stretch the trust region.
    """
    layout, steps = declarations.layout.action, np.arange(len(experience))[experience.acted]
    if len(steps) < _LEAST_STEPS:
        return []
    actions = experience.actions[steps]
    sides = _apart(actions, _GAP * SURPRISE, layout.whole) * ~layout.categorical
    if not sides.any():
        return []
    gross = (_apart(actions, 1 - 1 / _GAP, layout.whole) != 0) & (actions != 0)
    sides *= gross | levers(declarations, experience.observations[-1])
    learned = declarations.learned_columns & ~declarations.layout.observation.categorical
    whole = declarations.layout.observation.whole[learned]
    shown = np.abs(_apart(outcomes[:, learned], _GAP * SURPRISE, whole)[steps]).sum(axis=1) > 0
    for cap in declarations.caps.values():  # A small order was real if it sold out.
        shown |= cap.reached(experience)[steps].any(axis=1) & (sides <= 0).all(axis=1)
    lasting = binary_opening(sides != 0, np.ones((_LASTING, 1)))
    slips = np.argwhere((sides != 0) & ~lasting & ~shown[:, None])
    return [Outlier(int(steps[row]), "action", column) for row, column in slips.tolist()]


def _rewards(declarations: Declarations, experience: Experience) -> list[int]:
    rewards, recorded = experience.rewards, ~np.isnan(experience.rewards)
    if not isinstance(declarations.reward, Signal) or recorded.sum() < _LEAST_STEPS:
        return []
    sides = np.zeros(len(rewards), dtype=int)
    sides[recorded] = wild_sides(rewards[recorded, None])[:, 0]
    if not sides.any():
        return []
    design = declarations.reward.inputs.design(experience, declarations.known_columns, declarations.date_columns)
    steps = _unexplained(sides, design, experience)
    return [step for step in steps if sides[step] < 0 or step + _RETRIES < len(experience)]


def _unexplained(sides: Array, design: Design, experience: Experience) -> Iterator[int]:
    """The steps with a wild outcome (n,) that did not end the episode, had familiar inputs, and have no like nearby."""
    roles = InputRoles(*(role[design.present] for role in design.roles))
    design = design._replace(x=design.x[:, design.present], roles=roles)
    known = ~np.isnan(design.x).any(axis=1)
    if not len(ordinary := design.x[known & (sides == 0)]):
        return
    low, high, steps = ordinary.min(axis=0), ordinary.max(axis=0), np.arange(len(sides))
    categorical, margin = design.roles.categorical, np.where(design.roles.dates, np.inf, _MARGIN * (high - low))
    for step in np.flatnonzero(known & (sides != 0) & ~experience.terminated).tolist():
        x = design.x[step]
        inside = ((low - margin <= x) & (x <= high + margin)).all()
        # Along a date effects add, so one ordinary holiday speaks for those on other weekdays.
        same = ordinary[:, categorical] == x[categorical]
        if inside and (same.any(axis=0).all() if design.roles.dates.any() else same.all(axis=1).any()):
            distances = (((design.x - x) / np.where(high > low, high - low, 1)) ** 2).sum(axis=1)
            nearest = np.lexsort([np.abs(steps - step), distances])[1 : 1 + _NEIGHBOURS]
            if sides[step] not in sides[np.union1d(nearest, steps[np.abs(steps - step) == 1])]:
                yield step
