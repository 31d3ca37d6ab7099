"""What the yardstick needs of a problem. Nothing here imports the agent, which may be another commit's."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import gymnasium as gym

Rule = Callable[[Any], Any]  # From an observation to an action.
StepFunction = Callable[[Any, Any, Any], Any]  # From batches of (observation, action, next observation) to shape (n,).


class Scale(NamedTuple):
    """The returns that a run is scored against, all under that run's luck.

    Args:
        random: The mean of several episodes of random play.
        random_error: That mean's standard error.
        reference: The informed rule's.
        constant: The best constant action's, which is chosen under other luck.
        doubtful: Whether further checks, where there are any, leave the reference's lead in doubt.
    """

    random: float
    random_error: float
    reference: float
    constant: float
    doubtful: bool = False


@dataclass(frozen=True)
class Problem:
    """One drawn problem.

    Args:
        env: `reset(seed=...)` fixes all its luck, which must not depend on the actions. It can be reset many times.
            Its observations stay in their space, and its actions are bounded.
        horizon: An episode is stopped after this many steps, if `env` has not ended it.
        reference: Makes the informed rule afresh for each episode, so the rule may keep a memory. It may know the
            model, but no future luck.
        reward: The true reward, for an agent that is told. It must accept fractional counts. `None` if the reward
            cannot be told from the observations; the problem is then only played blind.
        termination: Likewise the true termination, if an episode can end early.
        scale: Gives the `Scale` for a seed, in place of playing `env` with `reference`, where there is a faster way.
        options: Further keywords for the agent, told or blind, such as `limits`.
        history: Earlier steps, which a blind agent learns from.
    """

    env: gym.Env
    horizon: int
    _: KW_ONLY
    reference: Callable[[], Rule] | None = None
    reward: StepFunction | None = None
    termination: StepFunction | None = None
    scale: Callable[[int], Scale] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    history: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Family:
    """Problems of one kind, which together have one weight in the score.

    Args:
        name: Unique in the whole yardstick, and without spaces.
        draw: A module-level function, or a `partial` of one, from a seed below 2**31 to its problem. Stored results
            hold until that module, or one of `benchmarks` that it imports, changes.
        packages: The distributions that simulate it. Stored results also depend on their versions.
    """

    name: str
    draw: Callable[[int], Problem]
    packages: tuple[str, ...] = ()
