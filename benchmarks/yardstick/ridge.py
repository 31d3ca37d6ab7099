"""What a user would otherwise write: model-predictive control on a ridge fit with lags."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from benchmarks.yardstick.episode import batch_of_one
from benchmarks.yardstick.scale import action_at, bounds, width

_LAGS, _PENALTY, _WIDEST_PRODUCT = 4, 0.3, 64
_OPENING, _DITHER = 10, 0.2  # Random steps; and a share of each range, which fades as 1/√t.
_DEPTH, _PLANS, _ROUNDS = 15, 64, 2


class RidgePlanner:
    """Called as `OnDemandAgent` is. If it is not told the reward, it fits a quadratic one."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        *,
        horizon: int,
        seed: int = 0,
        reward: Any = None,
        termination: Any = None,
        limits: Any = None,
        **unused: Any,
    ) -> None:
        self._seen, self._acts, self._horizon = observation_space, action_space, horizon
        self._reward, self._termination, self._allowed = reward, termination, getattr(limits, "allowed", None)
        self._rng = np.random.default_rng([seed, 4])
        self._plan = self._rng.random((_DEPTH, width(action_space)))
        self._steps: list[tuple[NDArray, ...]] = []

    def observe(self, observation: Any, action: Any, reward: float, following: Any, terminated: bool = False) -> None:
        now, after = (_rows(self._seen, batch_of_one(seen)) for seen in (observation, following))
        taken = _rows(self._acts, batch_of_one(action))
        earlier, past = self._memory if self._steps else (now, np.tile(taken, _LAGS))
        self._steps.append((now, earlier, taken, past, after, np.array([[reward]])))
        self._memory: tuple[NDArray, NDArray] = now, np.hstack([taken, past])[:, : past.shape[1]]

    def act(self, observation: Any) -> Any:
        choices = self._rng.random((1024 if self._allowed else 1, self._plan.shape[1]))
        if len(self._steps) >= _OPENING:
            first = self._search(observation)
            dither = _DITHER / len(self._steps) ** 0.5 * self._rng.standard_normal(first.shape)
            choices = np.vstack([(first + dither).clip(0, 1), first, choices])
        return action_at(self._acts, choices[self._permitted(observation, choices).argmax()])

    def _search(self, observation: Any) -> NDArray:
        now, earlier, taken, past, after, rewards = map(np.vstack, zip(*self._steps, strict=True))
        moves = _fit(np.hstack([now, now - earlier, taken, past]), after - now)
        pays = None if self._reward else _fit(_quadratic(now, taken, after), rewards)
        reach = 3 * np.ptp(after, axis=0)
        best, rng = np.vstack([self._plan[1:], self._plan[-1:]]), self._rng
        for _ in range(_ROUNDS):
            # Fresh actions for the first few steps or for all, and changes of many sizes that are held for three.
            held = rng.standard_normal((_PLANS, _DEPTH // 3, best.shape[1])).repeat(3, axis=1)
            plans = (best + np.geomspace(0.01, 1, _PLANS)[:, None, None] * held).clip(0, 1)
            early = np.arange(_DEPTH)[:, None] < rng.choice([1, 1, 3, _DEPTH], (_PLANS, 1, 1))
            plans = np.vstack([[best], plans, np.where(early, rng.random((_PLANS, 1, best.shape[1])), best)])
            returns = self._returns(observation, plans, moves, pays, (after.min(0) - reach, after.max(0) + reach))
            best = plans[np.where(self._permitted(observation, plans[:, 0]), returns, -np.inf).argmax()]
        self._plan = best
        return best[0]

    def _returns(self, start: Any, plans: NDArray, moves: Callable, pays: Callable | None, box: tuple) -> NDArray:
        n, depth = len(plans), min(_DEPTH, self._horizon - len(self._steps))
        now, earlier, past = (row.repeat(n, axis=0) for row in (_rows(self._seen, batch_of_one(start)), *self._memory))
        actions = action_at(self._acts, plans[:, :depth].swapaxes(0, 1).reshape(depth * n, -1))
        taken, path = _rows(self._acts, actions), [now]
        for action in np.split(taken, depth):
            path.append((now + moves(np.hstack([now, now - earlier, action, past]))).clip(*box))
            now, earlier, past = path[-1], now, np.hstack([action, past])[:, : past.shape[1]]
        before, after = np.vstack(path[:-1]), np.vstack(path[1:])
        if pays is not None:
            return pays(_quadratic(before, taken, after)).reshape(depth, n).sum(axis=0)
        steps = _batch(self._seen, before), actions, _batch(self._seen, after)
        rewards = np.array(self._reward.function(*steps), float).reshape(depth, n)
        if self._termination:
            rewards[1:] *= np.reshape(self._termination.function(*steps), (depth, n)).cumsum(axis=0)[:-1] == 0
        return np.nan_to_num(rewards.sum(axis=0), nan=-np.inf)

    def _permitted(self, observation: Any, shares: NDArray) -> NDArray:
        if self._allowed is None:
            return np.ones(len(shares), bool)
        seen = _batch(self._seen, _rows(self._seen, batch_of_one(observation)).repeat(len(shares), axis=0))
        return np.asarray(self._allowed(seen, action_at(self._acts, shares)))


def _fit(inputs: NDArray, outputs: NDArray) -> Callable[[NDArray], NDArray]:
    """A ridge regression on standardised inputs."""
    middle, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread = np.where(spread > 1e-9 * np.abs(middle), spread, np.inf)
    x, mean = (inputs - middle) / spread, outputs.mean(axis=0)
    weights = np.linalg.solve(x.T @ x + _PENALTY * np.eye(len(middle)), x.T @ (outputs - mean)) / spread[:, None]
    intercept = mean - middle @ weights
    return lambda rows: rows @ weights + intercept


def _quadratic(before: NDArray, action: NDArray, after: NDArray) -> NDArray:
    terms = [before, action, after, action**2, after**2]
    for other in (action, after):
        if before.shape[1] * other.shape[1] <= _WIDEST_PRODUCT:
            terms.append((before[:, :, None] * other[:, None]).reshape(len(before), -1))
    return np.hstack(terms)


def _rows(space: Any, batch: Any) -> NDArray:
    """A batch as rows of numbers, with an indicator for each value of a category."""
    if isinstance(space, spaces.Dict):
        return np.hstack([_rows(part, batch[name]) for name, part in space.items()])
    if isinstance(space, spaces.Discrete):
        return np.eye(space.n)[batch - space.start]
    return np.reshape(batch, (len(batch), -1)).astype(float)


def _batch(space: Any, rows: NDArray) -> Any:
    """The nearest batch to some rows."""
    if isinstance(space, spaces.Dict):
        parts = np.split(rows, np.cumsum([_columns(part) for part in space.values()])[:-1], axis=1)
        return {name: _batch(space[name], part) for name, part in zip(space, parts, strict=True)}
    if isinstance(space, spaces.Discrete):
        return space.start + rows.argmax(axis=1)
    values = rows.reshape(len(rows), *space.shape).clip(*bounds(space))
    return values if isinstance(space, spaces.Box) else np.rint(values).astype(int)


def _columns(space: Any) -> int:
    return int(space.n) if isinstance(space, spaces.Discrete) else width(space)
