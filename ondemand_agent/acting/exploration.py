"""Ways to find out what untried actions do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ondemand_agent.checks import check_number
from ondemand_agent.data.encoding import ActionLayout, Array
from ondemand_agent.planning.search import latin_hypercube

_LONGEST_OPENING = 30


@dataclass(frozen=True)
class Optimistic:
    """Open with a few well-spread actions, then add to each simulated reward what the model's doubt is worth."""


@dataclass(frozen=True)
class EpsilonGreedy:
    """The paper's rule: at time t, act at random with probability `decay ** t`.

    `distribution(rng)` returns one action, and is uniform by default.
    """

    decay: float = 0.95
    distribution: Callable[[np.random.Generator], Any] | None = None

    def __post_init__(self) -> None:
        check_number("decay", self.decay, 0, 1)
        if self.distribution is not None and not callable(self.distribution):
            raise TypeError(f"distribution cannot be {self.distribution!r}. Pass a function, rng -> action.")


def random_action(exploration: EpsilonGreedy, layout: ActionLayout, rng: np.random.Generator) -> Array:
    if exploration.distribution is None:
        return layout.sample(rng, 1)[0]
    return layout.adopt(exploration.distribution(rng), "EpsilonGreedy's distribution")


def opening_length(layout: ActionLayout, reward_is_known: bool) -> int:
    """A known reward says what is worth looking for. Without one, the best actions must be met by covering more."""
    return min(max(3 if reward_is_known else 5, 2 * int((layout.span > 0).sum())), _LONGEST_OPENING)


def opening_action(layout: ActionLayout, length: int, taken: Array, rng: np.random.Generator) -> Array:
    """The point of a Latin hypercube, fixed by `rng`, that is farthest from the actions `taken` (n, width).

    Going by distance, not by turn, spreads the actions out even if some were overruled.
    """
    # Stretched towards the bounds: a model says less about what lies past its outermost points than between two.
    points = layout.from_unit(0.5 + (latin_hypercube(rng, length, layout.width) - 0.5) * length / (length - 0.5))
    if not len(taken):
        return points[0]
    distances = layout.distance(points[:, None], taken[-4 * _LONGEST_OPENING :])
    return points[np.lexsort([distances.mean(axis=1), distances.min(axis=1)])[-1]]
