import numpy as np
import pytest
from scipy import stats

from ondemand_agent.model.series.filters import DRIFT, MEANS, NOISE, PERSISTENCE, advance, bank, forecast, update
from ondemand_agent.model.series.rows import LEVEL_VARIANCE, log_density


def take_in(filters, loading, value, side=0):
    links, forecasts = np.empty(filters.shape[::2]), np.empty((4, len(filters)))
    forecast(filters, loading, value, links, forecasts)
    update(filters, links, forecasts, side, 1e6)
    return forecasts[:2]


def test_each_filter_is_the_gaussian_process_with_its_kernel():
    rng, variances, drifts, noise = np.random.default_rng(0), np.array([0.5, 2.0]), np.array([True, False]), 0.3
    times, x, y = np.cumsum(rng.choice([0, 0.5, 1, 4], 12)), rng.normal(size=(12, 2)), rng.normal(size=12)
    filters = bank(0 * variances, variances, drifts, noise)
    for gap, features, value in zip(np.diff(times, prepend=0), x, y, strict=True):
        advance(filters, gap, PERSISTENCE)
        means, spreads = take_in(filters, np.append([1, 1], features), value)
        filters[:, NOISE, 0] = noise
    walk, fading = np.minimum.outer(times, times), PERSISTENCE ** np.abs(np.subtract.outer(times, times))
    for (level, transient, slope, _), mean, spread in zip(filters[:, DRIFT], means, spreads, strict=True):
        drifting = level * walk + transient * fading + slope * walk * np.outer(x[:, 0], x[:, 0])
        kernel = LEVEL_VARIANCE + (x * variances) @ x.T + noise * (drifting + np.eye(12))
        weights = np.linalg.solve(kernel[:-1, :-1], kernel[:-1, -1])
        assert (mean, spread) == pytest.approx((weights @ y[:-1], kernel[-1, -1] - weights @ kernel[:-1, -1]))


@pytest.mark.parametrize("side", [1, -1])
def test_a_value_at_its_cap_gives_the_moments_of_the_exact_posterior(side):
    filters = bank(*np.zeros((3, 0)), 1.0)
    take_in(filters, np.array([1.0, 0]), 1.5, side)
    levels = np.linspace(-20, 20, 4001)
    weights = stats.norm.pdf(levels, 0, LEVEL_VARIANCE**0.5) * stats.norm.cdf(side * (levels - 1.5))
    assert filters[0, MEANS, 0] == pytest.approx(np.average(levels, weights=weights))
    assert filters[0, 0, 0] == pytest.approx(np.cov(levels, aweights=weights, ddof=0))


def test_errors_are_scored_under_students_t():
    z, law = np.linspace(-40, 40, 17), stats.t(6, scale=2)
    for side, expected in ((0, law.logpdf), (1, law.logsf), (-1, law.logcdf)):
        assert log_density(z, np.array(2.0), np.array(side)) == pytest.approx(expected(2 * z))
