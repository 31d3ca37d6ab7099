"""A whole rollout in one compiled call, for a world in which nothing of the user's is called between the steps.

It takes the same steps as `World.move`, on a *sheet* with a column for each plan. Its rows are the observation, the
memory, the action, the next observation, and then the indicators and the changes that the models read.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.blocks import Indicators, Quantity
from ondemand_agent.model.declarations import Signal
from ondemand_agent.model.gp.terms import FIRST, FORM, MOST_FACTORS, SECOND, Functions, add_terms
from ondemand_agent.model.inputs import Factors
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.world import World

_LANES = 16  # Plans are padded to a multiple of this, so that every loop runs in whole vectors.


class Program(NamedTuple):
    """A `World` as arrays."""

    terms: Array  # Of the transitions and then of the reward, with the sheet's rows as their inputs.
    spans: Array
    weights: Array
    reach: Array  # (2, rows)
    reads: Array  # (·, 3): each row that a term reads, and the two that it is the difference of, or one and -1
    indicated: Array  # (·,): the value that such a row is the indicator of, or NaN
    stages: Array  # (3, 2): where the terms and the reads of the transitions, and of the reward, begin and end
    columns: Array  # (6, observation width): first output or -1, categories, share kept, tick, period, and bounds
    spreads: Array  # (J, ·): the least and the most output, the first and the last knot, and the sd at each knot
    filters: Array  # (·, 5): the row, its source, its signal, the value that the signal indicates or NaN, its fade
    box: Array  # (4, action width): the least, the most, the largest change, and whether it is whole
    noise: Noise

    @classmethod
    def of(cls, world: World, worlds: int, box: Array) -> Self | None:
        """`None` if a part can only be simulated step by step."""
        declarations, layout, memory = world.declarations, world.declarations.layout, world.declarations.memory
        fits = [(inputs, process.regression, worlds) for inputs, own in world.processes for process in own]
        if isinstance(signal := declarations.reward, Signal) and world.reward is not None:
            fits.append((signal.inputs, world.reward, 1))
        plain = all(type(p.delta.quantity) in (Quantity, Indicators) and not p.delta.log for p in world.flat)
        if declarations.known or declarations.caps or not (plain and world.flat):
            return None
        action = memory.start + memory.width
        starts, parts, rows = (0, action, action + layout.action.width, memory.start), [], dict[tuple, int]()
        stages, reads = [(0, 0)], list[dict]()
        for index, (inputs, regression, count) in enumerate(fits):
            functions = regression.functions(count, len(world.experience))
            if functions is None or not isinstance(inputs, Factors) or not (recipes := inputs.recipes(*starts)):
                return None
            reads += [{}] * (index in (0, len(world.flat)))
            terms, used = functions.terms.copy(), regression.used
            places = np.zeros(len(recipes), dtype=int)
            for column in used.tolist():
                row, other, value = recipe = recipes[column]
                derived = other >= 0 or value is not None
                places[column] = rows.setdefault(recipe, starts[2] + memory.start + len(rows)) if derived else row
                reads[-1][places[column]] = row, other, np.nan if value is None else value
            terms[..., FIRST : SECOND + 1] = places[terms[..., FIRST : SECOND + 1].astype(int)] * (
                terms[..., FORM, None] > 0
            )
            parts.append(
                (functions._replace(terms=terms, weights=functions.weights.repeat(worlds // count, 0)), places)
            )
        reach = np.zeros((2, starts[2] + memory.start + len(rows)))
        for (functions, places), (_, regression, _) in zip(parts, fits, strict=True):
            reach[:, places[regression.used]] = functions.reach[:, regression.used]
        joined = Functions.joined([functions._replace(reach=reach) for functions, _ in parts])
        stages += [(sum(len(own.terms) for own, _ in parts[: len(world.flat)]), len(reads[0]))]
        table = np.array([(place, *recipe) for own in reads for place, recipe in own.items()], dtype=float).reshape(
            -1, 4
        )
        stages += [(len(joined.terms), len(table))]
        clocks, space, first = world.clocks, layout.observation, 0
        columns = np.zeros((9, space.width))
        columns[0], columns[3], columns[5:7] = -1, np.where(clocks.ticking, clocks.ticks, 0), (space.low, space.high)
        columns[4, clocks.wraps] = (space.high - space.low + 1)[clocks.wraps]
        for process in world.flat:
            own, count = list(process.delta.quantity.columns), len(process.regression.scales.y_sd)
            columns[0, own], columns[2, own] = first + np.arange(len(own)), process.delta.target == "change"
            columns[7, own], columns[8, own] = process.delta.sign, process.delta.offset
            columns[1, own], first = count * isinstance(process.delta.quantity, Indicators), first + count
        noise = np.hstack([world.dynamics.reach[..., 0].T, world.dynamics.noise.table])
        filters = memory.recipes(world.remembered, action)
        reading = np.ascontiguousarray(table[:, :3].astype(int)), table[:, 3].copy()
        return cls(
            joined.terms,
            joined.spans,
            joined.weights,
            reach,
            *reading,
            np.array(stages),
            columns,
            noise,
            filters,
            box,
            world.dynamics.noise,
        )

    def run(
        self, states: Array, last: Array, plans: Array, gains: Array | None, origin: Array, chance: Any
    ) -> tuple[tuple[Array, Array, Array], Array]:
        """The observations, actions and next observations of plans (n, steps, width), and their learned rewards.

        Rows go by step, plan and world. `states` and `last` actions have a row for each plan and world, or all alike.
        """
        (count, steps, width), observed = plans.shape, len(origin)
        gains = np.zeros((count, width, 0)) if gains is None else gains
        padded, size = np.arange(count + -count % _LANES) % count, count * chance.count
        offsets, feedback = (
            np.ascontiguousarray(part.transpose(1, 2, 0)[..., padded], float) for part in (plans, gains)
        )
        normals, shaped = self.noise.luck(chance, steps)
        path = np.empty((observed + width + 1, steps + 1, size))
        _run(
            *self[:-1], np.hstack([states, last]).copy(), offsets, feedback, origin.copy(), shaped, ndtr(normals), path
        )
        path = path.reshape(len(path), -1)
        return (path[:observed, :-size].T, path[observed:-1, :-size].T, path[:observed, size:].T), path[-1, :-size]


@compiled
def _run(
    terms: Array,
    spans: Array,
    weights: Array,
    reach: Array,
    reads: Array,
    indicated: Array,
    stages: Array,
    columns: Array,
    noise: Array,
    filters: Array,
    box: Array,
    starts: Array,
    offsets: Array,
    gains: Array,
    origin: Array,
    luck: Array,
    dice: Array,
    path: Array,
) -> None:
    (steps, width, lanes), worlds, observed, following = offsets.shape, len(weights), len(origin), starts.shape[1]
    sheets, work, sums = (
        np.zeros((2, reach.shape[1], lanes)),
        np.ones((MOST_FACTORS, lanes)),
        np.empty((len(noise) + 1, lanes)),
    )
    sheet, wanted, plans, action = sheets[0], np.empty(lanes), path.shape[2] // worlds, following - width
    for world in range(worlds):
        for row in range(following):
            for lane in range(lanes):
                sheet[row, lane] = starts[(lane * worlds + world) % len(starts), row]
        for column in range(observed):
            for lane in range(plans):
                path[column, 0, lane * worlds + world] = sheet[column, lane]
        for step in range(steps):
            for row in range(width):
                for lane in range(lanes):
                    wanted[lane] = offsets[step, row, lane]
                for column in range(gains.shape[1]):
                    for lane in range(lanes):
                        wanted[lane] += gains[row, column, lane] * (sheet[column, lane] - origin[column])
                low, high, change, whole = box[0, row], box[1, row], box[2, row], box[3, row]
                for lane in range(lanes):
                    value, last = (
                        min(max(np.rint(wanted[lane]) if whole else wanted[lane], low), high),
                        sheet[action + row, lane],
                    )
                    value = last - change if value < last - change else value
                    sheet[action + row, lane] = last + change if value > last + change else value
            sums[:] = 0.0
            for stage in range(2):
                for read in range(stages[stage, 1], stages[stage + 1, 1]):
                    _read(sheets, wanted, reads[read, 0], reads[read, 1], reads[read, 2], indicated[read], reach)
                own = slice(stages[stage, 0], stages[stage + 1, 0])
                add_terms(terms[own], spans[own], weights[world], sheets, work, sums, lanes)
                for column in range(observed * (1 - stage)):
                    _move(
                        sheet,
                        wanted,
                        column,
                        following + column,
                        columns,
                        sums,
                        noise,
                        luck[step, world],
                        dice[step, world],
                    )
            for column in range(observed + width):
                row, time = (following + column, step + 1) if column < observed else (action + column - observed, step)
                for lane in range(plans):
                    path[column, time, lane * worlds + world] = sheet[row, lane]
            for lane in range(plans):
                path[-1, step, lane * worlds + world] = sums[-1, lane]
            for place in range(len(filters)):
                _remember(sheet, wanted, filters[place], observed, following)
            for column in range(observed):
                for lane in range(lanes):
                    sheet[column, lane] = sheet[following + column, lane]


@inlined
def _read(sheets: Array, values: Array, place: int, row: int, other: int, indicated: float, reach: Array) -> None:
    """Fill the row at this `place`, and its copy within reach."""
    low, high, less, is_plain = reach[0, place], reach[1, place], 1.0 * (other >= 0), np.isnan(indicated)
    for lane in range(len(values)):
        value = sheets[0, row, lane] - less * sheets[0, max(other, 0), lane]
        values[lane] = value if is_plain else 1.0 * (value == indicated)
    for lane in range(len(values)):
        sheets[0, place, lane], sheets[1, place, lane] = values[lane], min(max(values[lane], low), high)


@inlined
def _move(
    sheet: Array,
    values: Array,
    column: int,
    row: int,
    columns: Array,
    sums: Array,
    noise: Array,
    luck: Array,
    dice: Array,
) -> None:
    """Write one `column`'s next value in its `row`."""
    output, categories, kept = int(columns[0, column]), int(columns[1, column]), columns[2, column]
    tick, period, low, high = columns[3, column], columns[4, column], columns[5, column], columns[6, column]
    if output < 0:
        for lane in range(len(values)):
            values[lane] = low + (sheet[column, 0] + tick - low) % period if period else sheet[column, 0] + tick
    elif categories:
        for lane in range(len(values)):
            total, values[lane] = 0.0, low
            for category in range(categories):
                total += max(sums[output + category, lane] + kept * (sheet[column, lane] == low + category), 0.0)
                sums[output + category, lane] = total
            for category in range(categories - 1):
                values[lane] += sums[output + category, lane] < total * dice[output + categories - 1]
    else:
        least, most, first, last = noise[output, 0], noise[output, 1], noise[output, 2], noise[output, 3]
        gaps, sign, offset = noise.shape[1] - 5, columns[7, column], columns[8, column]
        density = gaps / (last - first) if last > first else 0.0
        for lane in range(len(values)):
            mean = min(max(sums[output, lane], least), most)
            place = min(max((mean - first) * density, 0.0), gaps - 1e-9)
            knot = np.uint32(place)
            sd = noise[output, 4 + knot] + (place - knot) * (noise[output, 5 + knot] - noise[output, 4 + knot])
            value = mean + sd * luck[output]
            values[lane] = kept * sheet[column, lane] + (sign * max(value**3 - offset, 0.0) if sign else value)
    for lane in range(len(values)):
        sheet[row, lane] = min(max(values[lane], low), high)


@inlined
def _remember(sheet: Array, values: Array, recipe: Array, observed: int, following: int) -> None:
    row, source, signal, indicated, fade = int(recipe[0]), int(recipe[1]), int(recipe[2]), recipe[3], recipe[4]
    passed, is_observed, is_plain = (1 - fade) * (source > 0), signal < observed, np.isnan(indicated)
    fed, after = 1.0 if is_observed else 1 - fade - passed, following + signal * is_observed
    for lane in range(len(values)):
        value = sheet[signal, lane] - is_observed * sheet[after, lane]
        value = value if is_plain else 1.0 * (value == indicated)
        values[lane] = fade * sheet[row, lane] + passed * sheet[source, lane] + fed * value
    for lane in range(len(values)):
        sheet[row, lane] = values[lane]
