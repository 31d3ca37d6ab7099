"""What a learned model may depend on: the paper's factors, or the user's own features."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.encoding.search_range import is_open
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.model.blocks import MOST_FLAGS_APART
from ondemand_agent.model.decomposition import decompose
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.knowledge import Effect, Learned
from ondemand_agent.model.memory import Memory
from ondemand_agent.model.protocol import ACTION, CHANGE, MEMORY, NEXT, OBSERVATION, InputRoles

_DECADES = 1e3
_TINY = 1e-300


class Design(NamedTuple):
    """The inputs of all the steps so far."""

    x: Array  # (n, d), NaN where it needs an action that was not recorded
    roles: InputRoles
    widths: Array  # (d,), the distance between each input's bounds
    columns: Array  # (d,), the observation's column that each input shows, or -1. A multiset's size shows its first.
    uses_action: bool
    directions: Array  # (d,): 1 where the mean is declared to rise with an input, -1 to fall, and else 0
    blocks: Array  # (d,): the plain inputs of one block share a number, and all others have 0

    @property
    def present(self) -> Array:
        """The inputs (d,) that are not remembered."""
        return self.roles.sources != MEMORY

    def at(self, rows: Array) -> Array:
        """The inputs of these steps. They are mostly all of them, and then need no copy."""
        return self.x if np.array_equal(rows, np.arange(len(self.x))) else self.x[rows]


class InputRecipe(NamedTuple):
    """An input that is one `column` of its `source` or, with a value, whether the column has that value.

    With `parts`, it is the column's share of their sum, and with no column that sum.
    """

    source: int
    column: int | None
    indicated: float | None = None
    parts: tuple[int, ...] = ()


class _Piece(NamedTuple):
    """Some features of one source, and the form in which they become inputs."""

    source: int
    positions: Array  # Among the source's features.
    form: Literal["plain", "multiset", "logarithm", "count"] = "plain"


class Factors:
    """Named blocks of the observation, the action and the next observation, and what is remembered of them.

    Transitions see a multiset as its shares and size. A reward sees its size and its counts, which it tends to add up.
    A reward that is offered a block's numbers before and after the step sees their change too, as of a stock sold.
    A reward sees how many are set in a block of many flags.
    An action whose positive bounds lie decades apart, as a learning rate's do, comes with its logarithm.
    """

    def __init__(
        self, knowledge: Learned, label: str, arity: int, layout: StepLayout, given: Collection[str], memory: Memory
    ) -> None:
        self._is_reward, self._memory = arity > NEXT, memory
        self._layouts = (layout.observation, layout.action, layout.observation, layout.observation)  # By source.
        chosen = _chosen(knowledge, label, self._is_reward, layout, given)
        self._directions = _directions(knowledge.directions, chosen, label, layout)
        self._places = np.flatnonzero([name in chosen for name in memory.blocks])
        acted = layout.action.per_column(lambda block: f"action.{block.name}" in chosen)
        plain = [*self._observed(chosen, knowledge.directions), self._acted(acted)]
        counts = [*self._counts(plain)] if self._is_reward else []
        pieces = [*plain, *counts, self._logarithms(acted, *layout.action.bounds), _Piece(MEMORY, self._places)]
        self._pieces = [piece for piece in pieces if len(piece.positions)]
        self._reads = [(source, _quick(positions), form) for source, positions, form in self._pieces]
        self._description: dict[bytes, Design] = {}  # The latest, without its rows.

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        """Features (n, d) of rows of states, actions and perhaps next observations."""
        features = [layout.features(values) for layout, values in zip(self._layouts, rows, strict=False)]
        parts: list[Array] = []
        for source, positions, form in self._reads:
            if source == MEMORY:
                values = self._memory.within(*rows[:2])[:, positions]
            elif source == CHANGE:
                values = features[NEXT][:, positions] - features[OBSERVATION][:, positions]
            else:
                values = features[source][:, positions]
            match form:
                case "plain":
                    parts.append(values)
                case "count":
                    parts.append(values.sum(axis=1, keepdims=True))
                case "logarithm":
                    parts.append(np.log(np.maximum(values, _TINY)))
                case "multiset":
                    shares, sizes = decompose(values)
                    parts += [values if self._is_reward else shares, sizes]
        return np.concatenate([part.T for part in parts or [np.zeros((len(rows[0]), 1))]]).T

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        """`context` (observation width,) marks the columns that are known or tick, and `dates` those that tick on."""
        action = self._layouts[ACTION]
        if (
            key := b"".join(part.tobytes() for part in (context, dates, action.low, action.high))
        ) not in self._description:
            self._description = {key: _design([*self._described(context, dates)] or [_Input(1)])}
        x = self((experience.observations, experience.actions, experience.next_observations))
        return self._description[key]._replace(x=x)

    @cached_property
    def recipes(self) -> list[InputRecipe]:
        """One for each input, or none at all if some input is more than an `InputRecipe` can say."""
        recipes: list[InputRecipe] = []
        for source, positions, form in self._pieces:
            if source == MEMORY:
                recipes += [InputRecipe(MEMORY, place) for place in positions.tolist()]
                continue
            layout = self._layouts[source]
            columns = tuple(layout.feature_columns[positions].tolist())
            if form == "plain":
                pairs = zip(columns, layout.indicated[positions], strict=True)
                recipes += [InputRecipe(source, column, None if np.isnan(value) else value) for column, value in pairs]
            elif form == "multiset":
                recipes += [InputRecipe(source, column, parts=() if self._is_reward else columns) for column in columns]
                recipes += [InputRecipe(source, None, parts=columns)]
            elif form == "count" and not layout.low[list(columns)].any() and (np.diff(columns) == 1).all():
                recipes += [InputRecipe(source, None, parts=columns)]
            else:
                return []
        return recipes

    def remembered(self, inputs: Array) -> Array:
        """The places in the memory of those among some inputs that are remembered."""
        (description,) = self._description.values()
        first = len(description.widths) - len(self._places)
        return self._places[inputs[(inputs >= first) & (inputs < len(description.widths))] - first]

    def _observed(self, chosen: Collection[str], directed: Collection[str]) -> Iterator[_Piece]:
        """Each block before the step, after it and, unless that could undo a declared direction, its change."""
        layout = self._layouts[OBSERVATION]
        columns = layout.feature_columns
        for name, block in layout.blocks.items():
            own = np.flatnonzero((columns >= block.columns.start) & (columns < block.columns.stop))
            names = {OBSERVATION: name, NEXT: f"next.{name}"}
            sources = [source for source in names if names[source] in chosen]
            if len(sources) == 2 and block.kind is Kind.NUMBERS and set(directed).isdisjoint(names.values()):
                sources.append(CHANGE)
            for source in sources:
                yield _Piece(source, own, "multiset" if block.kind is Kind.MULTISET else "plain")

    def _acted(self, columns: Array) -> _Piece:
        return _Piece(ACTION, np.flatnonzero(columns[self._layouts[ACTION].feature_columns]))

    def _counts(self, pieces: list[_Piece]) -> Iterator[_Piece]:
        for source, positions, _ in pieces:
            countable = self._layouts[source].flags & (self._directions[source] == 0)
            flags = positions[countable[self._layouts[source].feature_columns[positions]]]
            if len(flags) > MOST_FLAGS_APART:
                yield _Piece(source, flags, "count")

    def _logarithms(self, acted: Array, low: Array, high: Array) -> _Piece:
        wide = ~self._layouts[ACTION].categorical & (low > 0) & (high >= _DECADES * low) & ~is_open(high)
        return self._acted(acted & wide & (self._directions[ACTION] == 0))._replace(form="logarithm")

    def _described(self, context: Array, dates: Array) -> Iterator["_Input"]:
        groups, ends = count(1), [layout.per_column(lambda block: block.columns.stop) for layout in self._layouts]
        for source, positions, form in self._pieces:
            if source == MEMORY:
                remembers_context = np.append(context, False)[self._memory.columns[positions]]
                yield from (_Input(np.inf, source=MEMORY, context=each) for each in remembers_context)
                continue
            layout, is_action = self._layouts[source], source == ACTION
            low, high = layout.feature_low[positions], layout.feature_high[positions]
            widths = np.log(high / low) if form == "logarithm" else high - low
            columns = layout.feature_columns[positions]
            if form == "count":
                yield _Input(len(positions), source=source, group=0 if is_action else next(groups))
            elif form == "multiset":
                item = _Input(widths[0] if self._is_reward else 1, source=source, group=next(groups))
                yield from [item] * len(widths)
                # A size has no price of its own, or a fall in one item's price would pass for a fall in them all.
                yield _Input(widths[0], columns[0], source=source, group=0 if self._is_reward else next(groups))
            else:
                for width, column in zip(widths, columns, strict=True):
                    plain = _Input(width, column, self._directions[source][column], layout.categorical[column], source)
                    plain = plain._replace(block=2 * ends[source][column] + is_action)
                    if is_action:
                        yield plain._replace(column=-1)
                    elif context[column]:
                        yield plain._replace(context=source != CHANGE, date=dates[column])
                    else:
                        yield plain._replace(group=next(groups))


class _Input(NamedTuple):
    """One column of a `Design`, and of its `InputRoles`."""

    width: float
    column: int = -1
    direction: float = 0
    categorical: bool = False
    source: int = OBSERVATION
    group: int = 0
    context: bool = False
    date: bool = False
    block: int = 0


def _design(inputs: list[_Input]) -> Design:
    """With no rows yet."""
    fields = map(np.array, zip(*inputs, strict=True))
    widths, columns, directions, categorical, sources, groups, context, dates, blocks = fields
    action = sources == ACTION
    roles = InputRoles(action, categorical, context, dates, np.zeros_like(action), sources, groups)
    x = np.zeros((0, len(inputs)))
    return Design(x, roles, widths.astype(float), columns, bool(action.any()), directions.astype(float), blocks)


def _quick(positions: Array) -> Array | slice:
    """A slice if it can be, which takes no copy."""
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions


def _chosen(knowledge: Learned, label: str, is_reward: bool, layout: StepLayout, given: Collection[str]) -> set[str]:
    """The names of its inputs, with each of the action's blocks."""
    blocks, parts = layout.observation.blocks, [f"action.{name}" for name in layout.action.blocks]
    offered = [*blocks, "action", *(f"next.{name}" for name in blocks if is_reward)]
    # Plans seldom know a given block's next value, so nothing rests on it unless the user says so.
    names: Any = set(offered) - {f"next.{name}" for name in given} if knowledge.inputs is None else knowledge.inputs
    for name in names:
        if name not in offered + parts * layout.action.keyed:
            raise ValueError(f"The inputs of {label} name an unknown block, {name!r}. Choose from {offered}.")
    return {*names, *parts * ("action" in names)}


