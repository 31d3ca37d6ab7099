"""Problems that get one episode. Importing this package registers their ids with Gymnasium."""

import gymnasium as _gym

from ondemand_envs.fishing import FishingEnv
from ondemand_envs.reference import reference_returns
from ondemand_envs.spaces import Multiset
from ondemand_envs.tariff import TariffEnv

__all__ = ["FishingEnv", "Multiset", "TariffEnv", "reference_returns"]

_gym.register("OnDemandFishing-v0", entry_point="ondemand_envs:FishingEnv")
_gym.register("OnDemandTariff-v0", entry_point="ondemand_envs:TariffEnv")
