"""The problems by name. `PROBLEMS[name](seed)` builds one, and the seed fixes whatever is drawn for the instance."""

from collections.abc import Callable

from benchmarks.problems import classic, paper, rddl
from benchmarks.problems.bandit import bandit
from benchmarks.problems.fishery import fishery
from benchmarks.problems.newsvendor import newsvendor
from benchmarks.problems.problem import Problem
from benchmarks.problems.regulator import regulator
from benchmarks.problems.river import river
from benchmarks.problems.seats import seats

PROBLEMS: dict[str, Callable[..., Problem]] = {
    "fishing": paper.fishing,
    "tariff": paper.tariff,
    "regulator": regulator,
    "seats": seats,
    "river": river,
    "bandit": bandit,
    "heating": rddl.heating,
    "network": rddl.network,
    "pole": classic.pole,
    "car": classic.car,
    "pendulum": classic.pendulum,
    "fishery": fishery,
    "newsvendor": newsvendor,
    "cliff": classic.cliff,
    "acrobot": classic.acrobot,
    "reservoir": rddl.reservoir,
    "power": rddl.power,
}
