"""What the user knows about the world, and what is left to learn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from ondemand_agent.checks import check_methods
from ondemand_agent.model.protocol import Model


@dataclass(frozen=True)
class Known:
    """A part of the world that `function` computes or samples.

    A transition is `(observation, action) -> its block's next value`, and is clipped to the space.
    A reward or a termination is `(observation, action, next_observation) -> shape (n,)`.
    All values are in the user's units, with a leading batch axis of length n. Learned counts may
    arrive as fractions. A function with a parameter `rng` is given a numpy `Generator`.
    A block's transition with a required keyword-only `outcome` is given this step's learned blocks, as a dict.
    """

    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Known takes a function, not {self.function!r}. Pass it without calling it.")


@dataclass(frozen=True)
class Given:
    """A block that is set from outside and known when deciding: a calendar, a forecast, a promotion.

    Nothing is learned about it. Plans hold it at today's value, or follow `act`'s `upcoming`.

    Args:
        time: Whether it is the date, as a number of days. It may tick unevenly, and drift runs along it.
        gaps: Whether `None` or NaN in it means "not recorded".
    """

    time: bool = False
    gaps: bool = False

    def __post_init__(self) -> None:
        _check_flags(time=self.time, gaps=self.gaps)


@dataclass(frozen=True)
class Effect:
    """What like systems say of how one input moves the logarithm of an amount's mean: a normal prior.

    `mean` is the slope of a number or a flag, or with `elasticity` the slope against the number's logarithm. More
    categories have one each. The date has the weights of the cosine and sine of one turn a year, of two, and so on.
    """

    mean: Any
    sd: float
    elasticity: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", tuple(np.ravel(self.mean).astype(float).tolist()))
        if not (np.isfinite([*self.mean, self.sd]).all() and self.sd > 0):
            raise ValueError(f"{self} is no normal prior. Give finite means, and an sd above 0.")


@dataclass(frozen=True)
class Learned:
    """A part of the world that a model learns from the steps seen.

    Args:
        inputs: What it depends on: block names, "action" or "action.<block>", for a reward also "next.<block>".
            Or a function with `Known`'s arguments that returns features of shape (n, d).
            `None` offers everything and lets the fit find what matters.
        target: Whether to predict the "change" of a block or its next "level";
            "auto" takes the one that predicts better.
        warp: Whether a multiset's shares go through the paper's warped process.
        model: Anything with `fit(data, previous) -> belief`. `None` suits the block: a `GaussianProcess()`, a law for
            flags, or a series along the date.
        at_most: A batched cap, `(observation, action) -> (n, *shape)`. What is observed is the smaller of a hidden
            number and the cap, as sales are of the demand and the order, so a value at its cap means "at least this".
        gaps: Whether `None` or NaN in it means "not recorded". The step's other numbers still count.
        rises_with: Names, as in `inputs`, with which its mean never falls, whatever the `model` and the steps say.
        falls_with: Those with which it never rises, as sales do not with the price.
        prior: An `Effect` for some of the `inputs`, by name, for an amount that has a date.
    """

    inputs: Sequence[str] | Callable[..., Any] | None = None
    target: Literal["auto", "change", "level"] = "auto"
    warp: bool = False
    _: KW_ONLY
    model: Model | None = None
    at_most: Callable[..., Any] | None = None
    gaps: bool = False
    rises_with: Sequence[str] = ()
    falls_with: Sequence[str] = ()
    prior: Mapping[str, Effect] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        _check_flags(gaps=self.gaps)
        if self.at_most is not None and not callable(self.at_most):
            raise TypeError(f"at_most cannot be {self.at_most!r}. Pass a function, (observation, action) -> cap.")
        if self.model is not None:
            check_methods("model", self.model, ["fit"], "GaussianProcess()")
        if self.target not in ("auto", "change", "level"):
            raise ValueError(f"target must be 'auto', 'change' or 'level', not {self.target!r}.")
        named = self.inputs is not None and not callable(self.inputs)
        for key in ["rises_with", "falls_with", *["inputs"] * named]:
            object.__setattr__(self, key, _names(key, getattr(self, key)))
        if self.prior and not (isinstance(self.prior, Mapping) and {*map(type, self.prior.values())} == {Effect}):
            raise TypeError(f"prior cannot be {self.prior!r:.80}. Pass a dict of an Effect for each input's name.")
        if both := set(self.rises_with) & set(self.falls_with):
            raise ValueError(f"{min(both)!r} is in both rises_with and falls_with. Keep it in one.")
        if self.directions and callable(self.inputs):
            raise ValueError("rises_with and falls_with name inputs, so inputs cannot be a function. List names.")

    @property
    def directions(self) -> dict[str, int]:
        return dict.fromkeys(self.rises_with, 1) | dict.fromkeys(self.falls_with, -1)


def _names(field: str, value: Any) -> tuple[str, ...]:
    names = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            f"{field} must be names, such as ['action']{', or a function' * (field == 'inputs')}, not {value!r}."
        )
    return names


def _check_flags(**flags: Any) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} cannot be {value!r:.80}. Pass True or False.")
