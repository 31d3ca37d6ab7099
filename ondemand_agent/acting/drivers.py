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

    An effect is the forecast, less its mean with that one input at each of its recent values.
    For the date, it is the median.
    """

    reward: dict[str, float]
    next_observation: dict[str, dict[str, Any]]  # For each learned block of numbers, with effects in its shape.


def drivers(world: World, observation: Array, action: Array) -> Drivers:
    """The drivers of the forecasts for one observation row and action row."""
    experience, layout = world.experience, world.declarations.layout.observation
    # Today's cap would hide how much higher other days are, and a quiet day would look like any other.
    declarations = copy(world.declarations)
    declarations.caps = {}
    uncapped = replace(world, declarations=declarations) if world.declarations.caps else world

    def expected(observations: Array, actions: Array, average: Any = np.mean) -> Array:
        outcome = world.step(observations, actions, with_sd=False)
        hidden = outcome if uncapped is world else uncapped.step(observations, actions, with_sd=False)
        return np.append(average(hidden.following, axis=0), average(outcome.rewards))

    now, effects = expected(observation[None], action[None]), {}
    if len(recent := experience.observations[-_RECENT:]):
        for name, block in layout.blocks.items():
            varied = np.tile(observation, (len(recent), 1))
            varied[:, block.columns] = recent[:, block.columns]
            # At the date of a first holiday, a forecast for an ordinary day can be wild.
            average = np.median if world.declarations.date_columns[block.columns].any() else np.mean
            effects[name] = now - expected(varied, np.tile(action, (len(recent), 1)), average)
    if len(taken := experience.actions_taken[-_RECENT:]):
        effects["action"] = now - expected(np.tile(observation, (len(taken), 1)), taken)

    def ranked(columns: slice, shape: tuple[int, ...]) -> dict[str, Any]:
        sizes = {name: np.abs(effect[columns]).sum() for name, effect in effects.items()}
        names = [name for name in sizes if sizes[name] > _ROUNDING * np.abs(now[columns]).sum()]
        return {name: effects[name][columns].reshape(shape)[()] for name in sorted(names, key=lambda n: -sizes[n])}

    blocks = [block for block, _, _ in world.declarations.learned if block.kind is not Kind.CATEGORIES]
    reward = {name: float(effect) for name, effect in ranked(slice(-1, None), ()).items()}
    return Drivers(reward, {block.name: ranked(block.columns, block.shape) for block in blocks})
