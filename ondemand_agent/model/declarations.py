"""The user's `Known`, `Given` and `Learned`, checked against the spaces and made ready to call."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ondemand_agent.checks import check_type
from ondemand_agent.data.encoding import Array, Block, Kind
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.data.gaps import Gaps
from ondemand_agent.model.caps import Cap
from ondemand_agent.model.functions import UserFunction, takes_outcome
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.inputs import Dated, Factors, Features, Inputs, inputs_of
from ondemand_agent.model.knowledge import Given, Known, Learned
from ondemand_agent.model.memory import Memory
from ondemand_agent.model.pooling import parts_of
from ondemand_agent.model.protocol import Model
from ondemand_agent.model.sampling import Chance, Independent, Scenarios
from ondemand_agent.model.series.prior import placed

Knowledge = Known | Given | Learned
Transition = Knowledge | Mapping[str, Knowledge] | None
MOST_LEARNED_CATEGORIES = 128  # Each has a fit of its own.
_EITHER = "Known(function) or Learned(...)"
_ANY = f"Given(), {_EITHER}"


class Signal(NamedTuple):
    """How the reward, or the termination, is learned."""

    inputs: Inputs
    model: Model


class KnownTransition:
    """The next value of one block or, with `block=None`, of the whole observation."""

    def __init__(self, function: UserFunction, layout: StepLayout, block: Block | None, outcome: bool = False) -> None:
        self._outcome = outcome
        self.function = function
        self.columns = slice(layout.observation.width) if block is None else block.columns
        self._space = layout.observation if block is None else block
        self.categorical = layout.observation.categorical[self.columns]
        # A stock that was rounded at each mean step would never feel a demand of under a half.
        self._fractional = block if outcome and block and block.whole and block.kind is Kind.NUMBERS else None

    def __call__(self, rows: tuple[Array, ...], chance: Chance) -> Array:
        """From observations, actions, and next observations whose learned blocks are filled in."""
        values = self._typical(rows if self._outcome else rows[:2], chance)
        return np.rint(values) if self._fractional and isinstance(chance, Independent) else values

    def unclipped(self, rows: tuple[Array, ...]) -> Array:
        """One draw of the function's own values."""
        answer = self.function(rows if self._outcome else rows[:2], np.random.default_rng(0), 1)
        return self._space.rows(answer, len(rows[0]))

    def _clip(self, rows: Array) -> Array:
        block = self._fractional
        return self._space.clip(rows) if block is None else np.minimum(np.maximum(rows, block.low), block.high)

    def _typical(self, rows: tuple[Array, ...], chance: Chance) -> Array:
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
        return self._clip(typical)

    def _draw(self, rows: tuple[Array, ...], rng: np.random.Generator | None = None, run: int = 0) -> Array:
        answer = self.function(rows, rng, run)
        try:
            return self._clip(self._space.rows(answer, len(rows[0])))
        except ValueError as error:
            raise ValueError(f"{self.function.label} returned a bad value: {error}") from None


def known_column(function: UserFunction, rows: tuple[Array, ...], chance: Chance, flags: bool = False) -> Array:
    """A known reward (n,) or, with `flags`, the chance of a yes, which is the same for `count < 1` and `count == 0`."""
    read, rows = (function.flags, function.rounded(rows)) if flags else (function.column, rows)
    return chance.call(read, rows, function.label).mean(axis=1) if function.samples else read(rows)


