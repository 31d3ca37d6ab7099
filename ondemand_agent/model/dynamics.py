"""The learned part of a step: from predictions, through noise and the δ maps, to next observations."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ondemand_agent.data.encoding import Array
from ondemand_agent.model.bank import Bank
from ondemand_agent.model.blocks import Flags, Indicators, Quantity, assemble
from ondemand_agent.model.caps import Cap, capped_mean, whole_caps
from ondemand_agent.model.clocks import Clocks
from ondemand_agent.model.inputs import Inputs
from ondemand_agent.model.noise import Noise
from ondemand_agent.model.process import Process
from ondemand_agent.model.sampling import Average, Chance, Independent, Scenarios

_FARTHEST = 12.0  # In its own sds, how far an output goes in a drawn world, lest one that blows up outvote the rest.
_RECENT = 32  # Steps.


class LearnedTransition:
    def __init__(
        self, processes: Sequence[tuple[Inputs, list[Process]]], clocks: Clocks, caps: Mapping[str, Cap], seen: Array
    ) -> None:
        """`seen` has the observation of each step that was learned from."""
        self._processes = [process for _, own in processes for process in own]
        self._regressions = [(inputs, process.regression) for inputs, own in processes for process in own]
        self._clocks, self._caps, self._seen, self._banks = clocks, caps, seen, dict[int | None, Bank]()
        # Plain numbers are mapped all at once. Each has its output, its column, and whether that output is a change.
        plain, self._others, end = list[tuple[int, int, bool]](), [], 0
        for process in self._processes:
            delta, start = process.delta, end
            end += len(process.regression.scales.y_sd)
            if type(delta.quantity) is Quantity and not delta.sign and delta.quantity.block.name not in caps:
                plain += [(start + at, own, delta.target == "change") for at, own in enumerate(delta.quantity.columns)]
            else:
                self._others.append((process, slice(start, end)))
        self._is_one_category = [type(process.delta.quantity) for process in self._processes] == [Indicators]
        self._outputs, self._columns, changes = np.array(plain, dtype=int).reshape(-1, 3).T
        self._kept, layout = changes[:, None].astype(float), clocks.layout
        self._low, self._high = layout.low[self._columns, None], layout.high[self._columns, None]

    def following(
        self,
        states: Array,
        actions: Array,
        chance: Chance,
        copies: int,
        shifts: Array | None,
        with_sd: bool,
        teachable: bool,
    ) -> tuple[Array, Array]:
        """Next states, so many `copies` for each row, with clocks and learned blocks moved; and the sds (n, J)."""
        with_sd = with_sd or shifts is not None
        drawn = isinstance(chance, Scenarios) and chance.step > 0 and not with_sd
        with_sd = with_sd or not isinstance(chance, Average)
        worlds = chance.count if isinstance(chance, Scenarios) and drawn else None if with_sd else 1
        if worlds not in self._banks:
            self._banks[worlds] = Bank(self._regressions, worlds, seed=len(self._seen))
        means, sds = self._banks[worlds].predict((states, actions), with_sd)
        if drawn:
            means = np.minimum(np.maximum(means.T, self.reach[0]), self.reach[1]).T
        expected = outputs = means.T
        if shifts is not None:
            expected = outputs = (means + shifts[:, :-1] * (self._teachable(sds) if teachable else sds)).T
        predicted, normals = np.array([means.T, expected, sds.T]) if self._others else means[:0].T, None
        if copies > 1:
            states, actions = states.T.repeat(copies, axis=1).T, actions.repeat(copies, axis=0)
            outputs, predicted = outputs.repeat(copies, axis=1), predicted.repeat(copies, axis=-1)
        if isinstance(chance, Independent) and self._is_one_category:  # It is drawn by one number, and has no errors.
            normals = np.broadcast_to(chance.normals(1, len(states)), outputs.shape)
        elif self._processes and not isinstance(chance, Average):
            origins = self._origins(states[::copies]) if self._kept.any() else 0.0
            errors, normals = self.noise.errors(chance, expected.T, sds, origins, copies)
            outputs = outputs + errors
        following, width = np.empty(states.shape[::-1]), self._clocks.layout.width
        following[:width] = self._clocks.advance(states[:, :width]).T
        values = outputs[self._outputs] + self._kept * following[self._columns]
        following[self._columns] = np.minimum(np.maximum(values, self._low), self._high)
        if isinstance(chance, Independent):
            whole = self._columns[self._clocks.layout.whole[self._columns]]
            following[whole] = np.rint(following[whole])
        if self._others:
            self._map_others((states, actions, following.T), outputs.T, predicted.swapaxes(1, 2), normals, chance)
        return following.T, sds

    def _map_others(
        self, rows: tuple[Array, ...], outputs: Array, predicted: Array, normals: Array | None, chance: Chance
    ) -> None:
        """`predicted` (3, n, J) has the means, those means shifted, and the sds."""
        values: dict[Quantity, Array] = {}
        picks: dict[Quantity, Array] = {}
        states, caps = rows[0], {name: cap(rows[:2]) for name, cap in self._caps.items()}
        for process, own in self._others:
            delta, quantity = process.delta, process.delta.quantity
            if normals is not None and isinstance(quantity, Indicators | Flags):
                picks[quantity] = np.tile(normals[own].T, (len(states) // normals.shape[1], 1))
                values[quantity] = _chances(process, states, *predicted[..., own])
            else:
                variances = process.regression.held_out.noise_sd**2 if normals is None and delta.sign else 0.0
                values[quantity] = delta.values(states, outputs[:, own], variances)
            if (cap := caps.get(quantity.block.name)) is not None:
                cap = cap[:, np.array(quantity.columns) - quantity.block.columns.start]
                if normals is None:
                    values[quantity] = capped_mean(delta, states, outputs[:, own], process.regression, cap)
                else:
                    whole = quantity.block.whole and isinstance(chance, Independent)
                    values[quantity] = np.minimum(values[quantity], whole_caps(cap) if whole else cap)
        assemble(values, rows[2], picks, chance.rng if isinstance(chance, Independent) else None)

    def _teachable(self, sds: Array) -> Array:
        """The part of the `sds` (n, J) that is worth an action to learn.

        Even the best-known steps have some doubt, as of a drifting level, and every action teaches that alike.
        Beyond the record doubt grows without end, so it counts only up to the output's own spread.
        """
        least, most = self._doubt_range
        return (sds - least).clip(0, most)

    @cached_property
    def _doubt_range(self) -> Array:
        fits = [process.regression for process in self._processes]
        ends = [[fit.held_out.sds[-_RECENT:].min(axis=0, initial=np.inf), fit.scales.y_sd] for fit in fits]
        return np.hstack([np.zeros((2, 0)), *ends])

    def _origins(self, states: Array) -> Array:
        """What each output (n, J) is a change from, if it is a plain number, and else 0."""
        origins = np.zeros((len(states), self.reach.shape[1]))
        origins[:, self._outputs] = self._kept.T * states[:, self._columns]
        return origins

    @cached_property
    def noise(self) -> Noise:
        floors = [floor for process in self._processes for floor in process.floors]
        return Noise(
            [own.regression for own in self._processes],
            [own.rows for own in self._processes],
            self._origins(self._seen),
            floors,
        )

    @cached_property
    def reach(self) -> Array:
        """The least and the most (2, J, 1) that a drawn world gives."""
        scales = [process.regression.scales for process in self._processes]
        ends = [own.y_centre + _FARTHEST * np.outer([-1, 1], own.y_sd) for own in scales]
        return np.hstack([np.zeros((2, 0)), *ends])[..., None]


def _chances(process: Process, states: Array, means: Array, shifted: Array, sds: Array) -> Array:
    """Of each flag, or of each of a category's values.

    As under a Dirichlet prior, a category's prior variance that is left goes to all its values alike. Optimism comes
    after that, or it would be lost just where least is known.
    """
    if isinstance(process.delta.quantity, Flags):
        return process.delta.values(states, shifted)
    unknown = np.minimum(sds / process.regression.scales.y_sd, 1).mean(axis=1, keepdims=True) ** 2
    likely = process.delta.values(states, means)
    return process.delta.quantity.nearest(likely + unknown * (1 / means.shape[1] - likely) + shifted - means)
