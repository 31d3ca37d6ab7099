"""Plans, and the random ways in which a search makes new ones.

A plan is a sequence of actions with linear feedback, u(t) = offsets[t] + gains @ (observation(t) - origin).
The feedback keeps an unstable system on course, and lets a few numbers describe a long plan.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ondemand_agent.data.encoding import ActionLayout, Array

_MUTATION_SIZES = (0.01, 0.5)  # In action ranges. Each range here is drawn from on a logarithmic scale.
_GAIN_SIZES = (0.3, 10.0)  # In action ranges for each span of an observation's number.
_STEP_SIZES = (0.2, 1.5)  # In the elite's own spread.


class Plan(NamedTuple):
    offsets: Array  # (depth, action width)
    gains: Array  # (action width, observation width)
    origin: Array  # (observation width,)

    def advanced(self, observation: Array, depth: int) -> "Plan":
        """What is left of it after a step, held at its end to be `depth` long, from a new origin."""
        offsets = self.offsets[np.minimum(np.arange(depth) + 1, len(self.offsets) - 1)]
        return Plan(offsets + self.gains @ (observation - self.origin), self.gains, observation)


class Plans(NamedTuple):
    """n plans with one origin."""

    offsets: Array  # (n, depth, action width)
    gains: Array  # (n, action width, observation width)

    @classmethod
    def starting_with(cls, firsts: Array, offsets: Array, gains: Array) -> "Plans":
        """One plan, once for each of the first actions (n, width)."""
        rest = np.tile(offsets[1:], (len(firsts), 1, 1))
        return cls(np.concatenate([firsts[:, None], rest], axis=1), np.tile(gains, (len(firsts), 1, 1)))

    def joined(self, *others: "Plans") -> "Plans":
        return Plans(*map(np.concatenate, zip(self, *others, strict=True)))

    def chosen(self, rows: Array | slice) -> "Plans":
        return Plans(self.offsets[rows], self.gains[rows])


@dataclass(frozen=True, eq=False)
class Variation:
    layout: ActionLayout
    depth: int
    spans: Array  # (observation width,): each number's typical range. Where it is 0, gains are left as they are.
    rng: np.random.Generator

    def fresh(self, count: int) -> Plans:
        """Plans that are spread over the first action, some constant and some wandering, half with feedback."""
        # Stretched past the cube, as the best action is often on its boundary.
        firsts = 1.1 * latin_hypercube(self.rng, count, self.layout.width)[:, None] - 0.05
        wander = self._smooth_noise(count)
        points = firsts + self.rng.choice([0, 0.2, 0.5], (count, 1, 1)) * (wander - wander[:, :1])
        gains = self._gains(count) * self._sizes(_GAIN_SIZES, count) * (np.arange(count) % 2)[:, None, None]
        return Plans(self.layout.origin + points * self.layout.extent, gains)

    def crossed(self, plans: Plans, others: Plans) -> Plans:
        """The `plans`, with all of their coordinates or just one taken from the `others`."""
        taken = self._coordinates(len(others.offsets))
        gains = np.where(taken.swapaxes(1, 2), others.gains, plans.gains)
        return Plans(np.where(taken, others.offsets, plans.offsets), gains)

    def mutated(self, plans: Plans, count: int) -> Plans:
        """Each mutant changes the offsets, the gains or both, by a size of its own."""
        sizes = self._sizes(_MUTATION_SIZES, count)
        kinds = self.rng.integers(3 if self.spans.any() else 1, size=(count, 1, 1))
        moves = sizes * self._smooth_noise(count) * self.layout.extent
        turns = (
            2 * sizes * (self._gains(count) + plans.gains * self.rng.standard_normal((count, *plans.gains.shape[1:])))
        )
        return self.crossed(plans, Plans(plans.offsets + (kinds != 1) * moves, plans.gains + (kinds != 0) * turns))

    def offspring(self, elite: Plans, count: int) -> Plans:
        """The best of the `elite`, which comes first; their mean; steps along their differences; and mutants."""
        half, size = count // 2, len(elite.offsets)
        mixes = self.rng.standard_normal((half, size)) / size**0.5 * self._sizes(_STEP_SIZES, half)[:, 0]
        mixes += np.eye(size)[self.rng.integers(2, size=half)] - mixes.mean(axis=1, keepdims=True)
        mixes[0], mixes[1] = np.eye(size)[0], 1 / size
        # Without feedback, an action beyond its bound would only hide from further mutations.
        clipped = elite.offsets.clip(self.layout.low, self.layout.high)
        elite = elite._replace(offsets=np.where(np.abs(elite.gains).sum(axis=2)[:, None] > 0, elite.offsets, clipped))
        parents = self.rng.integers(size // 2, size=half) * self.rng.integers(2, size=half)
        mixed = Plans(*(np.tensordot(mixes, part, 1) for part in elite))
        return mixed.joined(self.mutated(elite.chosen(parents), half))

    def _coordinates(self, count: int) -> Array:
        """Masks (count, 1, width) of all the coordinates or of just one, which spares what the rest achieve."""
        one = np.arange(self.layout.width) == self.rng.integers(self.layout.width, size=(count, 1, 1))
        return one | (self.rng.random((count, 1, 1)) < 0.5)

    def _sizes(self, ends: tuple[float, float], count: int) -> Array:
        return np.exp(self.rng.uniform(np.log(ends[0]), np.log(ends[1]), (count, 1, 1)))

    def _gains(self, count: int) -> Array:
        """Gains that move an action across its range as the observation crosses its own. Half of the entries are 0."""
        shape = (count, self.layout.width, len(self.spans))
        scale = self.layout.extent[:, None] / np.where(self.spans > 0, self.spans, np.inf)
        return self.rng.standard_normal(shape) * (self.rng.random(shape) < 0.5) * scale

    def _smooth_noise(self, count: int) -> Array:
        """Normals (count, depth, width) that are correlated over anything from one step to the whole plan."""
        times = np.arange(self.depth) / self._sizes((1, 4 * self.depth), count)[:, 0]
        share, before = np.modf(times + self.rng.random((count, 1)))
        knots = self.rng.standard_normal((count, self.depth + 2, self.layout.width))
        left, right = (knots[np.arange(count)[:, None], before.astype(int) + side] for side in (0, 1))
        # Half of them fade, and so leave the plan's end as it is.
        envelope = np.exp(-times * self.rng.integers(2, size=(count, 1)) / 2)
        return (left + share[..., None] * (right - left)) * envelope[..., None]


def latin_hypercube(rng: np.random.Generator, count: int, width: int) -> Array:
    """Points (count, width) of the unit cube, one in each of `count` slices of every coordinate."""
    slices = rng.permuted(np.tile(np.arange(count)[:, None], width), axis=0)
    return (slices + rng.uniform(0.25, 0.75, slices.shape)) / count
