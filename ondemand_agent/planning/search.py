"""The planner's search: cross-entropy over whole plans, then a pattern search over the first action."""

from dataclasses import dataclass

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.sampling import Chance, Scenarios
from ondemand_agent.planning.simulator import Simulator, Situation

_POPULATION = 64
_ELITE = 8
_GENERATIONS = 2
_SCENARIOS = 48
_PARTICLES = 32
_STRIDES = 2.0 ** -np.arange(2, 8)  # Moves of the pattern search, in ranges.
_MOST_MOVES = 256
_MOST_COLUMNS = 32


@dataclass(frozen=True)
class Search:
    simulator: Simulator
    situation: Situation
    depth: int
    rng: np.random.Generator

    @staticmethod
    def chances(simulator: Simulator, depth: int, particles: int) -> list[Chance] | None:
        """Rollouts follow the mean, but the likeliest category is a poor stand-in for all of them."""
        if not simulator.world.draws_categories:
            return None
        return [Scenarios(simulator.seed + t, particles, fan_out=False) for t in range(depth)]

    def best_plan(self, previous: Array | None) -> Array:
        """The best plan (depth, width) found, starting from the rest of the `previous` step's."""
        layout = self.simulator.layout.action
        plans, values = self._evaluate(self._first_generation(previous))
        for _ in range(_GENERATIONS - 1 if previous is not None else 2 * _GENERATIONS):
            elite = plans[np.argsort(-values, kind="stable")[:_ELITE]]
            points = layout.to_unit(elite)
            offspring = points.mean(axis=0) + (points.std(axis=0) + 0.02) * self._smooth_noise(_POPULATION - _ELITE)
            offspring[0] = points.mean(axis=0)
            plans, values = self._evaluate(np.vstack([elite, self._plans(offspring)]))
        return self._polish(plans[values.argmax()])

    def _first_generation(self, previous: Array | None) -> Array:
        layout = self.simulator.layout.action
        wander = self._smooth_noise(_POPULATION)
        # Stretched past the cube, as the best action is often on its boundary.
        firsts = 1.1 * latin_hypercube(self.rng, _POPULATION, layout.width)[:, None] - 0.05
        points = firsts + 0.5 * (wander - wander[:, :1])
        if previous is not None:
            carried = layout.to_unit(previous[np.minimum(np.arange(self.depth) + 1, len(previous) - 1)])
            nearby = _POPULATION // 2 if self.depth > 1 else 1
            points[:nearby] = carried + np.linspace(0, 0.3, nearby)[:, None, None] * wander[:nearby]
        return np.vstack([self._plans(points), np.repeat(self.situation.feasible[:, None], self.depth, axis=1)])

    def _smooth_noise(self, count: int) -> Array:
        """Standard normals (count, depth, width) that change slowly along a plan, some more so than others."""
        noise = self.rng.standard_normal((count, self.depth, self.simulator.layout.action.width))
        persistence = self.rng.uniform(0.5, 1, (count, 1))
        for t in range(1, self.depth):
            noise[:, t] = persistence * noise[:, t - 1] + np.sqrt(1 - persistence**2) * noise[:, t]
        return noise

    def _plans(self, points: Array) -> Array:
        return self.simulator.layout.action.from_unit(points.reshape(-1, points.shape[-1])).reshape(points.shape)

    def _evaluate(self, plans: Array) -> tuple[Array, Array]:
        plans, rewards = self._rollout(plans)
        return plans, rewards.sum(axis=1)

    def _rollout(self, plans: Array) -> tuple[Array, Array]:
        chances = self.chances(self.simulator, self.depth, _PARTICLES)
        if chances is None:
            return self.simulator.rollout(self.situation, plans)
        followed, rewards = self.simulator.rollout(self.situation, np.repeat(plans, _PARTICLES, axis=0), chances)
        return followed[::_PARTICLES], rewards.reshape(len(plans), _PARTICLES, -1).mean(axis=1)

    def _polish(self, plan: Array) -> Array:
        """Improve the first action with the rest held fixed, which a search over whole plans does poorly."""
        layout = self.simulator.layout.action
        best = centre = plan[0]
        for _ in range(1 if layout.width == 1 else 2 if self.depth > 1 else 10):
            moves = self._moves(centre)
            tried, values = self._first_action_values(np.vstack([best, centre, moves]), plan[1:])
            if not values.argmax():
                if (centre == best).all():
                    break
                centre = best
                continue
            best, gains = tried[values.argmax()], values[2:] - values[1]
            # Each coordinate's best move, all made at once, ends the search sooner where they are independent.
            merits = np.where(moves != centre, gains[:, None], -np.inf)
            centre = np.where(merits.max(axis=0) > 0, moves[merits.argmax(axis=0), np.arange(layout.width)], centre)
            if self.simulator.constraints.has_rule:
                centre = best
        return np.vstack([best, plan[1:]])

    def _moves(self, action: Array) -> Array:
        """Neighbours (n, width) of an action, along each coordinate and, on a rule's edge, trading two."""
        layout = self.simulator.layout.action
        strides = np.maximum(_STRIDES[:, None] * layout.span, layout.whole)
        axes = np.eye(layout.width)
        # A wide action has more neighbours than one round can try, so each takes some of its coordinates.
        columns = self.rng.permutation(layout.width)[:_MOST_COLUMNS] if layout.width > _MOST_COLUMNS else slice(None)
        steps = (strides[:, None] * axes[columns]).reshape(-1, layout.width)
        moves = [action + steps, action - steps]
        for column in np.flatnonzero(layout.categorical & axes[columns].any(axis=0)):
            values = np.arange(layout.low[column], layout.high[column] + 1)
            moves.append(np.where(axes[column], values[:, None], action))
        if self.simulator.constraints.has_rule:
            up, down = axes[self.rng.integers(layout.width, size=(2, _MOST_MOVES))]
            moves.append(action + (up - down) * strides[self.rng.integers(3, len(strides), size=_MOST_MOVES)])
        return self.rng.permutation(np.unique(layout.clip(np.vstack(moves)), axis=0))[:_MOST_MOVES]

    def _first_action_values(self, firsts: Array, rest: Array) -> tuple[Array, Array]:
        """The permitted first actions and their values, with the first step's risk counted by sampling.

        The best order of a perishable good, for one, is a quantile of the demand and not its mean.
        """
        count = len(firsts)
        plans, rewards = self._rollout(np.hstack([firsts[:, None], np.tile(rest, (count, 1, 1))]))
        observations = np.tile(self.situation.observation, (count, 1))
        sampled = self.simulator.step(observations, plans[:, 0], Scenarios(self.simulator.seed, _SCENARIOS))
        # Rollouts that draw their outcomes have counted the chance of ending already.
        survival = (
            1 if self.simulator.world.draws_categories else 1 - sampled.terminated.reshape(count, -1).mean(axis=1)
        )
        return plans[:, 0], sampled.rewards.reshape(count, -1).mean(axis=1) + survival * rewards[:, 1:].sum(axis=1)


def latin_hypercube(rng: np.random.Generator, count: int, width: int) -> Array:
    """Points (count, width) of the unit cube, one in each of `count` slices of every coordinate."""
    slices = rng.permuted(np.tile(np.arange(count)[:, None], width), axis=0)
    return (slices + rng.uniform(0.25, 0.75, slices.shape)) / count
