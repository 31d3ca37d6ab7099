"""The numbers that the model discounts as likely mistakes, in the user's terms."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.outliers import Outlier, screened
from ondemand_agent.model.world import World


class OddStep(NamedTuple):
    """One discounted number.

    Attributes:
        step: Its step's place among all that the agent has: the history first, and then the observed ones.
        key: The text of that step's key, if it has one.
        observation: What that step began with, which for history may be the way to tell its date.
        field: The part of the step that holds it.
        block: Its block's name, or `None` for the reward.
        coordinate: Its index within that block.
        value: What was recorded.
        expected: The model's forecast of it. For an input, the value that stands in, and for an action the one before.
    """

    step: int
    key: str | None
    observation: Any
    field: Literal["observation", "action", "next_observation", "reward"]
    block: str | None
    coordinate: tuple[int, ...]
    value: float
    expected: float


def odd_steps(
    world: World, outliers: list[Outlier], recorded: Experience, origins: Sequence[tuple[int, str | None]]
) -> tuple[OddStep, ...]:
    """The `outliers` that were kept from the world, and those that its own models found, in the order of the steps."""
    layout = world.declarations.layout.observation
    expectations = {outlier: _expected(world, outlier) for outlier in outliers} | dict(_found_by_models(world))

    def described(outlier: Outlier) -> OddStep:
        step, field, column = outlier
        start = (*origins[step], layout.element(recorded.observations[step]), field)
        if field == "reward":
            return OddStep(*start, None, (), float(recorded.rewards[step]), expectations[outlier])
        blocks = (world.declarations.layout.action if field == "action" else layout).blocks
        block = next(block for block in blocks.values() if column < block.columns.stop)
        coordinate = tuple(map(int, np.unravel_index(column - block.columns.start, block.shape)))
        values = getattr(recorded, f"{field}s")
        return OddStep(*start, block.name, coordinate, float(values[step, column]), expectations[outlier])

    return tuple(sorted(map(described, sorted(expectations)), key=lambda odd: odd.step))


def has_wild_reading(world: World, recorded: Experience) -> bool:
    """Whether the latest reading, which came after the `world` was made, is to be discounted."""
    (low, high), layout = world.feature_range, world.declarations.layout.observation
    reading = layout.features(recorded.next_observations[-1:])
    if (np.maximum(low - reading, reading - high) <= high - low).all():  # This spares most steps a pass over them all.
        return False
    _, outliers = screened(world.declarations, recorded)
    return bool(_of_latest_reading(outliers, recorded))


def believed(world: World, outliers: list[Outlier], recorded: Experience, observation: Array) -> Array:
    """The observation row, with the model's forecast in place of each reading that was just discounted."""
    row = observation.copy()
    for outlier in _of_latest_reading(outliers, recorded):
        if row[outlier.column] == recorded.next_observations[-1, outlier.column]:
            row[outlier.column] = _expected(world, outlier)
    return world.declarations.layout.observation.clip(row[None])[0] if outliers else row


def _of_latest_reading(outliers: list[Outlier], recorded: Experience) -> list[Outlier]:
    return [each for each in outliers if (each.step, each.field) == (len(recorded) - 1, "next_observation")]


def _expected(world: World, outlier: Outlier) -> float:
    (step, field, column), experience = outlier, world.experience
    rows = tuple(
        part[step, None] for part in (experience.observations, experience.actions, experience.next_observations)
    )
    state = np.hstack([rows[0], world.declarations.memory.along(experience, world.rest)[step, None]])
    if field == "reward":
        return float(world.rewards((state, *rows[1:]))[0][0])
    if field == "action":
        earlier = int(np.isfinite(experience.actions[:step, 0]).sum())
        return float(experience.actions_taken[max(earlier - 1, 0), column])
    for inputs, processes in world.processes if field == "next_observation" else ():
        for process in processes:
            if column in (quantity := process.delta.quantity).columns and quantity.block.max_size is None:
                values = process.delta.values(rows[0], process.regression.predict(inputs((state, rows[1])))[0])
                return float(values[0, quantity.columns.index(column)])
    return float(rows[0 if field == "observation" else 2][0, column])


def _found_by_models(world: World) -> Iterator[tuple[Outlier, float]]:
    for process in world.flat:
        if (found := process.regression.outliers()) is not None and process.delta.quantity.block.max_size is None:
            values = process.delta.values(world.experience.observations[process.rows], found[1])
            for row, output in np.argwhere(found[0]).tolist():
                outlier = Outlier(int(process.rows[row]), "next_observation", process.delta.quantity.columns[output])
                yield outlier, float(values[row, output])