def _directions(signs: Mapping[str, int], chosen: Collection[str], label: str, layout: StepLayout) -> list[Array]:
    """The declared direction of each column, for each source of inputs."""
    found = [np.zeros(own.width) for own in (layout.observation, layout.action, layout.observation, layout.observation)]
    places = [(name, OBSERVATION, block) for name, block in layout.observation.blocks.items()]
    places += [(f"next.{name}", NEXT, block) for name, _, block in places]
    places += [(own, ACTION, b) for b in layout.action.blocks.values() for own in ("action", f"action.{b.name}")]
    for name, sign in signs.items():
        own = [
            (source, block)
            for key, source, block in places
            if key == name and (name in chosen or (source == ACTION and f"action.{block.name}" in chosen))
        ]
        if not own:
            raise ValueError(f"The direction of {label} names {name!r}. Choose from its inputs, {sorted(chosen)}.")
        for source, block in own:
            if block.kind is not Kind.NUMBERS and not np.all(block.flags):
                raise ValueError(f"{label} cannot rise or fall with {block.label}, which has no order. Make it a Box.")
            found[source][block.columns] = sign
    return found


class Features:
    """The features that a function of the user's returns."""

    def __init__(self, function: UserFunction, arity: int, layout: StepLayout) -> None:
        self._function = function
        self._arity = arity
        action = layout.action
        self._probes = np.vstack([action.low, action.high, action.sample(np.random.default_rng(0), 2)])

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        return self._function.matrix(rows[: self._arity])

    def remembered(self, inputs: Array) -> Array:
        return inputs[:0]

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        def under(actions: Array) -> Array:
            return self((experience.observations, actions, experience.next_observations))

        # Only trying other actions can tell whether the function looks at them.
        first, *others = (under(np.broadcast_to(probe, experience.actions.shape)) for probe in self._probes)
        moves = np.any([other != first for other in others], axis=0)
        unrecorded = np.isnan(experience.actions[:, :1])
        x = np.where(unrecorded & moves, np.nan, under(np.where(unrecorded, self._probes[0], experience.actions)))
        action = moves.any(axis=0)
        widths = np.where(action, np.ptp([first, *others, np.where(np.isnan(x), first, x)], axis=(0, 1)), np.inf)
        none = np.zeros(len(widths), dtype=int)
        return Design(x, InputRoles.plain(action), widths, none - 1, bool(action.any()), none, none)


