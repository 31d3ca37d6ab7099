"""A step as the plain values of one row of the table `entries`, and back."""

import json
import math
import struct
import zlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, SpaceLayout
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.gaps import Gaps
from ondemand_agent.data.step import Step

_NO_REWARD = bytes.fromhex("7ff8000000000000")  # A NaN, spelled out as its bits differ between machines.


class Entry(NamedTuple):
    """A new step, or a replacement for an earlier one."""

    place: int  # Among the observed steps, from 0.
    key: str | None
    row: Array  # (step width,)


class Stored(NamedTuple):
    """The columns of an entry, by their names in the file."""

    entry: int
    step: int
    key: str | None
    recorded_at: str
    observation: str
    action: str
    reward: float | None
    next_observation: str
    terminated: int
    checksum: int = 0

    def expected_checksum(self, previous: int) -> int:
        """The CRC-32 of this entry, continued from the `previous` one's: it thus stands for all entries so far."""
        reward = _NO_REWARD if self.reward is None else struct.pack(">d", self.reward)
        numbers = struct.pack(">qq", self.entry, self.step) + reward + struct.pack(">?", self.terminated)
        texts = [self.key or "", self.recorded_at, self.observation, self.action, self.next_observation]
        return zlib.crc32(numbers + "\n".join(texts).encode(), previous)


def encode(layout: StepLayout, entry: Entry, number: int, previous_checksum: int) -> Stored:
    step = layout.step(entry.row)
    stored = Stored(
        entry=number,
        step=entry.place,
        key=entry.key,
        recorded_at=datetime.now(UTC).isoformat(timespec="microseconds"),
        observation=_to_json(layout.observation, step.observation),
        action=_to_json(layout.action, step.action),
        reward=step.reward,
        next_observation=_to_json(layout.observation, step.next_observation),
        terminated=int(step.terminated),
    )
    return stored._replace(checksum=stored.expected_checksum(previous_checksum))


def decode(layout: StepLayout, stored: Stored, previous_checksum: int) -> Entry | None:
    """The entry that was stored, or `None` if it is no longer as it was written."""
    try:
        if (reward := _written_reward(stored, previous_checksum)) is None:
            return None
        # Any agent reads any gap, since only the spaces must stay the same from run to run.
        gaps = Gaps(frozenset(layout.observation.blocks), reward=True)
        observation, action, following = map(json.loads, (stored.observation, stored.action, stored.next_observation))
        step = Step(observation, action, reward, following, bool(stored.terminated))
        return Entry(stored.step, stored.key, layout.read(step, f"step {stored.step}", gaps=gaps))
    except (TypeError, ValueError, struct.error):
        return None


def _written_reward(stored: Stored, previous_checksum: int) -> float | None:
    """The reward with which the checksum holds. SQLite may get the last bit wrong when it reads an SQL dump."""
    if stored.reward is None:
        return math.nan if stored.expected_checksum(previous_checksum) == stored.checksum else None
    for direction in (stored.reward, math.inf, -math.inf):
        reward = math.nextafter(stored.reward, direction)
        if stored._replace(reward=reward).expected_checksum(previous_checksum) == stored.checksum:
            return reward
    return None


def _to_json(layout: SpaceLayout, element: Any) -> str:
    """Floats are written in the fewest digits that read back as the same float64."""
    if not layout.keyed:
        return json.dumps(_plain(element))
    return json.dumps({name: _plain(part) for name, part in element.items()}, sort_keys=True)


def _plain(array: Array) -> Any:
    if np.isnan(array).any():
        return np.where(np.isnan(array), np.array(None), array.astype(float)).tolist()
    return array.astype(float if array.dtype.kind == "f" else "int64").tolist()
