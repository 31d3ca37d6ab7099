"""The world model: everything known and learned, as one step function on flat rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.blocks import Indicators, Quantity, Shares, assemble, quantities_of
from ondemand_agent.model.clocks import Clocks
from ondemand_agent.model.data import Data
from ondemand_agent.model.declarations import Declarations, known_column
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.process import Process
from ondemand_agent.model.regression import Regression, Sample
from ondemand_agent.model.sampling import AVERAGE, Average, Chance, Independent, Scenarios
from ondemand_agent.model.scaling import spans


class Outcome(NamedTuple):
    following: Array  # (n, observation width)
    rewards: Array  # (n,), expected given `following`
    terminated: Array  # (n,)
    doubts: Array  # (n, J + 1): the posterior sd of each of the J learned outputs, and of the reward


@dataclass(frozen=True, eq=False)
class World:
    declarations: Declarations
    experience: Experience
    clocks: Clocks
    processes: list[tuple[Inputs, list[Process]]] = field(repr=False)
    reward: Regression | None
    learns_from_actions: bool  # Whether trying other actions can teach it anything.

    @classmethod
    def learn(cls, declarations: Declarations, experience: Experience, last: Self | None = None) -> Self:
        """The model of all of `experience`, warm-started from the `last` one."""
        clocks = Clocks.find(declarations.layout, experience)
        context = declarations.known_columns | clocks.ticking
        earlier = {} if last is None else {process.delta.quantity: process for process in last.flat}
        processes, reward, uses_action = [], None, False
        for block, knowledge, inputs in declarations.learned:
            columns = [column for column in range(block.columns.start, block.columns.stop) if not context[column]]
            if len(experience):
                design = inputs.design(experience, context, clocks.dates)
                uses_action |= design.uses_action
                quantities = quantities_of(block, columns)
                own = [Process.learn(q, knowledge, design, experience, earlier.get(q)) for q in quantities]
                processes += [(inputs, own)] if own else []
        if not isinstance(declarations.reward, UserFunction) and len(experience):
            design = declarations.reward.design(experience, context, clocks.dates)
            uses_action |= design.uses_action
            rows = ~np.isnan(design.x).any(axis=1) & ~np.isnan(experience.rewards)
            y = experience.rewards[rows, None]
            sample = Sample(Data.unweighted(design.x[rows], y), design.roles, design.widths, spans(y, np.zeros(1), 1))
            reward = _learn_reward(sample, None if last is None else last.reward)
        return cls(declarations, experience, clocks, processes, reward, uses_action)

    @cached_property
    def flat(self) -> list[Process]:
        """Every process, in the order of their outputs."""
        return [process for _, own in self.processes for process in own]

    @cached_property
    def output_sd(self) -> Array:
        """How much each of the J learned outputs, and then the reward if it is learned, has varied: (J + 1,)."""
        reward = np.zeros(1) if self.reward is None else self.reward.scales.y_sd
        return np.concatenate([*(process.regression.scales.y_sd for process in self.flat), reward])

    @property
    def most_inputs(self) -> int:
        """How many inputs the widest of the learned models has."""
        regressions = [*(process.regression for process in self.flat), self.reward]
        return max((len(regression.scales.x_span) for regression in regressions if regression), default=0)

    @property
    def draws_categories(self) -> bool:
        """Whether a category or the termination is left to chance, so that a mean step is only the likeliest one."""
        termination = self.declarations.termination
        return (
            any(isinstance(process.delta.quantity, Indicators) for process in self.flat)
            or any(known.function.samples and known.categorical.any() for known in self.declarations.known)
            or (termination is not None and termination.samples)
        )

    @cached_property
    def untrained(self) -> list[str]:
        """The parts that have no step to learn from yet. A multiset that was always empty needs none."""
        if not len(self.experience):
            parts = [block.label for block, _, _ in self.declarations.learned]
        else:
            needy = (p.delta.quantity for p in self.flat if not len(p.rows))
            parts = [quantity.block.label for quantity in needy if not isinstance(quantity, Shares)]
        if not self.declarations.knows_reward and not (self.reward and self.reward.fitted_at):
            parts.append("the reward")
        return list(dict.fromkeys(parts))

    def step(
        self, observations: Array, actions: Array, chance: Chance = AVERAGE, shifts: Array | None = None
    ) -> Outcome:
        """One step from each row. `shifts` (n, J + 1) moves each output by that many of its doubts."""
        means, doubts = self._predict((observations, actions))
        outputs = means if shifts is None else means + shifts[:, :-1] * doubts
        spread = None if isinstance(chance, Average) or not self.flat else self._noise.spread(means, doubts)
        if isinstance(chance, Scenarios) and chance.fan_out:
            runs = np.repeat(np.arange(len(actions)), chance.count)
            observations, actions, outputs, doubts = observations[runs], actions[runs], outputs[runs], doubts[runs]
            spread, shifts = (None if values is None else values[runs] for values in (spread, shifts))
        following = self._following(observations, actions, outputs, spread, chance)
        rows = (observations, actions, following)
        rewards, reward_doubts = self.rewards(rows, chance)
        if shifts is not None:
            rewards = rewards + shifts[:, -1] * reward_doubts
        termination = self.declarations.termination
        ended = np.zeros(len(rewards)) if termination is None else known_column(termination, rows, chance, flags=True)
        return Outcome(following, rewards, ended >= 0.5, np.column_stack([doubts, reward_doubts]))

    def rewards(self, rows: tuple[Array, ...], chance: Chance = AVERAGE) -> tuple[Array, Array]:
        """The expected rewards (n,) of rows of observations, actions and next observations, and their doubts."""
        source = self.declarations.reward
        if isinstance(source, UserFunction):
            return known_column(source, rows, chance), np.zeros(len(rows[0]))
        assert self.reward is not None
        means, doubts = self.reward.predict(source(rows))
        return means[:, 0], doubts[:, 0]

    def reward_errors(self, outcome: Outcome, scenarios: Scenarios) -> Array:
        """Draws (n,) of how far a real reward falls from the expected one, for a run of scenarios."""
        if self.reward is None:
            return np.zeros(scenarios.count)
        noise = Noise([self.reward], [np.arange(len(self.reward.posterior.data))])
        spread = noise.spread(outcome.rewards[:, None], outcome.doubts[:, -1:])
        return (spread * scenarios.normals(scenarios.count, 1))[:, 0]

    def correlations(self, rows: tuple[Array, ...]) -> Array:
        """How each doubt (n, J + 1) at each row is correlated with the same doubt at the first row."""
        columns = []
        for inputs, own in self.processes:
            x = inputs(rows[:2])
            for process in own:
                columns += [process.regression.correlation(x)] * len(process.regression.scales.y_sd)
        source = self.declarations.reward
        if isinstance(source, UserFunction) or self.reward is None:
            return np.column_stack([*columns, np.ones(len(rows[0]))])
        return np.column_stack([*columns, self.reward.correlation(source(rows))])

    @cached_property
    def _noise(self) -> Noise:
        return Noise([process.regression for process in self.flat], [process.rows for process in self.flat])

    def _predict(self, rows: tuple[Array, ...]) -> tuple[Array, Array]:
        predictions = [(np.zeros((len(rows[0]), 0)),) * 2]
        for inputs, own in self.processes:
            x = inputs(rows)
            predictions += [process.regression.predict(x) for process in own]
        means, doubts = zip(*predictions, strict=True)
        return np.hstack(means), np.hstack(doubts)

    def _following(
        self, observations: Array, actions: Array, outputs: Array, spread: Array | None, chance: Chance
    ) -> Array:
        normals = None
        if spread is not None and not isinstance(chance, Average):
            normals = self._noise.correlate(chance.normals(*outputs.shape))
            normals = np.tile(normals, (len(outputs) // len(normals), 1))
            errors = spread * normals
        values: dict[Quantity, Array] = {}
        picks: dict[Quantity, Array] = {}
        end = 0
        for process in self.flat:
            quantity = process.delta.quantity
            own = slice(end, end := end + len(process.regression.scales.y_sd))
            output = outputs[:, own]
            if normals is not None and isinstance(quantity, Indicators):
                picks[quantity] = normals[:, own.stop - 1]
            elif normals is not None:
                output = output + errors[:, own]
            values[quantity] = process.delta.values(observations, output)
        following = self.clocks.advance(observations)
        assemble(values, following, picks, chance.rng if isinstance(chance, Independent) else None)
        for known in self.declarations.known:
            following[:, known.columns] = known((observations, actions), chance)
        return following


def _learn_reward(sample: Sample, last: Regression | None) -> Regression:
    if last is None:
        return Regression.fit(sample).refined()
    if not last.is_stale(sample):
        return last.conditioned(sample)
    return Regression.fit(sample, last.posterior.kernel, restart=True).refined()
