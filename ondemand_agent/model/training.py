"""Fitting each learned part to the steps that can teach it.

A gap in an output drops that step for that output alone. A gap in an input was filled with a guess, and the step counts
unless other plausible guesses would move its error by more than the noise does.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ondemand_agent.data.encoding import Array, Block
from ondemand_agent.data.experience import Experience
from ondemand_agent.model.blocks import Quantity, quantities_of
from ondemand_agent.model.caps import Cap
from ondemand_agent.model.declarations import Signal
from ondemand_agent.model.inputs import Dated, Design, Inputs
from ondemand_agent.model.knowledge import Learned
from ondemand_agent.model.memory import Memory
from ondemand_agent.model.process import Fitter, Process
from ondemand_agent.model.regression import Regression, Sample
from ondemand_agent.model.scaling import SURPRISE, spans
from ondemand_agent.model.series import SeriesFitter, SeriesModel
from ondemand_agent.model.shape import Shape

_GUESSES = np.array([0.1, 0.35, 0.65, 0.9])  # Quantiles of the recorded values.
_MOST_SERIES_APART = 12  # A series is quick to fit, and better with features of its own. Wider blocks share theirs.
_LEAST_JUDGED = 32  # With fewer steps, the first ones cannot be spared.
_SLIGHT = 0.01  # What is left of a guess that no longer matters.
_SPARE_ROWS = 4  # How many more complete steps than inputs it takes to judge what a gap may hide.


@dataclass(eq=False)
class Trainer:
    experience: Experience
    context: Array  # (observation width,): the columns that are known or tick
    dates: Array  # (observation width,)
    memory: Memory
    memories: Array  # (n, ·): before each step
    _designs: dict[Inputs, Design] = field(default_factory=dict)

    @property
    def uses_action(self) -> bool:
        """Whether any part so far has the action for an input."""
        return any(design.uses_action for design in self._designs.values())

    def processes(
        self,
        block: Block,
        columns: list[int],
        knowledge: Learned,
        inputs: Inputs,
        cap: Cap | None,
        earlier: Mapping[Quantity, Process],
    ) -> list[Process]:
        """The processes of a block's `columns`, each warm-started from its `earlier` one."""
        experience, design = self.experience, self._design(inputs)
        make: Callable[..., Fitter] = Fitter
        alike, apart = cap is None, set[int]()
        if isinstance(inputs, Dated):
            make = partial(SeriesFitter, SeriesModel(design.columns, dict(inputs.prior)))
            alike, apart = False, set(columns if len(columns) <= _MOST_SERIES_APART else ())
        capped = cap and cap.reached(experience)
        fitter = partial(make, knowledge=knowledge, design=design, experience=experience, capped=capped)

        def fit(quantity: Quantity, usable: Array | float, last: Process | None) -> Process:
            judge = last or fitter(quantity, usable).fit(None)
            weights = self._credence(inputs, judge.regression)
            return fitter(quantity, usable * weights).fit(judge) if last or np.ndim(weights) else judge

        if (missing := experience.missing) is None:
            return [fit(q, 1.0, earlier.get(q)) for q in quantities_of(block, columns, apart, alike)]
        others = self._other_inputs(inputs)

        def screened(quantity: Quantity) -> Process:
            last, gaps = earlier.get(quantity), np.asarray(missing[:, :, quantity.columns].any(axis=2))
            usable = ~gaps[:, 1] & ~np.isnan(design.x).any(axis=1)
            if (complete := _complete(usable & ~gaps[:, 0], usable, design, others)) is not None:
                judge = last if last and last.screened else fitter(quantity, complete).fit(None)

                def outputs(guess: Experience) -> Array:
                    return judge.delta.outputs(guess.observations, experience.next_observations)

                usable, last = self._harmless(usable, complete, judge.regression, others, outputs), judge
            return replace(fit(quantity, usable, last), screened=complete is not None)

        gaps = missing[:, 1, columns]
        apart |= set(np.compress((gaps != gaps.all(axis=1, keepdims=True)).any(axis=0), columns))
        return list(map(screened, quantities_of(block, columns, apart, alike)))

    def signal(self, signal: Signal, values: Array, last: Regression | None, needs_action: bool = True) -> Regression:
        """The regression of the reward or the termination, whose `values` (n,) are NaN where not recorded.

        Unless it `needs_action`, the mean action stands in where none was recorded.
        """
        design = self._design(signal.inputs)
        if not needs_action:
            means = np.nansum(design.x, axis=0) / np.maximum((~np.isnan(design.x)).sum(axis=0), 1)
            design = design._replace(x=np.where(np.isnan(design.x), means, design.x))

        def learn(weights: Array, last: Regression | None = last) -> Regression:
            y = values[rows := np.flatnonzero(weights), None]
            surprise = SURPRISE * spans(y, np.zeros(1), 1)
            sample = Sample(
                design.at(rows), y, 1.0 * weights[rows], design.roles, design.widths, surprise, output="signal"
            )
            sample = sample._replace(shape=Shape(design.directions, np.zeros_like(design.roles.action)))
            if last is None or last.is_stale(sample):
                return Regression.fit(signal.model, sample, last)
            return last.updated(sample)

        usable = ~np.isnan(design.x).any(axis=1) & ~np.isnan(values)
        if self.experience.missing is not None:
            others = self._other_inputs(signal.inputs)
            if (complete := _complete(usable, usable, design, others)) is not None:
                judge = last if last and len(last.data) >= design.present.sum() + _SPARE_ROWS else learn(complete)
                usable = self._harmless(usable, complete, judge, others, lambda _: values[:, None])
        judge = last or learn(usable)
        weights = self._credence(signal.inputs, judge)
        return learn(usable * weights, judge) if last or np.ndim(weights) else judge

    def _credence(self, inputs: Inputs, judge: Regression) -> Array | float:
        """The weight (n,) of each step, whose noise has the effect of the doubt about its memory added."""
        if len(judge.data) < _LEAST_JUDGED or isinstance(inputs, Dated) or not len(inputs.remembered(judge.used)):
            return 1.0
        experience, weights = self.experience, np.ones(len(self.experience))
        rows = (self._doubts > _SLIGHT * self._doubts.max(axis=0)).any(axis=1)
        states = np.hstack([experience.observations[rows], self.memories[rows]])
        doubts = np.pad(self._doubts[rows], ((0, 0), (self.memory.start, 0)))
        rest = experience.actions[rows], experience.next_observations[rows]
        low, high = (judge.predict(inputs((states + side * doubts, *rest)), with_sd=False)[0] for side in (-1, 1))
        weights[rows] /= 1 + (((high - low) / 2 / judge.held_out.noise_sd) ** 2).mean(axis=1)
        return weights

    @cached_property
    def _doubts(self) -> Array:
        return self.memory.doubts(self.experience, self.memories)

    def _design(self, inputs: Inputs) -> Design:
        if inputs not in self._designs:
            self._designs[inputs] = self._design_on(inputs, self.experience)
        return self._designs[inputs]

    def _design_on(self, inputs: Inputs, experience: Experience) -> Design:
        states = np.hstack([experience.observations, self.memories])
        return inputs.design(replace(experience, observations=states), self.context, self.dates)

    @cached_property
    def _guesses(self) -> list[Experience]:
        """The experience with its gaps filled in other plausible ways."""
        experience, missing = self.experience, self.experience.missing
        assert missing is not None
        values = np.stack([experience.observations, experience.next_observations], axis=1)
        guesses = np.repeat(values[None], len(_GUESSES), axis=0)
        for column in np.flatnonzero(missing.any(axis=(0, 1)) & ~missing.all(axis=(0, 1))):
            own, gaps = values[..., column], missing[..., column]
            # In an order of its own, lest the effects of two columns cancel.
            quantiles = np.quantile(own[~gaps], np.roll(_GUESSES, column), method="nearest")
            guesses[..., column] = np.where(gaps, quantiles[:, None, None], own)
        return [replace(experience, observations=each[:, 0], next_observations=each[:, 1]) for each in guesses]

    def _other_inputs(self, inputs: Inputs) -> list[Array]:
        return [self._design_on(inputs, guess).x for guess in self._guesses]

    def _harmless(
        self,
        usable: Array,
        complete: Array,
        judge: Regression,
        others: list[Array],
        outputs: Callable[[Experience], Array],
    ) -> Array:
        """The `complete` steps (n,), and those other `usable` ones whose errors hardly depend on the guesses."""
        rows, harmless = usable & ~complete, complete.copy()
        errors = [
            outputs(guess)[rows] - judge.predict(x[rows], with_sd=False)[0]
            for guess, x in zip(self._guesses, others, strict=True)
        ]
        harmless[rows] = (np.var(errors, axis=0) / judge.held_out.noise_sd**2).mean(axis=1) <= 1
        return harmless


def _complete(candidates: Array, usable: Array, design: Design, others: list[Array]) -> Array | None:
    """The `candidates` (n,) whose inputs hold no guess. `None` if that is all the `usable` steps, or too few."""
    complete = candidates & np.all([other == design.x for other in others], axis=(0, 2))
    return complete if design.present.sum() + _SPARE_ROWS <= complete.sum() < usable.sum() else None
