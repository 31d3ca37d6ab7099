"""A generated problem as a player meets it."""

import zlib
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.episode import batch_of_one
from benchmarks.yardstick.generated.chance import Draw, Luck
from benchmarks.yardstick.generated.disguise import Disguise
from benchmarks.yardstick.generated.plant import Plant
from benchmarks.yardstick.generated.reference import simulated_scale
from benchmarks.yardstick.generated.world import World
from benchmarks.yardstick.problem import Problem, Scale


def generate(family: type[Plant], seed: int) -> Problem:
    env = GeneratedEnv(family, seed)
    termination = env.termination if env.world.plant.can_end else None
    return Problem(env, env.world.horizon, reward=env.reward, termination=termination, scale=partial(_scale, env))


class GeneratedEnv(gym.Env):
    """One world in disguise. Its `reward` and `termination` are the batched functions that a told agent gets."""

    def __init__(self, family: type[Plant], seed: int) -> None:
        draw = Draw(np.random.default_rng([seed, zlib.crc32(family.__name__.encode())]))
        self.world = World(family, draw)
        self._gauges = Disguise(self.world.gauges, draw, gauges=True)
        self._levers = Disguise(self.world.levers, draw, gauges=False)
        self.observation_space, self.action_space = self._gauges.space, self._levers.space
        self.currency = draw.between(0.1, 300)
        # An amount for every step changes no choice, unless an episode can end early.
        self.wage = 0.0 if self.world.plant.can_end else draw.uniform(-2, 1) * self.currency * draw.flip()

    def __str__(self) -> str:
        return (
            f"{type(self.world.plant).__name__} with {', '.join(sorted(self.world.complications)) or 'nothing added'}"
        )

    def reward(self, observation: Any, action: Any, following: Any) -> NDArray:
        step = self._gauges.values(observation), self._levers.values(action), self._gauges.values(following)
        return self.currency * self.world.reward(*step) + self.wage

    def termination(self, observation: Any, action: Any, following: Any) -> NDArray:
        return self.world.ended(self._gauges.values(following))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._run = self.world.run(Luck(int(self.np_random.integers(2**31)) if seed is None else seed))
        self._seen, self._elapsed = self._gauges.element(next(self._run)), 0
        return self._seen, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if action not in self.action_space:
            raise ValueError(f"The action {action!r} is not in {self.action_space}.")
        before, action = batch_of_one(self._seen), batch_of_one(action)
        self._seen = self._gauges.element(self._run.send(self._levers.values(action)))
        self._elapsed += 1
        step = before, action, batch_of_one(self._seen)
        terminated = self.world.plant.can_end and self.termination(*step).item()
        return self._seen, self.reward(*step).item(), terminated, self._elapsed >= self.world.horizon, {}


def _scale(env: GeneratedEnv, seed: int) -> Scale:
    natural, wages = simulated_scale(env.world, seed), env.wage * env.world.horizon
    random, reference, constant = (
        env.currency * x + wages for x in (natural.random, natural.reference, natural.constant)
    )
    return Scale(random, env.currency * natural.random_error, reference, constant, natural.doubtful)