class Declarations:
    """Which parts of the world are known, and what each of the others is learned from."""

    def __init__(
        self,
        layout: StepLayout,
        transition: Transition,
        reward: Known | Learned | None,
        termination: Known | Learned | None,
        memory: int | None = None,
    ) -> None:
        check_type("transition", transition, (Known, Given, Learned, Mapping), f"{_ANY}, or a dict of them")
        check_type("reward", reward, (Known, Learned), _EITHER)
        check_type("termination", termination, (Known, Learned), _EITHER)
        self.layout = layout
        blocks = layout.observation.blocks
        by_block = _by_block(transition, blocks)
        learned = {name: knowledge for name, knowledge in by_block.items() if isinstance(knowledge, Learned)}
        given = {name: knowledge for name, knowledge in by_block.items() if isinstance(knowledge, Given)}
        known = {name: knowledge for name, knowledge in by_block.items() if isinstance(knowledge, Known)}
        derived = {name for name, knowledge in known.items() if takes_outcome(knowledge.function)}
        dates = [name for name, knowledge in given.items() if knowledge.time]
        self.given = tuple(given)
        self.estimated = frozenset(learned) | derived
        _check_given(given, [blocks[name] for name in dates])
        _check_signals(reward, termination)
        _check_categories([blocks[name] for name in learned])

        def bind(known: Known, what: str, arity: int) -> UserFunction:
            outcome = tuple(learned) if arity == 2 else ()
            return UserFunction(known.function, f"The Known {what}", arity, layout, self.estimated, outcome)

        series = {n for n, own in learned.items() if dates and own.model is None and blocks[n].kind is Kind.NUMBERS}
        others = [own for name, own in learned.items() if name not in series]
        date = blocks[dates[0]].columns.start if dates else None
        remembered = _remembered([*others, reward or Learned()], layout)
        # A series follows its own past by itself.
        remembered |= {n for n in _remembered([learned[n] for n in series], layout) if memory or n not in blocks}
        self.memory, forgetful = Memory(layout, memory, remembered, given, date), Memory(layout, 0, (), given, date)

        def inputs_for(knowledge: Learned, label: str, arity: int, remembers: bool) -> Factors | Features:
            return inputs_of(
                knowledge, label, arity, layout, self.estimated, given, self.memory if remembers else forgetful
            )

        self.learned: list[tuple[Block, Learned, Inputs]] = []
        shared: dict[Hashable, Factors | Features] = {}  # Equal inputs are computed once.
        for name, knowledge in learned.items():
            _check_directed(knowledge, blocks[name], dates)
            remembers = _is_default(knowledge)
            key = name if callable(knowledge.inputs) else knowledge.inputs, remembers, *knowledge.directions.items()
            if key not in shared:
                shared[key] = inputs_for(knowledge, f"block {name!r}", 2, remembers)
            inputs = shared[key] if date is None or name not in series else Dated(shared[key], date)
            inputs = placed(knowledge, blocks[name], inputs, layout, self.memory.width)
            self.learned.append((blocks[name], knowledge, inputs))
        self.parts = parts_of(self.learned, layout.observation)
        if isinstance(transition, Known):
            self.known = [KnownTransition(bind(transition, "transition", 2), layout, None)]
        else:
            self.known = [
                KnownTransition(bind(knowledge, f"transition of {name!r}", 2), layout, blocks[name], name in derived)
                for name, knowledge in known.items()
            ]
        self.caps = {
            name: Cap(knowledge.at_most, blocks[name], layout, self.estimated)
            for name, knowledge in learned.items()
            if knowledge.at_most is not None
        }

        def columns(names: Collection[str]) -> Array:
            return layout.observation.per_column(lambda block: block.name in names)

        # A block that follows from the `outcome` is as uncertain as a learned one, and is no context.
        self.known_columns = ~columns(self.estimated)
        self.learned_columns, self.given_columns, self.date_columns = columns(learned), columns(given), columns(dates)
        self.never_clocks = columns({*given, *derived, *self.caps})
        self.uses_outcome = bool(derived)

        def signal(knowledge: Known | Learned, what: str) -> UserFunction | Signal:
            if isinstance(knowledge, Known):
                return bind(knowledge, what, 3)
            inputs = inputs_for(knowledge, f"the {what}", 3, what == "reward" and _is_default(knowledge))
            return Signal(inputs, knowledge.model or GaussianProcess())

        self.reward = signal(reward or Learned(), "reward")
        self.knows_reward = isinstance(reward, Known)
        ends = Learned([name if name in given else f"next.{name}" for name in blocks] + ["action"])
        self.termination = signal(termination or ends, "termination")
        gaps = frozenset(name for name, knowledge in (learned | given).items() if knowledge.gaps)
        self.gaps = Gaps(gaps, reward.gaps if isinstance(reward, Learned) else self.knows_reward and bool(gaps))

    def fill_known(self, rows: tuple[Array, Array, Array], chance: Chance) -> None:
        """Write the `Known` blocks into the last of these observations, actions and next observations."""
        for known in self.known:
            rows[2][:, known.columns] = known(rows, chance)

    def try_out(self, observation: Array, action: Array, safe: UserFunction | None) -> None:
        """Call each of the user's functions once, so that a wrong one fails before any action is advised."""
        # A batch as long as no block is wide shows up a missing or transposed batch axis.
        blocks = [*self.layout.observation.blocks.values(), *self.layout.action.blocks.values()]
        widths = {length for block in blocks for length in block.shape}
        count = min(set(range(2, len(widths) + 3)) - widths)
        rows = (np.tile(observation, (count, 1)), np.tile(action, (count, 1)))
        following = rows[0].copy()
        self.fill_known((*rows, following), Scenarios(0, count))
        for cap in self.caps.values():
            cap(rows)
        for _, _, inputs in self.learned:
            inputs(rows)
        reward, termination = self.reward, self.termination
        if safe is not None:
            safe.flags((*rows, following))
        (reward.column if isinstance(reward, UserFunction) else reward.inputs)((*rows, following))
        (termination.flags if isinstance(termination, UserFunction) else termination.inputs)((*rows, following))


