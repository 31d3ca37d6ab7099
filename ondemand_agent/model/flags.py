"""The default model of a block of yes-or-no flags: a law that they all obey, and each one's departure from it.

The law's inputs are a flag's own value, its neighbours', and those in its place in other blocks and in the action. So
one step teaches it as much as there are flags. If they have nothing in common, the departures learn it all.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp.mixture import Mixture
from ondemand_agent.model.gp.terms import FIRST, SECOND, Functions
from ondemand_agent.model.inputs import Design
from ondemand_agent.model.protocol import Belief, Data, InputRoles


@dataclass(frozen=True, eq=False)
class FlagsBelief:
    places: Array
    law: Mixture
    departures: Mixture

    @property
    def used(self) -> Array:
        return np.union1d(self.departures.used, self.places[:, self.law.used])

    def predict(self, x: Array) -> tuple[Array, Array]:
        return self.predict_at(self.departures.data.unscaled(x))

    def predict_at(self, inputs: Array) -> tuple[Array, Array]:
        law, law_sd = np.reshape(self.law.predict_at(_gathered(inputs, self.places)), (2, len(inputs), -1))
        departure, departure_sd = self.departures.predict_at(inputs)
        return law + departure, np.hypot(law_sd, departure_sd)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        means, sds, noise = self.departures.held_out(count)
        law = self.law.mean_at(self.law.data.inputs[len(self.law.data) - means.size :])
        return means + law.reshape(means.shape), sds, noise

    def functions(self, centre: Array, scale: Array, worlds: int, seed: int) -> Functions:
        """The departures, and a copy of the law for each flag that reads the inputs in its place."""
        own, law = self.departures.functions(centre, scale, worlds, seed), self.law.functions(0, scale[0], worlds, seed)
        terms, inputs = np.tile(law.terms, (own.outputs, 1, 1, 1)), np.s_[..., FIRST : SECOND + 1]
        terms[inputs] = self.places[:, law.terms[inputs].astype(int)]
        spans = law.spans + np.outer(np.arange(own.outputs), [0, 1, 0])[:, None] + [own.weights.shape[1], 0, 0]
        return own._replace(
            terms=np.concatenate([own.terms, *terms]),
            spans=np.concatenate([own.spans, *spans]),
            weights=np.hstack([own.weights, law.weights]),
        )


@dataclass(frozen=True, eq=False)
class FlagsModel:
    places: Array  # (k, ·): the inputs that the law reads for each flag, with the flag's own first

    @classmethod
    def of(cls, design: Design, own: Array) -> Self:
        """For the flags that are these inputs (k,). A choice among the flags may have a few more, at either end."""
        rows = [own, *(np.roll(own, side) for side in (1, -1)[: len(own) - 1])]
        for block in np.setdiff1d(design.blocks, [0, design.blocks[own[0]]]):
            inputs = np.flatnonzero(design.blocks == block)
            spare = len(inputs) % len(own)
            for start in sorted({0, spare}) if not spare or design.roles.action[inputs[0]] else ():
                rows += [*inputs[start : start + len(inputs) - spare].reshape(-1, len(own))]
        return cls(np.array(rows).T)

    def fit(self, data: Data, previous: Belief | None) -> Belief:
        last, first = previous if isinstance(previous, FlagsBelief) else None, self.places[0]
        inputs, place = _gathered(data.inputs, self.places), np.arange(len(first))
        is_flag = data.roles.categorical[first] | np.isin(inputs, [0, 1]).all(axis=0)
        roles = InputRoles.plain(data.roles.action[first])._replace(own=place == 0, categorical=is_flag)
        rows = Data(inputs, data.y.reshape(-1, 1), np.ones(len(inputs)), roles, data.centre[first], data.span[first])
        law = Mixture.fit(replace(rows, rounding=data.rounding), last.law if last else None)
        rest = replace(data, y=data.y - law.mean_at(inputs).reshape(data.y.shape))
        return FlagsBelief(self.places, law, Mixture.fit(rest, last.departures if last else None))


def _gathered(inputs: Array, places: Array) -> Array:
    """The law's inputs (n k, ·), for each flag in each row."""
    return inputs[:, places].reshape(-1, places.shape[1])
