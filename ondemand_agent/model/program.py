"""A world model as the flat arrays that `rollout.roll_out` runs on."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from ondemand_agent.data.encoding import Array
from ondemand_agent.model import rollout
from ondemand_agent.model.blocks import Flags, Indicators, Shares, Size
from ondemand_agent.model.declarations import Declarations
from ondemand_agent.model.gp.terms import FIRST, FORM, ONE, SECOND, Functions
from ondemand_agent.model.inputs import Factors, InputRecipe
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.protocol import ACTION, CHANGE, MEMORY, NEXT, OBSERVATION
from ondemand_agent.model.sampling import Scenarios
from ondemand_agent.model.world import World

_LANES = 16  # Plans are padded to a multiple of this, so that every loop runs in whole vectors.


class Program(NamedTuple):
    """All but the `noise` are the first arguments of `roll_out`, which describes them."""

    terms: Array
    spans: Array
    weights: Array
    reach: Array
    reads: Array
    indicated: Array
    stages: Array
    columns: Array
    spreads: Array
    filters: Array
    box: Array
    noise: Noise

    @classmethod
    def of(cls, world: World, worlds: int, box: Array) -> Self | None:
        """With so many drawn `worlds`, and the limits' `box`. `None` if a part can only be simulated step by step."""
        if not _has_plain_transitions(world):
            return None
        sheet, parts, stages = _Sheet(world.declarations), list[Functions](), [(0, 0)]
        columns = _columns(world, sheet)
        # The reward reads the next observation, so it comes second. It is at its mean in every world.
        for regressions, draws in ((world.transition_regressions, worlds), (world.reward_regressions, 1)):
            for inputs, regression in regressions:
                functions = regression.functions(draws, len(world.experience))
                if functions is None or not isinstance(inputs, Factors) or not inputs.recipes:
                    return None
                terms = sheet.placed(functions, inputs.recipes, regression.used)
                parts.append(functions._replace(terms=terms, weights=functions.weights.repeat(worlds // draws, axis=0)))
            sheet.end_stage()
            stages.append((sum(len(part.terms) for part in parts), len(sheet.reads)))
        reach, dynamics = sheet.reach(), world.dynamics
        joined = Functions.joined([part._replace(reach=reach) for part in parts])
        reads, indicated = sheet.read_table()
        return cls(
            terms=joined.terms,
            spans=joined.spans,
            weights=joined.weights,
            reach=reach,
            reads=reads,
            indicated=indicated,
            stages=np.array(stages),
            columns=columns,
            spreads=np.hstack([dynamics.reach[..., 0].T, dynamics.noise.table]),
            filters=world.declarations.memory.recipes(world.remembered, sheet.starts[ACTION]),
            box=box,
            noise=dynamics.noise,
        )

    def run(
        self, states: Array, last: Array, plans: Array, gains: Array | None, origin: Array, chance: Scenarios
    ) -> tuple[tuple[Array, Array, Array], Array]:
        """The observations, actions and next observations of plans (n, steps, width), and their learned rewards.

        Rows go by step, plan and world. `states` and `last` actions have a row for each plan and world, or all alike.
        """
        (count, steps, width), observed = plans.shape, len(origin)
        gains = np.zeros((count, width, 0)) if gains is None else gains
        lanes, runs = np.arange(count + -count % _LANES) % count, count * chance.count
        plans, gains = (np.ascontiguousarray(part.transpose(1, 2, 0)[..., lanes], float) for part in (plans, gains))
        normals, luck = self.noise.luck(chance, steps)
        starts, path = np.hstack([states, last]).copy(), np.empty((observed + width + 1, steps + 1, runs))
        rollout.roll_out(*self[:-1], starts, plans, gains, origin.copy(), luck, ndtr(normals), path)
        path = path.reshape(len(path), -1)
        observations, actions, rewards = path[:observed], path[observed:-1], path[-1]
        return (observations[:, :-runs].T, actions[:, :-runs].T, observations[:, runs:].T), rewards[:-runs]


class _Sheet:
    """Gives a row of the sheet to each input that a model reads, and notes which rows each stage must fill."""

    def __init__(self, declarations: Declarations) -> None:
        layout = declarations.layout
        action = layout.observation.width + declarations.memory.width
        following = action + layout.action.width
        self.starts = {OBSERVATION: 0, MEMORY: layout.observation.width, ACTION: action, NEXT: following}
        self.reads: list[tuple[int, InputRecipe]] = []
        self._height = following + layout.observation.width
        self._derived: dict[InputRecipe, int] = {}
        self._stage: dict[int, InputRecipe] = {}
        self._reach: dict[int, Array] = {}

    def placed(self, functions: Functions, recipes: list[InputRecipe], used: Array) -> Array:
        """The terms of `functions`, with rows of the sheet in place of the inputs that are `used`."""
        rows = np.zeros(len(recipes), dtype=int)
        for index in used.tolist():
            rows[index] = row = self.filled(recipes[index])
            self._reach[row] = functions.reach[:, index]
        terms, inputs = functions.terms.copy(), np.s_[..., FIRST : SECOND + 1]
        terms[inputs] = np.where(terms[..., FORM, None] == ONE, 0, rows[terms[inputs].astype(int)])
        return terms

    def filled(self, recipe: InputRecipe) -> int:
        """The input's row, which this stage will fill."""
        self._stage[row := self.row(recipe)] = recipe
        return row

    def end_stage(self) -> None:
        self.reads += self._stage.items()
        self._stage = {}

    def reach(self) -> Array:
        reach = np.zeros((2, self._height))
        for row, ends in self._reach.items():
            reach[:, row] = ends
        return reach

    def read_table(self) -> tuple[Array, Array]:
        """The `reads` and the `indicated` of `roll_out`."""
        rows = np.array([(row, *self._origins(recipe)) for row, recipe in self.reads], dtype=int)
        return rows.reshape(-1, 5), np.array([recipe.indicated for _, recipe in self.reads], dtype=float)

    def row(self, recipe: InputRecipe) -> int:
        """A change, an indicator, a share or a sum gets a row of its own. Any other input is on the sheet already."""
        if recipe.source != CHANGE and recipe.column is not None and recipe.indicated is None and not recipe.parts:
            return self.starts[recipe.source] + recipe.column
        if recipe not in self._derived:
            self._derived[recipe], self._height = self._height, self._height + 1
        return self._derived[recipe]

    def _origins(self, recipe: InputRecipe) -> tuple[int, ...]:
        """The row that an input is made from, the one that is taken from that, and where its parts begin and end."""
        start = self.starts.get(recipe.source, self.starts[NEXT])
        row = -1 if recipe.column is None else start + recipe.column
        begin = start + recipe.parts[0] if recipe.parts else 0
        return row, row - start if recipe.source == CHANGE else -1, begin, begin + len(recipe.parts)


def _has_plain_transitions(world: World) -> bool:
    """Whether `roll_out` has every δ map, and nothing of the user's is called between steps."""
    plain = not any(p.delta.warped for p in world.flat)
    return bool(world.flat) and plain and not world.declarations.known and not world.declarations.caps


def _columns(world: World, sheet: _Sheet) -> Array:
    """How each number moves: as a clock, not at all, or by the δ map of a process's outputs. Sizes come last."""
    clocks, space, following = world.clocks, world.declarations.layout.observation, sheet.starts[NEXT]
    sizes = [process.delta.quantity for process in world.flat if isinstance(process.delta.quantity, Size)]
    columns = np.zeros((len(rollout.COLUMN_FIELDS), space.width + len(sizes)))
    plain, places = columns[:, : space.width], np.arange(space.width)
    plain[rollout.NOW], plain[rollout.NEXT] = places, following + places
    plain[rollout.OUTPUT], plain[rollout.LOW], plain[rollout.HIGH] = -1, space.low, space.high
    plain[rollout.TICK] = np.where(clocks.ticking, clocks.ticks, 0)
    plain[rollout.PERIOD, clocks.wraps] = (space.high - space.low + 1)[clocks.wraps]
    first = 0
    for process in world.flat:
        delta, quantity, outputs = process.delta, process.delta.quantity, len(process.regression.scales.y_sd)
        own = list(parts := quantity.columns)
        if isinstance(quantity, Shares):
            columns[rollout.NOW, own] = [sheet.filled(InputRecipe(OBSERVATION, column, parts=parts)) for column in own]
            columns[rollout.LOW, own], columns[rollout.HIGH, own] = -np.inf, np.inf
        elif isinstance(quantity, Size):
            own = [space.width + sizes.index(quantity)]
            columns[rollout.NOW, own] = sheet.filled(InputRecipe(OBSERVATION, None, parts=parts))
            columns[rollout.NEXT, own] = sheet.row(InputRecipe(NEXT, None, parts=parts))
            columns[rollout.LOW, own], columns[rollout.HIGH, own] = quantity.bounds
            columns[rollout.BEGIN, own], columns[rollout.END, own] = following + parts[0], following + parts[-1] + 1
        columns[rollout.OUTPUT, own] = first + np.arange(len(own))
        columns[rollout.CATEGORIES, own] = outputs * isinstance(quantity, Indicators) + isinstance(quantity, Flags)
        columns[rollout.KEPT, own] = delta.target == "change"
        first += outputs
    return np.ascontiguousarray(columns.T)
