"""The world model: everything known and learned, as one step function on flat rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array, Kind
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.bank import Bank
from ondemand_agent.model.blocks import Flags, Indicators, Quantity, Shares, assemble
from ondemand_agent.model.caps import capped_mean, whole_caps
from ondemand_agent.model.clocks import Clocks
from ondemand_agent.model.declarations import Declarations, Signal, known_column
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.lessons import Lessons
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.process import Process
from ondemand_agent.model.regression import Regression
from ondemand_agent.model.sampling import AVERAGE, Average, Chance, Independent, Scenarios


class Outcome(NamedTuple):
    following: Array  # (n, observation width)
    rewards: Array  # (n,), expected given `following`
    hazards: Array  # (n,): the chance that the step ended the episode
    sds: Array  # (n, J + 1): the epistemic sd of each of the J learned outputs, and of the reward


class Move(NamedTuple):
    """A step without its reward, which can wait until a rollout has a large batch of them."""

    observations: Array
    actions: Array
    following: Array
    sds: Array  # (n, J)


@dataclass(frozen=True, eq=False)
class World:
    declarations: Declarations
    experience: Experience
    clocks: Clocks
    processes: list[tuple[Inputs, list[Process]]] = field(repr=False)
    reward: Regression | None
    termination: Regression | None
    learns_from_actions: bool  # Whether trying other actions can teach it anything.

    @classmethod
    def learn(cls, declarations: Declarations, experience: Experience, last: Self | None = None) -> Self:
        """The model of all of `experience`, warm-started from the `last` one."""
        clocks = Clocks.find(declarations.layout, experience, declarations.never_clocks)
        if not len(experience):
            return cls(declarations, experience, clocks, [], None, None, False)
        context = declarations.known_columns | clocks.ticking
        lessons = Lessons(experience, context, clocks.dates | declarations.date_columns)
        earlier = {} if last is None else {process.delta.quantity: process for process in last.flat}
        processes = []
        reward, termination = (None, None) if last is None else (last.reward, last.termination)
        for block, columns, knowledge, inputs in declarations.parts:
            columns = [column for column in columns if not context[column]]
            own = lessons.processes(block, columns, knowledge, inputs, declarations.caps.get(block.name), earlier)
            processes += [(inputs, own)] if own else []
        if isinstance(signal := declarations.reward, Signal):
            reward = lessons.signal(signal, experience.rewards, reward)
        if isinstance(signal := declarations.termination, Signal) and experience.terminated.any():
            ended = experience.terminated.astype(float)
            termination = lessons.signal(signal, ended, termination)
        else:
            termination = None
        return cls(declarations, experience, clocks, processes, reward, termination, lessons.uses_action)

    @cached_property
    def flat(self) -> list[Process]:
        """Every process, in the order of their outputs."""
        return [process for _, own in self.processes for process in own]

    @cached_property
    def output_sd(self) -> Array:
        """How much each of the J learned outputs, and then the reward if it is learned, has varied: (J + 1,)."""
        reward = np.zeros(1) if self.reward is None else self.reward.scales.y_sd
        return np.concatenate([*(process.regression.scales.y_sd for process in self.flat), reward])

    @cached_property
    def feature_range(self) -> Array:
        """The lowest and the highest value seen of each of the observation's features: (2, features), or no rows."""
        rows = np.vstack([self.experience.observations, self.experience.next_observations])
        seen = self.declarations.layout.observation.features(rows)
        return np.array([seen.min(axis=0), seen.max(axis=0)]) if len(seen) else seen

    @property
    def can_end(self) -> bool:
        return self.termination is not None or isinstance(self.declarations.termination, UserFunction)

    @cached_property
    def draws_categories(self) -> bool:
        """Whether a category is left to chance, so that a mean step is only the likeliest one."""
        return any(process.delta.quantity.block.kind is Kind.CATEGORIES for process in self.flat) or any(
            known.function.samples and known.categorical.any() for known in self.declarations.known
        )

    @cached_property
    def untrained(self) -> list[str]:
        """The parts that have no step to learn from yet. A multiset that was always empty needs none."""
        if not len(self.experience):
            parts = [block.label for block, _, _ in self.declarations.learned]
        else:
            needy = (p.delta.quantity for p in self.flat if not len(p.rows))
            parts = [quantity.block.label for quantity in needy if not isinstance(quantity, Shares)]
        if not self.declarations.knows_reward and not (self.reward and len(self.reward.data)):
            parts.append("the reward")
        return list(dict.fromkeys(parts))

    def step(
        self,
        observations: Array,
        actions: Array,
        chance: Chance = AVERAGE,
        shifts: Array | None = None,
        with_sd: bool = True,
        given: Array | None = None,
    ) -> Outcome:
        """One step from each row. `shifts` (n, J + 1) moves each output by that many of its epistemic sds.

        `given` (n or 1, width) has the next values of the `Given` blocks, and NaN for all that stay as they are.
        """
        move = self.move(observations, actions, chance, shifts, with_sd, given)
        rewards, reward_sds = self.rewards(move[:3], chance, with_sd or shifts is not None)
        if shifts is not None:
            rewards = rewards + shifts[:, -1].repeat(len(rewards) // len(shifts)) * reward_sds
        return Outcome(move.following, rewards, self.hazards(move[:3], chance), np.column_stack([move.sds, reward_sds]))

    def move(
        self,
        observations: Array,
        actions: Array,
        chance: Chance,
        shifts: Array | None,
        with_sd: bool,
        given: Array | None,
    ) -> Move:
        """The transition of `step`."""
        with_sd = with_sd or shifts is not None or not isinstance(chance, Average)
        means, sds = self._bank.predict((observations, actions), with_sd)
        leans = np.zeros(means.shape) if shifts is None else shifts[:, :-1] * sds
        spread = None if isinstance(chance, Average) or not self.flat else self._noise.spread(means, sds)
        if isinstance(chance, Scenarios) and chance.fan_out:
            runs = np.arange(len(actions)).repeat(chance.count)
            observations, actions = observations[runs], actions[runs]
            means, leans, sds = means[runs], leans[runs], sds[runs]
            spread = None if spread is None else spread[runs]
            given = given if given is None or len(given) == 1 else given[runs]
        following = self._following(observations, actions, means, leans, sds, spread, chance)
        if given is not None:
            following = np.where(np.isnan(given), following, given)
        rows = (observations, actions, following)
        for known in self.declarations.known:
            following[:, known.columns] = known(rows, chance)
        return Move(*rows, sds)

    def rewards(self, rows: tuple[Array, ...], chance: Chance = AVERAGE, with_sd: bool = True) -> tuple[Array, Array]:
        """The expected rewards (n,) of rows of observations, actions and next observations, and their sds."""
        source = self.declarations.reward
        if isinstance(source, UserFunction):
            return known_column(source, rows, chance), np.zeros(len(rows[0]))
        assert self.reward is not None
        means, sds = self.reward.predict_from(source.inputs, rows, with_sd)
        return means[:, 0], sds[:, 0]

    def reward_errors(self, outcome: Outcome, scenarios: Scenarios) -> Array:
        """Draws (n,) of how far a real reward falls from the expected one, for a run of scenarios."""
        if self.reward is None:
            return np.zeros(scenarios.count)
        noise = Noise([self.reward], [np.arange(len(self.reward.data))])
        spread = noise.spread(outcome.rewards[:, None], outcome.sds[:, -1:])
        return noise.errors(scenarios.normals(scenarios.count, 1), spread, outcome.sds[:, -1:])[:, 0]

    def correlations(self, rows: tuple[Array, ...]) -> Array:
        """How each output's error (n, J + 1) at each row is correlated with its error at the first row."""
        columns = []
        for inputs, own in self.processes:
            x = inputs(rows[:2])
            for process in own:
                columns += [process.regression.correlation(x)] * len(process.regression.scales.y_sd)
        source = self.declarations.reward
        if isinstance(source, UserFunction) or self.reward is None:
            return np.column_stack([*columns, np.ones(len(rows[0]))])
        return np.column_stack([*columns, self.reward.correlation(source.inputs(rows))])

    @cached_property
    def _noise(self) -> Noise:
        return Noise([process.regression for process in self.flat], [process.rows for process in self.flat])

    @cached_property
    def _bank(self) -> Bank:
        return Bank([(inputs, process.regression) for inputs, own in self.processes for process in own])

    def hazards(self, rows: tuple[Array, ...], chance: Chance) -> Array:
        """The chance (n,) that each step ends the episode."""
        source = self.declarations.termination
        if isinstance(source, UserFunction):
            return known_column(source, rows, chance, flags=True).astype(float)
        if self.termination is None:
            return np.zeros(len(rows[0]))
        return self.termination.predict_from(source.inputs, rows, with_sd=False)[0][:, 0].clip(0, 1)

    def _following(
        self,
        observations: Array,
        actions: Array,
        means: Array,
        leans: Array,
        sds: Array,
        spread: Array | None,
        chance: Chance,
    ) -> Array:
        outputs, normals = means + leans, None
        if spread is not None and not isinstance(chance, Average):
            normals = self._noise.correlate(chance.normals(*outputs.shape), isinstance(chance, Scenarios))
            errors = self._noise.errors(normals, spread, sds)
            normals = np.tile(normals, (len(outputs) // len(normals), 1))
        values: dict[Quantity, Array] = {}
        picks: dict[Quantity, Array] = {}
        caps = {name: cap((observations, actions)) for name, cap in self.declarations.caps.items()}
        end = 0
        for process in self.flat:
            quantity = process.delta.quantity
            own = slice(end, end := end + len(process.regression.scales.y_sd))
            output, variances = outputs[:, own], np.zeros(())
            if normals is None and process.delta.sign:
                variances = process.regression.held_out.noise_sd**2
            elif normals is not None and isinstance(quantity, Indicators | Flags):
                picks[quantity] = normals[:, own]
            elif normals is not None:
                output = output + errors[:, own]
            if normals is not None and isinstance(quantity, Indicators):
                values[quantity] = _chances(process, observations, means[:, own], leans[:, own], sds[:, own])
            else:
                values[quantity] = process.delta.values(observations, output, variances)
            if caps and (cap := caps.get(quantity.block.name)) is not None:
                cap = cap[:, np.array(quantity.columns) - quantity.block.columns.start]
                if normals is None:
                    values[quantity] = capped_mean(process.delta, observations, output, process.regression, cap)
                else:
                    whole = quantity.block.whole and isinstance(chance, Independent)
                    values[quantity] = np.minimum(values[quantity], whole_caps(cap) if whole else cap)
        following = self.clocks.advance(observations)
        assemble(values, following, picks, chance.rng if isinstance(chance, Independent) else None)
        return following


def _chances(process: Process, observations: Array, means: Array, leans: Array, sds: Array) -> Array:
    """Of each of a category's values. As under a Dirichlet prior, the prior variance that is left goes to all alike.

    Optimism comes after that, or it would be lost just where least is known.
    """
    unknown = np.minimum(sds / process.regression.scales.y_sd, 1).mean(axis=1, keepdims=True) ** 2
    likely = process.delta.values(observations, means)
    return process.delta.quantity.nearest(likely + unknown * (1 / means.shape[1] - likely) + leans)
