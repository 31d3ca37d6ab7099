"""What a learned model may depend on: the paper's factors, or the user's own features."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.encoding.search_range import is_open
from ondemand_agent.data.experience import Experience, StepLayout
from ondemand_agent.model.blocks import MOST_FLAGS_APART
from ondemand_agent.model.decomposition import decompose
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.knowledge import Effect, Learned
from ondemand_agent.model.protocol import ACTION, CHANGE, NEXT, OBSERVATION, Roles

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


class _Piece(NamedTuple):
    source: int
    positions: Array  # Among the source's features.
    is_multiset: bool = False
    logged: bool = False
    counted: bool = False


class Factors:
    """Named blocks of the observation, the action and the next observation.

    Transitions see a multiset as its shares and size. A reward sees its size and its counts, which it tends to add up.
    A reward that is offered a block's numbers before and after the step sees their change too, as of a stock sold.
    A reward sees how many are set in a block of many flags.
    An action whose positive bounds lie decades apart, as a learning rate's do, comes with its logarithm.
    """

    def __init__(
        self,
        names: Collection[str] | None,
        label: str,
        arity: int,
        layout: StepLayout,
        given: Collection[str],
        directions: Mapping[str, int],
    ) -> None:
        blocks = layout.observation.blocks
        self._is_reward = arity > NEXT
        offered = [*blocks, "action", *(f"next.{name}" for name in blocks if self._is_reward)]
        parts = {f"action.{name}": block for name, block in layout.action.blocks.items() if layout.action.keyed}
        for name in names or ():
            if name not in offered and name not in parts:
                raise ValueError(f"The inputs of {label} name an unknown block, {name!r}. Choose from {offered}.")
        # Plans seldom know a given block's next value, so nothing rests on it unless the user says so.
        chosen = set(offered) - {f"next.{name}" for name in given} if names is None else names
        self._layouts = (layout.observation, layout.action, layout.observation, layout.observation)
        self._directions = _directions(directions, chosen, label, layout)
        self._pieces: list[_Piece] = []
        columns = layout.observation.feature_columns
        for name, block in blocks.items():
            own = np.flatnonzero((columns >= block.columns.start) & (columns < block.columns.stop))
            sources = [source for source, prefix in ((OBSERVATION, ""), (NEXT, "next.")) if prefix + name in chosen]
            free = not {name, f"next.{name}"} & set(directions)
            sources += [CHANGE] if len(sources) == 2 and block.kind is Kind.NUMBERS and free else []
            self._pieces += [_Piece(source, own, block.kind is Kind.MULTISET) for source in sources]
        named = layout.action.per_column(lambda block: "action" in chosen or f"action.{block.name}" in chosen)
        if named.any():
            self._pieces.append(_Piece(ACTION, np.flatnonzero(named[layout.action.feature_columns])))
        for source, positions, *_ in self._pieces.copy() if self._is_reward else ():
            flags = positions[self._layouts[source].flags[self._layouts[source].feature_columns[positions]]]
            flags = flags[self._directions[source][self._layouts[source].feature_columns[flags]] == 0]
            self._pieces += [_Piece(source, flags, counted=True)] if len(flags) > MOST_FLAGS_APART else []
        low, high = layout.action.bounds
        wide = named & ~layout.action.categorical & (low > 0) & (high >= _DECADES * low) & ~is_open(high)
        if (wide := wide & (self._directions[ACTION] == 0)).any():
            self._pieces.append(_Piece(ACTION, np.flatnonzero(wide[layout.action.feature_columns]), logged=True))

    def __call__(self, rows: tuple[Array, ...]) -> Array:
        """Features (n, d) of rows of observations, actions and perhaps next observations."""
        features = [layout.features(values) for layout, values in zip(self._layouts, rows, strict=False)]
        features += [features[NEXT] - features[OBSERVATION]] if self._is_reward else []
        parts: list[Array] = []
        for source, positions, is_multiset, logged, counted in self._pieces:
            values = features[source][:, positions]
            if counted:
                parts.append(values.sum(axis=1, keepdims=True))
            elif is_multiset:
                shares, sizes = decompose(values)
                parts += [values if self._is_reward else shares, sizes]
            else:
                parts.append(np.log(np.maximum(values, _TINY)) if logged else values)
        return np.concatenate(parts, axis=1) if parts else np.zeros((len(rows[0]), 1))

    def design(self, experience: Experience, context: Array, dates: Array) -> Design:
        """`context` (observation width,) marks the columns that are known or tick, and `dates` those that tick on."""
        described: list[tuple[float, ...]] = []  # Of each input: its width, the column that it shows, and its `Roles`.
        group, directions = 0, dict[int, float]()
        for source, positions, is_multiset, logged, counted in self._pieces:
            if counted:
                described.append(
                    (
                        len(positions),
                        -1,
                        source == ACTION,
                        0,
                        0,
                        0,
                        source,
                        0 if source == ACTION else (group := group + 1),
                    )
                )
                continue
            layout = self._layouts[source]
            low, high = layout.feature_low[positions], layout.feature_high[positions]
            widths, columns = np.log(high / low) if logged else high - low, layout.feature_columns[positions]
            if is_multiset:
                group += 2
                described += [(widths[0] if self._is_reward else 1, -1, 0, 0, 0, 0, source, group - 1)] * len(positions)
                # A size has no price of its own, or a fall in one item's price would pass for a fall in them all.
                described.append((widths[0], columns[0], 0, 0, 0, 0, source, 0 if self._is_reward else group))
                continue
            for width, column in zip(widths, columns, strict=True):
                categorical, directions[len(described)] = layout.categorical[column], self._directions[source][column]
                if source == ACTION:
                    described.append((width, -1, 1, categorical, 0, 0, source, 0))
                elif context[column]:
                    described.append((width, column, 0, categorical, source != CHANGE, dates[column], source, 0))
                else:
                    described.append((width, column, 0, categorical, 0, 0, source, group := group + 1))
        widths, shown, *flags, sources, groups = np.array(described or [(1, -1, 0, 0, 0, 0, 0, 0)], dtype=float).T
        action, categorical, contexts, dated = (flag > 0 for flag in flags)
        roles = Roles(
            action, categorical, contexts, dated, np.zeros_like(action), sources.astype(int), groups.astype(int)
        )
        x = self((experience.observations, experience.actions, experience.next_observations))
        signs = np.array([directions.get(index, 0) for index in range(len(widths))])
        return Design(x, roles, widths, shown, bool(roles.action.any()), signs)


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
            if key == name and (name in chosen or (source == ACTION and {"action", f"action.{block.name}"} & {*chosen}))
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
    knowledge: Learned, label: str, arity: int, layout: StepLayout, learned: Collection[str], given: Collection[str]
) -> Factors | Features:
    """The inputs of `label`: a transition (`arity` 2) or the reward (`arity` 3)."""
    if callable(knowledge.inputs):
        function = UserFunction(knowledge.inputs, f"The feature function of {label}", arity, layout, learned)
        return Features(function, arity, layout)
    return Factors(knowledge.inputs, label, arity, layout, given, knowledge.directions)
