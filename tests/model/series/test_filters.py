import numpy as np
import pytest
from scipy import stats

from ondemand_agent.model.series.filters import PERSISTENCE, Filters
from ondemand_agent.model.series.rows import LEVEL_VARIANCE


def test_each_filter_is_the_gaussian_process_with_its_kernel():
    rng, variances, drifts, noise = np.random.default_rng(0), np.array([0.5, 2.0]), np.array([True, False]), 0.3
    times, x, y = np.cumsum(rng.choice([0, 0.5, 1, 4], 12)), rng.normal(size=(12, 2)), rng.normal(size=12)
    filters = Filters.start(0 * variances, variances, drifts, noise, 0.0)
    for time, features, value in zip(times, x, y, strict=True):
        filters.advance(time)
        links, means, spreads = filters.forecast(np.append([1, 1], features))
        filters.update(links, spreads, (value - means) / np.sqrt(spreads), 0, 1e6)
        filters.noise[:] = noise
    walk, fading = np.minimum.outer(times, times), PERSISTENCE ** np.abs(np.subtract.outer(times, times))
    for (level, transient, slope, _), mean, spread in zip(filters.drift, means, spreads, strict=True):
        drifting = level * walk + transient * fading + slope * walk * np.outer(x[:, 0], x[:, 0])
        kernel = LEVEL_VARIANCE + (x * variances) @ x.T + noise * (drifting + np.eye(12))
        weights = np.linalg.solve(kernel[:-1, :-1], kernel[:-1, -1])
        assert (mean, spread) == pytest.approx((weights @ y[:-1], kernel[-1, -1] - weights @ kernel[:-1, -1]))


@pytest.mark.parametrize("side", [1, -1])
def test_a_value_at_its_cap_gives_the_moments_of_the_exact_posterior(side):
    filters = Filters.start(*np.zeros((3, 0)), 1.0, 0.0)
    links, _, spreads = filters.forecast(np.array([1.0, 0]))
    filters.update(links, spreads, 1.5 / np.sqrt(spreads), side, 1e6)
    levels = np.linspace(-20, 20, 4001)
    weights = stats.norm.pdf(levels, 0, LEVEL_VARIANCE**0.5) * stats.norm.cdf(side * (levels - 1.5))
    assert filters.means[0, 0] == pytest.approx(np.average(levels, weights=weights))
    assert filters.covariances[0, 0, 0] == pytest.approx(np.cov(levels, aweights=weights, ddof=0))
