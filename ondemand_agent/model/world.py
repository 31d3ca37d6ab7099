"""The world model: everything known and learned, as one step function on flat rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.bank import Bank
from ondemand_agent.model.blocks import Shares
from ondemand_agent.model.clocks import Clocks
from ondemand_agent.model.declarations import Declarations, Signal, known_column
from ondemand_agent.model.dynamics import LearnedTransition
from ondemand_agent.model.functions import UserFunction
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.process import Process
from ondemand_agent.model.regression import Regression
from ondemand_agent.model.sampling import AVERAGE, Chance, Scenarios
from ondemand_agent.model.training import Trainer


class SimulatedStep(NamedTuple):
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
    memory_range: Array  # The lowest and the highest value seen of each number remembered: (2, ·), or no rows.
    rest: Array  # The action's features before the first step.

    @classmethod
    def learn(cls, declarations: Declarations, experience: Experience, last: Self | None = None) -> Self:
        """The model of all of `experience`, warm-started from the `last` one."""
        clocks = Clocks.find(declarations.layout, experience, declarations.never_clocks)
        rest = declarations.memory.rest(experience)
        memories = declarations.memory.along(experience, rest)
        if not len(experience):
            return cls(declarations, experience, clocks, [], None, None, False, memories, rest)
        context = declarations.known_columns | clocks.ticking
        trainer = Trainer(experience, context, clocks.dates | declarations.date_columns, declarations.memory, memories)
        earlier = {} if last is None else {process.delta.quantity: process for process in last.flat}
        processes = []
        reward, termination = (None, None) if last is None else (last.reward, last.termination)
        for block, columns, knowledge, inputs in declarations.parts:
            columns = [column for column in columns if not context[column]]
            own = trainer.processes(block, columns, knowledge, inputs, declarations.caps.get(block.name), earlier)
            processes += [(inputs, own)] if own else []
        if isinstance(signal := declarations.reward, Signal):
            reward = trainer.signal(signal, experience.rewards, reward)
        if isinstance(signal := declarations.termination, Signal) and experience.terminated.any():
            ended = experience.terminated.astype(float)
            termination = trainer.signal(signal, ended, termination, needs_action=False)
        else:
            termination = None
        ends = np.array([memories.min(axis=0), memories.max(axis=0)])
        return cls(declarations, experience, clocks, processes, reward, termination, trainer.uses_action, ends, rest)

    def memory(self, experience: Experience, observation: Array) -> Array:
        """What is remembered at an observation after an `experience`, which may be some steps ahead of its own."""
        own, news = self.experience, slice(len(self.experience), None)
        parts = ("observations", "actions", "next_observations", "terminated")
        joined: Any = {part: np.concatenate([getattr(own, part), getattr(experience, part)[news]]) for part in parts}
        latest = replace(own, **joined, observed=experience.observed)
        if np.array_equal(observation[None], experience.next_observations[-1:]):  # Even a mistake joins up.
            observation = latest.next_observations[-1]
        return self.declarations.memory.at(latest, observation, self.rest)

    @cached_property
    def flat(self) -> list[Process]:
        """Every process, in the order of their outputs."""
        return [process for _, own in self.processes for process in own]

    @cached_property
    def transition_regressions(self) -> list[tuple[Inputs, Regression]]:
        return [(inputs, process.regression) for inputs, own in self.processes for process in own]

    @property
    def reward_regressions(self) -> list[tuple[Inputs, Regression]]:
        """One if the reward has been learned, and else none."""
        signal = self.declarations.reward
        return [(signal.inputs, self.reward)] if isinstance(signal, Signal) and self.reward else []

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

    @cached_property
    def remembered(self) -> Array:
        """The numbers of the memory (width,) that some model reads, or that those follow from."""
        fits = self.transition_regressions + self.reward_regressions
        read = [inputs.remembered(fit.used) for inputs, fit in fits]
        return self.declarations.memory.with_sources(np.concatenate([np.zeros(0, dtype=int), *read]))

    @property
    def can_end(self) -> bool:
        return self.termination is not None or isinstance(self.declarations.termination, UserFunction)

    @cached_property
    def untrained_blocks(self) -> list[str]:
        """Those that have no step to learn from yet. A multiset that was always empty needs none."""
        if not len(self.experience):
            parts = [block.label for block, _, _ in self.declarations.learned]
        else:
            needy = (p.delta.quantity for p in self.flat if not len(p.rows))
            parts = [quantity.block.label for quantity in needy if not isinstance(quantity, Shares)]
        return list(dict.fromkeys(parts))

    @property
    def untrained(self) -> list[str]:
        """Those blocks, and the reward if it has no step either."""
        has_reward = self.declarations.knows_reward or (self.reward and len(self.reward.data))
        return self.untrained_blocks if has_reward else [*self.untrained_blocks, "the reward"]

    def step(
        self,
        observations: Array,
        actions: Array,
        chance: Chance = AVERAGE,
        shifts: Array | None = None,
        with_sd: bool = True,
        given: Array | None = None,
        hazard_shifts: Array | None = None,
    ) -> SimulatedStep:
        """One step from each row. `shifts` (n, J + 1) moves each output by that many of its epistemic sds.

        `given` (n or 1, width) has the next values of the `Given` blocks, and NaN for all that stay as they are.
        `hazard_shifts` (n,) moves the chance of a learned ending likewise.
        """
        move = self.move(observations, actions, chance, shifts, with_sd, given)
        rewards, reward_sds = self.rewards(move[:3], chance, with_sd or shifts is not None)
        if shifts is not None:
            rewards = rewards + shifts[:, -1].repeat(len(rewards) // len(shifts)) * reward_sds
        hazards = self.hazards(move[:3], chance, hazard_shifts)
        return SimulatedStep(move.following, rewards, hazards, np.column_stack([move.sds, reward_sds]))

    def move(
        self,
        observations: Array,
        actions: Array,
        chance: Chance,
        shifts: Array | None,
        with_sd: bool,
        given: Array | None,
        teachable: bool = False,
    ) -> Move:
        """The transition of `step`, whose shifts are only by the doubt that is worth learning if `teachable`.

        Rows that carry the memory after the observation lead to rows that do.
        """
        copies = chance.count if isinstance(chance, Scenarios) and chance.fan_out else 1
        following, sds = self.dynamics.following(observations, actions, chance, copies, shifts, with_sd, teachable)
        if copies > 1:
            observations, actions, sds = (rows.T.repeat(copies, axis=1).T for rows in (observations, actions, sds))
            given = given if given is None or len(given) == 1 else given.repeat(copies, axis=0)
        if given is not None:
            np.copyto(following[:, : given.shape[1]], given, where=~np.isnan(given))
        rows = (observations, actions, following)
        self.declarations.fill_known(rows, chance)
        self.declarations.memory.advance(*rows)
        return Move(*rows, sds)

    def rewards(self, rows: tuple[Array, ...], chance: Chance = AVERAGE, with_sd: bool = True) -> tuple[Array, Array]:
        """The expected rewards (n,) of rows of observations, actions and next observations, and their sds."""
        source = self.declarations.reward
        if isinstance(source, UserFunction):
            return known_column(source, rows, chance), np.zeros(len(rows[0]))
        means, sds = Bank(self.reward_regressions).predict(rows, with_sd)
        return means[:, 0], sds[:, 0]

    def reward_errors(self, outcome: SimulatedStep, scenarios: Scenarios) -> Array:
        """Draws (n,) of how far a real reward falls from the expected one, for a run of scenarios."""
        if self.reward is None:
            return np.zeros(scenarios.count)
        noise = Noise([self.reward], [np.arange(rows := len(self.reward.data))], np.zeros((rows, 1)))
        return noise.errors(scenarios, outcome.rewards[:, None], outcome.sds[:, -1:])[0][0]

    def correlations(self, rows: tuple[Array, ...]) -> Array:
        """How each output's error, and last the hazard's, is correlated with its error at the first row: (n, J + 2)."""
        columns = []
        for inputs, own in self.processes:
            x = inputs(rows[:2])
            for process in own:
                columns += [process.regression.correlation(x)] * len(process.regression.scales.y_sd)
        for source, fit in (self.declarations.reward, self.reward), (self.declarations.termination, self.termination):
            ones = np.ones(len(rows[0]))
            columns.append(fit.correlation(source.inputs(rows)) if fit and isinstance(source, Signal) else ones)
        return np.column_stack(columns)

    @cached_property
    def programs(self) -> dict[Any, Any]:
        """What it has been compiled to, by the number of worlds and the action's limits."""
        return {}

    @cached_property
    def dynamics(self) -> LearnedTransition:
        return LearnedTransition(self.processes, self.clocks, self.declarations.caps, self.experience.observations)

    def hazards(self, rows: tuple[Array, ...], chance: Chance, shifts: Array | None = None) -> Array:
        """The chance (n,) that each step ends the episode. `shifts` has one number for each run of rows."""
        source = self.declarations.termination
        if isinstance(source, UserFunction):
            return known_column(source, rows, chance, flags=True).astype(float)
        if self.termination is None:
            return np.zeros(len(rows[0]))
        means, sds = Bank([(source.inputs, self.termination)]).predict(rows, with_sd=shifts is not None)
        errors = 0 if shifts is None else shifts.repeat(len(sds) // len(shifts)) * sds[:, 0]
        return (means[:, 0] + errors).clip(0, 1)
