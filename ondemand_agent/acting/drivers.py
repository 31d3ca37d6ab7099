"""Which inputs move each forecast from its usual value."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.model.world import World

_RECENT = 364  # The steps that stand for the usual. As days, they hold each weekday and season equally.
_ROUNDING = 1e-9


class Drivers(NamedTuple):
    """For each forecast, `{input: effect}` with the largest first. An input is a block's name, or "action".

    An effect is the forecast, less its mean with that one input, and its memory, at each of their recent values.
    For the date, it is the median.
    """

    reward: dict[str, float]
    next_observation: dict[str, dict[str, Any]]  # For each learned block of numbers, with effects in its shape.


def drivers(world: World, state: Array, action: Array) -> Drivers:
    """The drivers of the forecasts for one state and action row."""
    experience, layout = world.experience, world.declarations.layout.observation
    # Today's cap would hide how much higher other days are, and a quiet day would look like any other.
    declarations = copy(world.declarations)
    declarations.caps = {}
    uncapped = replace(world, declarations=declarations) if world.declarations.caps else world

    memory, present = declarations.memory, np.append(state, action)
    steps = np.hstack([experience.observations, memory.along(experience, world.rest), experience.actions])
    owners = [*layout.per_column(lambda block: block.name), *memory.blocks, *["action"] * len(action)]
    places = {name: np.array([owner == name for owner in owners]) for name in layout.blocks}
    varied = {name: np.where(own, steps[-_RECENT:], present) for name, own in places.items() if len(steps)}
    if len(acted := steps[experience.acted][-_RECENT:]):
        varied["action"] = np.where(np.any([*places.values()], axis=0), present, acted)
    rows = np.hsplit(np.vstack([present, *varied.values()]), [len(state)])
    outcome = world.step(rows[0], rows[1], with_sd=False)
    hidden = outcome if uncapped is world else uncapped.step(rows[0], rows[1], with_sd=False)
    ends = np.cumsum([1, *map(len, varied.values())])[:-1]
    (now,), *others = np.split(np.column_stack([hidden.following, outcome.rewards]), ends)
    # At the date of a first holiday, a forecast for an ordinary day can be wild.
    dates = [name for name, block in layout.blocks.items() if declarations.date_columns[block.columns].any()]
    effects = {
        name: now - (np.median(own, axis=0) if name in dates else own.mean(axis=0))
        for name, own in zip(varied, others, strict=True)
    }

    def ranked(columns: slice, shape: tuple[int, ...]) -> dict[str, Any]:
        sizes = {name: np.abs(effect[columns]).sum() for name, effect in effects.items()}
        names = [name for name in sizes if sizes[name] > _ROUNDING * np.abs(now[columns]).sum()]
        return {name: effects[name][columns].reshape(shape)[()] for name in sorted(names, key=lambda n: -sizes[n])}

    blocks = [block for block, _, _ in world.declarations.learned if block.kind is not Kind.CATEGORIES]
    reward = {name: float(effect) for name, effect in ranked(slice(-1, None), ()).items()}
    return Drivers(reward, {block.name: ranked(block.columns, block.shape) for block in blocks})
