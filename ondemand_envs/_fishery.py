"""The formulas of the fishing problem. `FishingEnv` states them and explains the constants."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from ondemand_envs._daily import Counts, Floats

# Sets a lake's random stream apart, so that no noise or agent given the same seed repeats its draws.
_LAKE_STREAM = int.from_bytes(b"lake")
_SMALLEST_SAFE_MASS = 1e-250  # well clear of underflow


def draw_means(species: int, lake_seed: int) -> Floats:
    """Uniform mean depths, shape (species,)."""
    seed = np.random.SeedSequence(lake_seed, spawn_key=(_LAKE_STREAM,))
    return np.random.default_rng(seed).random(species)


@dataclass(frozen=True)
class Fishery:
    """The constants that hold in every lake."""

    depth_sd: float
    net_radius: float
    catch_mean: float
    catch_sd: float
    catch_swing: float
    max_catch: int
    base_price: float
    price_premium: float
    demand_centre: float
    demand_swing: float
    demand_radius: float
    season_days: int


class Lake:
    """One instance of the problem: a fishery, and the mean depth of each species."""

    def __init__(self, fishery: Fishery, means: Floats) -> None:
        self.fishery = fishery
        self.means = means
        phases = 2 * np.pi * np.arange(fishery.season_days) / fishery.season_days
        wanted_depths = fishery.demand_centre + fishery.demand_swing * np.cos(phases)
        demand = self.shares(wanted_depths[:, None], fishery.demand_radius)
        self._prices = fishery.base_price + fishery.price_premium * demand

    def shares(self, depth: Floats | float, radius: float) -> Floats:
        """p(depth, radius). A number gives shape (species,), and shape (n, 1) gives (n, species)."""
        # By symmetry, measure in the lower tail, where the normal's log CDF keeps its precision.
        distance = np.abs(depth - self.means)
        near = log_ndtr((radius - distance) / self.fishery.depth_sd)
        far = log_ndtr((-radius - distance) / self.fishery.depth_sd)
        log_mass = near + np.log(-np.expm1(far - near))
        mass = np.exp(log_mass - log_mass.max(axis=-1, keepdims=True))
        return mass / mass.sum(axis=-1, keepdims=True)

    def prices(self, day: Counts | int) -> Floats:
        """Days of shape (...) give prices of shape (..., species)."""
        return self._prices.take(day % self.fishery.season_days, axis=0)

    def draw_catch(self, depth: float, rng: np.random.Generator) -> Counts:
        """One day's catch, shape (species,)."""
        mean, size = float(self._mean_size(depth)), -1.0
        while size < 0:  # the mean is never negative, so at least half of the draws are kept
            size = mean + self.fishery.catch_sd * rng.standard_normal()
        return rng.multinomial(min(round(size), self.fishery.max_catch), self.net_shares(depth))

    def net_shares(self, depth: float) -> list[float]:
        """`shares(depth, net_radius)` in plain floats, which for one depth is several times faster."""
        radius, scale = self.fishery.net_radius, self.fishery.depth_sd * math.sqrt(2)
        masses = []
        for mean in self.means.tolist():
            distance = abs(depth - mean)
            masses.append(math.erfc((distance - radius) / scale) - math.erfc((distance + radius) / scale))
        total = sum(masses)
        if total < _SMALLEST_SAFE_MASS:
            return self.shares(depth, radius).tolist()
        return [mass / total for mass in masses]

    def expected_catch(self, depths: Floats) -> Floats:
        """The mean of `draw_catch`. Depths of shape (n,) give shape (n, species)."""
        mean, sd = self._mean_size(depths[:, None]), self.fishery.catch_sd
        # A count's mean is the sum over k ≥ 1 of its chance to reach k, here of a draw above k − ½.
        thresholds = np.arange(self.fishery.max_catch) + 0.5
        size = ndtr((mean - thresholds) / sd).sum(axis=1, keepdims=True) / ndtr(mean / sd)
        return size * self.shares(depths[:, None], self.fishery.net_radius)

    def _mean_size(self, depth: Floats | float) -> Floats:
        return self.fishery.catch_mean + self.fishery.catch_swing * np.sin(2 * np.pi * depth)
