"""What the user knows about the world, and what is left to learn."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ondemand_agent.checks import check_methods
from ondemand_agent.model.protocol import Model


@dataclass(frozen=True)
class Known:
    """A part of the world that `function` computes or samples.

    A transition is `(observation, action) -> its block's next value`, and is clipped to the space.
    A reward or a termination is `(observation, action, next_observation) -> shape (n,)`.
    All values are in the user's units, with a leading batch axis of length n. Learned counts may
    arrive as fractions. A function with a parameter `rng` is given a numpy `Generator`.
    """

    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Known takes a function, not {self.function!r}. Pass it without calling it.")


@dataclass(frozen=True)
class Learned:
    """A part of the world that a model learns from the steps seen.

    Args:
        inputs: What it depends on: block names and "action", for a reward also "next.<block>".
            Or a function with `Known`'s arguments that returns features of shape (n, d).
            `None` offers everything and lets the fit find what matters.
        target: Whether to predict the "change" of a block or its next "level";
            "auto" takes the one that predicts better.
        warp: Whether a multiset's shares go through the paper's warped process.
        model: Anything with `fit(data, previous) -> belief`; by default `GaussianProcess()`.
    """

    inputs: Sequence[str] | Callable[..., Any] | None = None
    target: Literal["auto", "change", "level"] = "auto"
    warp: bool = False
    _: KW_ONLY
    model: Model | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            check_methods("model", self.model, ["fit"], "GaussianProcess()")
        if self.target not in ("auto", "change", "level"):
            raise ValueError(f"target must be 'auto', 'change' or 'level', not {self.target!r}.")
        if self.inputs is None or callable(self.inputs):
            return
        several = isinstance(self.inputs, Iterable) and not isinstance(self.inputs, str)
        names = tuple(self.inputs) if several else (self.inputs,)
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"inputs must be names, such as ['action'], or a function, not {self.inputs!r}.")
        object.__setattr__(self, "inputs", names)