class Dated(NamedTuple):
    """The inputs of a series: any others, and last the observation's `column` that holds the date."""

    inputs: Factors | Features
    column: int
    prior: tuple[tuple[int, Effect], ...] = ()  # Each effect with its first input, or -1 for the date.

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        return np.concatenate([self.inputs(rows), rows[0][:, self.column, None]], axis=1)

    def remembered(self, inputs: Array) -> Array:
        return self.inputs.remembered(inputs)

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        design, date = self.inputs.design(experience, context, dates), (False, False, True, True, False, OBSERVATION, 0)
        return design._replace(
            x=np.column_stack([design.x, experience.observations[:, self.column]]),
            roles=InputRoles(*map(np.append, design.roles, date)),
            widths=np.append(design.widths, np.inf),
            columns=np.append(design.columns, self.column),
            directions=np.append(design.directions, 0),
        )


Inputs = Factors | Features | Dated


def inputs_of(
    knowledge: Learned,
    label: str,
    arity: int,
    layout: StepLayout,
    learned: Collection[str],
    given: Collection[str],
    memory: Memory,
) -> Factors | Features:
    """The inputs of `label`: a transition (`arity` 2) or the reward (`arity` 3)."""
    if callable(knowledge.inputs):
        function = UserFunction(knowledge.inputs, f"The feature function of {label}", arity, layout, learned)
        return Features(function, arity, layout)
    return Factors(knowledge, label, arity, layout, given, memory)
