"""The user's functions, called on flat rows, with their answers checked."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import StepLayout


class UserFunction:
    """A function of `(observation, action)` or `(observation, action, next_observation)`."""

    def __init__(
        self,
        function: Callable[..., Any],
        label: str,
        arity: int,
        layout: StepLayout,
        learned: Collection[str],
    ) -> None:
        self.label = label
        self.samples = _takes_rng(function, label, arity)
        self._function = function
        self._layout = layout
        self._learned = learned

    def __call__(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None) -> Any:
        """The function's own answer for rows of observations, actions and perhaps next observations."""
        observation, action = self._layout.observation, self._layout.action
        arguments = [observation.batch(rows[0], self._learned), action.batch(rows[1])]
        arguments += [observation.batch(following, self._learned) for following in rows[2:]]
        keywords = {"rng": rng or np.random.default_rng(0)} if self.samples else {}
        try:
            return self._function(*arguments, **keywords)
        except Exception as error:
            error.add_note(f"{self.label} raised this on a batch of {len(rows[0])}: its arguments have a leading axis.")
            raise

    def column(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None) -> Array:
        """The answer as one number per row: (n,)."""
        count = len(rows[0])
        answer = self._numbers(self(rows, rng))
        if answer.shape != (count,):
            raise ValueError(
                f"{self.label} returned shape {answer.shape} for a batch of {count}. Its arguments have a "
                f"leading batch axis: return one value for each row, shape ({count},)."
            )
        return answer

    def flags(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None) -> Array:
        """The answer as one boolean per row: (n,). A margin or a count must not pass for a yes."""
        answer = self.column(rows, rng)
        if not ((answer == 0) | (answer == 1)).all():
            raise ValueError(f"{self.label} returned numbers other than 0 and 1. Return booleans, as `margin >= 0` is.")
        return answer == 1

    def matrix(self, rows: tuple[Array, ...]) -> Array:
        """The answer as features: (n, d)."""
        count = len(rows[0])
        answer = self._numbers(self(rows))
        if answer.ndim not in (1, 2) or len(answer) != count or not answer.size:
            raise ValueError(
                f"{self.label} returned shape {answer.shape} for a batch of {count}. Its arguments have a "
                f"leading batch axis: return one row of features for each, shape ({count}, features)."
            )
        return answer.reshape(count, -1)

    def _numbers(self, answer: Any) -> Array:
        try:
            numbers = np.asarray(answer, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"{self.label} returned {answer!r:.80}. Return an array of numbers.") from None
        if not np.isfinite(numbers).all():
            raise ValueError(
                f"{self.label} returned NaN, None or infinity. Return finite numbers everywhere in the spaces."
            )
        return numbers


def _takes_rng(function: Callable[..., Any], label: str, arity: int) -> bool:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled functions may have no signature.
        return False
    samples = "rng" in signature.parameters
    names = ("observation", "action", "next_observation")[:arity]
    try:
        signature.bind(*names, **({"rng": None} if samples else {}))
    except TypeError:
        raise TypeError(f"{label} takes {signature}. Make it take ({', '.join(names)}).") from None
    return samples
