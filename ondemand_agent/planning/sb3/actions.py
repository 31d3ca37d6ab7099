"""Action spaces that every algorithm can take, and their ways back to the user's."""

import math

import numpy as np
from gymnasium import spaces

from ondemand_agent.data.encoding import ActionLayout, Array

MOST_CHOICES = 4096
_MANAGEABLE = 128
_FINEST = 21


class Cube:
    """A `Box` from -1 to 1, with a coordinate for each number and a score for each value of a category."""

    def __init__(self, layout: ActionLayout) -> None:
        self._layout = layout
        self._free = np.flatnonzero(np.ptp(layout.bounds, axis=0)[layout.feature_columns])
        self._scored = layout.categorical & (layout.span > 1)
        self.space: spaces.Space = spaces.Box(-1, 1, (max(len(self._free), 1),), np.float32)

    def rows(self, actions: Array) -> Array:
        """The algorithm's actions (n, ...) as action rows (n, width)."""
        features = np.zeros((len(actions), len(self._layout.feature_columns)))
        features[:, self._free] = (actions[:, : len(self._free)] + 1) / 2
        picked = self._layout.from_features(features)
        return np.where(self._scored, picked, self._layout.from_unit(picked))


class ActionGrid:
    """A few values of each coordinate: `joint`ly as one `Discrete`, or else apart as a `MultiDiscrete`."""

    def __init__(self, layout: ActionLayout, bins: int | None, joint: bool) -> None:
        def choices(bins: int) -> int:
            return math.prod(_counts(layout, bins)) if joint else sum(_counts(layout, bins))

        if bins is None:
            bins = next((b for b in range(_FINEST, 2, -1) if not joint or choices(b) <= _MANAGEABLE), 2)
        if choices(bins) > MOST_CHOICES:
            fewer = "Pass fewer bins, or use" if choices(2) <= MOST_CHOICES else "Use"
            raise ValueError(
                f"with bins={bins} it would choose among {choices(bins):,} actions, and the limit is "
                f"{MOST_CHOICES:,}. {fewer} PPO or SAC without bins, which need no grid."
            )
        self._layout = layout
        self._joint = joint
        self._counts = np.array(_counts(layout, bins))
        self.space: spaces.Space = spaces.Discrete(choices(bins)) if joint else spaces.MultiDiscrete(self._counts)

    def rows(self, actions: Array) -> Array:
        """The algorithm's actions (n, ...) as action rows (n, width)."""
        if self._joint:
            actions = actions[:, None] // (np.cumprod(self._counts) // self._counts) % self._counts
        return self._layout.clip(self._layout.low + actions / np.maximum(self._counts - 1, 1) * self._layout.span)


Actions = Cube | ActionGrid


def _counts(layout: ActionLayout, bins: int) -> list[int]:
    """How many values each coordinate gets: all of a category's, and of a number's no more than it has."""
    spans = np.ptp(layout.bounds, axis=0)  # The range may grow, and a network's outputs cannot.
    values = np.where(layout.whole | (spans == 0), spans + 1, np.inf)
    return [int(count) for count in np.where(layout.categorical, values, np.minimum(values, bins))]
