"""Warnings about declarations that run, and yet cannot be what was meant."""

import warnings

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.sampling import AVERAGE
from ondemand_agent.model.world import World

_LAST_DAY = 1e7  # Later than the year 9999, from any usual origin.
_LONGEST_GAP = 1000  # In days.
_STEPS = 5  # Enough for an order to arrive.


def check_memory(declarations: Declarations, steps: int | None) -> None:
    if steps and not declarations.memory.width:
        warnings.warn(
            f"memory={steps} has no effect. Only the default model remembers, from named inputs, and not where "
            "the observation and the action are all categories. Make one of them an integer Box, or leave memory out.",
            stacklevel=3,
        )


def check_dates(world: World, observation: Array) -> None:
    """The weekday and the season are read from a number of days."""
    for column in np.flatnonzero(world.declarations.date_columns):
        dates = np.unique(np.append(world.experience.observations[:, column], observation[column]))
        size, gap = abs(np.median(dates)), np.median(np.diff(dates)) if len(dates) > 2 else np.nan
        if size > _LAST_DAY or gap > _LONGEST_GAP:
            warnings.warn(
                "The block with Given(time=True) does not seem to count days, so its weekdays and seasons are lost. "
                "Give date.toordinal(), or seconds / 86400.",
                stacklevel=2,
            )
        elif gap < size * world.declarations.layout.observation.precision[column]:
            warnings.warn(
                "The block with Given(time=True) rounds its times, so their hours are lost. Give it dtype=np.float64.",
                stacklevel=2,
            )


def check_clipping(world: World, observation: Array, action: Array) -> None:
    """Warn if the action, with idle ones after it, is rewarded for driving a `Known` block out of its space."""
    declarations, layouts = world.declarations, world.declarations.layout
    space = layouts.observation
    bounded = ~space.categorical & (np.isfinite(space.low) | np.isfinite(space.high))
    blocks = [known for known in declarations.known if bounded[known.columns].any()]
    if not blocks or world.untrained or not declarations.knows_reward:
        return
    idle = layouts.action.clip(np.zeros((2, layouts.action.width)))
    observations, actions = np.tile(observation, (2, 1)), np.vstack([action, idle[0]])
    for _ in range(_STEPS):
        outcome = world.step(observations, actions, with_sd=False)
        for known in blocks:
            raw = known.unclipped((observations, actions, outcome.following))
            excess = np.zeros(observations.shape)
            excess[:, known.columns] = raw - raw.clip(space.low[known.columns], space.high[known.columns])
            if (spilled := np.abs(excess[0]) > np.abs(excess[1])).any():
                # The reward is never shown a value outside the space, so its slope is read on the inside.
                inward = space.clip(outcome.following - excess * spilled)
                rewards = [
                    world.rewards((observations, actions, own), AVERAGE, False)[0][0]
                    for own in (inward, space.clip(outcome.following))
                ]
                if rewards[0] > rewards[1]:
                    warnings.warn(
                        f"Under the advised action, {space.per_column(lambda block: block.label)[spilled.argmax()]} "
                        "leaves its space. It is clipped, and the reward gains by that. Widen the space or, if the "
                        "limit is real, clip the value in your Known transition.",
                        stacklevel=2,
                    )
                    return
        observations, actions = outcome.following, idle
