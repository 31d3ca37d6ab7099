"""The default model of many yes-or-no flags: a law that they all obey, and each one's departure from it.

The law's inputs are a flag's own value, the share of all that are set and, where the action has a whole number of
coordinates for each flag, those in the flag's place. So one step teaches it as much as there are flags. If the flags
have nothing in common the law stays flat, and the departures learn the rest.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.gp import GaussianProcess
from ondemand_agent.model.protocol import Belief, Data, InputRoles


@dataclass(frozen=True, eq=False)
class FlagsBelief:
    data: Data
    lawful: Array  # (n, k): what the law expects of each row
    law: Any
    departures: Any

    def predict(self, x: Array) -> tuple[Array, Array]:
        # On a mean step a flag may be a fraction, which is its chance of being set.
        situations = _situations(x, self.data)
        chance, (others, places) = situations[:, 0] + 0.5, _distinct(situations[:, 1:])
        unset, is_set = (np.hstack(self.law.predict(np.insert(others, 0, own, axis=1))).T for own in (-0.5, 0.5))
        mean, sd = (unset[:, places] + chance * (is_set - unset)[:, places]).reshape(2, len(x), -1)
        departure, departure_sd = self.departures.predict(x)
        return mean + departure, np.hypot(sd, departure_sd)

    def held_out(self, count: int) -> tuple[Array, Array, Array]:
        means, sds, noise = self.departures.held_out(count)
        recent = slice(len(self.data) - count, None)
        return means + self.lawful[recent], sds, noise


class FlagsModel:
    def fit(self, data: Data, previous: Belief | None) -> Belief:
        last, process = previous if isinstance(previous, FlagsBelief) else None, GaussianProcess()
        x = _situations(data.x, data)
        place, binary = np.arange(x.shape[1]), (np.abs(x) == 0.5).all(axis=0)
        roles = InputRoles.plain(place > 1)._replace(
            own=place == 0, context=place == 1, categorical=binary & (place != 1)
        )
        rows = Data(x, data.y.reshape(-1, 1), np.ones(len(x)), roles, np.full(len(place), -0.5), np.ones(len(place)))
        law = process.fit(replace(rows, output="indicators"), last and last.law)
        lawful = law.predict(x)[0].reshape(data.y.shape)
        return FlagsBelief(data, lawful, law, process.fit(replace(data, y=data.y - lawful), last and last.departures))


def _situations(x: Array, data: Data) -> Array:
    """The law's inputs (n k, 2 + a), for each of the k flags in each row of x."""
    k, values = data.y.shape[1], x - data.zero
    own = values[:, data.roles.own] if data.roles.own.sum() == k else np.zeros((len(x), k))
    action = values[:, data.roles.action]
    parts = np.hsplit(action, action.shape[1] // k) if action.shape[1] >= k and not action.shape[1] % k else []
    share = np.broadcast_to(own.mean(axis=1, keepdims=True), own.shape)
    return np.stack([own, share, *parts], axis=2).reshape(len(x) * k, -1).round(9) - 0.5


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The distinct rows, and each row's place among them. One projection tells them apart, and sorts quickly."""
    _, firsts, places = np.unique(rows @ np.exp(-np.arange(rows.shape[1]) / 7), return_index=True, return_inverse=True)
    return rows[firsts], places
