"""The trials of each problem's specialist, which learns in its one episode, and of the policy that knows its model."""

from typing import Any

from benchmarks.problems import PROBLEMS
from benchmarks.rivals import bandit, heating, network, pendulum, regulator, river, rules, seats
from benchmarks.rivals.player import Player

SPECIALISTS: dict[str, type[Player]] = {
    "regulator": regulator.CertaintyEquivalence,
    "seats": seats.SellOutPricing,
    "river": river.PosteriorSampling,
    "bandit": bandit.LinUCB,
    "heating": heating.RidgeControl,
    "network": network.ThompsonReboots,
    "pendulum": pendulum.GaussianProcessControl,
    "fishery": rules.Baseline,
}
ORACLES: dict[str, type[Player]] = {
    "regulator": regulator.TrueGain,
    "seats": seats.OptimalPricing,
    "river": river.OptimalSwimmer,
    "bandit": bandit.BestArm,
    "heating": heating.Thermostat,
    "network": network.OptimalReboots,
    "pole": rules.PoleBalancer,
    "car": rules.EnergyPump,
    "fishery": rules.Escapement,
    "newsvendor": rules.BestOrders,
}


def play_specialist(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    return SPECIALISTS[problem](PROBLEMS[problem](seed, **keywords), seed).play()


def play_oracle(problem: str, seed: int, **keywords: Any) -> dict[str, float]:
    return ORACLES[problem](PROBLEMS[problem](seed, **keywords), seed).play()
