"""What one item's own rows say of the effects on an outcome: the likelihood of a log-linear model, as a normal.

The noise is that of counts plus a share of the level. The level drifts, and is integrated out.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from ondemand_agent.tables.deciding.prior import SEASON, Term, pooled_inputs, terms_of
from ondemand_agent.tables.deciding.timeline import Timeline
from ondemand_agent.tables.reading.periods import Array
from ondemand_agent.tables.reading.rows import Item, Layout

_FEWEST_ROWS, _MOST_ROWS = 3, 1500
_YEAR, _SEASONAL_YEARS = 365.25, 1.5  # With less, a drift that all items share would pass for a season.
_ROWS_PER_RAMP, _MOST_RAMPS, _DRIFT_SD, _LEVEL_SD = 14, 16, 0.3, 30.0
_ELASTICITY = 3.0  # A large one.
_DISPERSION, _DISPERSION_ROWS = 0.1, 2  # The squared share of the level, and the rows that this guess stands for.
_ROUNDS, _WILD = 5, 3.0


class Evidence(NamedTuple):
    terms: list[Term]
    scales: Array  # (m,): a large coefficient for each
    precision: Array  # (m, m)
    shift: Array  # (m,): the precision times the likeliest coefficients
    flukes: frozenset[Term] = frozenset()  # Those that rest mostly on a single row.


def evidence_of(layout: Layout, item: Item, *, cuts: Sequence[pd.Timestamp]) -> list[dict[str, Evidence]]:
    """For each outcome, from the rows before each of the `cuts`. An item that cannot be read says nothing."""
    try:
        with np.errstate(all="ignore"):
            record = None if item.fault else Timeline(layout, item, 0)
            return [dict(_before(record, cut)) if record else {} for cut in cuts]
    except Exception:  # Its advice will say why.
        return [{} for _ in cuts]


def _before(record: Timeline, cut: pd.Timestamp) -> Iterator[tuple[str, Evidence]]:
    known = int(record.dates.searchsorted(cut)) if cut < record.dates[-1] else len(record.dates)
    for name, inputs in pooled_inputs(record, known).items():
        values, caps = record.recorded[name], record.caps[name]
        usable = np.all(
            [record.open, values >= 0, caps > 0, *(np.isfinite(record.recorded[n]) for n in inputs)], axis=0
        )
        periods = np.flatnonzero(usable[:known])[-_MOST_ROWS:]
        if len(periods) < _FEWEST_ROWS or not np.ptp(values[periods]):
            continue
        features = {
            term: column
            for own in inputs
            for term in terms_of(record, own, known)
            if np.ptp(column := term.feature(record.recorded[own][periods])) > 0
        }
        if np.ptp(days := record.days[periods]) > _SEASONAL_YEARS * _YEAR:
            angles = 2 * np.pi / _YEAR * days
            features |= {term: (np.sin if i % 2 else np.cos)((1 + i // 2) * angles) for i, term in enumerate(SEASON)}
        if features:
            scales = np.array([_ELASTICITY if t.kind == "elasticity" else 1 / np.ptp(x) for t, x in features.items()])
            x, capped = np.column_stack(list(features.values())), np.isclose(values[periods], caps[periods])
            x = (x - x.mean(axis=0)) * scales
            precision, shift = _likelihood(x, values[periods], capped)
            flukes = frozenset(compress(features, 2 * (x**2).max(axis=0) > (x**2).sum(axis=0)))
            if np.isfinite(precision).all() and np.isfinite(shift).all():
                yield (
                    name,
                    Evidence(list(features), scales, precision / np.outer(scales, scales), shift / scales, flukes),
                )


def _likelihood(x: Array, y: Array, capped: Array) -> tuple[Array, Array]:
    """By reweighted least squares, on features (n, m) whose coefficients are about 1 at most."""
    (n, m), is_count = x.shape, not (y % 1).any()
    count = int(np.clip(n // _ROWS_PER_RAMP, 1, _MOST_RAMPS))
    ramps = (np.linspace(0, count, n)[:, None] - np.arange(count)).clip(0, 1) * _DRIFT_SD / count**0.5
    design = np.hstack([x, ramps, np.full((n, 1), _LEVEL_SD)])
    targets, weights = np.log(np.maximum(y, np.median(y[y > 0]) / 4)), np.full(n, 1 / _DISPERSION)
    dispersion, identity = _DISPERSION, np.eye(design.shape[1])
    for _ in range(_ROUNDS):
        gram = (design.T * weights) @ design
        covariance = np.linalg.inv(gram + identity)
        fitted = design @ (covariance @ (design.T @ (weights * targets)))
        counting = is_count / (means := np.exp(fitted))
        sds = np.sqrt(counting + dispersion)
        errors = ((y - capped * is_count / 2) / means - 1) / sds
        # Past a cap, the moments of a truncated normal. Past `_WILD` sds, a larger error counts for less.
        z = errors.clip(-_WILD, _WILD)
        hazard = np.exp(-z * z / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)
        seen, squares = np.where(capped, hazard * (hazard - z), 1), np.where(capped, 1 + z * hazard, z * z)
        freedom = max(n - np.vdot(covariance, gram), 0)
        shares = dispersion / sds**2
        excess = shares @ (squares - freedom / n) + _DISPERSION_ROWS * (_DISPERSION / dispersion - 1)
        targets = fitted + sds * np.where(capped, hazard / seen, z)
        dispersion *= np.clip(1 + excess / (shares @ shares * freedom / n + _DISPERSION_ROWS), 1 / 4, 4)
        weights = seen / (counting + dispersion) * _WILD / np.maximum(np.abs(np.where(capped, 0, errors)), _WILD)
    gram, moment = (design.T * weights) @ design, design.T @ (weights * targets)
    nuisance = np.linalg.solve((gram + identity)[m:, m:], gram[m:, :m]).T
    return gram[:m, :m] - nuisance @ gram[m:, :m], moment[:m] - nuisance @ moment[m:]
