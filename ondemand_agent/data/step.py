"""One step of experience."""

from typing import Any, NamedTuple


class Step(NamedTuple):
    """What was seen, what was done, and what came of it, in the user's own spaces.

    In the history given to `OnDemandAgent.learn_from`, `action` and `reward` may be `None`.
    A block declared with `gaps=True` may hold `None` or NaN in any step.
    """

    observation: Any
    action: Any
    reward: float | None
    next_observation: Any
    terminated: bool = False
