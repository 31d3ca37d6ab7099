"""A whole rollout in one compiled call, for a world in which nothing of the user's is called between the steps.

It takes the same steps as `World.move`, on a *sheet* with a column, or *lane*, for each plan. Its rows are the
observation, the memory, the action, the next observation, and then the indicators and the changes that the models read.
A row is computed in a scratch array and then copied, since a loop that reads and writes one array runs in no vectors.
"""

import numpy as np

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import MOST_FACTORS, add_terms

# Of a column of the observation: its first output or -1; how many categories it has; 1 if its output is a change;
# a clock's tick and period; its bounds; and the sign and the offset of a `Delta` with a root.
OUTPUT, CATEGORIES, KEPT, TICK, PERIOD, LOW, HIGH, SIGN, OFFSET = COLUMN_FIELDS = range(9)
_FIRST_SD = 4  # Its place in a row of `spreads`.


@compiled
def roll_out(
    terms: Array,  # With `spans` and `weights`, the `Functions` of the transitions and then of the reward
    spans: Array,
    weights: Array,
    reach: Array,  # (2, rows of the sheet)
    reads: Array,  # (·, 3): each row that a term reads, and the two that it is the difference of, or one and -1
    indicated: Array,  # (·,): the value that such a row is the indicator of, or NaN
    stages: Array,  # (3, 2): where the terms and the reads of the transitions, and of the reward, begin and end
    columns: Array,  # (COLUMN_FIELDS, observation width)
    spreads: Array,  # (J, ·): the least and the most output, the first and the last knot, and the sd at each knot
    filters: Array,  # From `Memory.recipes`
    box: Array,  # (4, action width): the least, the most, the largest change, and whether it is whole
    starts: Array,  # (·, ·): states, each with its last action
    offsets: Array,  # (steps, action width, lanes): the actions at the `origin`
    gains: Array,  # (action width, observation width or 0, lanes)
    origin: Array,  # (observation width,)
    luck: Array,  # (steps, worlds, J): errors, in sds
    dice: Array,  # (steps, worlds, J): uniform, to draw categories with
    path: Array,  # (observation width + action width + 1, steps + 1, plans · worlds): it is filled, with rewards last
) -> None:
    (steps, width, lanes), worlds, observed = offsets.shape, len(weights), len(origin)
    following, plans = starts.shape[1], path.shape[2] // worlds
    action = following - width  # Like `following`, the first such row of the sheet.
    sheets = np.zeros((2, reach.shape[1], lanes))  # As it is, and within reach.
    sheet, scratch = sheets[0], np.empty(lanes)
    work, sums = np.ones((MOST_FACTORS, lanes)), np.empty((len(spreads) + 1, lanes))
    for world in range(worlds):
        for row in range(following):
            for lane in range(lanes):
                sheet[row, lane] = starts[(lane * worlds + world) % len(starts), row]
        for column in range(observed):
            for lane in range(plans):
                path[column, 0, lane * worlds + world] = sheet[column, lane]
        for step in range(steps):
            _act(sheet, scratch, action, offsets[step], gains, origin, box)
            sums[:] = 0.0
            errors, rolls = luck[step, world], dice[step, world]
            for stage in range(2):
                for read in range(stages[stage, 1], stages[stage + 1, 1]):
                    _read(sheets, scratch, reads[read, 0], reads[read, 1], reads[read, 2], indicated[read], reach)
                own = slice(stages[stage, 0], stages[stage + 1, 0])
                add_terms(terms[own], spans[own], weights[world], sheets, work, sums, lanes)
                if stage == 0:
                    for column in range(observed):
                        _move(sheet, scratch, column, following + column, columns, sums, spreads, errors, rolls)
            for column in range(observed + width):
                row, time = (following + column, step + 1) if column < observed else (action + column - observed, step)
                for lane in range(plans):
                    path[column, time, lane * worlds + world] = sheet[row, lane]
            for lane in range(plans):
                path[-1, step, lane * worlds + world] = sums[-1, lane]
            for place in range(len(filters)):
                _remember(sheet, scratch, filters[place], observed, following)
            for column in range(observed):
                for lane in range(lanes):
                    sheet[column, lane] = sheet[following + column, lane]


@inlined
def _act(sheet: Array, wanted: Array, action: int, offsets: Array, gains: Array, origin: Array, box: Array) -> None:
    """Replace the last action with the plan's, after its feedback and the limits."""
    for row in range(len(offsets)):
        for lane in range(len(wanted)):
            wanted[lane] = offsets[row, lane]
        for column in range(gains.shape[1]):
            for lane in range(len(wanted)):
                wanted[lane] += gains[row, column, lane] * (sheet[column, lane] - origin[column])
        low, high, change, whole = box[0, row], box[1, row], box[2, row], box[3, row]
        for lane in range(len(wanted)):
            value = min(max(np.rint(wanted[lane]) if whole else wanted[lane], low), high)
            last = sheet[action + row, lane]  # NaN before the first action, which both comparisons then let pass.
            value = last - change if value < last - change else value
            sheet[action + row, lane] = last + change if value > last + change else value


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
    spreads: Array,
    luck: Array,
    dice: Array,
) -> None:
    """Write one `column`'s next value in its `row`."""
    output, categories, kept = int(columns[OUTPUT, column]), int(columns[CATEGORIES, column]), columns[KEPT, column]
    tick, period = columns[TICK, column], columns[PERIOD, column]
    low, high = columns[LOW, column], columns[HIGH, column]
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
        least, most, first, last = spreads[output, 0], spreads[output, 1], spreads[output, 2], spreads[output, 3]
        gaps, sign, offset = spreads.shape[1] - _FIRST_SD - 1, columns[SIGN, column], columns[OFFSET, column]
        density = gaps / (last - first) if last > first else 0.0
        for lane in range(len(values)):
            mean = min(max(sums[output, lane], least), most)
            place = min(max((mean - first) * density, 0.0), gaps - 1e-9)
            knot = np.uint32(place)
            below, above = spreads[output, _FIRST_SD + knot], spreads[output, _FIRST_SD + 1 + knot]
            sd = below + (place - knot) * (above - below)
            value = mean + sd * luck[output]
            values[lane] = kept * sheet[column, lane] + (sign * max(value**3 - offset, 0.0) if sign else value)
    for lane in range(len(values)):
        sheet[row, lane] = min(max(values[lane], low), high)


@inlined
def _remember(sheet: Array, values: Array, recipe: Array, observed: int, following: int) -> None:
    """Move one filter of the memory on by a step."""
    row, source, signal, indicated = int(recipe[0]), int(recipe[1]), int(recipe[2]), recipe[3]
    fade, passed, fed = recipe[4], recipe[5], recipe[6]
    is_observed, is_plain = signal < observed, np.isnan(indicated)
    after = following + signal * is_observed
    for lane in range(len(values)):
        value = sheet[signal, lane] - is_observed * sheet[after, lane]
        value = value if is_plain else 1.0 * (value == indicated)
        values[lane] = fade * sheet[row, lane] + passed * sheet[source, lane] + fed * value
    for lane in range(len(values)):
        sheet[row, lane] = values[lane]
