"""How well the record shows what other inputs would have changed."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ondemand_agent.tables.deciding.adviser import Interval
from ondemand_agent.tables.deciding.timeline import Timeline


def effect_doubt(
    record: Timeline, name: str, now: int, ours: Sequence[float], theirs: Sequence[float], forecast: Interval
) -> float:
    """The standard error of an outcome's change from `theirs` inputs to `ours`, signed as the first input's change.

    It is that of a linear fit with a trend, so it is large for an input that hardly varied, or varied only along with
    another or with time. With no evidence at all, the change may be as large as the outcome.
    """
    roles = record.roles
    past = np.flatnonzero((record.seen & record.has_levers)[:now])
    columns = [np.append(record.days[past], [0, 0])]
    for ref, pair in zip(roles.outcomes[name].inputs, zip(ours, theirs, strict=True), strict=True):
        values = np.append(record.at(past)(ref), pair)
        is_text = ref.name in record.layout.words or (ref.name in roles.decisions and roles.decisions[ref.name].words)
        columns += [values == word for word in np.unique(values)] if is_text else [values]
    x = np.column_stack(columns).astype(float)
    x, change = x[:-2][np.isfinite(x[:-2]).all(axis=1)], np.nan_to_num(x[-2] - x[-1])
    noise = (forecast.high - forecast.low) / (2 * ndtri(0.95))
    if name in record.layout.flags:  # Its range is all or nothing, whatever its noise.
        noise = float(np.nanstd(record.recorded[name][: now + 1]))
    if not (change.any() and noise > 0):
        return 0.0
    x = x - x.sum(axis=0) / max(len(x), 1)
    scales = np.maximum(np.abs(x).max(axis=0, initial=0), np.abs(change))
    x, change = x[:, scales > 0] / scales[scales > 0], change[scales > 0] / scales[scales > 0]
    prior = (noise / max(abs(forecast.mean), noise)) ** 2 * np.eye(len(change))
    variance = change @ np.linalg.lstsq(x.T @ x + prior, change)[0]
    return float(np.sign(change[change != 0][0]) * noise * np.sqrt(max(variance, 0)))
