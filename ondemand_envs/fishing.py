"""OnDemandFishing-v0."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondemand_envs import _checks
from ondemand_envs._daily import Batch, DailyEnv, Floats, Observation
from ondemand_envs._fishery import Fishery, Lake, draw_means
from ondemand_envs._fishing_view import FishingView
from ondemand_envs.spaces import Multiset


class FishingEnv(DailyEnv):
    """Choose each day how deep to fish, and sell the catch at prices that follow the season.

    **Action.** The depth `a` of the net, `Box(0, 1, (1,))`.

    **Observation.** `"catch"`, a `Multiset((species,), max_catch)` that is empty on day 0, and `"day"`,
    an int64 `Box(0, days, (1,))`. `info` is empty.

    **Lake.** The depth of species `k` is normal, with standard deviation `depth_sd` and mean
    `k / (species − 1)` (0 for a lone species). With `random_means`, the means are uniform on [0, 1].
    `p_k(a, r)` is the mass of species `k` within `r` of depth `a`, scaled to sum to 1 over the species.

    **Catch.** Its size is normal, with mean `catch_mean` and standard deviation `catch_sd`, truncated at 0,
    rounded, and capped at `max_catch`. With `size_by_depth`, the mean gains `catch_swing · sin(2πa)`.
    The species are multinomial with `p(a, net_radius)`.

    **Reward.** The step from day `t` earns the new catch at the prices of day `t + 1`. On day `t`,
    species `k` sells for `base_price + price_premium · p_k(d, demand_radius)`, where the depth in demand
    is `d = demand_centre + demand_swing · cos(2πt / season_days)`.

    **End.** The episode terminates after `days` steps, and is never truncated.

    **Seeds.** With `random_means`, `lake_seed` fixes the lake for every episode, and the seed of `reset`
    decides only the catches. If it is None, each `reset` draws a new lake. It has no other effect.
    """

    def __init__(
        self,
        *,
        days: int = 365,
        random_means: bool = False,
        size_by_depth: bool = False,
        lake_seed: int | None = None,
        species: int = 5,
        depth_sd: float = 1 / 24,
        net_radius: float = 0.05,
        catch_mean: float = 30.0,
        catch_sd: float = 2.0,
        catch_swing: float = 5.0,
        max_catch: int = 100,
        base_price: float = 1.0,
        price_premium: float = 2.0,
        demand_centre: float = 0.5,
        demand_swing: float = 1.0,
        demand_radius: float = 0.2,
        season_days: int = 365,
        render_mode: str | None = None,
    ) -> None:
        size_by_depth = _checks.flag("size_by_depth", size_by_depth)
        catch_mean = _checks.number("catch_mean", catch_mean, 0)
        catch_swing = _checks.number("catch_swing", catch_swing, 0)
        if size_by_depth and catch_swing > catch_mean:
            raise ValueError(
                f"catch_swing ({catch_swing:g}) must not exceed catch_mean ({catch_mean:g}), "
                "or some depths would have a negative mean catch."
            )
        self._species = _checks.whole("species", species, 1)
        self._fishery = Fishery(
            depth_sd=_checks.positive("depth_sd", depth_sd),
            net_radius=_checks.positive("net_radius", net_radius),
            catch_mean=catch_mean,
            catch_sd=_checks.positive("catch_sd", catch_sd),
            catch_swing=catch_swing if size_by_depth else 0.0,
            max_catch=_checks.whole("max_catch", max_catch, 1),
            base_price=_checks.number("base_price", base_price),
            price_premium=_checks.number("price_premium", price_premium),
            demand_centre=_checks.number("demand_centre", demand_centre),
            demand_swing=_checks.number("demand_swing", demand_swing),
            demand_radius=_checks.positive("demand_radius", demand_radius),
            season_days=_checks.whole("season_days", season_days, 1),
        )
        super().__init__(days, {"catch": Multiset((species,), max_catch)}, 1, render_mode)

        if lake_seed is not None:
            lake_seed = _checks.whole("lake_seed", lake_seed, 0)
        self._lake: Lake | None = None
        if not _checks.flag("random_means", random_means):
            self._lake = Lake(self._fishery, np.linspace(0, 1, species))
        elif lake_seed is not None:
            self._lake = self._random_lake(lake_seed)
        self._new_lake_each_reset = self._lake is None

    def reward(self, observation: Batch, action: NDArray[Any], next_observation: Batch) -> Floats:
        """The worth of the next catch, shape (n,), at the prices of the next observation's day.

        `next_observation` holds `"catch"` (n, species) and `"day"` (n, 1). Counts may be fractions, and a
        fractional day is rounded. One step may be given without the leading axis.
        """
        day = np.asarray(next_observation["day"])[..., 0]
        if day.dtype.kind == "f":
            day = np.rint(day).astype(np.int64)
        return np.einsum("...k,...k->...", next_observation["catch"], self._drawn_lake().prices(day))

    def _start(self) -> Observation:
        if self._new_lake_each_reset:
            self._lake = self._random_lake(int(self.np_random.integers(2**63)))
        return {"catch": np.zeros(self._species, np.int64)}

    def _advance(self, action: Floats) -> Observation:
        return {"catch": self._drawn_lake().draw_catch(action.item(), self.np_random)}

    def _view(self) -> FishingView:
        lake = self._drawn_lake()
        return FishingView(
            headline=self._headline(),
            means=lake.means,
            depth_sd=lake.fishery.depth_sd,
            net_depth=None if self._last_action is None else self._last_action.item(),
            net_radius=lake.fishery.net_radius,
            catch=self._today["catch"],
            prices=lake.prices(self._day),
            highest_price=lake.fishery.base_price + max(lake.fishery.price_premium, 0),
            large_catch=lake.fishery.catch_mean + lake.fishery.catch_swing + 3 * lake.fishery.catch_sd,
        )

    def _random_lake(self, lake_seed: int) -> Lake:
        return Lake(self._fishery, draw_means(self._species, lake_seed))

    def _drawn_lake(self) -> Lake:
        if self._lake is None:
            raise ValueError("The random lake has not been drawn yet: call reset() first, or pass lake_seed.")
        return self._lake


# For the reference returns. As a method it would be public, and so kept for good.
true_lake: Callable[[FishingEnv], Lake] = methodcaller("_drawn_lake")
