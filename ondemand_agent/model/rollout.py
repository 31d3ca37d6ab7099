"""A whole rollout in one compiled call, for a world in which nothing of the user's is called between the steps.

It takes the same steps as `World.move`, on a *sheet* with a column, or *lane*, for each plan. Its rows are the
observation, the memory, the action, the next observation, and then the inputs that are made from those.
A row is computed in a scratch array and then copied, since a loop that reads and writes one array runs in no vectors.
"""

import numpy as np

from ondemand_agent.compiled import compiled, inlined
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.terms import MOST_FACTORS, add_terms

# Of a column of the observation, or a multiset's size: its rows now and next; its first output or -1; how many
# categories it has, or 1 for a flag; 1 if its output is a change; a clock's tick and period; its bounds; and the rows
# in which a size's shares begin and end.
NOW, NEXT, OUTPUT, CATEGORIES, KEPT, TICK, PERIOD, LOW, HIGH, BEGIN, END = COLUMN_FIELDS = range(11)
_FIRST_SD = 5  # Its place in a row of `spreads`.


@compiled
def roll_out(
    terms: Array,  # With `spans` and `weights`, the `Functions` of the transitions and then of the reward
    spans: Array,
    weights: Array,
    reach: Array,  # (2, rows of the sheet)
    reads: Array,  # (·, 5): each row that is read; the two that it is the difference of, or -1; and a range of parts
    indicated: Array,  # (·,): the value that such a row is the indicator of, or NaN
    stages: Array,  # (3, 2): where the terms and the reads of the transitions, and of the reward, begin and end
    columns: Array,  # (·, COLUMN_FIELDS)
    spreads: Array,  # (J, ·): the least and the most output, and then `Noise.table`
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
    sheet, scratch, tallies = sheets[0], np.empty(lanes), np.empty((3, lanes))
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
                    _read(sheets, scratch, reads[read], indicated[read], reach)
                own = slice(stages[stage, 0], stages[stage + 1, 0])
                add_terms(terms[own], spans[own], weights[world], sheets, work, sums, lanes)
                for column in range(len(columns) * (stage == 0)):
                    _move(sheet, scratch, columns[column], sums, spreads, errors, rolls)
                    _compose(sheet, tallies, columns[column])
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
def _read(sheets: Array, values: Array, read: Array, indicated: float, reach: Array) -> None:
    """Fill one row, and its copy within reach."""
    place, row, other, begin, end = read[0], read[1], read[2], read[3], read[4]
    low, high, less, is_plain = reach[0, place], reach[1, place], 1.0 * (other >= 0), np.isnan(indicated)
    for lane in range(len(values)):
        value = sheets[0, row, lane] - less * sheets[0, max(other, 0), lane]
        values[lane] = 0.0 if end else value if is_plain else 1.0 * (value == indicated)
    for part in range(begin, end):
        for lane in range(len(values)):
            values[lane] += sheets[0, part, lane]
    for lane in range(len(values) * (end > row >= 0)):
        values[lane] = sheets[0, row, lane] / values[lane] if values[lane] > 0 else 1 / (end - begin)
    for lane in range(len(values)):
        sheets[0, place, lane], sheets[1, place, lane] = values[lane], min(max(values[lane], low), high)


@inlined
def _move(sheet: Array, values: Array, fields: Array, sums: Array, spreads: Array, luck: Array, dice: Array) -> None:
    """Write one number's next value."""
    column, row, output, categories = int(fields[NOW]), int(fields[NEXT]), int(fields[OUTPUT]), int(fields[CATEGORIES])
    kept, tick, period, low, high = fields[KEPT], fields[TICK], fields[PERIOD], fields[LOW], fields[HIGH]
    if output < 0:
        for lane in range(len(values)):
            value = sheet[column, lane] + tick
            values[lane] = value - period * ((value > high) * 1.0 - (value < low))
    elif categories == 1 and high > low:
        for lane in range(len(values)):
            values[lane] = low + (1 - sums[output, lane] - kept * (sheet[column, lane] - low) < dice[output])
    elif categories:
        for lane in range(len(values)):
            total, values[lane] = 0.0, low
            for category in range(categories):
                total += max(sums[output + category, lane] + kept * (sheet[column, lane] == low + category), 0.0)
                sums[output + category, lane] = total
            for category in range(categories - 1):
                values[lane] += sums[output + category, lane] < total * dice[output + categories - 1]
    else:
        least, most, follows = spreads[output, 0], spreads[output, 1], spreads[output, 2]
        first, last = spreads[output, 3], spreads[output, 4]
        gaps = spreads.shape[1] - _FIRST_SD - 1
        density = gaps / (last - first) if last > first else 0.0
        for lane in range(len(values)):
            mean = min(max(sums[output, lane], least), most)
            place = min(max((follows * sheet[column, lane] + mean - first) * density, 0.0), gaps - 1e-9)
            knot = np.uint32(place)
            below, above = spreads[output, _FIRST_SD + knot], spreads[output, _FIRST_SD + 1 + knot]
            sd = below + (place - knot) * (above - below)
            values[lane] = kept * sheet[column, lane] + mean + sd * luck[output]
    for lane in range(len(values)):
        sheet[row, lane] = min(max(values[lane], low), high)


@inlined
def _compose(sheet: Array, tallies: Array, fields: Array) -> None:
    """Turn a size's shares into counts. Michelot's algorithm finds the cut that projects them onto the simplex."""
    begin, end, size = int(fields[BEGIN]), int(fields[END]), int(fields[NEXT])
    cuts, totals, counts = tallies[0], tallies[1], tallies[2]
    cuts[:] = -np.inf
    for _ in range(begin, end):
        totals[:], counts[:] = -1.0, 0.0
        for row in range(begin, end):
            for lane in range(len(cuts)):
                totals[lane] += sheet[row, lane] * (sheet[row, lane] > cuts[lane])
                counts[lane] += sheet[row, lane] > cuts[lane]
        for lane in range(len(cuts)):
            cuts[lane] = totals[lane] / counts[lane]
    for row in range(begin, end):
        for lane in range(len(cuts)):
            sheet[row, lane] = max(sheet[row, lane] - cuts[lane], 0.0) * sheet[size, lane]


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
