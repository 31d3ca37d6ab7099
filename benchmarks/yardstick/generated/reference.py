"""The scale of a generated problem, from simulations of its true model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.generated.chance import Luck
from benchmarks.yardstick.generated.plant import Policy, Signal
from benchmarks.yardstick.generated.rules import MOST_KNOBS, Knobs
from benchmarks.yardstick.generated.world import World
from benchmarks.yardstick.problem import Scale

Form = Callable[[Knobs], Policy]

_PLAYERS, _ELITE, _EPISODES = 96, 12, 6
_RANDOM_EPISODES, _TRIAL_EPISODES = 256, 48
_SEARCH, _TRIAL, _RANDOM = 1, 2, 3  # Streams apart from the run's own luck, which no search may see.


def simulated_scale(world: World, seed: int) -> Scale:
    """The reference is the family's rule at the best settings found, or the best constant if that does better."""
    constant = _Tuned(world, lambda knobs: _constant(world, knobs), seed, generations=8)
    reference = max(_Tuned(world, world.plant.rule, seed, generations=18), constant, key=lambda rule: rule.expected)
    random = world.returns(_random(world, seed, _RANDOM_EPISODES), Luck(seed, 1, _RANDOM_EPISODES))
    elsewhere = world.returns(_random(world, seed, _TRIAL_EPISODES), Luck([seed, _TRIAL], _TRIAL_EPISODES))
    earned, leads = reference.play(seed), reference.trials - elsewhere
    # A lead that this luck has nearly wiped out would magnify every score.
    clear = leads.mean() > leads.std() and earned > max(np.quantile(random, 0.98), random.mean() + leads.mean() / 2)
    error = float(random.std() / len(random) ** 0.5)
    return Scale(float(random.mean()), error, earned, constant.play(seed), doubtful=not clear)


class _Tuned:
    """A form of rule, with the settings that the cross-entropy method finds for it."""

    def __init__(self, world: World, form: Form, seed: int, generations: int) -> None:
        self._world, self._form = world, form
        rng = np.random.default_rng([seed, _SEARCH])
        players, spread = rng.random((MOST_KNOBS, 3 * _PLAYERS)), np.full((MOST_KNOBS, 1), 0.3)
        for generation in range(generations):
            returns = self._returns(players, [seed, _SEARCH, generation + 1], _EPISODES)
            elite = players[:, np.argsort(-returns.mean(axis=1), kind="stable")[:_ELITE]]
            middle, spread = elite.mean(axis=1, keepdims=True), (spread + elite.std(axis=1, keepdims=True)) / 2
            # Half are drawn around the best few, whose mean may lie between two good settings.
            centres = np.where(np.arange(_PLAYERS) % 2, middle, elite[:, rng.integers(4, size=_PLAYERS)])
            drawn = centres + spread * rng.standard_normal(centres.shape) * rng.uniform(0.3, 1.3, _PLAYERS)
            finalists = np.hstack([middle, elite])
            players = np.hstack([finalists, drawn.clip(0, 1)])
        returns = self._returns(finalists, [seed, _TRIAL], _TRIAL_EPISODES)
        best = returns.mean(axis=1).argmax()
        self._shares, self.trials, self.expected = finalists[:, [best]], returns[best], returns[best].mean()

    def play(self, seed: int) -> float:
        return self._returns(self._shares, seed, 1).item()

    def _returns(self, players: NDArray, seed: int | list[int], episodes: int) -> NDArray:
        policy = self._form(Knobs(players.repeat(episodes, axis=1)))
        return self._world.returns(policy, Luck(seed, episodes, players.shape[1])).reshape(-1, episodes)


def _constant(world: World, knobs: Knobs) -> Policy:
    # Settings reach a little past the useful range, so that its very ends are easily found.
    action = {
        name: _at(lever, knobs.linear(-0.1, 1.1 if lever == world.levers[name] else 2, lever.size))
        for name, lever in world.plant.levers.items()
    }
    return lambda seen, t: action


def _random(world: World, seed: int, n: int) -> Policy:
    rng = np.random.default_rng([seed, _RANDOM])
    return lambda seen, t: {name: _at(lever, rng.random((lever.size, n))) for name, lever in world.levers.items()}


def _at(lever: Signal, shares: NDArray) -> NDArray:
    margin = 0.0 if lever.kind == "number" else 0.5  # Each whole value gets an equal share.
    return lever.low - margin + shares * (lever.high - lever.low + 2 * margin)
