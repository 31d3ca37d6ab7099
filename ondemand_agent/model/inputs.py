"""What a learned model may depend on: the paper's factors, or the user's own features."""

from collections.abc import Collection, Iterator, Mapping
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
from ondemand_agent.model.protocol import ACTION, CHANGE, MEMORY, NEXT, OBSERVATION, Roles

_DECADES = 1e3
_TINY = 1e-300


class Design(NamedTuple):
    """The inputs of all the steps so far."""

    x: Array  # (n, d), NaN where it needs an action that was not recorded
    roles: Roles
    widths: Array  # (d,), the distance between each input's bounds
    columns: Array  # (d,), the observation's column that each input shows, or -1. A multiset's size shows its first.
    uses_action: bool
    directions: Array  # (d,): 1 where the mean is declared to rise with an input, -1 to fall, and else 0

    @property
    def present(self) -> Array:
        """The inputs (d,) that are not remembered."""
        return self.roles.sources != MEMORY


class _Piece(NamedTuple):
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
        blocks, self._is_reward, self._memory = layout.observation.blocks, arity > NEXT, memory
        chosen = _chosen(knowledge, label, self._is_reward, layout, given)
        self._layouts = (layout.observation, layout.action, layout.observation, layout.observation)
        self._directions = _directions(knowledge.directions, chosen, label, layout)
        pieces, columns = [], layout.observation.feature_columns
        for name, block in blocks.items():
            own = np.flatnonzero((columns >= block.columns.start) & (columns < block.columns.stop))
            sources = [source for source, prefix in ((OBSERVATION, ""), (NEXT, "next.")) if prefix + name in chosen]
            free = not {name, f"next.{name}"} & set(knowledge.directions)
            sources += [CHANGE] * (len(sources) == 2 and block.kind is Kind.NUMBERS and free)
            pieces += [
                _Piece(source, own, "multiset" if block.kind is Kind.MULTISET else "plain") for source in sources
            ]
        named = layout.action.per_column(lambda block: f"action.{block.name}" in chosen)
        pieces.append(_Piece(ACTION, np.flatnonzero(named[layout.action.feature_columns])))
        for source, positions, _ in pieces * self._is_reward:
            countable = self._layouts[source].flags & (self._directions[source] == 0)
            flags = positions[countable[self._layouts[source].feature_columns[positions]]]
            pieces += [_Piece(source, flags, "count")] * (len(flags) > MOST_FLAGS_APART)
        low, high = layout.action.bounds
        wide = named & ~layout.action.categorical & (low > 0) & (high >= _DECADES * low) & ~is_open(high)
        wide &= self._directions[ACTION] == 0
        pieces.append(_Piece(ACTION, np.flatnonzero(wide[layout.action.feature_columns]), "logarithm"))
        self._places = np.flatnonzero([name in chosen for name in memory.blocks])
        self._recipes: list[tuple[int, int, float | None]] | None = None
        self._description = b"", np.zeros((0, 0))
        self._pieces = [piece for piece in [*pieces, _Piece(MEMORY, self._places)] if len(piece.positions)]
        self._reads = [(source, _quick(positions), form) for source, positions, form in self._pieces]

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
        key = (
            context.tobytes()
            + dates.tobytes()
            + self._layouts[ACTION].high.tobytes()
            + self._layouts[ACTION].low.tobytes()
        )
        if self._description[0] != key:
            self._description = key, np.array([*self._described(context, dates)] or [_Input(1)], dtype=float).T
        widths, shown, directions, *flags, sources, groups = self._description[1]
        action, categorical, contexts, dated, own = (flag > 0 for flag in flags)
        roles = Roles(action, categorical, contexts, dated, own, sources.astype(int), groups.astype(int))
        x = self((experience.observations, experience.actions, experience.next_observations))
        return Design(x, roles, widths, shown, bool(action.any()), directions)

    def recipes(self, *starts: int) -> list[tuple[int, int, float | None]] | None:
        """For a `Program`, whose sheet has the observation, the action, the next one and the memory at these rows.

        Each input is a row, less another unless that is -1, and perhaps the value that it indicates.
        """
        if self._recipes is None and all(piece.form == "plain" for piece in self._pieces):
            self._recipes = []
            for source, positions, _ in self._pieces[: len(self._pieces) - bool(len(self._places))]:
                layout, start = self._layouts[source], starts[min(source, NEXT)]
                for column, value in zip(layout.feature_columns[positions], layout.indicated[positions], strict=True):
                    self._recipes.append(
                        (start + column, column if source == CHANGE else -1, None if np.isnan(value) else value)
                    )
            self._recipes += [(starts[-1] + place, -1, None) for place in self._places.tolist()]
        return self._recipes

    def remembered(self, inputs: Array) -> Array:
        """The places in the memory of those among some inputs that are remembered."""
        first = self._description[1].shape[1] - len(self._places)
        return self._places[inputs[inputs >= first] - first]

    def _described(self, context: Array, dates: Array) -> Iterator["_Input"]:
        groups = count(1)
        for source, positions, form in self._pieces:
            if source == MEMORY:
                yield from [_Input(np.inf, source=MEMORY)] * len(positions)
                continue
            layout, is_action = self._layouts[source], source == ACTION
            low, high = layout.feature_low[positions], layout.feature_high[positions]
            widths, columns = (
                np.log(high / low) if form == "logarithm" else high - low,
                layout.feature_columns[positions],
            )
            if form == "count":
                yield _Input(len(positions), action=is_action, source=source, group=0 if is_action else next(groups))
            elif form == "multiset":
                yield from [_Input(widths[0] if self._is_reward else 1, source=source, group=next(groups))] * len(
                    widths
                )
                # A size has no price of its own, or a fall in one item's price would pass for a fall in them all.
                yield _Input(widths[0], columns[0], source=source, group=0 if self._is_reward else next(groups))
            for width, column in zip(widths, columns, strict=True) if form in ("plain", "logarithm") else ():
                plain = _Input(width, column, self._directions[source][column], False, layout.categorical[column])
                if is_action:
                    yield plain._replace(column=-1, action=True, source=source)
                elif context[column]:
                    yield plain._replace(context=source != CHANGE, date=dates[column], source=source)
                else:
                    yield plain._replace(source=source, group=next(groups))


class _Input(NamedTuple):
    """One column of a `Design`, and of its `Roles`."""

    width: float
    column: int = -1
    direction: float = 0
    action: bool = False
    categorical: bool = False
    context: bool = False
    date: bool = False
    own: bool = False
    source: int = OBSERVATION
    group: int = 0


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
        return Design(x, Roles.plain(action), widths, np.full(len(widths), -1), bool(action.any()), 0 * action)


class Dated(NamedTuple):
    """The inputs of a series: any others, and last the observation's `column` that holds the date."""

    inputs: Factors | Features
    column: int
    prior: tuple[tuple[int, Effect], ...] = ()  # Each effect with its first input, or -1 for the date.

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        return np.concatenate([self.inputs(rows), rows[0][:, self.column, None]], axis=1)

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        design, date = self.inputs.design(experience, context, dates), (False, False, True, True, False, OBSERVATION, 0)
        return design._replace(
            x=np.column_stack([design.x, experience.observations[:, self.column]]),
            roles=Roles(*map(np.append, design.roles, date)),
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