def _is_default(knowledge: Learned) -> bool:
    return knowledge.model is None or knowledge.model == GaussianProcess()


def _remembered(parts: list[Known | Learned], layout: StepLayout) -> set[str]:
    """The inputs of those parts that the default model learns. A table of categories is taken to be Markov."""
    if layout.observation.categorical.all() and layout.action.categorical.all():
        return set()
    inputs = [part.inputs for part in parts if isinstance(part, Learned) and _is_default(part)]
    everything = [*layout.observation.blocks, "action"]
    return {name for own in inputs if not callable(own) for name in (everything if own is None else own)}


def _by_block(transition: Any, blocks: dict[str, Block]) -> dict[str, Knowledge]:
    if not isinstance(transition, Mapping):
        if isinstance(transition, Learned) and transition.at_most is not None and len(blocks) > 1:
            raise ValueError("at_most caps one block. Name it, as in transition={'sold': Learned(at_most=...)}.")
        return dict.fromkeys(blocks, transition or Learned())
    for name, knowledge in transition.items():
        if name not in blocks:
            raise ValueError(f"transition names an unknown block, {name!r}. Choose from {list(blocks)}.")
        check_type(f"transition[{name!r}]", knowledge, (Known, Given, Learned), _ANY)
    return {name: transition.get(name) or Learned() for name in blocks}


def _check_given(given: Collection[str], dates: list[Block]) -> None:
    if "action" in given:
        raise ValueError("A Given block cannot be named 'action', which in upcoming means a decision. Rename it.")
    if len(dates) > 1:
        raise ValueError(f"{[block.name for block in dates]} all have time=True. Keep it for the date alone.")
    if dates and (dates[0].kind is not Kind.NUMBERS or dates[0].width > 1):
        raise ValueError(f"{dates[0].label} has time=True, so it must be a Box of one number: the date, in days.")


def _check_directed(knowledge: Learned, block: Block, dates: Collection[str]) -> None:
    if knowledge.directions and block.kind is not Kind.NUMBERS:
        raise ValueError(f"{block.label} has rises_with or falls_with, which only plain numbers can. Make it a Box.")
    if block.name in knowledge.directions and knowledge.target == "change":
        raise ValueError(f"{block.label} has a direction in itself, which holds of its level. Leave target out.")
    if set(dates) & set(knowledge.directions):
        raise ValueError(f"{block.label} drifts along the date, and cannot have a direction in it. Leave it out.")


def _check_signals(reward: Known | Learned | None, termination: Known | Learned | None) -> None:
    for name, knowledge in (("reward", reward), ("termination", termination)):
        if isinstance(knowledge, Learned) and knowledge.at_most is not None:
            raise ValueError(f"The {name} cannot have at_most. Put the capped number in the observation, and cap that.")
    if isinstance(termination, Learned) and termination.gaps:
        raise ValueError("The termination cannot have gaps: each step says whether it ended. Leave gaps out.")


def _check_categories(learned: list[Block]) -> None:
    widths = {block.label: block.width for block in learned if block.kind is Kind.CATEGORIES}
    if sum(widths.values()) > MOST_LEARNED_CATEGORIES:
        raise ValueError(
            f"{max(widths, key=widths.__getitem__)} brings the categorical coordinates to learn to "
            f"{sum(widths.values())}, and the limit is {MOST_LEARNED_CATEGORIES}. Declare it Known, or make it a Box."
        )
