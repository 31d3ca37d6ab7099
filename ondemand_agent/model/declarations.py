"""The user's `Known` and `Learned`, checked against the spaces and made ready to call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.checks import check_type
from ondemand_agent.data.encoding import Array, Block, Kind
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.inputs import Inputs, inputs_of
from ondemand_agent.model.knowledge import Known, Learned
from ondemand_agent.model.protocol import Model
from ondemand_agent.model.sampling import Chance, Scenarios

Transition = Known | Learned | Mapping[str, Known | Learned] | None
MOST_LEARNED_CATEGORIES = 128  # Each has a fit of its own.
_EITHER = "Known(function) or Learned(...)"


class Signal(NamedTuple):
    """How the reward, or the termination, is learned."""

    inputs: Inputs
    model: Model


class KnownTransition:
    """The next value of one block or, with `block=None`, of the whole observation."""

    def __init__(self, function: UserFunction, layout: StepLayout, block: Block | None) -> None:
        self.function = function
        self.columns = slice(None) if block is None else block.columns
        self._space = layout.observation if block is None else block
        self.categorical = layout.observation.categorical[self.columns]

    def __call__(self, rows: tuple[Array, ...], chance: Chance) -> Array:
        if not self.function.samples:
            return self._draw(rows)
        draws = chance.call(self._draw, rows, self.function.label)
        if draws.shape[1] == 1:
            return draws[:, 0]
        typical = draws.mean(axis=1)
        for column in np.flatnonzero(self.categorical):
            values = draws[:, :, column]
            votes = (values[:, :, None] == values[:, None]).sum(axis=2)
            typical[:, column] = values[np.arange(len(values)), votes.argmax(axis=1)]
        return self._space.clip(typical)

    def _draw(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None, run: int = 0) -> Array:
        answer = self.function(rows, rng, run)
        try:
            return self._space.clip(self._space.rows(answer, len(rows[0])))
        except ValueError as error:
            raise ValueError(f"{self.function.label} returned a bad value: {error}") from None


def known_column(function: UserFunction, rows: tuple[Array, ...], chance: Chance, flags: bool = False) -> Array:
    """A known reward (n,) or, with `flags`, the chance of a known termination."""
    read = function.flags if flags else function.column
    return chance.call(read, rows, function.label).mean(axis=1) if function.samples else read(rows)


class Declarations:
    """Which parts of the world are known, and what each of the others is learned from."""

    def __init__(
        self,
        layout: StepLayout,
        transition: Transition,
        reward: Known | Learned | None,
        termination: Known | Learned | None,
    ) -> None:
        check_type("transition", transition, (Known, Learned, Mapping), f"{_EITHER}, or a dict of them")
        check_type("reward", reward, (Known, Learned), _EITHER)
        check_type("termination", termination, (Known, Learned), _EITHER)
        self.layout = layout
        blocks = layout.observation.blocks
        by_block = _by_block(transition, blocks)
        learned = {name: knowledge for name, knowledge in by_block.items() if isinstance(knowledge, Learned)}
        self.estimated = frozenset(learned)
        _check_categories([blocks[name] for name in learned])

        def bind(known: Known, what: str, arity: int) -> UserFunction:
            return UserFunction(known.function, f"The Known {what}", arity, layout, self.estimated)

        self.learned: list[tuple[Block, Learned, Inputs]] = [
            (blocks[name], knowledge, inputs_of(knowledge, f"block {name!r}", 2, layout, self.estimated))
            for name, knowledge in learned.items()
        ]
        if isinstance(transition, Known):
            self.known = [KnownTransition(bind(transition, "transition", 2), layout, None)]
        else:
            self.known = [
                KnownTransition(bind(knowledge, f"transition of {name!r}", 2), layout, blocks[name])
                for name, knowledge in by_block.items()
                if isinstance(knowledge, Known)
            ]
        self.known_columns = layout.observation.per_column(lambda block: block.name not in learned)

        def signal(knowledge: Known | Learned, what: str) -> UserFunction | Signal:
            if isinstance(knowledge, Known):
                return bind(knowledge, what, 3)
            inputs = inputs_of(knowledge, f"the {what}", 3, layout, self.estimated)
            return Signal(inputs, knowledge.model or GaussianProcess())

        self.reward = signal(reward or Learned(), "reward")
        self.knows_reward = isinstance(reward, Known)
        self.termination = signal(termination or Learned([f"next.{name}" for name in blocks]), "termination")

    def try_out(self, observation: Array, action: Array) -> None:
        """Call each of the user's functions once, so that a wrong one fails before any action is advised."""
        # A batch as long as no block is wide shows up a missing or transposed batch axis.
        blocks = [*self.layout.observation.blocks.values(), *self.layout.action.blocks.values()]
        widths = {length for block in blocks for length in block.shape}
        count = min(set(range(2, len(widths) + 3)) - widths)
        rows = (np.tile(observation, (count, 1)), np.tile(action, (count, 1)))
        following, chance = rows[0].copy(), Scenarios(0, count)
        for known in self.known:
            following[:, known.columns] = known(rows, chance)
        for _, _, inputs in self.learned:
            inputs(rows)
        reward, termination = self.reward, self.termination
        (reward.column if isinstance(reward, UserFunction) else reward.inputs)((*rows, following))
        (termination.flags if isinstance(termination, UserFunction) else termination.inputs)((*rows, following))


def _by_block(transition: Any, blocks: dict[str, Block]) -> dict[str, Known | Learned]:
    if not isinstance(transition, Mapping):
        return dict.fromkeys(blocks, transition or Learned())
    for name, knowledge in transition.items():
        if name not in blocks:
            raise ValueError(f"transition names an unknown block, {name!r}. Choose from {list(blocks)}.")
        check_type(f"transition[{name!r}]", knowledge, (Known, Learned), _EITHER)
    return {name: transition.get(name) or Learned() for name in blocks}


def _check_categories(learned: list[Block]) -> None:
    widths = {block.label: block.width for block in learned if block.kind is Kind.CATEGORIES}
    if sum(widths.values()) > MOST_LEARNED_CATEGORIES:
        raise ValueError(
            f"{max(widths, key=widths.__getitem__)} brings the categorical coordinates to learn to "
            f"{sum(widths.values())}, and the limit is {MOST_LEARNED_CATEGORIES}. Declare it Known, or make it a Box."
        )
