"""The user's functions, called on flat rows, with their answers checked."""

import inspect
from collections.abc import Callable, Collection, Mapping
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
        outcome: Collection[str] = (),
    ) -> None:
        """`learned` blocks may arrive as fractions. A function that asks for `outcome` gets those of the next step."""
        self.label = label
        self._outcome = outcome if takes_outcome(function) else ()
        self.samples = _takes_rng(function, label, arity, bool(self._outcome))
        self._function = function
        self._layout = layout
        self._learned = learned
        counts = layout.observation.per_column(lambda block: block.name in learned and block.whole)
        self._counts = counts & ~layout.observation.categorical

    def __call__(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None, run: int = 0) -> Any:
        """The function's own answer for rows of observations, actions and perhaps next observations.

        One that samples is called on each `run` of so many rows in turn, with `rng` put back each time.
        """
        observation, action, count = self._layout.observation, self._layout.action, len(rows[0])
        arguments = [observation.batch(rows[0], self._learned), action.batch(rows[1])]
        arguments += [observation.batch(following, self._learned) for following in rows[2:]]
        function = self._with_outcome if self._outcome else self._function
        try:
            if not self.samples:
                return function(*arguments)
            rng = rng or np.random.default_rng(0)
            if run in (0, count):
                return function(*arguments, rng=rng)
            start, answers = rng.bit_generator.state, []
            for first in range(0, count, run):
                rng.bit_generator.state = start
                answers.append(function(*(_part(a, slice(first, first + run)) for a in arguments), rng=rng))
        except Exception as error:
            error.add_note(f"{self.label} raised this on a batch of {count}: its arguments have a leading axis.")
            raise
        if isinstance(answers[0], Mapping):
            return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
        return np.concatenate(answers)

    def column(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None, run: int = 0) -> Array:
        """The answer as one number per row: (n,)."""
        count = len(rows[0])
        answer = self._numbers(self(rows, rng, run))
        if answer.shape != (count,):
            raise ValueError(
                f"{self.label} returned shape {answer.shape} for a batch of {count}. Its arguments have a "
                f"leading batch axis: return one value for each row, shape ({count},)."
            )
        return answer

    def flags(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None, run: int = 0) -> Array:
        """The answer as one boolean per row: (n,). A margin or a count must not pass for a yes."""
        answer = self.column(rows, rng, run)
        if not ((answer == 0) | (answer == 1)).all():
            raise ValueError(f"{self.label} returned numbers other than 0 and 1. Return booleans, as `margin >= 0` is.")
        return answer == 1

    def rounded(self, rows: tuple[Array, ...]) -> tuple[Array, ...]:
        """The rows of a step, with whole numbers in place of the fractions that stand for learned counts."""
        if not self._counts.any():
            return rows
        before, after = (part[:, : len(self._counts)] for part in rows[::2])
        return np.where(self._counts, np.rint(before), before), rows[1], np.where(self._counts, np.rint(after), after)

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

    def _with_outcome(self, observation: Any, action: Any, following: Any, **keywords: Any) -> Any:
        outcome = {name: following[name] for name in self._outcome}
        return self._function(observation, action, outcome=outcome, **keywords)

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


def _part(batch: Any, rows: slice) -> Any:
    return {name: values[rows] for name, values in batch.items()} if isinstance(batch, dict) else batch[rows]


def takes_outcome(function: Callable[..., Any]) -> bool:
    """Only a required keyword-only parameter counts: any other of that name may mean something else."""
    try:
        parameter = inspect.signature(function).parameters.get("outcome")
    except ValueError:
        return False
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty


def _takes_rng(function: Callable[..., Any], label: str, arity: int, with_outcome: bool) -> bool:
    if takes_outcome(function) and not with_outcome:
        raise TypeError(
            f"{label} asks for outcome, which only the Known transition of one block gets, and only if another "
            "block is Learned. Remove that parameter; a reward finds the same values in next_observation."
        )
    try:
        signature = inspect.signature(function)
    except ValueError:  # Compiled functions may have no signature.
        return False
    samples = "rng" in signature.parameters
    names = ("observation", "action", "next_observation")[:arity]
    try:
        signature.bind(*names, **dict.fromkeys(["rng"] * samples + ["outcome"] * with_outcome))
    except TypeError:
        wanted = ", ".join(names) + (", *, outcome" if "outcome" in signature.parameters and arity == 2 else "")
        raise TypeError(f"{label} takes {signature}. Make it take ({wanted}).") from None
    return samples
